//! Deciding when to checkpoint, how much log to let go, and then reclaiming the space.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use openraft::Instant as _;
use openraft::async_runtime::WatchReceiver;
use queuewright_control::Pressure;
use queuewright_storage as storage;

use crate::node::Core;
use crate::{Fault, Node, pressure};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Checkpoints that only chase garbage take at most one part in this many of the time.
const REST_FACTOR: u32 = 10;
const MIN_REST: Duration = Duration::from_secs(5);
const SEGMENTS_PER_CHECKPOINT: u64 = 8;
const TOLERATED_GARBAGE_SEGMENTS: u64 = 4;
/// How much log waits for a follower that is silent. One that answers gets more, so that a catch-up can finish.
const SEGMENTS_FOR_THE_SILENT: u64 = 8;
const SEGMENTS_FOR_THE_SLOW: u64 = 64;
const SILENT_AFTER: Duration = Duration::from_secs(10);

impl Core {
    fn unsaved_bytes(&self) -> u64 {
        self.store.written_bytes() - self.saved_at_bytes.load(Ordering::Relaxed)
    }

    /// Checkpoints add at most about a quarter to what is written.
    fn log_is_long(&self) -> bool {
        let checkpoint_bytes = self.store.checkpoint().map_or(0, |(_, size)| size);
        self.unsaved_bytes() >= (SEGMENTS_PER_CHECKPOINT * self.store.options().segment_bytes).max(4 * checkpoint_bytes)
    }

    /// Called after each sync.
    pub fn watch_growth(&self) {
        let step = (self.store.options().segment_bytes / 2).min(4 << 20);
        let steps = self.store.written_bytes() / step;
        if self.measured_at_step.swap(steps, Ordering::Relaxed) != steps {
            self.measure_pressure();
            if self.log_is_long() {
                self.upkeep_due.notify_one();
            }
        }
    }

    pub fn measure_pressure(&self) {
        let Ok(now) = self.check(pressure::measure(&self.store, self.unsaved_bytes(), self.memory_limit)) else {
            return;
        };
        match (std::mem::replace(&mut self.pressures.lock().own, now), now) {
            (None, Some(resource)) => tracing::warn!(?resource, "running short: sends are refused until there is room"),
            (Some(_), None) => tracing::info!("there is room again: sends are accepted"),
            _ => {}
        }
    }

    /// Waits for the disk. Spare segments count as free space, but checkpoints and packs cannot be written into them.
    fn free_the_reserve(&self) -> storage::Result<()> {
        let options = self.store.options();
        let most_in_spares = options.spare_segments as u64 * options.segment_bytes;
        match self.store.space()?.free_bytes < pressure::reserve(&self.store, self.unsaved_bytes()) + most_in_spares {
            true => self.store.drop_spares(),
            false => Ok(()),
        }
    }

    fn short_of_disk(&self) -> bool {
        self.pressures.lock().own == Some(Pressure::Disk)
    }
}

pub(crate) async fn run(node: Node) {
    let core = &node.core;
    let (mut rested_at, mut took) = (Instant::now(), Duration::ZERO);
    let mut last_written = 0;
    loop {
        let _ = tokio::time::timeout(LOOK_EVERY, core.upkeep_due.notified()).await;
        core.measure_pressure();
        node.catch_up.forget_if_abandoned();
        let written = core.store.written_bytes();
        let quiet = std::mem::replace(&mut last_written, written) == written;
        let rested = rested_at.elapsed() >= took * REST_FACTOR;
        let due = match core.short_of_disk() {
            true => {
                rested && (core.unsaved_bytes() > 0 || holds_garbage(core))
                    || core.unsaved_bytes() > core.store.options().segment_bytes
            }
            false => rested && rested_at.elapsed() >= MIN_REST && holds_garbage(core) || core.log_is_long(),
        };
        // A voter that is not ready is replaying. A learner may wait for ever, and must not fill its disk meanwhile.
        let is_learner = || core.applied_index.borrow().is_some() && node.raft.voter_ids().all(|id| id != core.id);
        if due && (node.is_ready() || is_learner()) {
            let started = Instant::now();
            if let Err(fault) = checkpoint_and_reclaim(&node).await {
                return core.fail(fault);
            }
            (rested_at, took) = (Instant::now(), started.elapsed());
            core.measure_pressure();
        } else if quiet && rested_at.elapsed() >= MIN_REST && core.store.has_spares() {
            let _ = core.on_disk(|core| core.store.drop_spares()).await;
        }
    }
}

