//! The small values that name things.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

pub(crate) fn millis(secs: u32) -> Millis {
    Millis::from(secs) * 1000
}

/// Never used twice, so a receipt cannot outlive its queue into another of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct QueueId(pub u32);

/// A queue as a request saw it. If its settings or access have changed since, the request is checked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueRef {
    pub id: QueueId,
    pub revision: u32,
}

/// A rising number whose high bits are the time at which it was drawn.
///
/// One value thus gives a message its order, retention clock, SentTimestamp, SequenceNumber and MessageId.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Serial(pub u64);

impl Serial {
    const COUNTER_BITS: u32 = 20;

    pub fn time(self) -> Millis {
        self.0 >> Self::COUNTER_BITS
    }

    pub(crate) fn first_at(time: Millis) -> Self {
        Self(time << Self::COUNTER_BITS)
    }

    /// Advances this counter, and returns its new value.
    pub(crate) fn draw(&mut self, now: Millis) -> Self {
        *self = Self(self.0 + 1).max(Self::first_at(now));
        *self
    }
}

/// What a MessageId is made from. The wall-clock time keeps a broker that was restored from a backup, and so draws
/// some serials again, from repeating an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub serial: Serial,
    pub sent_at: Millis,
}

/// A keyed hash of a MessageGroupId. Should two ever collide, they would only wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupId(NonZeroU64);

impl GroupId {
    pub fn from_hash(hash: u64) -> Self {
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }
}

/// A keyed 128-bit hash of a deduplication id or a receive attempt id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint(pub u64, pub u64);

impl Fingerprint {
    /// The same id, as it counts when deduplication is scoped to one group.
    pub(crate) fn within(self, group: GroupId) -> Self {
        Self(self.0 ^ group.0.get(), self.1)
    }
}

/// Where a sealed message lies in the log. It is the same on every replica, whatever their files look like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BodyRef {
    pub entry: u64,
    pub offset: u32,
    pub len: u32,
}

/// One delivery of one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub serial: Serial,
    pub receive_count: u32,
}
