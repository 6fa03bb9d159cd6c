//! The last hour of each queue's figures, in memory. A point is kept only where something changed.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use parking_lot::Mutex;
use queuewright_replication::Node;
use queuewright_state::{Depth, Millis, Queue, QueueId, Statistics};
use queuewright_wire::statistics::Figures;

use super::Walk;

pub const INTERVAL_MILLIS: Millis = 15_000;
const TICKS_KEPT: u64 = 240;
/// About 20 MiB. With more than a thousand busy queues, each has less than the hour.
const MAX_POINTS: usize = 250_000;

/// It holds an arrival and not an age, so that time alone changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    depth: Depth,
    sent: u64,
    received: u64,
    deleted: u64,
}

impl Reading {
    pub fn of(Statistics { all, totals, .. }: &Statistics) -> Self {
        Self { depth: *all, sent: totals.sent, received: totals.received, deleted: totals.deleted }
    }

    pub fn at(&self, time: Millis) -> Figures {
        let Self { depth: depth @ Depth { available, in_flight, delayed, .. }, sent, received, deleted } = *self;
        Figures { available, in_flight, delayed, oldest_age_secs: depth.oldest_age_secs(time), sent, received, deleted }
    }
}

/// A tick is the cluster's time in intervals, so every replica samples at the same moments.
#[derive(Default)]
pub struct History(Mutex<Record>);

#[derive(Default)]
struct Record {
    /// The first and the last.
    ticks: Option<(u64, u64)>,
    /// A queue that has never been used has none.
    trails: HashMap<QueueId, Trail>,
}

#[derive(Default)]
struct Trail {
    /// Each holds from its tick until the next one's.
    points: VecDeque<(u64, Reading)>,
    /// Earlier points were dropped. Otherwise all was zero before the first.
    cut: bool,
}

impl History {
    pub async fn keep(&self, node: &Node) -> ! {
        let mut read_as_of = None;
        loop {
            let (tick, index) = (node.now() / INTERVAL_MILLIS, node.applied_index());
            if read_as_of.replace(index) != Some(index) {
                let (mut walk, mut readings) = (Walk::all(), Vec::new());
                let read = |queue: &Queue| (queue.info().id, Reading::of(&queue.statistics()));
                while let Some(more) = node.read(|state| walk.step(state, read)) {
                    readings.extend(more);
                    tokio::task::yield_now().await;
                }
                self.0.lock().add(tick, readings);
            }
            self.0.lock().reach(tick);
            // A little late, since a follower's clock can be set back by a millisecond or two.
            tokio::time::sleep(Duration::from_millis(INTERVAL_MILLIS + 20 - node.now() % INTERVAL_MILLIS)).await;
        }
    }

    /// Evenly spaced and oldest first, each with the cluster's time.
    pub fn of(&self, queue: QueueId, created_at: Millis) -> Vec<(Millis, Figures)> {
        self.0.lock().samples(queue, created_at)
    }
}

impl Record {
    /// `readings` are of all the queues, so any other has been deleted.
    fn add(&mut self, tick: u64, readings: Vec<(QueueId, Reading)>) {
        let tick = self.ticks.map_or(tick, |(_, last)| tick.max(last));
        let mut before = std::mem::take(&mut self.trails);
        for (queue, reading) in readings {
            let trail = before.remove(&queue).or_else(|| (reading != Reading::default()).then(Trail::default));
            let Some(mut trail) = trail else { continue };
            if trail.points.back().is_none_or(|(_, last)| *last != reading) {
                // Exact, because doubling would waste much of the allowance.
                trail.points.reserve_exact(1);
                trail.points.push_back((tick, reading));
            }
            self.trails.insert(queue, trail);
        }
    }

    fn reach(&mut self, tick: u64) {
        let (first, last) = self.ticks.map_or((tick, tick), |(first, last)| (first, last.max(tick)));
        let first = first.max(last.saturating_sub(TICKS_KEPT));
        self.ticks = Some((first, last));
        let changing = self.trails.values().filter(|trail| trail.points.len() > 1).count();
        let allowance = (MAX_POINTS / changing.max(1)).max(1);
        for Trail { points, cut } in self.trails.values_mut() {
            while points.len() > allowance || points.get(1).is_some_and(|(second, _)| *second <= first) {
                points.pop_front();
                *cut = true;
            }
            if points.capacity() > points.len() + 1 {
                points.shrink_to_fit();
            }
        }
    }

    fn samples(&self, queue: QueueId, created_at: Millis) -> Vec<(Millis, Figures)> {
        let Some((first, last)) = self.ticks else { return Vec::new() };
        let unused = Trail::default();
        let Trail { points, cut } = self.trails.get(&queue).unwrap_or(&unused);
        let known_from = points.front().filter(|_| *cut).map_or(0, |(tick, _)| *tick);
        let sample = |tick| {
            let reading = points.partition_point(|(from, _)| *from <= tick).checked_sub(1).map(|at| points[at].1);
            (tick * INTERVAL_MILLIS, reading.unwrap_or_default().at(tick * INTERVAL_MILLIS))
        };
        (first.max(known_from).max(created_at / INTERVAL_MILLIS).min(last)..=last).map(sample).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUEUE: QueueId = QueueId(1);

    fn sent(sent: u64) -> Reading {
        Reading { sent, depth: Depth { oldest_arrival: Some(0), ..Depth::default() }, ..Reading::default() }
    }

    fn sample(record: &mut Record, tick: u64, readings: Vec<(QueueId, Reading)>) {
        record.add(tick, readings);
        record.reach(tick);
    }

    fn points(record: &Record) -> usize {
        record.trails.values().map(|trail| trail.points.len()).sum()
    }

    #[test]
    fn a_quiet_spell_is_filled_in_and_ages_through_it() {
        let mut record = Record::default();
        sample(&mut record, 0, vec![(QUEUE, Reading::default())]);
        for (tick, count) in [(2, 5), (3, 5), (5, 6)] {
            sample(&mut record, tick, vec![(QUEUE, sent(count))]);
        }
        let samples = record.samples(QUEUE, 16_000).into_iter();
        let found: Vec<_> = samples.map(|(time, figures)| (time, figures.sent, figures.oldest_age_secs)).collect();
        assert_eq!(found, [(15_000, 0, 0), (30_000, 5, 30), (45_000, 5, 45), (60_000, 5, 60), (75_000, 6, 75)]);
        assert_eq!(points(&record), 2);
    }

    #[test]
    fn an_hour_is_kept_an_idle_queue_shrinks_to_one_point_and_a_deleted_one_to_none() {
        let mut record = Record::default();
        for tick in 1..=300 {
            sample(&mut record, tick, vec![(QUEUE, sent(tick))]);
        }
        assert!(record.samples(QUEUE, 0).iter().map(|(_, figures)| figures.sent).eq(60..=300));
        record.reach(600);
        assert!(record.samples(QUEUE, 0).iter().map(|(_, figures)| figures.sent).eq([300; 241]));
        assert_eq!(points(&record), 1);
        sample(&mut record, 601, vec![]);
        assert_eq!(points(&record), 0);
    }

    #[test]
    fn many_busy_queues_each_get_a_shorter_history_and_no_made_up_zeros() {
        let mut record = Record::default();
        for tick in 1..=30 {
            sample(&mut record, tick, (0..10_000).map(|id| (QueueId(id), sent(tick))).collect());
        }
        assert_eq!(points(&record), MAX_POINTS);
        assert!(record.samples(QUEUE, 0).iter().map(|(_, figures)| figures.sent).eq(6..=30));
    }
}
