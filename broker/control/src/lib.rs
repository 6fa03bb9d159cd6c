//! A broker's control port: JSON over HTTP/1.1 with mutual TLS, shared by the operator and the broker's peers.
//!
//! Whoever holds a certificate from the Broker's own CA is trusted fully.

mod client;
mod protocol;
mod tls;

pub use client::{Client, Error};
pub use protocol::{Member, PORT, Pressure, Release, Role, Status, path};
pub use tls::{CERTIFICATE_NAME, Credentials, HTTP_PROTOCOL, PEER_PROTOCOL, TlsError};
