//! The `queuewright` program.
//!
//! ```text
//! http -> wire -> sqs (access, checks, sealing) -> replication -> log (fsync) -> queue state -> reply
//! ```

mod backup;
mod bench;
mod broker;
pub mod cli;
pub mod client;
mod cluster;
mod data_dir;
mod http;
mod progress;
mod secrecy;
mod serve;
mod sqs;
