//! Ids that a FIFO queue remembers for five minutes: deduplication ids and receive attempts.

use queuewright_model::limits::DEDUPLICATION_SECS;

use crate::cow_map::{CowMap, CowSet};
use crate::ids::millis;
use crate::{Fingerprint, Millis, Serial};

/// Two ordered maps take less memory than a hash table, and never stall to grow.
#[derive(Clone, Debug)]
pub(crate) struct Recent<V> {
    by_age: CowMap<Serial, (Fingerprint, V)>,
    /// Holds a quarter of each fingerprint. The whole is checked in `by_age`.
    by_hash: CowSet<HashKey>,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { by_age: CowMap::default(), by_hash: CowSet::default() }
    }
}

/// A hash and a serial. With the serial in halves this takes 12 bytes, where alignment would make it 16.
type HashKey = (u32, u32, u32);

fn hash_key(id: Fingerprint, serial: Serial) -> HashKey {
    (id.0 as u32, (serial.0 >> 32) as u32, serial.0 as u32)
}

fn expiry(serial: Serial) -> Millis {
    serial.time() + millis(DEDUPLICATION_SECS)
}

impl<V: Clone> Recent<V> {
    /// The newest live record of this id. Expiry is checked here, so `forget_old` only frees memory and may lag.
    pub fn get(&self, id: Fingerprint, now: Millis) -> Option<(Serial, &V)> {
        let first = hash_key(id, Serial::default());
        let candidates = self.by_hash.iter_from(first).take_while(|((hash, ..), ())| *hash == first.0);
        candidates
            .filter_map(|&((_, high, low), ())| {
                let serial = Serial(u64::from(high) << 32 | u64::from(low));
                let (found, value) = self.by_age.get(&serial)?;
                (*found == id && now < expiry(serial)).then_some((serial, value))
            })
            .last()
    }

    pub fn insert(&mut self, serial: Serial, id: Fingerprint, value: V) {
        self.by_age.insert(serial, (id, value));
        self.by_hash.insert(hash_key(id, serial), ());
    }

    pub fn remove(&mut self, serial: Serial) {
        if let Some((id, _)) = self.by_age.remove(&serial) {
            self.by_hash.remove(&hash_key(id, serial));
        }
    }

    pub fn forget_old(&mut self, now: Millis, budget: &mut u32) {
        while let Some(serial) = self.by_age.first_key()
            && expiry(serial) <= now
            && *budget > 0
        {
            *budget -= 1;
            self.remove(serial);
        }
    }

    /// Late on purpose, so that an idle queue forgets a minute's ids in one go.
    pub fn deadline(&self) -> Option<Millis> {
        self.by_age.first_key().map(|serial| expiry(serial) + millis(60))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Serial, Fingerprint, V)> {
        self.by_age.iter().map(|(serial, (id, value))| (*serial, *id, value.clone()))
    }
}
