//! Long polls waiting on this replica. They cost nothing until their queue has something to receive.
//!
//! A change wakes one poll. Each poll claims what it is about to take and wakes the next if more is left, so one
//! message never wakes a thousand polls, and a thousand messages do not wait for each other.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use queuewright_state::QueueId;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;
use tokio::time::Instant;

/// A poll may run over by one part in this many of its wait.
const LATENESS: u32 = 100;

pub struct Polls {
    lines: Mutex<HashMap<QueueId, Arc<Line>>>,
    epoch: Instant,
}

impl Default for Polls {
    fn default() -> Self {
        Self { lines: Mutex::default(), epoch: Instant::now() }
    }
}

#[derive(Default)]
struct Line {
    wake: Notify,
    claimed: AtomicU64,
}

/// One poll's place among those of its queue.
pub struct Place<'a> {
    polls: &'a Polls,
    queue: QueueId,
    line: Option<Arc<Line>>,
}

pub struct Claim<'a>(&'a Line, u64);

impl Polls {
    pub fn wake(&self, queues: &[QueueId]) {
        if !queues.is_empty() {
            let lines = self.lines.lock();
            queues.iter().filter_map(|queue| lines.get(queue)).for_each(|line| line.wake.notify_one());
        }
    }

    /// Rounded up, so that thousands of idle polls end in a few wake-ups. Waking costs more than answering does.
    pub fn deadline(&self, started: Instant, wait: Duration) -> Instant {
        let step = wait / LATENESS;
        self.epoch + step.mul_f64((started + wait - self.epoch).div_duration_f64(step).ceil())
    }

    pub fn join(&self, queue: QueueId) -> Place<'_> {
        Place { polls: self, queue, line: Some(self.lines.lock().entry(queue).or_default().clone()) }
    }
}

impl Place<'_> {
    fn line(&self) -> &Line {
        self.line.as_ref().expect("it is taken only on drop")
    }

    /// A wake-up that comes while nobody waits is kept for the next poll, so none is lost after a look at the queue.
    pub fn woken(&self) -> Notified<'_> {
        self.line().wake.notified()
    }

    /// Claims up to `wanted` messages, unless other polls have claimed all that are `receivable`.
    pub fn claim(&self, receivable: u64, wanted: u64) -> Option<Claim<'_>> {
        let line = self.line();
        let add = |claimed| (claimed < receivable).then_some(claimed + wanted);
        let before = line.claimed.try_update(Ordering::AcqRel, Ordering::Acquire, add).ok()?;
        if before + wanted < receivable {
            line.wake.notify_one();
        }
        Some(Claim(line, wanted))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claimed.fetch_sub(self.1, Ordering::AcqRel);
        // Another poll may have stood back for this claim, which may have taken less than it claimed.
        self.0.wake.notify_one();
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut lines = self.polls.lines.lock();
        match self.line.take() {
            Some(line) if Arc::strong_count(&line) == 2 => drop(lines.remove(&self.queue)),
            // This poll may have used up a wake-up that concerns the others too, as when the queue was deleted.
            Some(line) => line.wake.notify_one(),
            None => {}
        }
    }
}