fn holds_garbage(core: &Core) -> bool {
    let tolerated = TOLERATED_GARBAGE_SEGMENTS * core.store.options().segment_bytes;
    let stored = core.store.stored_bytes_from(0);
    stored > tolerated && stored > 2 * core.applied.lock().queues.live_bytes() + tolerated
}

async fn checkpoint_and_reclaim(node: &Node) -> Result<(), Fault> {
    let core = &node.core;
    let stopped = |error: &dyn ToString| Fault::Raft(error.to_string());
    core.on_disk(Core::free_the_reserve).await?;
    let written = core.store.written_bytes();
    let mut checkpoints = core.checkpoints.subscribe();
    // openraft ignores the request while it installs a snapshot, and has no way to say so.
    let saved = loop {
        node.raft.trigger().snapshot().await.map_err(|error| stopped(&error))?;
        if let Ok(Ok(())) = tokio::time::timeout(Duration::from_secs(60), checkpoints.changed()).await
            && let Some(saved) = core.checkpoints.send_replace(None)
        {
            break saved;
        }
    };
    core.saved_at_bytes.store(written, Ordering::Relaxed);
    let Some(as_of) = saved.last.map(|id| id.index) else { return Ok(()) };

    let wait = || node.raft.wait(Some(Duration::from_secs(2)));
    let known = wait().metrics(|metrics| metrics.snapshot.map(|id| id.index) >= Some(as_of), "the checkpoint").await;
    if let (Ok(_), Some(upto)) = (known, purge_limit(node, as_of, saved.queues.live_bytes())) {
        node.raft.trigger().purge_log(upto).await.map_err(|error| stopped(&error))?;
        // openraft puts off a purge of entries that it is sending. The next round then reclaims them.
        let _ = wait().metrics(|metrics| metrics.purged.map(|id| id.index) >= Some(upto), "the purge").await;
    }
    let (stop, saved) = (node.stop.clone(), Arc::clone(&saved));
    let go_on = move |core: &Core| !stop.is_cancelled() && !core.log_is_long();
    core.on_disk(move |core| {
        // One pack at least, so that a log which is always long cannot starve compaction.
        let first = std::cell::Cell::new(true);
        core.store.reclaim(as_of, || saved.live_extents(), core.short_of_disk(), || first.replace(false) || go_on(core))
    })
    .await
}

/// The last entry that may go. A follower that needs an earlier one is waited for, within a budget.
fn purge_limit(node: &Node, checkpoint: u64, live_bytes: u64) -> Option<u64> {
    let core = &node.core;
    let metrics = node.raft.metrics().borrow_watched().clone();
    let segment_bytes = core.store.options().segment_bytes;
    let mut limit = Some(checkpoint);
    for (id, matched) in metrics.replication.iter().flatten().filter(|_| !core.short_of_disk()) {
        let heard = metrics.heartbeat.as_ref().and_then(|all| *all.get(id)?);
        let budget = match heard.is_some_and(|heard| heard.elapsed() < SILENT_AFTER) {
            true => live_bytes.max(SEGMENTS_FOR_THE_SLOW * segment_bytes),
            false => SEGMENTS_FOR_THE_SILENT * segment_bytes,
        };
        let has = matched.map(|id| id.index).max(core.sending.lock().get(id).copied());
        let next = has.map_or(0, |index| index + 1);
        if next >= core.store.range().start && core.store.stored_bytes_from(next) <= budget {
            limit = limit.min(has);
        }
    }
    limit
}
