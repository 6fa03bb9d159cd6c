//! Logs denials and administrative actions: who, what and which queue, and nothing else of the request.

use parking_lot::Mutex;
use queuewright_model::is_queue_name;
use queuewright_wire::Error;

use super::now_secs;

/// For each kind of line. Anyone who can reach the port can be denied, as often as they like.
const LINES_PER_SECOND: u32 = 20;

/// The two have separate allowances, so that a flood of denials hides no administrative action.
#[derive(Default)]
pub struct Audit {
    denials: Mutex<Allowance>,
    actions: Mutex<Allowance>,
}

#[derive(Default)]
struct Allowance {
    second: u64,
    written: u32,
    left_out: u64,
}

impl Allowance {
    /// If a line may be written, how many were left out since the one before.
    fn take(&mut self, second: u64) -> Option<u64> {
        if second != self.second {
            (self.second, self.written) = (second, 0);
        }
        if self.written == LINES_PER_SECOND {
            self.left_out += 1;
            return None;
        }
        self.written += 1;
        Some(std::mem::take(&mut self.left_out))
    }
}

impl Audit {
    pub fn denied(&self, principal: &str, action: &str, queue: Option<&str>, error: &Error) {
        let Some(left_out) = self.denials.lock().take(now_secs()) else { return };
        // What is no queue's name could be any text at all.
        let (queue, left_out) = (queue.filter(|name| is_queue_name(name)), (left_out > 0).then_some(left_out));
        tracing::info!(principal, action, queue, code = error.kind.code(), left_out, "denied");
    }

    pub fn allowed(&self, principal: &str, action: &str, queue: Option<&str>) {
        let Some(left_out) = self.actions.lock().take(now_secs()) else { return };
        let (queue, left_out) = (queue.filter(|name| is_queue_name(name)), (left_out > 0).then_some(left_out));
        tracing::info!(principal, action, queue, left_out, "allowed");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_past_a_seconds_allowance_are_counted_in_the_next_line() {
        let mut allowance = Allowance::default();
        assert_eq!((0..25).filter_map(|_| allowance.take(7)).collect::<Vec<_>>(), [0; 20]);
        assert_eq!([allowance.take(8), allowance.take(8)], [Some(5), Some(0)]);
    }
}
