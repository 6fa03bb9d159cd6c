//! All that a sender supplied, as it is sealed into the log. Nothing of it is stored anywhere else.

use queuewright_keyring::Cipher;
use serde::{Deserialize, Serialize};

/// A build takes any other for damage, so a new one may be written only under a new behaviour version.
const FORMAT: u8 = 1;

/// This is a stored format, encoded by position after a version byte.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Payload<'a> {
    pub body_md5: [u8; 16],
    pub sender_id: &'a str,
    pub group_id: Option<&'a str>,
    pub deduplication_id: Option<&'a str>,
    pub trace_header: Option<&'a str>,
    /// In name order.
    pub attributes: Vec<StoredAttribute<'a>>,
    #[serde(deserialize_with = "as_text")]
    pub body: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredAttribute<'a> {
    pub name: &'a str,
    pub data_type: &'a str,
    #[serde(serialize_with = "as_bytes")]
    pub value: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(value: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(value)
}

/// The standard check of UTF-8 takes a byte at a time outside ASCII.
fn as_text<'a, D: serde::Deserializer<'a>>(deserializer: D) -> Result<&'a str, D::Error> {
    simdutf8::basic::from_utf8(Deserialize::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl StoredAttribute<'_> {
    pub fn is_binary(&self) -> bool {
        self.data_type.starts_with("Binary")
    }
}

impl<'a> Payload<'a> {
    /// Appends the sealed message to `out`, and returns its length.
    pub fn seal(&self, cipher: &Cipher, out: &mut Vec<u8>) -> u32 {
        let start = out.len();
        cipher.seal_with(out, |out| postcard::to_extend(&(FORMAT, self), out).expect("a Vec takes every write"));
        (out.len() - start) as u32
    }

    pub fn from_plain(plain: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(plain.strip_prefix(&[FORMAT])?).ok()
    }
}
