//! The canonical request and the string to sign, for the signer and the verifier alike. Both are hashed piece by
//! piece, and never built as text.

use std::borrow::Cow;

use hmac::{Hmac, Mac};
use http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use sha2::{Digest, Sha256};

use super::time::SigningTime;
use super::{ALGORITHM, SIGNATURE_PARAMETER, Scope, Secret, TERMINATOR};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub type HexDigest = [u8; 64];

/// On long input aws-lc is about a fifth faster than sha2, which in turn costs less for each small piece.
pub fn body_hash(body: &[u8]) -> HexDigest {
    in_hex(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, body))
}

fn in_hex(digest: impl AsRef<[u8]>) -> HexDigest {
    let mut text = [0; 64];
    hex::encode_to_slice(digest, &mut text).expect("32 bytes make 64 digits");
    text
}

pub struct CanonicalRequest<'a> {
    pub parts: &'a Parts,
    /// Header names, joined by semicolons.
    pub signed_headers: &'a str,
    pub body_hash: &'a HexDigest,
}

impl CanonicalRequest<'_> {
    /// The MAC whose output is the signature.
    pub fn mac(&self, secret: &Secret, time: &SigningTime, scope: Scope<'_>) -> Hmac<Sha256> {
        let day = time.day();
        let mut mac = secret.mac(day, scope);
        for piece in [ALGORITHM, "\n", time.as_str(), "\n", day, "/", scope.region, "/", scope.service, "/"] {
            mac.update(piece.as_bytes());
        }
        mac.chain_update(TERMINATOR).chain_update("\n").chain_update(self.hash())
    }

    fn hash(&self) -> HexDigest {
        let mut hasher = Sha256::new_with_prefix(self.parts.method.as_str());
        hasher.update("\n");
        hash_path(&mut hasher, self.parts.uri.path());
        hasher.update("\n");
        if let Some(query) = self.parts.uri.query() {
            hash_query(&mut hasher, query);
        }
        hasher.update("\n");
        for name in self.signed_headers.split(';') {
            hash_header(&mut hasher, self.parts, name);
        }
        hasher.update("\n");
        hasher.update(self.signed_headers);
        hasher.update("\n");
        hasher.update(self.body_hash);
        in_hex(hasher.finalize())
    }
}

/// The path arrives encoded once, and is encoded again.
fn hash_path(hasher: &mut Sha256, path: &str) {
    let named = path.split('/').filter(|segment| !matches!(*segment, "" | "."));
    let mut is_root = true;
    let mut hash_segment = |segment: &str| {
        is_root = false;
        hasher.update("/");
        percent_encode(segment.as_bytes(), ESCAPED).for_each(|piece| hasher.update(piece));
    };
    if path.contains("..") {
        let mut kept = Vec::new();
        for segment in named {
            if segment == ".." {
                kept.pop();
            } else {
                kept.push(segment);
            }
        }
        kept.into_iter().for_each(&mut hash_segment);
    } else {
        named.for_each(&mut hash_segment);
    }
    if is_root || matches!(path.rsplit('/').next(), Some("" | "." | "..")) {
        hasher.update("/");
    }
}

fn hash_query(hasher: &mut Sha256, query: &str) {
    let recode = |text| percent_encode(&decode(text), ESCAPED).collect::<String>();
    let mut pairs: Vec<_> = query_pairs(query)
        .filter(|(name, _)| *name != SIGNATURE_PARAMETER)
        .map(|(name, value)| (recode(name), recode(value)))
        .collect();
    pairs.sort_unstable();
    for (index, (name, value)) in pairs.iter().enumerate() {
        for piece in [if index == 0 { "" } else { "&" }, name, "=", value] {
            hasher.update(piece);
        }
    }
}

/// Names and values, still encoded.
pub fn query_pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

/// A plus is a space, as it is to the Query protocol. Otherwise `%2B` could be swapped for `+` under one signature.
pub fn decode(text: &str) -> Cow<'_, [u8]> {
    if text.contains('+') {
        percent_decode_str(&text.replace('+', " ")).collect()
    } else {
        percent_decode_str(text).into()
    }
}

fn hash_header(hasher: &mut Sha256, parts: &Parts, name: &str) {
    hasher.update(name);
    hasher.update(":");
    for (index, value) in header_values(parts, name).enumerate() {
        if index > 0 {
            hasher.update(",");
        }
        for (index, word) in value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).enumerate() {
            if index > 0 {
                hasher.update(" ");
            }
            hasher.update(word);
        }
    }
    hasher.update("\n");
}

/// HTTP/2, and a request that is yet to be sent, keep the host in the URI.
pub fn header_values<'a>(parts: &'a Parts, name: &str) -> impl Iterator<Item = &'a [u8]> {
    let authority = parts.uri.authority().filter(|_| name == "host" && !parts.headers.contains_key(name));
    let sent = parts.headers.get_all(name).into_iter().map(|value| value.as_bytes());
    sent.chain(authority.map(|authority| authority.as_str().as_bytes()))
}
