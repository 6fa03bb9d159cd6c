//! Creating, changing and deleting queues through the SQS API.

use std::sync::Arc;

use queuewright_model::{DeduplicationScope, FifoThroughputLimit, Tags, Waiting, limits};

use super::{State, WORK_PER_COMMAND};
use crate::ids::millis;
use crate::{Attribute, Queue, QueueId, QueueInfo, Refusal};

impl State {
    pub(super) fn create(
        &mut self,
        name: &str,
        attributes: &[Attribute],
        tags: &Tags,
        cooldown: bool,
    ) -> Result<(), Refusal> {
        if let Some(queue) = self.queue_named(name) {
            let current = self.as_seen(&queue.info);
            let differs = attributes.iter().position(|attribute| {
                let mut changed = current.clone();
                changed.set(attribute);
                changed != current
            });
            return differs.map_or(Ok(()), |position| Err(Refusal::Differs(position)));
        }
        self.forget_old_deletions();
        if cooldown && self.globals.recently_deleted.iter().any(|(_, deleted)| **deleted == *name) {
            return Err(Refusal::DeletedRecently);
        }
        let mut info = self.blank_queue(name).ok_or(Refusal::TooManyQueues)?;
        info.tags = tags.clone();
        self.set_checked(&mut info, attributes)?;
        self.store(info);
        Ok(())
    }

    pub(super) fn set_attributes(&mut self, id: QueueId, attributes: &[Attribute]) -> Result<(), Refusal> {
        self.edit(id, |state, info| state.set_checked(info, attributes))
    }

    pub(super) fn replace_policy(
        &mut self,
        id: QueueId,
        expected: &Option<Arc<str>>,
        policy: &Option<Arc<str>>,
    ) -> Result<(), Refusal> {
        self.edit(id, |_, info| match std::mem::replace(&mut info.policy, policy.clone()) == *expected {
            true => Ok(()),
            false => Err(Refusal::PolicyChanged),
        })
    }

    pub(super) fn edit_tags(&mut self, id: QueueId, set: &Tags, remove: &[String]) -> Result<(), Refusal> {
        self.edit(id, |_, info| {
            info.tags.extend(set.clone());
            info.tags.retain(|key, _| !remove.contains(key));
            if info.tags.len() > limits::TAGS { Err(Refusal::TooManyTags) } else { Ok(()) }
        })
    }

    pub(super) fn purge(&mut self, id: QueueId, cooldown: bool) -> Result<(), Refusal> {
        self.with_queue(id, |queue, globals| {
            if cooldown && queue.notes.purged_at.is_some_and(|time| globals.now < time + millis(limits::COOLDOWN_SECS))
            {
                return Err(Refusal::PurgedRecently);
            }
            queue.purge(globals.now);
            Ok(())
        })
    }

    pub(super) fn delete_queue(&mut self, id: QueueId) -> Result<(), Refusal> {
        let info = self.queue(id).ok_or(Refusal::NoSuchQueue)?.info.clone();
        if let Some(management) = &info.management {
            return Err(Refusal::Managed(management.owner.clone()));
        }
        self.destroy(id);
        self.forget_old_deletions();
        self.globals.recently_deleted.push_back((self.globals.now, info.name.clone()));
        Ok(())
    }

    /// A queue with SQS's defaults and the next id, unless there is no room for another.
    pub(super) fn blank_queue(&self, name: &str) -> Option<QueueInfo> {
        let id = self.globals.last_queue.0.checked_add(1).filter(|_| self.queues.len() < limits::QUEUES)?;
        Some(QueueInfo::new(QueueId(id), name, self.globals.now))
    }

