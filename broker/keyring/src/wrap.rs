//! A keyring under a passphrase, as a backup carries it: `rounds (4) | salt (16) | the keyring's text, sealed`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2;

use crate::{Cipher, Keyring};

const ROUNDS: u32 = 600_000;
/// A damaged count must not keep a restore busy for hours.
const MAX_ROUNDS: u32 = 100 * ROUNDS;

fn cipher(passphrase: &str, rounds: u32, salt: &[u8]) -> Option<Cipher> {
    let mut key = [0; 32];
    // A passphrase that comes from a file or from `echo` ends in a newline that its owner does not know about.
    let passphrase = passphrase.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    let rounds = NonZeroU32::new(rounds).filter(|rounds| rounds.get() <= MAX_ROUNDS)?;
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, salt, passphrase.as_bytes(), &mut key);
    Some(Cipher::new(Keyring { keys: BTreeMap::from([(0, key)]) }))
}

impl Keyring {
    pub fn wrap(&self, passphrase: &str) -> Vec<u8> {
        let salt = crate::random_bytes::<16>();
        let cipher = cipher(passphrase, ROUNDS, &salt).expect("our own count is in range");
        [&ROUNDS.to_le_bytes()[..], &salt, &cipher.seal(self.to_text().as_bytes())].concat()
    }

    /// Gives nothing if the passphrase is wrong.
    pub fn from_wrapped(wrapped: &[u8], passphrase: &str) -> Option<Self> {
        let (rounds, rest) = wrapped.split_first_chunk()?;
        let (salt, sealed) = rest.split_at_checked(16)?;
        let text = cipher(passphrase, u32::from_le_bytes(*rounds), salt)?.open(sealed).ok()?;
        String::from_utf8(text).ok()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_passphrase_unwraps_a_keyring_however_its_line_ends() {
        let keyring = Keyring::generate();
        let wrapped = keyring.wrap("correct horse\n");
        assert!(Keyring::from_wrapped(&wrapped, "correct horse\r\n") == Some(keyring));
        assert!(Keyring::from_wrapped(&wrapped, "correct horse ").is_none());
        assert!(Keyring::from_wrapped(&wrapped[..10], "correct horse").is_none());
    }
}
