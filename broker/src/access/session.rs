//! Temporary credentials. The session token holds all of them, sealed, so any replica accepts it and none stores it.
//!
//! It says only who the caller is. What they may do is looked up for each request, so a removed grant ends at once.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use queuewright_keyring::Cipher;
use queuewright_model::{AccessKey, Owner};
use serde::{Deserialize, Serialize};

/// Messages are sealed with the same keys, and their senders choose what is in them. None can start like this.
const PURPOSE: &[u8] = b"\0session 1";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// Brokers may share a keyring.
    pub cluster_id: Option<u128>,
    pub service_account: Owner,
    pub key: AccessKey,
    pub expires_at_secs: u64,
}

impl Session {
    pub fn token(&self, cipher: &Cipher) -> String {
        let plain = postcard::serialize_with_flavor(self, PURPOSE.to_vec()).expect("a Vec takes every write");
        BASE64_URL_SAFE_NO_PAD.encode(cipher.seal(&plain))
    }

    pub fn open(token: &str, cipher: &Cipher, cluster_id: Option<u128>) -> Option<Self> {
        let plain = cipher.open(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        postcard::from_bytes::<Self>(plain.strip_prefix(PURPOSE)?)
            .ok()
            .filter(|session| session.cluster_id == cluster_id)
    }
}

#[cfg(test)]
mod tests {
    use queuewright_keyring::{Keyring, generate_access_key};

    use super::*;

    #[test]
    fn a_token_opens_only_on_its_own_cluster_and_no_other_sealed_value_passes_for_one() {
        let cipher = Cipher::new(Keyring::generate());
        let service_account = Owner { namespace: "shop".into(), name: "checkout".into() };
        let session = Session { cluster_id: Some(1), service_account, key: generate_access_key(), expires_at_secs: 9 };
        let token = session.token(&cipher);
        assert_eq!(Session::open(&token, &cipher, Some(2)), None);
        assert_eq!(Session::open(&token, &Cipher::new(Keyring::generate()), Some(1)), None);
        let bare = BASE64_URL_SAFE_NO_PAD.encode(cipher.seal(&postcard::to_vec(&session).unwrap()));
        assert_eq!(Session::open(&bare, &cipher, Some(1)), None);
        assert_eq!(Session::open(&token, &cipher, Some(1)), Some(session));
    }
}
