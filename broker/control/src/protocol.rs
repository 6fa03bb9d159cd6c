//! Paths and bodies. Every call is a POST; a 422 carries a [`NotUnderstood`](crate::NotUnderstood), and any other status
//! but 200 carries a line of text, and means "try again".

use std::collections::BTreeMap;

use queuewright_model::Owner;
use serde::{Deserialize, Serialize};

pub const PORT: u16 = 9326;
/// The exit status of a broker that has met the data of a newer build.
pub const EXIT_DATA_TOO_NEW: u8 = 65;

pub mod path {
    pub const STATUS: &str = "/v1/status";
    pub const INITIALIZE: &str = "/v1/initialize";
    pub const SET_ROSTER: &str = "/v1/roster";
    pub const RECOVER: &str = "/v1/recover";
    pub const BACKUP: &str = "/v1/backup";
    pub const RESTORE: &str = "/v1/restore";
    pub const DECLARE_QUEUE: &str = "/v1/queues/declare";
    pub const RELEASE_QUEUE: &str = "/v1/queues/release";
    pub const LIST_QUEUES: &str = "/v1/queues/list";
    pub const DECLARE_IDENTITY: &str = "/v1/identities/declare";
    pub const DELETE_IDENTITY: &str = "/v1/identities/delete";
    pub const LIST_IDENTITIES: &str = "/v1/identities/list";
}

/// What one process knows. It answers without a majority.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    /// What a build must be able to follow in order to run on this replica's data. 0 until it has any.
    pub behaviour_version: u16,
    /// Made with the volume, and never used again once the volume is lost.
    pub node_id: u64,
    /// `None` on an empty volume, until it is initialised or joins a cluster.
    pub cluster_id: Option<String>,
    pub role: Role,
    /// It has caught up at least once since it started, and serves requests.
    pub ready: bool,
    pub leader_id: Option<u64>,
    pub members: Vec<Member>,
    /// The addresses that should be the voters. Empty until it is first set.
    pub roster: Vec<String>,
    /// It has heard from a majority, or from a leader, within the last seconds.
    pub in_touch: bool,
    /// The last log entry that it has applied. After a restart without a majority, that is only its checkpoint.
    pub applied_index: Option<u64>,
    /// After a lost majority, the survivor with the greatest holds all that any of them acknowledged.
    pub last_entry: Option<EntryId>,
    /// Why sends are being refused, if they are.
    pub pressure: Option<Pressure>,
}

impl Status {
    pub fn voters(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.voter)
    }
}

/// Ordered as an election orders logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId {
    pub term: u64,
    pub leader_id: u64,
    pub index: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Leader,
    Follower,
    Candidate,
    /// Not a voter: empty, still catching up, or removed.
    Learner,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub node_id: u64,
    /// The `host:port` of its control port.
    pub address: String,
    pub voter: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pressure {
    Disk,
    Memory,
}

/// An order to fill an empty volume from a backup. It holds secrets, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restore {
    /// One backup, or a folder, of which the newest backup is taken: `s3://bucket/path`.
    pub source: String,
    pub passphrase: String,
    /// How to reach the store, as `AWS_*` variables.
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RestoreProgress {
    Running {
        done_bytes: u64,
        total_bytes: u64,
    },
    /// The volume is still empty, and the next call tries again.
    Failed(String),
    /// The volume holds data. If it has just been restored, the process is about to start again on it.
    NotEmpty,
}

/// A Queue resource is gone. Releasing a queue that the owner does not have succeeds, and changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub owner: Owner,
    /// Delete the queue and its messages, if it has this SQS name. With none it is retained, with its key suspended.
    pub destroy: Option<String>,
}
