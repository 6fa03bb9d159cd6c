//! What a store should hold, kept in the plainest way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use queuewright_storage::{Entry, Extent, Store};

use crate::{body, copied, mark};

#[derive(Clone, Default)]
pub struct Model {
    /// Every entry from the first on, purged or not.
    pub log: Vec<(Entry, Vec<Extent>)>,
    /// The log's end after each append, and whether the store has acknowledged that append.
    pub appends: Vec<(u64, Arc<AtomicBool>)>,
    pub first_unpurged: u64,
    /// The first entry after the checkpoint.
    pub replay_from: u64,
    /// The bodies that the checkpoint needs, in order.
    pub live: Vec<Extent>,
    pub note: Vec<u8>,
}

fn require(holds: bool, what: &str) -> Result<(), Box<dyn std::error::Error>> {
    if holds { Ok(()) } else { Err(what.into()) }
}

impl Model {
    pub fn end(&self) -> u64 {
        self.log.len() as u64
    }

    pub fn truncate(&mut self, end: u64) {
        self.log.truncate(end as usize);
        self.appends.iter_mut().for_each(|(reached, _)| *reached = end.min(*reached));
    }

    pub fn all_is_durable(&mut self) {
        self.appends = vec![(self.end(), Arc::new(true.into()))];
    }

    pub fn bodies(&self, extents: &[Extent]) -> Vec<Vec<u8>> {
        extents.iter().map(|extent| body(&self.log[extent.entry as usize].0, *extent).to_vec()).collect()
    }

    pub fn checkpoint_records(&self) -> Vec<Vec<u8>> {
        self.live.chunks(20).map(|some| postcard::to_vec(some).unwrap()).collect()
    }

    /// The store may lack entries that it never acknowledged, and must agree in all else.
    pub fn check(&self, store: &Store) -> Result<(), Box<dyn std::error::Error>> {
        let acknowledged = self.appends.iter().filter(|(_, done)| done.load(Ordering::SeqCst));
        let range = store.range();
        require(acknowledged.map(|(end, _)| *end).all(|end| end <= range.end), "an acknowledged entry is lost")?;
        require(range.end <= self.end(), "a truncated entry is back")?;
        require(range.end >= self.replay_from, "the log ends before the checkpoint")?;
        require(store.note() == self.note, "the note differs")?;
        require(store.purged() == self.first_unpurged.checked_sub(1).map(mark), "the purge mark differs")?;

        let checkpoint = store.read_checkpoint()?;
        let found_mark = checkpoint.as_ref().map(|(mark, _)| mark.clone());
        require(found_mark == self.replay_from.checked_sub(1).map(mark), "the checkpoint's mark differs")?;
        let records: Vec<_> = checkpoint.into_iter().flat_map(|(_, reader)| reader).collect::<Result<_, _>>()?;
        require(records == self.checkpoint_records(), "the checkpoint differs")?;

        let log = &self.log[..range.end as usize];
        let expected = log[self.first_unpurged as usize..].iter().map(|(entry, _)| entry);
        require(store.entries(0..u64::MAX, true, usize::MAX)?.iter().eq(expected), "an entry differs")?;

        let later = log[self.replay_from as usize..].iter().flat_map(|(_, extents)| extents);
        let mut needed: Vec<Extent> = self.live.iter().chain(later).copied().collect();
        // Receives ask in any order.
        for _ in 0..2 {
            needed.reverse();
            let read = store.bodies(&needed, true)?.ok_or("a waiting read gave up")?;
            let read = read.ranges.iter().map(|range| range.clone().map(|range| read.bytes[range].to_vec()));
            require(read.eq(self.bodies(&needed).into_iter().map(Some)), "a live body is lost or differs")?;
        }
        require(copied(&store.pin()?, &needed)? == self.bodies(&needed), "a copied body differs")
    }
}
