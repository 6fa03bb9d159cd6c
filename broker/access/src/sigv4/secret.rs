//! A secret key, and the signing keys derived from it.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use parking_lot::RwLock;
use sha2::Sha256;

use super::{Scope, TERMINATOR};

/// Enough for two services, on either side of midnight, and some older presigned URLs.
const CACHED_KEYS: usize = 8;

/// A secret access key. Keep it between requests: deriving a signing key costs more than checking a signature.
pub struct Secret {
    seed: Vec<u8>,
    /// Newest day first.
    derived: RwLock<Vec<SigningKey>>,
}

struct SigningKey {
    day: String,
    region: String,
    service: String,
    /// Already keyed, which saves two SHA-256 blocks a request.
    mac: Hmac<Sha256>,
}

impl Secret {
    pub fn new(secret_access_key: &str) -> Self {
        Self { seed: ["AWS4", secret_access_key].concat().into_bytes(), derived: RwLock::default() }
    }

    pub(super) fn mac(&self, day: &str, scope: Scope<'_>) -> Hmac<Sha256> {
        let fits = |key: &SigningKey| key.day == day && key.region == scope.region && key.service == scope.service;
        if let Some(key) = self.derived.read().iter().find(|key| fits(key)) {
            return key.mac.clone();
        }
        let mac = [day, scope.region, scope.service, TERMINATOR]
            .into_iter()
            .fold(keyed(&self.seed), |mac, step| keyed(&mac.chain_update(step).finalize().into_bytes()));

        let mut derived = self.derived.write();
        if !derived.iter().any(fits) {
            // The oldest day goes first, so that requests with old dates cannot push out today's key.
            let at = derived.partition_point(|key| key.day.as_str() > day);
            let (day, region, service) = (day.into(), scope.region.into(), scope.service.into());
            derived.insert(at, SigningKey { day, region, service, mac: mac.clone() });
            derived.truncate(CACHED_KEYS);
        }
        mac
    }
}

fn keyed(key: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).expect("HMAC takes a key of any length")
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(redacted)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_bounded_and_keeps_the_newest_day() {
        let secret = Secret::new("hunter2");
        for day in (1..=28).rev() {
            secret.mac(&format!("202701{day:02}"), Scope { region: "us-east-1", service: "sqs" });
        }
        let derived = secret.derived.read();
        assert_eq!((derived.len(), derived[0].day.as_str()), (CACHED_KEYS, "20270128"));
        assert_eq!(format!("{secret:?}"), "Secret(redacted)");
    }
}
