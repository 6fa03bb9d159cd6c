//! Reads the clients' history for broken promises. A call took effect, if at all, between its start and its end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

pub const VISIBILITY: Duration = Duration::from_secs(2);
/// Replicas pass the time to each other in whole milliseconds.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// A message: its producer, who has one FIFO group, and its number there.
pub type Id = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queue {
    pub fifo: bool,
    pub dead_letter: bool,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: Id,
    pub message_id: String,
    pub receive_count: u32,
    pub queue: Queue,
    pub call: Range<Instant>,
    /// The messages of its producer that came before it in the same response.
    pub after: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Deletion {
    pub of: Delivery,
    /// With none, the call failed and may or may not have taken effect.
    pub acknowledged_at: Option<Instant>,
}

#[derive(Default)]
pub struct History {
    /// With the MessageId of each acknowledgement.
    pub sends: Vec<(Id, String)>,
    pub deliveries: Vec<Delivery>,
    pub deletions: Vec<Deletion>,
    pub retryable_errors: u64,
    pub other_errors: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Lost,
    Revived,
    TwoHolders,
    OutOfOrder,
    StoredTwice,
    Unretryable,
}

#[derive(Debug)]
pub struct Violation {
    pub kind: Kind,
    #[expect(dead_code, reason = "it is read by whoever sees the test fail")]
    evidence: String,
}

impl History {
    pub fn summary(&self) -> String {
        let (sends, deliveries, deletions) = (self.sends.len(), self.deliveries.len(), self.deletions.len());
        format!(
            "{sends} sends, {deliveries} deliveries, {deletions} deletions, {} retryable errors",
            self.retryable_errors
        )
    }

    /// Whether all four queues have delivered, and a send has been repeated. Without that, a pass would prove less.
    pub fn covers_everything(&self) -> bool {
        let queues: BTreeSet<_> = self.deliveries.iter().map(|one| (one.queue.fifo, one.queue.dead_letter)).collect();
        queues.len() == 4 && self.sends.iter().collect::<BTreeSet<_>>().len() < self.sends.len()
    }
}

pub fn check(history: &History) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut report = |kind, evidence| violations.push(Violation { kind, evidence });
    let mut by_id: BTreeMap<Id, Vec<&Delivery>> = BTreeMap::new();
    history.deliveries.iter().for_each(|delivery| by_id.entry(delivery.id).or_default().push(delivery));

    history.other_errors.iter().for_each(|error| report(Kind::Unretryable, error.clone()));

    // The queues have been drained, so a message that nobody even tried to delete has vanished.
    let deleted: BTreeSet<Id> = history.deletions.iter().map(|deletion| deletion.of.id).collect();
    for (id, _) in history.sends.iter().filter(|(id, _)| !deleted.contains(id)) {
        report(Kind::Lost, format!("{id:?}, delivered as {:?}", by_id.get(id)));
    }

    // Only FIFO sends are ever repeated, and with the same deduplication id.
    let mut message_ids = BTreeMap::new();
    let seen = history.deliveries.iter().map(|delivery| (delivery.id, &delivery.message_id));
    for (id, message_id) in history.sends.iter().map(|(id, message_id)| (*id, message_id)).chain(seen) {
        if let Some(other) = message_ids.insert(id, message_id).filter(|other| *other != message_id) {
            report(Kind::StoredTwice, format!("{id:?} is both {message_id} and {other}"));
        }
    }

    for Deletion { of, acknowledged_at } in &history.deletions {
        let Some(at) = *acknowledged_at else { continue };
        // A late delete also succeeds when the message has moved on to the dead-letter queue.
        let in_time = at + CLOCK_SLACK < of.call.start + VISIBILITY;
        for later in by_id[&of.id].iter().filter(|later| later.call.start > at && (in_time || later.queue == of.queue))
        {
            report(Kind::Revived, format!("{later:?} came after the deletion of {of:?}"));
        }
    }

    for deliveries in by_id.values() {
        for (position, one) in deliveries.iter().enumerate() {
            for other in deliveries[..position].iter().filter(|other| other.message_id == one.message_id) {
                let span = one.call.end.max(other.call.end) - one.call.start.min(other.call.start);
                if span + CLOCK_SLACK < VISIBILITY || one.receive_count == other.receive_count {
                    report(Kind::TwoHolders, format!("{one:?} and {other:?}"));
                }
            }
        }
    }

    // A message that leads its group in a response proves that all before it had left the queue.
    let mut earliest_later_lead: BTreeMap<u32, Instant> = BTreeMap::new();
    for (&(producer, number), deliveries) in by_id.iter().rev() {
        let ordered =
            || deliveries.iter().filter(|delivery| delivery.queue == Queue { fifo: true, dead_letter: false });
        for delivery in ordered() {
            let overtaken = earliest_later_lead.get(&producer).is_some_and(|lead| *lead < delivery.call.start);
            if overtaken || delivery.after.iter().any(|earlier| *earlier >= number) {
                report(Kind::OutOfOrder, format!("{delivery:?}"));
            }
        }
        for lead in ordered().filter(|delivery| delivery.after.is_empty()) {
            let earliest = earliest_later_lead.entry(producer).or_insert(lead.call.end);
            *earliest = lead.call.end.min(*earliest);
        }
    }
    violations
}
