//! One queue, and all that can happen to it without touching another.

mod backoff;
mod by_hash;
mod recent;
mod stored;
mod task;

use std::sync::Arc;

use queuewright_model::{DeduplicationScope, limits};
use serde::{Deserialize, Serialize};

pub(crate) use self::recent::Recent;
pub use self::stored::Stored;
pub use self::task::{MoveStatus, MoveTask};
use crate::backlog::{Backlog, Counts, Delivery, Message, Order, Record};
use crate::ids::millis;
use crate::{BodyRef, Fingerprint, Millis, NewMessage, QueueInfo, Receipt, Refusal, Serial, Status, Totals};

#[derive(Clone, Debug)]
pub struct Queue {
    pub(crate) info: Arc<QueueInfo>,
    pub(crate) notes: Notes,
    pub(crate) backlog: Backlog,
    pub(crate) deduplication: Recent<()>,
    pub(crate) attempts: Recent<Arc<[Receipt]>>,
    /// The deadline under which the state has filed this queue.
    pub(crate) filed_deadline: Option<Millis>,
}

/// A queue's small facts that no caller sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notes {
    pub purged_at: Option<Millis>,
    pub scope_changed_at: Option<Millis>,
    /// A shorter default retention, waiting for the messages up to this serial to leave.
    pub shorter_retention: Option<(u32, Serial)>,
    /// A FIFO queue's delay has changed, and has yet to reach the messages from this serial on.
    pub delay_stale_from: Option<Serial>,
    /// The queues that messages here were dead-lettered from.
    pub sources: Vec<Arc<str>>,
    /// Newest first. Only the first can be active.
    pub tasks: Vec<MoveTask>,
    pub totals: Totals,
    pub has_had_groups: bool,
}

impl Queue {
    pub(crate) fn new(info: Arc<QueueInfo>) -> Self {
        Self {
            backlog: Backlog::new(info.is_fifo()),
            info,
            notes: Notes::default(),
            deduplication: Recent::default(),
            attempts: Recent::default(),
            filed_deadline: None,
        }
    }

    pub fn info(&self) -> &Arc<QueueInfo> {
        &self.info
    }

    /// Exact as long as no [`deadline`](Self::deadline) has passed.
    pub fn counts(&self) -> Counts {
        self.backlog.counts()
    }

    /// The queues that messages here were dead-lettered from, and that a move task would return them to.
    pub fn past_sources(&self) -> &[Arc<str>] {
        &self.notes.sources
    }

    pub fn move_tasks(&self) -> &[MoveTask] {
        &self.notes.tasks
    }

    /// At most how many messages receives could take now, and zero exactly when they could take none.
    pub fn receivable(&self) -> u64 {
        let blocked = matches!(&self.backlog.order, Order::Fifo(fifo) if fifo.ready_groups() == 0);
        if blocked { 0 } else { self.counts().available.min(self.room_in_flight()) }
    }

    pub fn room_in_flight(&self) -> u64 {
        limits::IN_FLIGHT_MESSAGES.saturating_sub(self.counts().in_flight)
    }

    /// When a message next expires or becomes available.
    pub fn deadline(&self) -> Option<Millis> {
        let timers = [self.backlog.first_timer(), self.next_expiry()].into_iter().flatten().map(|(time, _)| time);
        timers.chain(self.notes.delay_stale_from.map(Serial::time)).min()
    }

    /// When a tick next has anything to do here.
    pub(crate) fn next_work(&self) -> Option<Millis> {
        let task = self.active_task().map(|task| task.next_step_at);
        [self.deadline(), self.deduplication.deadline(), self.attempts.deadline(), task].into_iter().flatten().min()
    }

    pub(crate) fn active_task(&self) -> Option<&MoveTask> {
        self.notes.tasks.first().filter(|task| task.is_active())
    }

    fn next_expiry(&self) -> Option<(Millis, Serial)> {
        self.backlog.oldest().map(|serial| (serial.time() + millis(self.info.retention_secs), serial))
    }

    /// Expires and reveals the messages that are due. Returns whether the budget was enough.
    pub(crate) fn catch_up(&mut self, now: Millis, budget: &mut u32) -> bool {
        while self.deadline().is_some_and(|deadline| deadline <= now) {
            if *budget == 0 {
                return false;
            }
            *budget -= 1;
            // In order of time, so that FIFO groups line up the same way however late this runs.
            match (self.notes.delay_stale_from, self.next_expiry(), self.backlog.first_timer()) {
                (Some(start), ..) => self.delay_again(start, now),
                (_, Some((time, serial)), timer) if timer.is_none_or(|(other, _)| time <= other) => {
                    self.backlog.remove(serial, now);
                    self.notes.totals.expired += 1;
                }
                (_, _, timer) => timer.into_iter().for_each(|(time, serial)| self.end_wait(serial, time, now)),
            }
        }
        self.deduplication.forget_old(now, budget);
        self.attempts.forget_old(now, budget);
        if let Order::Fair(fair) = &mut self.backlog.order {
            fair.forgive_idle(now, budget);
        }
        true
    }

