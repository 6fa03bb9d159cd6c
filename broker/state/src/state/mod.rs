//! The whole state, and the dispatch of commands to it.

mod catalog;
mod declaration;
mod declared;
mod identities;
mod messaging;
mod moves;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use queuewright_model::Owner;
use serde::{Deserialize, Serialize};

use crate::{
    BodyRef, Command, EncryptionKeys, IdentityInfo, KeyHolder, Keys, Millis, Outcome, Queue, QueueId, QueueInfo,
    QueueRef, Refusal, Serial, Timeline,
};

/// How many messages one command may expire, reveal or move. More would hold up every other queue.
const WORK_PER_COMMAND: u32 = 4096;

/// A clone is cheap, and shares its bulk with the original until that changes.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub(crate) globals: Globals,
    pub(crate) queues: BTreeMap<QueueId, Box<Queue>>,
    identities: BTreeMap<Owner, Arc<IdentityInfo>>,
    index: Index,
    /// Queues that commands have left with something to receive.
    receivable: Vec<QueueId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Globals {
    /// Zero until the cluster is founded.
    pub behaviour_version: u16,
    pub encryption_keys: EncryptionKeys,
    pub now: Millis,
    pub timeline: Timeline,
    pub last_serial: Serial,
    pub last_queue: QueueId,
    /// Oldest first.
    pub recently_deleted: VecDeque<(Millis, Arc<str>)>,
}

/// Look-ups that follow from the queues themselves.
#[derive(Clone, Debug, Default)]
struct Index {
    by_name: BTreeMap<Arc<str>, QueueId>,
    by_owner: BTreeMap<Owner, QueueId>,
    by_access_key: BTreeMap<String, KeyHolder>,
    /// From a dead-letter target's name to its sources' names.
    sources: BTreeMap<String, BTreeSet<Arc<str>>>,
    deadlines: BTreeSet<(Millis, QueueId)>,
    moving: BTreeSet<QueueId>,
}

impl State {
    /// Time never runs backwards here: an earlier `time` counts as the latest one seen. `wall_offset` is how far the
    /// leader's wall clock is ahead of `time`.
    pub fn advance(&mut self, time: Millis, wall_offset: i64) {
        let Globals { now, timeline, .. } = &mut self.globals;
        // A jump starts a new millisecond, so that it changes no timestamp already given out.
        let next = time.max(*now + 1);
        *now = if timeline.observe(next, wall_offset) { next } else { time.max(*now) };
    }

    /// `bodies` is the log entry and offset at which the command's sealed messages start.
    pub fn apply(&mut self, command: &Command, bodies: (u64, u32)) -> Result<Outcome, Refusal> {
        match command {
            Command::Tick => self.tick(),
            Command::Found { behaviour_version, key_number, sealed_secret } => {
                if self.globals.behaviour_version == 0 {
                    self.globals.behaviour_version = *behaviour_version;
                    self.globals.encryption_keys = EncryptionKeys::only(*key_number, sealed_secret.clone());
                }
            }
            Command::HoldKey { key_number, node, voters } => {
                self.globals.encryption_keys.hold(*key_number, *node, voters)
            }
            Command::RecordKey { key_number, sealed_secret } => {
                self.globals.encryption_keys.sealed_secrets.entry(*key_number).or_insert_with(|| sealed_secret.clone());
            }
            Command::Send { queue, messages } => {
                return self.send(self.current(queue)?, messages, bodies).map(Outcome::Sent);
            }
            Command::Receive { queue, max, visibility_secs, attempt } => {
                return self.receive(self.current(queue)?, *max, *visibility_secs, *attempt).map(Outcome::Received);
            }
            Command::Delete { queue, receipts } => {
                return self.with_queue(self.current(queue)?, |queue, Globals { now, .. }| {
                    Ok(Outcome::Each(receipts.iter().map(|receipt| queue.delete(*receipt, *now)).collect()))
                });
            }
            Command::ChangeVisibility { queue, changes } => {
                return self.with_queue(self.current(queue)?, |queue, Globals { now, .. }| {
                    let results = changes.iter().map(|(receipt, secs)| queue.change_visibility(*receipt, *secs, *now));
                    Ok(Outcome::Each(results.collect()))
                });
            }
            Command::Remove { queue, messages } => {
                return self.with_queue(self.current(queue)?, |queue, Globals { now, .. }| {
                    let remove = |serial: &Serial| queue.remove(*serial, *now);
                    Ok(Outcome::Each(messages.iter().map(remove).collect()))
                });
            }
            Command::Redrive { source, messages } => {
                return self.redrive(self.current(source)?, messages).map(Outcome::Each);
            }
            Command::Purge { queue, cooldown } => self.purge(*queue, *cooldown)?,
            Command::CreateQueue { name, attributes, tags, cooldown } => {
                self.create(name, attributes, tags, *cooldown)?
            }
            Command::DeleteQueue { queue } => self.delete_queue(*queue)?,
            Command::SetAttributes { queue, attributes } => self.set_attributes(*queue, attributes)?,
            Command::ReplacePolicy { queue, expected, policy } => self.replace_policy(*queue, expected, policy)?,
            Command::EditTags { queue, set, remove } => self.edit_tags(*queue, set, remove)?,
            Command::Declare { desired, key } => return Ok(Outcome::Declared(self.declare(desired, key))),
            Command::Release { owner, destroy } => self.release(owner, *destroy),
            Command::DeclareIdentity { desired, key } => self.declare_identity(desired, key)?,
            Command::DeleteIdentity { owner, uid } => self.delete_identity(owner, uid),
            Command::StartMove { source, destination, per_second } => {
                return self.start_move(*source, destination, *per_second).map(Outcome::MoveStarted);
            }
            Command::CancelMove { source, task } => {
                return self.cancel_move(*source, *task).map(|moved| Outcome::MoveCancelled { moved });
            }
        }
        Ok(Outcome::Done)
    }

