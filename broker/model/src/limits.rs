//! SQS's limits and defaults, and those of what we add, in one place.

use std::ops::RangeInclusive;

pub const DAY_SECS: u32 = 86_400;

pub const DELAY_SECS: RangeInclusive<u32> = 0..=900;
pub const MESSAGE_BYTES: RangeInclusive<u32> = 1024..=1_048_576;
pub const RETENTION_SECS: RangeInclusive<u32> = 60..=14 * DAY_SECS;
pub const RECEIVE_WAIT_SECS: RangeInclusive<u32> = 0..=20;
pub const VISIBILITY_SECS: RangeInclusive<u32> = 0..=43_200;
pub const KMS_REUSE_SECS: RangeInclusive<u32> = 60..=DAY_SECS;
pub const MAX_RECEIVE_COUNT: RangeInclusive<u32> = 1..=1000;
pub const MOVES_PER_SECOND: RangeInclusive<u32> = 1..=500;
pub const PAGE_SIZE: RangeInclusive<u32> = 1..=1000;

pub const DEFAULT_VISIBILITY_SECS: u32 = 30;
pub const DEFAULT_RETENTION_SECS: u32 = 4 * DAY_SECS;
/// For a manifest's queue that is a dead-letter target and states no retention.
pub const DEAD_LETTER_RETENTION_SECS: u32 = 14 * DAY_SECS;
pub const DEFAULT_KMS_REUSE_SECS: u32 = 300;

pub const QUEUE_NAME_CHARS: usize = 80;
pub const BATCH_ENTRIES: usize = 10;
pub const BATCH_BYTES: usize = 1_048_576;
pub const MESSAGE_ATTRIBUTES: usize = 10;
pub const IN_FLIGHT_MESSAGES: u64 = 120_000;
pub const REDRIVE_SOURCES: usize = 10;
pub const TAG_KEY_CHARS: usize = 128;
pub const TAG_VALUE_CHARS: usize = 256;
/// AWS advises 50 and names no hard limit. Tags live in memory, so there has to be one.
pub const TAGS: usize = 200;
pub const QUEUES: usize = 100_000;
pub const IDENTITIES: usize = 100_000;

pub const DEDUPLICATION_SECS: u32 = 300;
pub const COOLDOWN_SECS: u32 = 60;
pub const ACTIVE_MOVE_TASKS: usize = 100;
pub const LISTED_MOVE_TASKS: usize = 10;
pub const MOVE_TASK_SECS: u32 = 36 * 3600;

// Beyond SQS.
pub const MAX_DELAY_SECS: RangeInclusive<u32> = *DELAY_SECS.end()..=*RETENTION_SECS.end();
pub const MAX_BATCH_SIZE: RangeInclusive<u32> = BATCH_ENTRIES as u32..=100;
/// A receive of more than ten messages stops at this size, which is the most that ten can come to.
pub const RECEIVE_BYTES: u64 = BATCH_ENTRIES as u64 * *MESSAGE_BYTES.end() as u64;
pub const BACKOFF_SECS: RangeInclusive<u32> = 1..=DAY_SECS;
pub const DEFAULT_INITIAL_BACKOFF_SECS: u32 = 5;
pub const DEFAULT_MAX_BACKOFF_SECS: u32 = 900;
/// How many messages one call may peek at, remove or redrive.
pub const CHOSEN_MESSAGES: RangeInclusive<u32> = 1..=100;