    /// Ends a delay, a backoff or a flight at `time`. A flight that ends so has failed, and may earn a backoff.
    fn end_wait(&mut self, serial: Serial, time: Millis, now: Millis) {
        let until = self.backoff_after(serial).map_or(0, |wait| time + wait);
        let backing_off = until != 0;
        self.backlog.hide(serial, until, now, |delivery| Some(Delivery { backing_off, ..delivery? }));
    }

    fn backoff_after(&self, serial: Serial) -> Option<Millis> {
        let policy = self.info.settings.retry_backoff?;
        let receive_count = self.backlog.get(serial).filter(|it| it.status() == Status::InFlight)?.delivery?.count;
        // After its last try, a message has nothing to wait for: the next receive moves it to the dead-letter queue.
        let was_last = self.info.redrive.as_ref().is_some_and(|redrive| redrive.max_receive_count == receive_count);
        (!was_last).then(|| backoff::wait(policy, Receipt { serial, receive_count }))
    }

    /// Takes on a waiting shorter retention, once that would cut no stored message's life short.
    pub(crate) fn shorten_retention_if_safe(&mut self, now: Millis) {
        if let Some((secs, barrier)) = self.notes.shorter_retention
            && self.backlog.oldest().is_none_or(|oldest| oldest > barrier && oldest.time() + millis(secs) > now)
        {
            self.notes.shorter_retention = None;
            let info = Arc::make_mut(&mut self.info);
            // A send that is under way had its delay checked against the longer retention.
            (info.retention_secs, info.revision) = (secs, info.revision.wrapping_add(1));
        }
    }

    pub(crate) fn reconfigure(&mut self, info: QueueInfo, now: Millis) {
        let before = std::mem::replace(&mut self.info, Arc::new(info));
        let (old, new) = (&before.settings, &self.info.settings);
        if old.deduplication_scope != new.deduplication_scope {
            self.notes.scope_changed_at = Some(now);
        }
        // A FIFO queue's delay reaches the messages that it already holds.
        if before.is_fifo() && old.delay_secs != new.delay_secs {
            let start = Serial::first_at(now.saturating_sub(millis(old.delay_secs.max(new.delay_secs))));
            self.notes.delay_stale_from = Some(self.notes.delay_stale_from.map_or(start, |earlier| earlier.min(start)));
        }
    }

    /// Gives the queue's present delay to the first message from `start` on.
    fn delay_again(&mut self, start: Serial, now: Millis) {
        let next = self.backlog.records_from(start).next();
        self.notes.delay_stale_from = next.map(|(serial, _)| Serial(serial.0 + 1));
        if let Some((serial, Record { delivery: None, .. })) = next {
            let until = serial.time() + millis(self.info.settings.delay_secs);
            self.backlog.hide(serial, if until > now { until } else { 0 }, now, |delivery| delivery);
        }
    }

    pub(crate) fn purge(&mut self, now: Millis) {
        let notes = Notes { purged_at: Some(now), delay_stale_from: None, ..std::mem::take(&mut self.notes) };
        *self = Self { notes, filed_deadline: self.filed_deadline, ..Self::new(self.info.clone()) };
    }

    pub(crate) fn has_room_for(&self, messages: &[NewMessage], now: Millis) -> bool {
        let (quota, counts) = (self.info.settings.quota, self.counts());
        // A repeat stores nothing, and its sender must hear that the first one arrived.
        let fresh = || messages.iter().filter(|message| self.repeated(message, now).is_none());
        let within = |held: u64, added: u64, max: u64| added == 0 || held + added <= max;
        quota.max_messages.is_none_or(|max| within(counts.total(), fresh().count() as u64, max))
            && quota.max_bytes.is_none_or(|max| within(counts.bytes, fresh().map(|new| u64::from(new.len)).sum(), max))
    }

    pub(crate) fn send(&mut self, new: &NewMessage, body: BodyRef, serials: &mut Serial, now: Millis) -> Serial {
        if let Some(first) = self.repeated(new, now) {
            self.notes.totals.deduplicated += 1;
            return first;
        }
        self.notes.totals.sent += 1;
        self.notes.totals.sent_bytes += u64::from(new.size);
        self.notes.has_had_groups |= new.group.is_some();
        let serial = serials.draw(now);
        if let Some((id, _)) = self.deduplication_ids(new) {
            self.deduplication.insert(serial, id, ());
        }
        let message = Message { body, group: new.group, hidden_until: self.delayed_until(new.delay_secs, now) };
        // The sender was allowed its delay by the present retention, so a shorter one waits for this message too.
        if let Some((secs, barrier)) = &mut self.notes.shorter_retention
            && message.hidden_until >= now + millis(*secs)
        {
            *barrier = serial;
        }
        self.backlog.insert(serial, Record { message, delivery: None, provenance: None });
        serial
    }

