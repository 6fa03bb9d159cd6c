//! What openraft's storage and network share with the node's own tasks.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use openraft::alias::WatchReceiverOf;
use openraft::async_runtime::WatchReceiver;
use openraft::{Instant as _, RaftMetrics};
use parking_lot::Mutex;
use queuewright_state::Millis;
use queuewright_storage::{self as storage, Store};
use tokio::sync::{Notify, watch};

use super::{Config, OnReceivable};
use crate::clock::Clock;
use crate::formats::{self, Note};
use crate::machine::Applied;
use crate::pressure::{self, Pressures};
use crate::proposer::Proposer;
use crate::{Dialer, Fault, Share, Types, ticker};

pub(crate) struct Core {
    pub id: u64,
    pub store: Store,
    pub dialer: Option<Dialer>,
    pub proposer: Proposer,
    pub fault: watch::Sender<Option<Fault>>,
    note: Mutex<Note>,
    saving_note: Mutex<()>,

    /// Held only for the work of one entry or one look-up, and never across an await.
    pub applied: Mutex<Applied>,
    pub applied_index: watch::Sender<Option<u64>>,
    on_receivable: OnReceivable,
    /// Locked after `applied`.
    pub share: Mutex<Share>,

    /// Set as soon as openraft has started.
    pub metrics: OnceLock<WatchReceiverOf<Types, RaftMetrics<Types>>>,
    /// When a majority last answered a leader, as far as this node knows.
    pub majority_heard_at: Mutex<Option<Instant>>,

    pub clock: Clock,
    /// False from a start until the log's last time or a leader's time is known.
    time_known: AtomicBool,
    pub tick_expected_at: AtomicU64,
    pub earlier_tick: Notify,

    pub pressures: Mutex<Pressures>,
    pub memory_limit: Option<u64>,
    pub measured_at_step: AtomicU64,
    pub saved_at_bytes: AtomicU64,
    pub upkeep_due: Notify,
    /// Hands the state just checkpointed to the upkeep task, which reclaims by it.
    pub checkpoints: watch::Sender<Option<Arc<Applied>>>,
    /// For each follower that is being sent a snapshot, that snapshot's last entry.
    pub sending: Mutex<BTreeMap<u64, u64>>,
}

impl Core {
    pub fn new(store: Store, applied: Applied, config: Config) -> storage::Result<Self> {
        Ok(Self {
            id: store.node_id(),
            note: Mutex::new(Note::load(&store.note())?),
            saving_note: Mutex::default(),
            share: Mutex::new(Share::new(store.node_id(), store.range().end)),
            store,
            dialer: config.dialer,
            proposer: Proposer::default(),
            fault: watch::Sender::default(),
            applied_index: watch::Sender::new(applied.last.map(|id| id.index)),
            applied: Mutex::new(applied),
            on_receivable: config.on_receivable,
            metrics: OnceLock::new(),
            majority_heard_at: Mutex::default(),
            clock: Clock::new(),
            time_known: AtomicBool::new(false),
            tick_expected_at: AtomicU64::new(0),
            earlier_tick: Notify::new(),
            pressures: Mutex::default(),
            memory_limit: config.memory_limit.or_else(pressure::cgroup_memory_limit),
            measured_at_step: AtomicU64::new(0),
            saved_at_bytes: AtomicU64::new(0),
            upkeep_due: Notify::new(),
            checkpoints: watch::Sender::default(),
            sending: Mutex::default(),
        })
    }

    /// Keeps the first fault, since later ones are only its echoes.
    pub fn fail(&self, fault: Fault) {
        self.fault.send_if_modified(|first| first.is_none() && first.replace(fault).is_none());
    }

    /// Every result from the store passes through here, so that any failure stops the node.
    pub fn check<T>(&self, result: storage::Result<T>) -> Result<T, Fault> {
        result.map_err(Fault::from).inspect_err(|fault| self.fail(fault.clone()))
    }

    pub async fn on_disk<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> storage::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let core = self.clone();
        let done = tokio::task::spawn_blocking(move || core.check(work(&core))).await;
        done.unwrap_or_else(|error| Err(Fault::Raft(error.to_string()))).inspect_err(|fault| self.fail(fault.clone()))
    }

    pub fn note(&self) -> Note {
        *self.note.lock()
    }

    /// Waits for the disk.
    pub fn edit_note(&self, change: impl FnOnce(&mut Note)) -> storage::Result<()> {
        let _alone = self.saving_note.lock();
        let mut note = self.note();
        change(&mut note);
        self.store.set_note(formats::encode(&note))?;
        *self.note.lock() = note;
        Ok(())
    }

    /// Changes the state, then wakes whoever the change concerns.
    pub fn change_state<T>(&self, change: impl FnOnce(&mut Applied) -> T) -> T {
        let mut applied = self.applied.lock();
        let result = change(&mut applied);
        let (index, receivable) = (applied.last.map(|id| id.index), applied.queues.take_receivable());
        if ticker::next_tick(&applied.queues).is_some_and(|due| due < self.tick_expected_at.load(Ordering::Relaxed)) {
            self.earlier_tick.notify_one();
        }
        drop(applied);
        self.applied_index.send_replace(index);
        (self.on_receivable)(&receivable);
        result
    }

    /// On a leader: how long ago a majority last answered it. This is remembered, since openraft forgets it when the
    /// role changes.
    pub fn majority_silence(&self) -> Option<Duration> {
        let silence = self.metrics.get()?.borrow_watched().last_quorum_acked?.into_inner().elapsed();
        self.hear_of_majority(silence);
        Some(silence)
    }

    pub fn hear_of_majority(&self, ago: Duration) {
        let mut last = self.majority_heard_at.lock();
        *last = (*last).max(Instant::now().checked_sub(ago));
    }

    pub fn time_if_known(&self) -> Option<Millis> {
        self.time_known.load(Ordering::Acquire).then(|| self.clock.now())
    }

    pub fn keep_time(&self, leaders_time: Millis) {
        self.clock.set(leaders_time);
        self.time_known.store(true, Ordering::Release);
    }

    /// For a new leader that has applied the whole log.
    pub fn take_over_time(&self) {
        let applied = self.applied.lock();
        if self.time_if_known().is_none_or(|now| now < applied.queues.now()) {
            self.clock.resume(&applied.queues);
            self.time_known.store(true, Ordering::Release);
        }
    }
}
