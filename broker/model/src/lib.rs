//! The words that the operator, the manifest loader and the broker share: limits, queue names and settings, and the
//! desired state of a queue that a manifest owns. Plain data, with no I/O.

mod access;
mod desired;
pub mod limits;
mod names;
mod settings;

pub use access::{
    AccessPolicy, DesiredIdentity, Grant, Grantee, KnownIdentity, StandsFor, broker_of_audience, token_audience,
};
pub use desired::{
    AccessKey, DeadLetterRef, DeletionPolicy, DesiredQueue, Holder, ManagedQueue, Owner, QueueReport, Rejection,
    Waiting,
};
pub use names::{Account, FIFO_SUFFIX, QueueArn, is_account_id, is_fifo_name, is_queue_name, is_region};
pub use settings::{
    DeduplicationScope, FifoThroughputLimit, Quota, RedriveAllowPolicy, RedrivePolicy, RetryBackoff, Settings, Tags,
    check_tag,
};
