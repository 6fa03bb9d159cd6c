//! The keyring's text form: one `NUMBER BASE64` line for each 256-bit key. The highest number encrypts.

use std::collections::BTreeMap;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

#[derive(Clone, PartialEq, Eq)]
pub struct Keyring {
    pub(crate) keys: BTreeMap<u16, [u8; 32]>,
}

/// These never quote the file, which is secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyringError {
    #[error("it holds no key")]
    Empty,
    #[error("line {0} is not a key number, a space and 32 bytes in base64")]
    Malformed(usize),
    #[error("line {0} repeats a key number")]
    Repeated(usize),
}

impl Keyring {
    pub fn generate() -> Self {
        Self { keys: BTreeMap::from([(1, crate::random_bytes())]) }
    }

    pub(crate) fn newest(&self) -> u16 {
        *self.keys.keys().next_back().expect("a keyring is never empty")
    }

    pub fn to_text(&self) -> String {
        self.keys.iter().map(|(number, key)| format!("{number} {}\n", BASE64_STANDARD.encode(key))).collect()
    }
}

impl FromStr for Keyring {
    type Err = KeyringError;

    fn from_str(text: &str) -> Result<Self, KeyringError> {
        let mut keys = BTreeMap::new();
        for (line, line_number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (number, key) = parse_line(line).ok_or(KeyringError::Malformed(line_number))?;
            if keys.insert(number, key).is_some() {
                return Err(KeyringError::Repeated(line_number));
            }
        }
        if keys.is_empty() { Err(KeyringError::Empty) } else { Ok(Self { keys }) }
    }
}

fn parse_line(line: &str) -> Option<(u16, [u8; 32])> {
    let (number, key) = line.split_once(char::is_whitespace)?;
    Some((number.parse().ok()?, BASE64_STANDARD.decode(key.trim()).ok()?.try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keyring_reads_back_however_it_was_saved() {
        let keyring = Keyring::generate();
        let text = keyring.to_text();
        for saved in [text.clone(), format!("\u{feff}# keys\r\n\r\n  {}\r\n", text.trim().replace(' ', "\t"))] {
            assert!(saved.parse::<Keyring>().unwrap() == keyring);
        }
    }

    #[test]
    fn a_bad_keyring_names_its_line() {
        let line = Keyring::generate().to_text();
        assert_eq!("".parse::<Keyring>().err(), Some(KeyringError::Empty));
        assert_eq!(format!("{line}2 c2hvcnQ=").parse::<Keyring>().err(), Some(KeyringError::Malformed(2)));
        assert_eq!(format!("{line}{line}").parse::<Keyring>().err(), Some(KeyringError::Repeated(2)));
    }
}
