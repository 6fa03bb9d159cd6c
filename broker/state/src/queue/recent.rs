//! Ids that a FIFO queue remembers for five minutes: deduplication ids and receive attempts.

use queuewright_model::limits::DEDUPLICATION_SECS;

use crate::cow_map::{CowMap, CowSet};
use crate::ids::millis;
use crate::{Fingerprint, Millis, Serial};

/// Two ordered maps take less memory than a hash table, and never stall to grow.
#[derive(Clone, Debug)]
pub(crate) struct Recent<V> {
    by_age: CowMap<Serial, (Fingerprint, V)>,
    /// Holds half of each fingerprint. The other half is checked in `by_age`.
    by_hash: CowSet<(u64, Serial)>,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { by_age: CowMap::default(), by_hash: CowSet::default() }
    }
}

fn expiry(serial: Serial) -> Millis {
    serial.time() + millis(DEDUPLICATION_SECS)
}

impl<V: Clone> Recent<V> {
    /// The newest live record of this id. Expiry is checked here, so `forget_old` only frees memory and may lag.
    pub fn get(&self, id: Fingerprint, now: Millis) -> Option<(Serial, &V)> {
        let candidates = self.by_hash.iter_from((id.0, Serial::default())).take_while(|((hash, _), ())| *hash == id.0);
        candidates
            .filter_map(|((_, serial), ())| {
                let (found, value) = self.by_age.get(serial)?;
                (*found == id && now < expiry(*serial)).then_some((*serial, value))
            })
            .last()
    }

    pub fn insert(&mut self, serial: Serial, id: Fingerprint, value: V) {
        self.by_age.insert(serial, (id, value));
        self.by_hash.insert((id.0, serial), ());
    }

    pub fn remove(&mut self, serial: Serial) {
        if let Some((id, _)) = self.by_age.remove(&serial) {
            self.by_hash.remove(&(id.0, serial));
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
