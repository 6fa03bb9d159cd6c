//! A broker's control port: JSON over HTTP/1.1 with mutual TLS, shared by the operator and the broker's peers.
//!
//! Whoever holds a certificate from the Broker's own CA is trusted fully.

mod certificate;
mod client;
mod fields;
mod issuer;
mod protocol;
mod tls;

pub use certificate::{ca_params, leaf_params};
pub use client::{Client, Error};
pub use fields::{NotUnderstood, read_whole};
pub use issuer::Generation;
pub use protocol::{
    EXIT_DATA_TOO_NEW, EntryId, Member, PORT, Pressure, Release, Restore, RestoreProgress, Role, Status, path,
};
pub use tls::{Credentials, HTTP_PROTOCOL, PEER_PROTOCOL, TlsError};
