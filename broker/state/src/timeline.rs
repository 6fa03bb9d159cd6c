//! From the state's own time to the time on people's clocks.
//!
//! Deadlines run on a time that never jumps, so a wrong wall clock cannot expire or freeze anything. Timestamps that
//! callers see follow the wall clock. Each jump of it is recorded, so that a past timestamp never changes.

use serde::{Deserialize, Serialize};

use crate::{Identity, Millis, Serial};

/// Replicas' clocks differ by this much without anything being wrong.
const TOLERANCE_MILLIS: u64 = 250;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    /// From each time on, how far the wall clock is ahead.
    jumps: Vec<(Millis, i64)>,
    /// How far it was ahead when last seen, with no tolerance. A restart goes on from this, so it ends no timeout early.
    pub latest_offset: i64,
}

impl Timeline {
    pub fn wall_offset(&self, time: Millis) -> i64 {
        self.jumps[..self.jumps.partition_point(|(from, _)| *from <= time)].last().map_or(0, |(_, offset)| *offset)
    }

    pub fn wall_time(&self, time: Millis) -> Millis {
        time.saturating_add_signed(self.wall_offset(time))
    }

    pub fn identity(&self, serial: Serial) -> Identity {
        Identity { serial, sent_at: self.wall_time(serial.time()) }
    }

    /// Records a jump from `time` on, if there was one, and says so.
    pub(crate) fn observe(&mut self, time: Millis, wall_offset: i64) -> bool {
        self.latest_offset = wall_offset;
        let jumped = self.wall_offset(time).abs_diff(wall_offset) > TOLERANCE_MILLIS;
        if jumped {
            self.jumps.push((time, wall_offset));
        }
        jumped
    }
}
