//! Random work, with the power cut at random steps. After each boot the store must match the model as it was either
//! before or after the call that was cut off.

use std::collections::BTreeSet;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use queuewright_storage::{CheckpointWriter, Entry, Extent, Options, Pinned, Result, SimulatedDisk, Store};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::model::Model;
use crate::{OPTIONS, SEGMENT_BYTES, body, copied, entry, mark, start};

const BOOTS: usize = 12;

struct Run {
    rng: SmallRng,
    store: Store,
    model: Model,
    /// Readers from earlier, and what each must still find.
    pins: Vec<(Pinned, Vec<Extent>, Vec<Vec<u8>>)>,
}

type Step = (&'static str, u32, fn(&mut Run) -> Result<()>);

const STEPS: [Step; 8] = [
    ("append", 40, Run::append),
    ("truncate", 4, Run::truncate),
    ("note", 2, Run::note),
    ("checkpoint", 10, Run::checkpoint),
    ("purge", 10, Run::purge),
    ("reclaim", 12, Run::reclaim),
    ("pin", 2, Run::pin),
    ("catch up", 2, Run::catch_up),
];

impl Run {
    fn grow_model(&mut self) -> Entry {
        let longest = *[1, 30, 30, 300, 300, 300, 1500, 2 * SEGMENT_BYTES as u32].choose(&mut self.rng).unwrap();
        let lengths: Vec<u32> = (0..self.rng.random_range(0..4)).map(|_| self.rng.random_range(1..=longest)).collect();
        let index = self.model.end();
        self.model.log.push_mut(entry(&mut self.rng, index, &lengths)).0.clone()
    }

    /// Moves the model's checkpoint on to just before `end`. Bodies only ever die.
    fn apply_to(&mut self, end: u64) {
        let Model { log, live, replay_from, .. } = &mut self.model;
        live.extend(log[*replay_from as usize..end as usize].iter().flat_map(|(_, extents)| extents));
        let survival = *[0.0, 0.3, 0.6, 0.9, 1.0].choose(&mut self.rng).unwrap();
        live.retain(|_| self.rng.random_bool(survival));
        *replay_from = end;
    }

    fn write_checkpoint(&self) -> Result<CheckpointWriter> {
        let mut writer = self.store.begin_checkpoint()?;
        self.model.checkpoint_records().iter().try_for_each(|record| writer.push(record))?;
        Ok(writer)
    }

    fn append(&mut self) -> Result<()> {
        let entries = (0..self.rng.random_range(1..5)).map(|_| self.grow_model()).collect();
        let done = Arc::new(AtomicBool::new(false));
        self.model.appends.push((self.model.end(), done.clone()));
        self.store.append(entries, move |result| done.store(result.is_ok(), Ordering::SeqCst));
        if self.rng.random_bool(0.5) { self.store.flush() } else { Ok(()) }
    }

    fn truncate(&mut self) -> Result<()> {
        let index = self.rng.random_range(self.model.replay_from..=self.model.end());
        self.model.truncate(index);
        self.store.truncate_from(index)
    }

    fn note(&mut self) -> Result<()> {
        self.model.note = self.rng.random::<[u8; 9]>().to_vec();
        self.model.all_is_durable();
        self.store.set_note(self.model.note.clone())
    }

    fn checkpoint(&mut self) -> Result<()> {
        if self.model.replay_from == self.model.end() {
            return Ok(());
        }
        let index = self.rng.random_range(self.model.replay_from..self.model.end());
        self.apply_to(index + 1);
        self.store.commit_checkpoint(self.write_checkpoint()?, mark(index))
    }

    fn purge(&mut self) -> Result<()> {
        let Some(index) = self.model.replay_from.checked_sub(self.rng.random_range(1..4)) else { return Ok(()) };
        self.model.first_unpurged = self.model.first_unpurged.max(index + 1);
        self.store.purge(mark(index))
    }

    fn reclaim(&mut self) -> Result<()> {
        let Some(as_of) = self.model.replay_from.checked_sub(1) else { return Ok(()) };
        self.store.reclaim(as_of, || self.model.live.iter().rev().copied(), self.rng.random_bool(0.7), || true)
    }

    fn pin(&mut self) -> Result<()> {
        self.pins.push((self.store.pin()?, self.model.live.clone(), self.model.bodies(&self.model.live)));
        Ok(())
    }

    /// The first sender breaks off, and a second goes on with a later checkpoint.
    fn catch_up(&mut self) -> Result<()> {
        let (start, own_end) = (self.model.replay_from, self.model.end());
        let end = self.rng.random_range(start + 1..own_end + 30);
        if end > own_end {
            // The leader's entries differ from ours, which were never committed.
            self.model.truncate(start);
            (start..end).for_each(|_| drop(self.grow_model()));
        }
        let mut incoming = self.store.begin_incoming(start);
        let (first_end, first_share) = (self.rng.random_range(start..=end), self.rng.random_range(0..30));
        for (end, share) in [(first_end, first_share), (end, usize::MAX)] {
            self.apply_to(end);
            // A sender may repeat bodies that have arrived already.
            let after = incoming.last().filter(|_| self.rng.random_bool(0.7));
            for extent in self.model.live.iter().filter(|extent| Some(**extent) > after).take(share) {
                incoming.push(*extent, body(&self.model.log[extent.entry as usize].0, *extent))?;
            }
        }
        self.model.first_unpurged = end;
        incoming.commit(self.write_checkpoint()?, mark(end - 1))
    }
}

/// Reboots until a start succeeds, cutting the power during some of them.
fn boot(disk: &mut SimulatedDisk, rng: &mut SmallRng, honest: bool) -> Result<Store> {
    loop {
        *disk = disk.reboot(rng.random());
        if !honest {
            disk.ignore_syncs();
        }
        let cut = rng.random_bool(0.4);
        if cut {
            disk.cut_power_after(rng.random_range(0..16));
        }
        match start(disk, Options { cache_bytes: rng.random_range(0..2) * 10_000, ..OPTIONS }) {
            Ok(_) | Err(queuewright_storage::Error::Io { .. }) if cut => {}
            started => return started,
        }
    }
}

/// Adds to `seen` the names of the situations that it came to.
fn run(seed: u64, honest: bool, seen: &mut BTreeSet<&str>) -> Result<(), Box<dyn Error>> {
    let (mut rng, mut disk) = (SmallRng::seed_from_u64(seed), SimulatedDisk::default());
    let mut candidates = vec![Model::default()];
    for _ in 0..BOOTS {
        let store = boot(&mut disk, &mut rng, honest)?;
        let verdicts: Vec<_> = candidates.iter().map(|model| model.check(&store)).collect();
        let mut model = candidates.swap_remove(verdicts.iter().position(Result::is_ok).ok_or(format!("{verdicts:?}"))?);
        model.truncate(store.range().end);
        model.all_is_durable();

        disk.cut_power_after(rng.random_range(1..600));
        let mut run = Run { rng, store, model, pins: Vec::new() };
        candidates = loop {
            let before = run.model.clone();
            let (name, _, step) = STEPS.choose_weighted(&mut run.rng, |(_, weight, _)| *weight)?;
            let mut result = step(&mut run).map_err(Box::from);
            if result.is_ok() && run.rng.random_bool(0.03) {
                result = run.model.check(&run.store);
            }
            seen.extend(run.store.has_spares().then_some("spares"));
            match result {
                Ok(()) => {}
                // A failed check is not excused by a power cut, unless it failed on the disk's own error.
                Err(error) if disk.has_power() || !error.is::<queuewright_storage::Error>() => return Err(error),
                Err(_) => {
                    seen.insert(name);
                    break vec![run.model.clone(), before];
                }
            }
        };
        // Waits for the writer to give its last answers.
        run.store.close().expect_err("the power is off");
        for (files, extents, bodies) in &run.pins {
            assert!(copied(files, extents)? == *bodies, "seed {seed}: a pinned body changed");
        }
        seen.extend(disk.contents().keys().any(|name| name.ends_with(".pack")).then_some("packs"));
        rng = run.rng;
    }
    Ok(())
}

#[test]
fn a_power_cut_at_any_step_loses_nothing_acknowledged_and_revives_nothing() {
    let seeds = std::env::var("QUEUEWRIGHT_TEST_SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let mut seen = BTreeSet::new();
    for seed in 0..seeds {
        run(seed, true, &mut seen).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
    for situation in ["append", "truncate", "checkpoint", "purge", "reclaim", "catch up", "spares", "packs"] {
        assert!(seen.contains(situation), "no run came to: {situation}");
    }
}

#[test]
fn the_same_runs_fail_on_a_disk_whose_syncs_lie() {
    for seed in 0..10 {
        assert!(run(seed, false, &mut BTreeSet::new()).is_err(), "seed {seed}");
    }
}

#[test]
fn a_catch_up_keeps_its_bodies_when_the_purge_comes_first() {
    let disk = SimulatedDisk::default();
    let store = start(&disk, OPTIONS).unwrap();
    let (sent, extents) = entry(&mut SmallRng::seed_from_u64(0), 7, &[50]);
    let mut incoming = store.begin_incoming(0);
    incoming.push(extents[0], &sent.bodies).unwrap();
    store.purge(mark(9)).unwrap();
    incoming.commit(store.begin_checkpoint().unwrap(), mark(9)).unwrap();

    let store = start(&disk.reboot(0), OPTIONS).unwrap();
    assert_eq!(copied(&store.pin().unwrap(), &extents).unwrap(), [sent.bodies]);
}