    pub fn now(&self) -> Millis {
        self.globals.now
    }

    pub fn timeline(&self) -> &Timeline {
        &self.globals.timeline
    }

    pub fn behaviour_version(&self) -> u16 {
        self.globals.behaviour_version
    }

    /// It never falls, and it starts only with the cluster's founding.
    pub fn raise_behaviour(&mut self, version: u16) {
        if (1..version).contains(&self.globals.behaviour_version) {
            self.globals.behaviour_version = version;
        }
    }

    pub fn encryption_keys(&self) -> &EncryptionKeys {
        &self.globals.encryption_keys
    }

    /// When a [`Command::Tick`] next has work.
    pub fn next_tick(&self) -> Option<Millis> {
        self.index.deadlines.first().map(|(time, _)| *time)
    }

    /// The queues that have had something to receive since the last call, some perhaps more than once.
    pub fn take_receivable(&mut self) -> Vec<QueueId> {
        std::mem::take(&mut self.receivable)
    }

    pub fn queue(&self, id: QueueId) -> Option<&Queue> {
        self.queues.get(&id).map(Box::as_ref)
    }

    pub fn queue_count(&self) -> usize {
        self.queues.len()
    }

    pub fn queue_named(&self, name: &str) -> Option<&Queue> {
        self.queue(*self.index.by_name.get(name)?)
    }

    pub fn queue_owned_by(&self, owner: &Owner) -> Option<&Queue> {
        self.queue(*self.index.by_owner.get(owner)?)
    }

    /// In name order.
    pub fn queues_from(&self, start: Bound<&str>) -> impl Iterator<Item = &Queue> {
        self.index.by_name.range::<str, _>((start, Bound::Unbounded)).filter_map(|(_, id)| self.queue(*id))
    }

    /// The queues whose dead-letter target is `target`, in name order.
    pub fn dead_letter_sources(&self, target: &str, start: Bound<&str>) -> impl Iterator<Item = &Arc<str>> {
        let names = self.index.sources.get(target).map(|names| names.range::<str, _>((start, Bound::Unbounded)));
        names.into_iter().flatten()
    }

    /// Every body that is still needed, in no particular order.
    pub fn live_bodies(&self) -> impl Iterator<Item = BodyRef> {
        self.queues.values().flat_map(|queue| queue.backlog.bodies())
    }

    pub fn live_bytes(&self) -> u64 {
        self.queues.values().map(|queue| queue.counts().bytes).sum()
    }

