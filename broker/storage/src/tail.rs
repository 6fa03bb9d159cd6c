//! The newest entries, in memory: all that are not synced yet, and a few that are, since they are read soonest.

use std::collections::VecDeque;

use crate::Entry;
use crate::segment::frame_len;

/// Roughly what an entry costs in memory beyond its frame.
const ENTRY_OVERHEAD_BYTES: usize = 128;

pub(crate) struct Tail {
    entries: VecDeque<Entry>,
    /// The index that the next entry must have.
    pub end: u64,
    bytes: usize,
}

impl Tail {
    pub fn new(end: u64) -> Self {
        Self { entries: VecDeque::new(), end, bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&self, index: u64) -> Option<&Entry> {
        self.entries.get(usize::try_from(index.checked_sub(self.entries.front()?.index)?).ok()?)
    }

    pub fn push(&mut self, entry: Entry) {
        assert_eq!(entry.index, self.end, "a log has no holes");
        self.end += 1;
        self.bytes += cost(&entry);
        self.entries.push_back(entry);
    }

    /// Makes `end` the next index, by dropping later entries or, when it lies ahead, all of them.
    pub fn restart_at(&mut self, end: u64) {
        let keep_below = if end > self.end { 0 } else { end };
        while let Some(entry) = self.entries.pop_back_if(|entry| entry.index >= keep_below) {
            self.bytes -= cost(&entry);
        }
        self.end = end;
    }

    pub fn shrink(&mut self, synced_end: u64, budget: usize) {
        while self.bytes > budget
            && let Some(entry) = self.entries.pop_front_if(|entry| entry.index < synced_end)
        {
            self.bytes -= cost(&entry);
        }
    }
}

fn cost(entry: &Entry) -> usize {
    frame_len(entry) + ENTRY_OVERHEAD_BYTES
}