    pub(crate) fn delayed_until(&self, own_delay_secs: Option<u32>, now: Millis) -> Millis {
        match own_delay_secs.unwrap_or(self.info.settings.delay_secs) {
            0 => 0,
            secs => now + millis(secs),
        }
    }

    /// The message's id under the queue's scope, and under the other one.
    fn deduplication_ids(&self, new: &NewMessage) -> Option<(Fingerprint, Fingerprint)> {
        let (id, group) = (new.deduplication?, new.group?);
        Some(match self.info.settings.deduplication_scope {
            DeduplicationScope::Queue => (id, id.within(group)),
            DeduplicationScope::MessageGroup => (id.within(group), id),
        })
    }

    fn repeated(&self, new: &NewMessage, now: Millis) -> Option<Serial> {
        let (id, other) = self.deduplication_ids(new)?;
        // An id recorded under the former scope keeps its five minutes, so a retry across the change is still caught.
        let changed = self.notes.scope_changed_at.filter(|time| now < time + millis(limits::DEDUPLICATION_SECS));
        let found = self.deduplication.get(id, now).or_else(|| self.deduplication.get(changed.and(Some(other))?, now));
        found.map(|(serial, ())| serial)
    }

    pub(crate) fn deliver(&mut self, serial: Serial, until: Millis, now: Millis) -> Record {
        self.notes.totals.received += 1;
        self.backlog.hide(serial, until, now, |before| {
            let (count, first_at) = before.map_or((0, now), |delivery| (delivery.count, delivery.first_at));
            let count = count.saturating_add(1);
            Some(Delivery { count, first_at, last_at: now, visibility_changed: false, backing_off: false })
        })
    }

    /// What an earlier receive with this attempt id returned, if nothing has happened to those messages since.
    pub fn repeatable_attempt(&self, attempt: Fingerprint, now: Millis) -> Option<Arc<[Receipt]>> {
        let (_, receipts) = self.attempts.get(attempt, now)?;
        let untouched = |receipt: &Receipt| {
            let delivery = self.backlog.delivery(receipt.serial);
            delivery.is_some_and(|it| it.count == receipt.receive_count && !it.visibility_changed && !it.backing_off)
        };
        receipts.iter().all(untouched).then(|| receipts.clone())
    }

    pub(crate) fn delete(&mut self, receipt: Receipt, now: Millis) -> Result<(), Refusal> {
        if self.info.is_fifo() && self.held(receipt, now) == Err(Refusal::ReceiptExpired) {
            return Err(Refusal::ReceiptExpired);
        }
        // Deleting a message that is gone succeeds.
        self.remove(receipt.serial, now).or(Ok(()))
    }

    pub(crate) fn remove(&mut self, serial: Serial, now: Millis) -> Result<(), Refusal> {
        self.backlog.remove(serial, now).ok_or(Refusal::MessageGone)?;
        self.notes.totals.deleted += 1;
        Ok(())
    }

    pub(crate) fn change_visibility(&mut self, receipt: Receipt, secs: u32, now: Millis) -> Result<(), Refusal> {
        let delivery = self.held(receipt, now)?;
        let until = now + millis(secs);
        if secs > 0 && until >= delivery.last_at + millis(*limits::VISIBILITY_SECS.end()) {
            return Err(Refusal::BeyondTotalVisibility);
        }
        let (until, backing_off) = match secs {
            // Giving a message up twice is one failure.
            0 if delivery.backing_off => return Ok(()),
            0 => self.backoff_after(receipt.serial).map_or((0, false), |wait| (now + wait, true)),
            _ => (until, false),
        };
        let changed = Delivery { visibility_changed: true, backing_off, ..delivery };
        self.backlog.hide(receipt.serial, until, now, |_| Some(changed));
        Ok(())
    }

    /// A standard queue honours any receipt of a stored message. A FIFO queue honours only the one in flight.
    fn held(&self, receipt: Receipt, now: Millis) -> Result<Delivery, Refusal> {
        let record = self.backlog.get(receipt.serial).ok_or(Refusal::MessageGone)?;
        let delivery = record.delivery.ok_or(Refusal::MessageGone)?;
        let current =
            delivery.count == receipt.receive_count && record.message.hidden_until > now && !delivery.backing_off;
        if current || !self.info.is_fifo() { Ok(delivery) } else { Err(Refusal::ReceiptExpired) }
    }
}
