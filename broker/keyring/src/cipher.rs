//! Sealing and opening.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use parking_lot::{Mutex, RwLock};

use crate::Keyring;

const FORMAT: u8 = 1;
/// The format, key number and salt: all that a subkey depends on.
const LABEL_BYTES: usize = 15;
const HEADER_BYTES: usize = LABEL_BYTES + 4;
const TAG_BYTES: usize = 16;
pub const OVERHEAD_BYTES: usize = HEADER_BYTES + TAG_BYTES;
/// With values of up to 1 MiB, this keeps a subkey far inside AES-GCM's safe volume.
const SEALS_PER_SUBKEY: u32 = 1 << 22;
const CACHED_SUBKEYS: usize = 1024;

type Label = [u8; LABEL_BYTES];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    #[error("key {0} is not in the keyring")]
    MissingKey(u16),
    #[error("the key is wrong or the data is damaged")]
    Unreadable,
}

pub struct Cipher {
    keyring: RwLock<Keyring>,
    sealing: Mutex<Sealing>,
    subkeys: RwLock<BTreeMap<Label, Arc<LessSafeKey>>>,
}

struct Sealing {
    label: Label,
    subkey: Arc<LessSafeKey>,
    used: u32,
}

impl Cipher {
    /// It seals with the newest key.
    pub fn new(keyring: Keyring) -> Self {
        let sealing = Mutex::new(Sealing::fresh(&keyring, keyring.newest()));
        Self { sealing, keyring: RwLock::new(keyring), subkeys: RwLock::default() }
    }

    pub fn newest_key(&self) -> u16 {
        self.keyring.read().newest()
    }

    /// Takes on the keys of `other`, and seals with key `number`, which must be one. Returns whether that is a change.
    pub fn adopt(&self, other: &Self, number: u16) -> bool {
        let keys = other.keyring.read().keys.clone();
        self.keyring.write().keys.extend(keys);
        let mut sealing = self.sealing.lock();
        let changed = key_number(&sealing.label) != number;
        if changed {
            *sealing = Sealing::fresh(&self.keyring.read(), number);
        }
        changed
    }

    /// Seals one value with key `number`, which must be in the keyring.
    pub fn seal_under(&self, number: u16, plain: &[u8]) -> Vec<u8> {
        let key = self.keyring.read().keys[&number];
        Self::new(Keyring { keys: [(number, key)].into() }).seal(plain)
    }

    /// Appends a sealed value to `out`. `write` appends the plain bytes, which are encrypted where they lie.
    pub fn seal_with(&self, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let (label, subkey, counter) = {
            let mut sealing = self.sealing.lock();
            if sealing.used == SEALS_PER_SUBKEY {
                *sealing = Sealing::fresh(&self.keyring.read(), key_number(&sealing.label));
            }
            sealing.used += 1;
            (sealing.label, sealing.subkey.clone(), sealing.used.to_be_bytes())
        };
        out.extend_from_slice(&label);
        out.extend_from_slice(&counter);
        let start = out.len();
        write(out);
        let tag = subkey.seal_in_place_separate_tag(nonce(&counter), Aad::empty(), &mut out[start..]);
        out.extend_from_slice(tag.expect("the value is below AES-GCM's size limit").as_ref());
    }

    pub fn seal(&self, plain: &[u8]) -> Vec<u8> {
        let mut sealed = Vec::with_capacity(plain.len() + OVERHEAD_BYTES);
        self.seal_with(&mut sealed, |out| out.extend_from_slice(plain));
        sealed
    }

    /// Decrypts where the bytes lie, and returns the plain part of them.
    pub fn open_in_place<'a>(&self, sealed: &'a mut [u8]) -> Result<&'a [u8], OpenError> {
        let (label, rest) = sealed.split_first_chunk_mut::<LABEL_BYTES>().ok_or(OpenError::Unreadable)?;
        let (counter, ciphertext) = rest.split_first_chunk_mut().ok_or(OpenError::Unreadable)?;
        match self.subkey(label)?.open_in_place(nonce(counter), Aad::empty(), ciphertext) {
            Ok(plain) => Ok(plain),
            Err(_) => Err(OpenError::Unreadable),
        }
    }

    pub fn open(&self, sealed: &[u8]) -> Result<Vec<u8>, OpenError> {
        Ok(self.open_in_place(&mut sealed.to_vec())?.to_vec())
    }

    fn subkey(&self, label: &Label) -> Result<Arc<LessSafeKey>, OpenError> {
        if let Some(subkey) = self.subkeys.read().get(label) {
            return Ok(subkey.clone());
        }
        if label[0] != FORMAT {
            return Err(OpenError::Unreadable);
        }
        let number = key_number(label);
        let subkey = derive(self.keyring.read().keys.get(&number).ok_or(OpenError::MissingKey(number))?, label);
        let mut subkeys = self.subkeys.write();
        if subkeys.len() == CACHED_SUBKEYS {
            subkeys.clear();
        }
        subkeys.insert(*label, subkey.clone());
        Ok(subkey)
    }
}

impl Sealing {
    fn fresh(keyring: &Keyring, number: u16) -> Self {
        let mut label: Label = crate::random_bytes();
        label[0] = FORMAT;
        label[1..3].copy_from_slice(&number.to_be_bytes());
        Self { label, subkey: derive(&keyring.keys[&number], &label), used: 0 }
    }
}

fn key_number(label: &Label) -> u16 {
    u16::from_be_bytes([label[1], label[2]])
}

fn derive(key: &[u8; 32], label: &Label) -> Arc<LessSafeKey> {
    let material = Salt::new(HKDF_SHA256, label).extract(key);
    let subkey = material.expand(&[b"queuewright at rest"], &AES_256_GCM).expect("32 bytes is a legal HKDF length");
    Arc::new(LessSafeKey::new(UnboundKey::from(subkey)))
}

fn nonce(counter: &[u8; 4]) -> Nonce {
    let mut nonce = [0; 12];
    nonce[8..].copy_from_slice(counter);
    Nonce::assume_unique_for_key(nonce)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_process_with_a_newer_key_opens_older_values() {
        let old = Keyring::generate();
        let sealed = Cipher::new(old.clone()).seal(b"hello");
        assert_eq!(sealed.len(), 5 + OVERHEAD_BYTES);
        let mut both = old.clone();
        both.keys.insert(2, [7; 32]);
        let newer = Cipher::new(both);
        assert_eq!(newer.open(&sealed).unwrap(), b"hello");
        assert_eq!(Cipher::new(old).open(&newer.seal(b"x")), Err(OpenError::MissingKey(2)));
    }

    #[test]
    fn a_wrong_key_a_flipped_bit_and_a_cut_are_all_refused() {
        let cipher = Cipher::new(Keyring::generate());
        let sealed = cipher.seal(b"hello");
        assert_eq!(Cipher::new(Keyring::generate()).open(&sealed), Err(OpenError::Unreadable));
        for bit in 0..sealed.len() * 8 {
            let mut damaged = sealed.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(cipher.open(&damaged).is_err());
            assert!(cipher.open(&sealed[..bit / 8]).is_err());
        }
    }

    #[test]
    fn a_used_up_subkey_is_replaced() {
        let cipher = Cipher::new(Keyring::generate());
        cipher.sealing.lock().used = SEALS_PER_SUBKEY - 1;
        let (last, first) = (cipher.seal(b"a"), cipher.seal(b"b"));
        assert_ne!(last[..LABEL_BYTES], first[..LABEL_BYTES]);
        assert_eq!((cipher.open(&last).unwrap(), cipher.open(&first).unwrap()), (b"a".to_vec(), b"b".to_vec()));
    }
}
