//! The `queuewright` program.
//!
//! ```text
//! http -> wire -> sqs (access, checks, sealing) -> replication -> log (fsync) -> queue state -> reply
//! ```

mod broker;
pub mod cli;
mod http;
mod secrecy;
mod serve;
mod sqs;
