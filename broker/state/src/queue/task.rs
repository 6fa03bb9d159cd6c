//! A move task's record.

use serde::{Deserialize, Serialize};

use crate::{Millis, Serial};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveTask {
    /// Its time is when the task started.
    pub id: Serial,
    /// With none, each message returns to the queue that it came from.
    pub destination: Option<String>,
    pub per_second: Option<u32>,
    pub status: MoveStatus,
    pub moved: u64,
    pub to_move: u64,
    pub(crate) next_step_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MoveStatus {
    Running,
    Completed,
    Cancelling,
    Cancelled,
    DestinationMissing,
    SourceUnknown,
    TimedOut,
}

impl MoveTask {
    const UNLIMITED_STEP: u32 = 2000;

    pub(crate) fn is_active(&self) -> bool {
        matches!(self.status, MoveStatus::Running | MoveStatus::Cancelling)
    }

    /// How many messages one step moves, and the pause before it. A pause is never made up for with a burst.
    pub(crate) fn pace(&self) -> (u32, Millis) {
        match self.per_second {
            Some(rate) => {
                let messages = rate.div_ceil(10);
                (messages, Millis::from((messages * 1000).div_ceil(rate)))
            }
            None => (Self::UNLIMITED_STEP, 0),
        }
    }
}