    /// Makes a queue, new or not, match `info`.
    pub(super) fn store(&mut self, mut info: QueueInfo) {
        let (id, now) = (info.id, self.globals.now);
        let mut targets = vec![info.redrive.clone()];
        if let Some(queue) = self.queues.get_mut(&id) {
            // LastModifiedTimestamp is about attributes, which tags are not.
            if (QueueInfo { tags: info.tags.clone(), ..QueueInfo::clone(&queue.info) }) != info {
                info.modified_at = now;
            }
            info.revision = info.revision.wrapping_add(1);
            targets.push(queue.info.redrive.clone());
            self.index.remove(&queue.info);
            self.index.add(&info);
            let lost_key = self.index.has_lost_key(&queue.info);
            // What fell due under the old settings happens under them.
            let mut budget = WORK_PER_COMMAND;
            queue.catch_up(now, &mut budget);
            queue.reconfigure(info, now);
            queue.catch_up(now, &mut budget);
            // Long polls wake, to be authorised again.
            self.receivable.push(id);
            if lost_key {
                self.recheck_all_requests();
            }
        } else {
            self.globals.last_queue = id;
            self.add_queue(Queue::new(Arc::new(info)));
        }
        self.review_default_retention(id);
        for redrive in targets.into_iter().flatten() {
            self.review_target(&redrive.target);
        }
    }

    pub(super) fn destroy(&mut self, id: QueueId) {
        let Some(queue) = self.queues.remove(&id) else { return };
        self.index.remove(&queue.info);
        self.index.moving.remove(&id);
        if let Some(time) = queue.filed_deadline {
            self.index.deadlines.remove(&(time, id));
        }
        // Long polls wake, to find the queue gone.
        self.receivable.push(id);
        if self.index.has_lost_key(&queue.info) {
            self.recheck_all_requests();
        }
        if let Some(redrive) = &queue.info.redrive {
            self.review_target(&redrive.target);
        }
    }

    /// Whether `source` may use `target` as its dead-letter queue.
    pub(super) fn check_link(&self, source: &QueueInfo, target: Option<&QueueInfo>) -> Result<(), Waiting> {
        let target = target.ok_or(Waiting::DeadLetterQueueMissing)?;
        if target.is_fifo() != source.is_fifo() {
            return Err(Waiting::DeadLetterQueueOfOtherType);
        }
        let allowed = match (&target.management, &source.management) {
            // Between manifests the policy names resources, and the source may not be stored yet.
            (Some(ours), Some(theirs)) if ours.owner.namespace == theirs.owner.namespace => {
                target.redrive_allow.as_ref().is_none_or(|policy| policy.allows(&theirs.owner.name))
            }
            _ => self.redrive_allow(target).is_none_or(|policy| policy.allows(&source.name)),
        };
        if allowed { Ok(()) } else { Err(Waiting::DeadLetterQueueForbids) }
    }

    fn review_target(&mut self, name: &str) {
        if let Some(&id) = self.index.by_name.get(name) {
            self.review_default_retention(id);
        }
    }

    /// An edit that changes nothing always succeeds, even where a manifest owns the settings.
    fn edit(
        &mut self,
        id: QueueId,
        change: impl FnOnce(&Self, &mut QueueInfo) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let current = self.as_seen(&self.queue(id).ok_or(Refusal::NoSuchQueue)?.info);
        let mut info = current.clone();
        change(self, &mut info)?;
        match &current.management {
            _ if info == current => {}
            Some(management) => return Err(Refusal::Managed(management.owner.clone())),
            None => self.store(info),
        }
        Ok(())
    }

    fn as_seen(&self, info: &QueueInfo) -> QueueInfo {
        QueueInfo { redrive_allow: self.redrive_allow(info), ..info.clone() }
    }

    fn set_checked(&self, info: &mut QueueInfo, attributes: &[Attribute]) -> Result<(), Refusal> {
        for attribute in attributes {
            if let Attribute::Redrive(Some(redrive)) = attribute {
                let target = self.queue_named(&redrive.target).map(|queue| &*queue.info);
                self.check_link(info, target).map_err(Refusal::DeadLetterTarget)?;
            }
            info.set(attribute);
        }
        match (info.settings.fifo_throughput_limit, info.settings.deduplication_scope) {
            (FifoThroughputLimit::PerMessageGroupId, DeduplicationScope::Queue) => {
                Err(Refusal::ThroughputLimitNeedsGroupScope)
            }
            _ => Ok(()),
        }
    }

    fn forget_old_deletions(&mut self) {
        let now = self.globals.now;
        let is_old = |(time, _): &mut (u64, _)| *time + millis(limits::COOLDOWN_SECS) <= now;
        while self.globals.recently_deleted.pop_front_if(is_old).is_some() {}
    }
}
