//! What can be set on a queue.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::limits;

/// The settings that a manifest and the SQS API state in the same way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub delay_secs: u32,
    pub max_message_bytes: u32,
    pub receive_wait_secs: u32,
    pub visibility_secs: u32,
    pub content_based_deduplication: bool,
    pub deduplication_scope: DeduplicationScope,
    pub fifo_throughput_limit: FifoThroughputLimit,
    /// This and the rest go beyond SQS, and only a manifest sets them.
    pub quota: Quota,
    pub retry_backoff: Option<RetryBackoff>,
    pub max_delay_secs: u32,
    pub max_batch_size: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            delay_secs: 0,
            max_message_bytes: *limits::MESSAGE_BYTES.end(),
            receive_wait_secs: 0,
            visibility_secs: limits::DEFAULT_VISIBILITY_SECS,
            content_based_deduplication: false,
            deduplication_scope: DeduplicationScope::Queue,
            fifo_throughput_limit: FifoThroughputLimit::PerQueue,
            quota: Quota::default(),
            retry_backoff: None,
            max_delay_secs: *limits::DELAY_SECS.end(),
            max_batch_size: limits::BATCH_ENTRIES as u32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeduplicationScope {
    Queue,
    MessageGroup,
}

impl DeduplicationScope {
    /// As SQS spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::MessageGroup => "messageGroup",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Queue, Self::MessageGroup].into_iter().find(|it| it.name() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FifoThroughputLimit {
    PerQueue,
    PerMessageGroupId,
}

impl FifoThroughputLimit {
    /// As SQS spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::PerQueue => "perQueue",
            Self::PerMessageGroupId => "perMessageGroupId",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::PerQueue, Self::PerMessageGroupId].into_iter().find(|it| it.name() == name)
    }
}

/// Past either bound, a queue refuses sends. Dead-letter moves into it are never refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    pub max_messages: Option<u64>,
    /// Stored bytes: bodies and attributes, plus a few dozen bytes a message for encryption.
    pub max_bytes: Option<u64>,
}

/// The wait after a failed delivery starts at `initial_secs`, and doubles with each until it reaches `max_secs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetryBackoff {
    pub initial_secs: u32,
    pub max_secs: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RedrivePolicy {
    /// The dead-letter queue's SQS name.
    pub target: String,
    pub max_receive_count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RedriveAllowPolicy {
    AllowAll,
    DenyAll,
    /// In a [`DesiredQueue`](crate::DesiredQueue) these are resource names in its namespace; elsewhere, SQS names.
    ByQueue(Vec<String>),
}

impl RedriveAllowPolicy {
    pub fn allows(&self, source: &str) -> bool {
        match self {
            Self::AllowAll => true,
            Self::DenyAll => false,
            Self::ByQueue(sources) => sources.iter().any(|name| name == source),
        }
    }
}

pub type Tags = BTreeMap<String, String>;

/// Says what is wrong with a tag, if anything.
pub fn check_tag(key: &str, value: &str) -> Result<(), &'static str> {
    // XML cannot carry a vertical tab or a form feed.
    let is_space = |c: char| c.is_whitespace() && !matches!(c, '\x0B' | '\x0C');
    // A mark is part of a letter: an accent that was saved apart from it, or a virama.
    let is_word = |c: char| c.is_alphanumeric() || c.general_category_group() == GeneralCategoryGroup::Mark;
    let legal = |text: &str| text.chars().all(|c| is_word(c) || is_space(c) || "_.:/=+-@".contains(c));
    if !(1..=limits::TAG_KEY_CHARS).contains(&key.chars().count()) {
        Err("Tag keys must be between 1 and 128 characters in length.")
    } else if value.chars().count() > limits::TAG_VALUE_CHARS {
        Err("Tag values must be between 0 and 256 characters in length.")
    } else if !legal(key) || !legal(value) {
        Err("Tags may only contain unicode letters, digits, whitespace, or one of these symbols: _ . : / = + - @")
    } else if key.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:")) {
        Err("Tag keys may not start with the reserved prefix aws:.")
    } else {
        Ok(())
    }
}
