//! Everything about a queue but its messages.

use std::sync::Arc;

use queuewright_model::{
    DeduplicationScope, DeletionPolicy, FifoThroughputLimit, Grant, Owner, RedriveAllowPolicy, RedrivePolicy, Settings,
    Tags, is_fifo_name, limits,
};
use serde::{Deserialize, Serialize};

use crate::{Keys, Millis, QueueId, QueueRef};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueInfo {
    pub id: QueueId,
    pub(crate) revision: u32,
    pub name: Arc<str>,
    pub created_at: Millis,
    pub modified_at: Millis,
    pub settings: Settings,
    pub retention_secs: u32,
    pub redrive: Option<RedrivePolicy>,
    /// A managed queue lists resource names here: read it through [`State::redrive_allow`](crate::State::redrive_allow).
    pub(crate) redrive_allow: Option<RedriveAllowPolicy>,
    pub policy: Option<Arc<str>>,
    /// These three are only reported back. Every message is encrypted with the broker's keyring, whatever they say.
    pub managed_sse: bool,
    pub kms_key: Option<String>,
    pub kms_reuse_secs: u32,
    pub tags: Tags,
    /// Present when a manifest owns the queue.
    pub management: Option<Arc<Management>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Management {
    pub owner: Owner,
    pub retained: bool,
    pub deletion_policy: DeletionPolicy,
    pub stated_retention_secs: Option<u32>,
    pub keys: Keys,
    pub grants: Vec<Grant>,
}

/// One attribute of CreateQueue or SetQueueAttributes, already checked for range and queue type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attribute {
    DelaySecs(u32),
    MaxMessageBytes(u32),
    RetentionSecs(u32),
    ReceiveWaitSecs(u32),
    VisibilitySecs(u32),
    ManagedSse(bool),
    KmsKey(Option<String>),
    KmsReuseSecs(u32),
    Policy(Option<Arc<str>>),
    Redrive(Option<RedrivePolicy>),
    RedriveAllow(Option<RedriveAllowPolicy>),
    ContentBasedDeduplication(bool),
    DeduplicationScope(DeduplicationScope),
    FifoThroughputLimit(FifoThroughputLimit),
}

impl QueueInfo {
    pub(crate) fn new(id: QueueId, name: &str, now: Millis) -> Self {
        Self {
            id,
            revision: 0,
            name: name.into(),
            created_at: now,
            modified_at: now,
            settings: Settings::default(),
            retention_secs: limits::DEFAULT_RETENTION_SECS,
            redrive: None,
            redrive_allow: None,
            policy: None,
            managed_sse: true,
            kms_key: None,
            kms_reuse_secs: limits::DEFAULT_KMS_REUSE_SECS,
            tags: Tags::new(),
            management: None,
        }
    }

    pub fn reference(&self) -> QueueRef {
        QueueRef { id: self.id, revision: self.revision }
    }

    pub fn is_fifo(&self) -> bool {
        is_fifo_name(&self.name)
    }

    /// Its manifest is gone, so its key and grants are suspended.
    pub fn is_retained(&self) -> bool {
        self.management.as_ref().is_some_and(|management| management.retained)
    }

    /// That of the manifest that owns it.
    pub fn namespace(&self) -> Option<&str> {
        self.management.as_ref().map(|management| management.owner.namespace.as_str())
    }

    pub(crate) fn set(&mut self, attribute: &Attribute) {
        match attribute.clone() {
            Attribute::DelaySecs(secs) => self.settings.delay_secs = secs,
            Attribute::MaxMessageBytes(bytes) => self.settings.max_message_bytes = bytes,
            Attribute::RetentionSecs(secs) => self.retention_secs = secs,
            Attribute::ReceiveWaitSecs(secs) => self.settings.receive_wait_secs = secs,
            Attribute::VisibilitySecs(secs) => self.settings.visibility_secs = secs,
            Attribute::ManagedSse(enabled) => {
                self.managed_sse = enabled;
                self.kms_key.take_if(|_| enabled);
            }
            Attribute::KmsKey(key) => {
                self.managed_sse &= key.is_none();
                self.kms_key = key;
            }
            Attribute::KmsReuseSecs(secs) => self.kms_reuse_secs = secs,
            Attribute::Policy(policy) => self.policy = policy,
            Attribute::Redrive(policy) => self.redrive = policy,
            Attribute::RedriveAllow(policy) => self.redrive_allow = policy,
            Attribute::ContentBasedDeduplication(enabled) => self.settings.content_based_deduplication = enabled,
            Attribute::DeduplicationScope(scope) => self.settings.deduplication_scope = scope,
            Attribute::FifoThroughputLimit(limit) => self.settings.fifo_throughput_limit = limit,
        }
    }
}