    /// The queue, unless it has changed or gone since it was `seen`.
    pub fn queue_as_seen(&self, seen: QueueRef) -> Option<&Queue> {
        self.queue(seen.id).filter(|queue| queue.info.reference() == seen)
    }

    fn current(&self, seen: &QueueRef) -> Result<QueueId, Refusal> {
        // A queue that is gone may be back under the same name, so that too is a reason to look again.
        self.queue_as_seen(*seen).map(|_| seen.id).ok_or(Refusal::Stale)
    }

    fn tick(&mut self) {
        let mut budget = WORK_PER_COMMAND;
        let now = self.globals.now;
        // Each due queue gets one visit, so an unlimited move task cannot take the whole tick again and again.
        let due = self.index.deadlines.iter().take_while(|(time, _)| *time <= now).take(budget as usize);
        for id in due.map(|(_, id)| *id).collect::<Vec<_>>() {
            if budget == 0 {
                break;
            }
            if self.queues.get_mut(&id).is_some_and(|queue| queue.catch_up(now, &mut budget)) {
                self.step_move(id, &mut budget);
            }
            self.refile(id);
        }
    }

    /// Runs `change` on a queue that has caught up with the time as far as one command may.
    fn with_queue<T>(
        &mut self,
        id: QueueId,
        change: impl FnOnce(&mut Queue, &mut Globals) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let queue = self.queues.get_mut(&id).ok_or(Refusal::NoSuchQueue)?;
        queue.catch_up(self.globals.now, &mut { WORK_PER_COMMAND });
        let result = change(queue, &mut self.globals);
        self.refile(id);
        result
    }

    /// Must follow every change to a queue.
    pub(crate) fn refile(&mut self, id: QueueId) {
        let Some(queue) = self.queues.get_mut(&id) else { return };
        queue.shorten_retention_if_safe(self.globals.now);
        if queue.backlog.oldest().is_none() {
            queue.notes.sources.clear();
        }
        let deadline = queue.next_work();
        if deadline != queue.filed_deadline {
            if let Some(time) = std::mem::replace(&mut queue.filed_deadline, deadline) {
                self.index.deadlines.remove(&(time, id));
            }
            self.index.deadlines.extend(deadline.map(|time| (time, id)));
        }
        match queue.active_task() {
            Some(_) => self.index.moving.insert(id),
            None => self.index.moving.remove(&id),
        };
        if queue.receivable() > 0 && self.receivable.last() != Some(&id) {
            self.receivable.push(id);
        }
    }

    pub(crate) fn add_queue(&mut self, queue: Queue) {
        self.index.add(&queue.info);
        self.queues.insert(queue.info.id, Box::new(queue));
    }
}

impl Index {
    fn add_keys(&mut self, holder: KeyHolder) {
        self.by_access_key.extend(holder.keys().iter().map(|key| (key.id.clone(), holder.clone())));
    }

    fn remove_keys(&mut self, keys: &Keys) {
        keys.iter().for_each(|key| drop(self.by_access_key.remove(&key.id)));
    }

    /// Whether a key that was valid under `before` no longer is.
    fn has_lost_key(&self, before: &QueueInfo) -> bool {
        let keys = before
            .management
            .iter()
            .filter(|management| !management.retained)
            .flat_map(|management| management.keys.iter());
        keys.into_iter().any(|key| !self.by_access_key.contains_key(&key.id))
    }

    fn add(&mut self, info: &QueueInfo) {
        self.by_name.insert(info.name.clone(), info.id);
        if let Some(management) = &info.management {
            self.by_owner.insert(management.owner.clone(), info.id);
            if !management.retained {
                self.add_keys(KeyHolder::Queue(management.clone()));
            }
        }
        if let Some(redrive) = &info.redrive {
            self.sources.entry(redrive.target.clone()).or_default().insert(info.name.clone());
        }
    }

    fn remove(&mut self, info: &QueueInfo) {
        self.by_name.remove(&info.name);
        if let Some(management) = &info.management {
            self.by_owner.remove(&management.owner);
            self.remove_keys(&management.keys);
        }
        if let Some(redrive) = &info.redrive
            && let Some(sources) = self.sources.get_mut(&redrive.target)
            && sources.remove(&info.name)
            && sources.is_empty()
        {
            self.sources.remove(&redrive.target);
        }
    }
}
