//! Proving the keyring right, and taking a new key into use without a restart.
//!
//! A key is first recorded in the log, by sealing the cluster's secret with it. Each replica that can open that says
//! so, and only when every voter has does the key seal data. No replica ever meets data that it cannot read.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use queuewright_keyring::{Cipher, Keyring, OpenError, random_bytes};
use queuewright_replication::Node;
use queuewright_state::{Command, EncryptionKeys, newest_behaviour};

use super::Tokens;
use crate::data_dir;

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub type SealedSecrets = BTreeMap<u16, Vec<u8>>;

/// The cluster's secret, if it has one. It is sealed with each recorded key, so this proves a keyring right and whole.
pub fn open_secret(sealed: &SealedSecrets, cipher: &Cipher) -> anyhow::Result<Option<Vec<u8>>> {
    sealed.iter().try_fold(None, |_, (number, secret)| match cipher.open(secret) {
        Ok(secret) => Ok(Some(secret)),
        Err(OpenError::MissingKey(_)) => bail!("the keyring lacks key {number}, which this data is encrypted with"),
        Err(OpenError::Unreadable) => {
            bail!("key {number} of the keyring is not the one that this data is encrypted with")
        }
    })
}

/// Opens the cluster's secret, founding the cluster first if it is new.
pub async fn unlock(node: &Node, cipher: &Cipher, data_dir: &Path) -> anyhow::Result<Tokens> {
    loop {
        if let Some(secret) = settle(node, cipher, cipher, data_dir).await? {
            return Ok(Tokens::new(&secret, node.cluster_id().context("the node has no cluster")?));
        }
        tokio::time::sleep(LOOK_EVERY / 10).await;
    }
}

/// All that [`settle`] goes by.
#[derive(PartialEq)]
struct Situation {
    keyring: Keyring,
    keys: EncryptionKeys,
    voters: Vec<u64>,
}

/// Follows the keyring's file. One that is wrong or lacks a key is passed over, so a slip stops nothing.
pub async fn follow_keyring(node: &Node, cipher: &Cipher, named: Option<&Path>, data_dir: &Path) -> ! {
    let (mut settled, mut last_complaint) = (None, String::new());
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let look = async {
            let keyring = data_dir::keyring(named, data_dir, true)?;
            let now = Situation { keyring, keys: encryption_keys(node), voters: voters(node) };
            if settled.as_ref() == Some(&now) {
                // This writes only if the file has been lost or damaged.
                return data_dir::save_key_proof(data_dir, &now.keys.sealed_secrets);
            }
            settled = settle(node, &Cipher::new(now.keyring.clone()), cipher, data_dir).await?.map(|_| now);
            Ok(())
        };
        let complaint = look.await.err().map(|error| format!("{error:#}")).unwrap_or_default();
        if complaint != last_complaint && !complaint.is_empty() {
            tracing::warn!("{complaint}. The keys already read stay in use, but this replica could not start again");
        }
        last_complaint = complaint;
    }
}

fn encryption_keys(node: &Node) -> EncryptionKeys {
    node.read(|state| state.encryption_keys().clone())
}

fn voters(node: &Node) -> Vec<u64> {
    node.status().voters().map(|member| member.node_id).collect()
}

/// Does this replica's part for the keyring `offered`, and makes `cipher` match the log.
/// Gives the cluster's secret, or nothing if there is no majority just now.
async fn settle(node: &Node, offered: &Cipher, cipher: &Cipher, data_dir: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    let (key_number, node_id, voters) = (offered.newest_key(), node.status().node_id, voters(node));
    loop {
        let keys = encryption_keys(node);
        let holds = |id: &u64| keys.holders.contains(&(key_number, *id));
        let command = match open_secret(&keys.sealed_secrets, offered)? {
            None => {
                let sealed_secret = offered.seal_under(key_number, &random_bytes::<32>());
                Command::Found { behaviour_version: newest_behaviour(), key_number, sealed_secret }
            }
            Some(secret) if !keys.sealed_secrets.contains_key(&key_number) => {
                Command::RecordKey { key_number, sealed_secret: offered.seal_under(key_number, &secret) }
            }
            Some(secret) => {
                if cipher.adopt(offered, keys.sealing) {
                    tracing::info!("encrypting with key {}", keys.sealing);
                }
                data_dir::save_key_proof(data_dir, &keys.sealed_secrets)?;
                if keys.sealing == key_number || holds(&node_id) && !voters.iter().all(holds) {
                    return Ok(Some(secret));
                }
                Command::HoldKey { key_number, node: node_id, voters: voters.clone() }
            }
        };
        if node.submit(command, Vec::new()).await.is_err() {
            return Ok(None);
        }
    }
}
