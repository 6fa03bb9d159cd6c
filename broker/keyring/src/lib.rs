//! Encryption at rest: AES-256-GCM under salted subkeys of a keyring.
//!
//! ```text
//! sealed = format (1) | key number (2) | salt (12) | counter (4) | ciphertext | tag (16)
//! subkey = HKDF-SHA256(salt, key)          nonce = counter
//! ```
//!
//! Each process draws a random salt and counts nonces under it, so nonces never repeat and never run out. A sealed
//! value names its key, so a newer key can join the ring while older data stays readable. It is bound to neither a
//! queue nor a message id, because a move relinks it without copying.

mod cipher;
mod keyring;
mod wrap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use queuewright_model::AccessKey;

pub use cipher::{Cipher, OVERHEAD_BYTES, OpenError};
pub use keyring::{Keyring, KeyringError};

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the operating system supplies randomness");
    bytes
}

/// A new key in the shape of AWS's, which some clients check. Its prefix keeps it from being taken for one of theirs.
pub fn generate_access_key() -> AccessKey {
    const ALPHABET: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
    let id = random_bytes::<16>().map(|byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]));
    AccessKey { id: "QWAK".chars().chain(id).collect(), secret: BASE64_STANDARD.encode(random_bytes::<30>()) }
}
