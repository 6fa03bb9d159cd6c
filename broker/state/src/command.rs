//! What the log holds, and what applying it gives back.

use std::sync::Arc;

use queuewright_model::{DesiredIdentity, DesiredQueue, Owner, Rejection, Tags, Waiting};
use serde::{Deserialize, Serialize};

use crate::{
    Attribute, BodyRef, Fingerprint, GroupId, Identity, Millis, QueueId, QueueRef, Receipt, Serial, StoredKey,
};

/// This is a stored format, encoded by position: add variants at the end, and never change one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// Does a bounded amount of the work that time has made due.
    Tick,
    /// Starts a cluster's state, unless that has happened.
    Found {
        behaviour_version: u16,
        key_number: u16,
        sealed_secret: Vec<u8>,
    },
    /// The first record of a key's number stands.
    RecordKey {
        key_number: u16,
        sealed_secret: Vec<u8>,
    },
    /// A node has that key. Once all the voters do, it seals new data.
    HoldKey {
        key_number: u16,
        node: u64,
        voters: Vec<u64>,
    },
    Send {
        queue: QueueRef,
        messages: Vec<NewMessage>,
    },
    Receive {
        queue: QueueRef,
        max: u32,
        visibility_secs: Option<u32>,
        attempt: Option<Fingerprint>,
    },
    Delete {
        queue: QueueRef,
        receipts: Vec<Receipt>,
    },
    ChangeVisibility {
        queue: QueueRef,
        changes: Vec<(Receipt, u32)>,
    },
    Purge {
        queue: QueueId,
        cooldown: bool,
    },
    CreateQueue {
        name: String,
        attributes: Vec<Attribute>,
        tags: Tags,
        cooldown: bool,
    },
    DeleteQueue {
        queue: QueueId,
    },
    SetAttributes {
        queue: QueueId,
        attributes: Vec<Attribute>,
    },
    /// Compare-and-set, because policies are edited outside the state machine.
    ReplacePolicy {
        queue: QueueId,
        expected: Option<Arc<str>>,
        policy: Option<Arc<str>>,
    },
    EditTags {
        queue: QueueId,
        set: Tags,
        remove: Vec<String>,
    },
    /// `key` is used only if the queue is new, or its generation has risen.
    Declare {
        desired: Box<DesiredQueue>,
        key: StoredKey,
    },
    Release {
        owner: Owner,
        destroy: bool,
    },
    StartMove {
        source: QueueId,
        destination: Option<String>,
        per_second: Option<u32>,
    },
    CancelMove {
        source: QueueId,
        task: Serial,
    },
    /// `key` is used only if the identity is new, or its generation has risen.
    DeclareIdentity {
        desired: Box<DesiredIdentity>,
        key: StoredKey,
    },
    DeleteIdentity {
        owner: Owner,
        uid: String,
    },
    /// Deletes chosen messages, whoever holds them.
    Remove {
        queue: QueueRef,
        messages: Vec<Serial>,
    },
    /// Moves chosen messages out of a dead-letter queue, each to its own destination.
    Redrive {
        source: QueueRef,
        messages: Vec<(Serial, QueueRef)>,
    },
}

impl Command {
    /// How many bytes of sealed messages come with this command.
    pub fn bodies_len(&self) -> u32 {
        match self {
            Self::Send { messages, .. } => messages.iter().map(|message| message.len).sum(),
            _ => 0,
        }
    }
}

/// The sealed messages of a send lie one after another in its log entry, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewMessage {
    pub len: u32,
    /// As SQS measures it: the body and attributes, unsealed.
    pub size: u32,
    /// Replaces the queue's delay. A FIFO send has none.
    pub delay_secs: Option<u32>,
    pub group: Option<GroupId>,
    pub deduplication: Option<Fingerprint>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// One for each message. A duplicate gets the identity of the message that it repeats.
    Sent(Vec<Identity>),
    Received(Vec<Delivered>),
    /// One for each receipt, or chosen message.
    Each(Vec<Result<(), Refusal>>),
    Declared(Result<Option<Waiting>, Rejection>),
    MoveStarted(Serial),
    MoveCancelled {
        moved: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivered {
    pub receipt: Receipt,
    pub body: BodyRef,
    /// Gives the MessageId and SentTimestamp, which a dead-letter move keeps.
    pub identity: Identity,
    pub first_received_at: Option<Millis>,
    pub dead_letter_source: Option<Arc<str>>,
    /// After a FIFO dead-letter move, the deduplication id is the MessageId of this identity.
    pub deduplicated_as: Option<Identity>,
}

/// Why a command did not do what it asked for. These are answers to a caller, never faults of the broker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The command spent its share of work on what was overdue. Apply it again.
    Behind,
    /// The queue has changed since the request looked at it. Check the request again.
    Stale,
    NoSuchQueue,
    /// The queue exists, and the attribute at this position differs.
    Differs(usize),
    DeletedRecently,
    PurgedRecently,
    TooManyQueues,
    TooManyIdentities,
    TooManyTags,
    Managed(Owner),
    ThroughputLimitNeedsGroupScope,
    DeadLetterTarget(Waiting),
    PolicyChanged,
    OverQuota,
    TooManyInFlight,
    ReceiptExpired,
    MessageGone,
    MessageInFlight,
    BeyondTotalVisibility,
    NotADeadLetterQueue,
    NoSuchDestination,
    DestinationOfOtherType,
    MoveRunning,
    TooManyMoves,
    NoSuchMove,
    MoveNotRunning,
}
