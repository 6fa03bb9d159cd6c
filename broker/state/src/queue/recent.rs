//! Ids that a FIFO queue remembers for five minutes: deduplication ids and receive attempts.

use queuewright_model::limits::DEDUPLICATION_SECS;

use super::by_hash::ByHash;
use crate::cow_map::CowMap;
use crate::ids::millis;
use crate::{Fingerprint, Millis, Serial};

#[derive(Clone, Debug)]
pub(crate) struct Recent<V> {
    by_age: CowMap<Serial, (Fingerprint, V)>,
    /// Holds a quarter of each fingerprint. The whole is checked in `by_age`.
    by_hash: ByHash,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { by_age: CowMap::default(), by_hash: ByHash::default() }
    }
}

fn expiry(serial: Serial) -> Millis {
    serial.time() + millis(DEDUPLICATION_SECS)
}

impl<V: Clone> Recent<V> {
    /// The newest live record of this id. Expiry is checked here, so `forget_old` only frees memory and may lag.
    pub fn get(&self, id: Fingerprint, now: Millis) -> Option<(Serial, &V)> {
        let live = |serial| {
            let (found, value) = self.by_age.get(&serial)?;
            (*found == id && now < expiry(serial)).then_some((serial, value))
        };
        self.by_hash.get(id.0 as u32).filter_map(live).max_by_key(|(serial, _)| *serial)
    }

    pub fn insert(&mut self, serial: Serial, id: Fingerprint, value: V) {
        self.by_age.insert(serial, (id, value));
        self.by_hash.insert(id.0 as u32, serial);
    }

    pub fn remove(&mut self, serial: Serial) {
        if let Some((id, _)) = self.by_age.remove(&serial) {
            self.by_hash.remove(id.0 as u32, serial);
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
