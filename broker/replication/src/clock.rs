//! The cluster's time. It follows the monotonic clock, so a wall clock that jumps neither expires nor freezes anything.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use queuewright_state::{Millis, State};

/// Only the wall clock can say how long a broker was down, and it may be wrong. So no more than this counts: enough
/// to end any delay, and too little to eat a retention period.
const MAX_DOWNTIME_MILLIS: Millis = 15 * 60_000;
/// While messages are stored, the time is logged this often, so that a quiet spell is not taken for downtime.
pub(crate) const LOG_EVERY_MILLIS: Millis = 10 * 60_000;

pub(crate) struct Clock(Mutex<(Instant, Millis)>);

fn wall() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// The time at which to go on from `state`, given the wall clock.
fn resumed(state: &State, wall: Millis) -> Millis {
    match state.now() {
        0 => wall,
        last => wall.saturating_add_signed(-state.timeline().latest_offset).clamp(last, last + MAX_DOWNTIME_MILLIS),
    }
}

impl Clock {
    pub fn new() -> Self {
        Self(Mutex::new((Instant::now(), wall())))
    }

    pub fn now(&self) -> Millis {
        let (since, base) = *self.0.lock();
        base + since.elapsed().as_millis() as Millis
    }

    /// The time, and how far the wall clock is ahead of it.
    pub fn stamp(&self) -> (Millis, i64) {
        let now = self.now();
        (now, wall() as i64 - now as i64)
    }

    pub fn until(&self, time: Millis) -> Duration {
        Duration::from_millis(time.saturating_sub(self.now()))
    }

    /// Followers keep the leader's time, so that it carries over a failover.
    pub fn set(&self, time: Millis) {
        *self.0.lock() = (Instant::now(), time);
    }

    pub fn resume(&self, state: &State) {
        self.set(resumed(state, wall()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn downtime_counts_only_forwards_and_only_so_far() {
        const LAST: Millis = 1_800_000_000_000;
        let mut state = State::default();
        assert_eq!(resumed(&state, LAST), LAST);
        state.advance(LAST, 0);
        assert_eq!(resumed(&state, LAST + 5000), LAST + 5000);
        assert_eq!(resumed(&state, 0), LAST);
        assert_eq!(resumed(&state, 2 * LAST), LAST + MAX_DOWNTIME_MILLIS);
        state.advance(LAST + 1000, 3_600_000);
        assert_eq!(resumed(&state, LAST + 3_606_000), LAST + 6000);
        state.advance(LAST + 2000, 3_600_100);
        assert_eq!(resumed(&state, LAST + 3_606_100), LAST + 6000);
    }
}
