//! From a hash to the serials filed under it, in about one cache miss.
//!
//! This is linear hashing: the table grows and shrinks by one bucket at a time, so it never stalls and is never half
//! empty. Buckets are shared with clones, as a [`CowMap`](crate::cow_map::CowMap)'s chunks are.

use std::sync::Arc;

use crate::Serial;

/// The mean number in a bucket stays between these.
const MIN_LOAD: usize = 16;
const MAX_LOAD: usize = 48;
const SPARE_ENTRIES: usize = 8;

/// A hash and a serial. With the serial in halves this takes 12 bytes, where alignment would make it 16.
type Entry = (u32, [u32; 2]);

/// The hashes must be keyed, so that callers cannot fill one bucket.
#[derive(Clone, Debug, Default)]
pub(super) struct ByHash {
    buckets: Vec<Arc<Vec<Entry>>>,
    len: usize,
}

fn halves(serial: Serial) -> [u32; 2] {
    [(serial.0 >> 32) as u32, serial.0 as u32]
}

/// The bucket that this one was split from.
fn parent(bucket: usize) -> usize {
    bucket - (1 << bucket.ilog2())
}

fn position(hash: u32, buckets: usize) -> usize {
    match hash as usize & (buckets.next_power_of_two() - 1) {
        unborn if unborn >= buckets.max(1) => parent(unborn),
        bucket => bucket,
    }
}

impl ByHash {
    pub fn get(&self, hash: u32) -> impl Iterator<Item = Serial> {
        let bucket = self.buckets.get(position(hash, self.buckets.len())).map_or(&[][..], |bucket| bucket);
        let found = bucket.iter().filter(move |(other, _)| *other == hash);
        found.map(|&(_, [high, low])| Serial(u64::from(high) << 32 | u64::from(low)))
    }

    pub fn insert(&mut self, hash: u32, serial: Serial) {
        self.len += 1;
        if self.len > self.buckets.len() * MAX_LOAD {
            self.split();
        }
        let bucket = self.bucket_mut(hash);
        if bucket.len() == bucket.capacity() {
            bucket.reserve_exact(SPARE_ENTRIES);
        }
        bucket.push((hash, halves(serial)));
    }

    /// The entry must be there.
    pub fn remove(&mut self, hash: u32, serial: Serial) {
        self.len -= 1;
        let bucket = self.bucket_mut(hash);
        let found = bucket.iter().position(|entry| *entry == (hash, halves(serial)));
        bucket.swap_remove(found.expect("it was inserted"));
        if self.len == 0 {
            *self = Self::default();
        } else if self.buckets.len() > 1 && self.len < self.buckets.len() * MIN_LOAD {
            self.merge();
        }
    }

    fn bucket_mut(&mut self, hash: u32) -> &mut Vec<Entry> {
        let position = position(hash, self.buckets.len());
        Arc::make_mut(&mut self.buckets[position])
    }

    fn split(&mut self) {
        let new = self.buckets.len();
        self.buckets.push(Arc::default());
        if new > 0 {
            let goes = |(hash, _): &&Entry| position(*hash, new + 1) == new;
            let (gone, kept): (Vec<Entry>, Vec<Entry>) = self.buckets[parent(new)].iter().partition(goes);
            // Copies, which have no room to spare.
            (self.buckets[new], self.buckets[parent(new)]) = (gone.to_vec().into(), kept.to_vec().into());
        }
    }

    fn merge(&mut self) {
        let last = self.buckets.pop().expect("there are two at least");
        let parent = parent(self.buckets.len());
        self.buckets[parent] = [&self.buckets[parent][..], &last[..]].concat().into();
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_finds_exactly_what_it_holds_as_it_grows_and_shrinks_and_its_clones_never_change() {
        let mut rng = SmallRng::seed_from_u64(1);
        let (mut table, mut model, mut copies) = (ByHash::default(), Vec::new(), Vec::new());
        for step in 0..12_000u64 {
            if model.is_empty() || rng.random_bool(if step < 4000 { 0.9 } else { 0.2 }) {
                // Few hashes, so that many are shared.
                let (hash, serial) = (rng.random_range(0..2000u32).wrapping_mul(0x9e37_79b9), Serial(step << 28));
                table.insert(hash, serial);
                model.push((hash, serial));
            } else {
                let (hash, serial) = model.swap_remove(rng.random_range(0..model.len()));
                table.remove(hash, serial);
            }
            if step % 250 == 0 {
                copies.push((table.clone(), model.clone()));
            }
        }
        for (table, model) in copies {
            assert!(model.iter().all(|(hash, serial)| table.get(*hash).any(|found| found == *serial)));
            assert_eq!(table.buckets.iter().map(|bucket| bucket.len()).sum::<usize>(), model.len());
            assert!(table.buckets.len() <= model.len() / MIN_LOAD + 1);
            assert_eq!(table.get(1).next(), None);
        }
    }
}
