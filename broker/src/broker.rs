//! A broker that is ready to serve: a caught-up replica, and the keys to what it stores.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail};
use queuewright_keyring::{Cipher, OpenError, generate_access_key, random_bytes};
use queuewright_model::{
    AccessKey, Account, DesiredIdentity, DesiredQueue, ManagedQueue, Owner, QueueReport, Rejection,
};
use queuewright_replication::{Error, Node};
use queuewright_state::{BEHAVIOUR_VERSION, Command, Outcome, StoredKey};
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::secrecy::Tokens;
use crate::sqs::{Polls, Rulebook};

pub type SealedSecrets = BTreeMap<u16, Vec<u8>>;

pub struct Broker {
    pub node: Node,
    pub cipher: Cipher,
    pub tokens: Tokens,
    pub account: Account,
    pub access: Access,
    pub rulebook: Rulebook,
    pub polls: Arc<Polls>,
    /// Whether SQS's 60-second waits after a delete or a purge hold.
    pub cooldowns: bool,
    /// Long polls end when this is cancelled.
    pub stopping: CancellationToken,
    /// Set when another replica has sealed data with a key that this one was not started with.
    pub missing_key: SetOnce<u16>,
}

/// The cluster's secret, if it has one. It is sealed with each key in use, so this proves a keyring right and whole.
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
pub async fn unlock(node: &Node, cipher: &Cipher) -> anyhow::Result<Tokens> {
    let key_number = cipher.newest_key();
    loop {
        let sealed = node.read(|state| state.sealed_secrets().clone());
        let command = match open_secret(&sealed, cipher)? {
            Some(secret) if sealed.contains_key(&key_number) => {
                return Ok(Tokens::new(&secret, node.cluster_id().context("the node has no cluster")?));
            }
            Some(secret) => Command::UseKey { key_number, sealed_secret: cipher.seal(&secret) },
            None => {
                let sealed_secret = cipher.seal(&random_bytes::<32>());
                Command::Found { behaviour_version: BEHAVIOUR_VERSION, key_number, sealed_secret }
            }
        };
        // Both are safe to repeat, and a failure has already waited for a majority.
        if node.submit(command, Vec::new()).await.is_err() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    }
}

/// What manifests own. The operator and `serve --queues` both come through here.
impl Broker {
    pub async fn declare(&self, desired: &DesiredQueue) -> Result<Result<QueueReport, Rejection>, Error> {
        let key = self.fresh_key();
        self.node.confirm().await?;
        let result = match self.node.read(|state| state.already_declared(desired, &key)) {
            Some(result) => result,
            None => {
                match self.node.submit(Command::Declare { desired: Box::new(desired.clone()), key }, Vec::new()).await?
                {
                    Outcome::Declared(result) => result,
                    other => unreachable!("a declaration gave {other:?}"),
                }
            }
        };
        let waiting = match result {
            Ok(waiting) => waiting,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let info = self.node.read(|state| state.queue_owned_by(&desired.owner).map(|queue| queue.info().clone()));
        let access_key =
            info.and_then(|info| self.open_key(&info.management.as_ref()?.keys.current)).ok_or(Error::Unavailable)?;
        Ok(Ok(QueueReport { access_key, waiting }))
    }

    pub async fn release(&self, owner: Owner, destroy: bool) -> Result<(), Error> {
        self.node.confirm().await?;
        let retained = self.node.read(|state| Some(state.queue_owned_by(&owner)?.info().management.as_ref()?.retained));
        if retained.is_some_and(|retained| destroy || !retained) {
            self.node.submit(Command::Release { owner, destroy }, Vec::new()).await?;
        }
        Ok(())
    }

    pub async fn managed_queues(&self) -> Result<Vec<ManagedQueue>, Error> {
        self.node.confirm().await?;
        Ok(self.node.read(|state| {
            let managed = state.queues_from(std::ops::Bound::Unbounded).filter_map(|queue| {
                let management = queue.info().management.as_ref()?;
                Some(ManagedQueue {
                    owner: management.owner.clone(),
                    name: queue.info().name.to_string(),
                    retained: management.retained,
                    deletion_policy: management.deletion_policy,
                })
            });
            managed.collect()
        }))
    }

    pub async fn declare_identity(&self, desired: &DesiredIdentity) -> Result<AccessKey, Error> {
        let stored = || {
            self.node.read(|state| state.identity(&desired.owner).filter(|stored| stored.desired == *desired).cloned())
        };
        self.node.confirm().await?;
        if stored().is_none() {
            let command = Command::DeclareIdentity { desired: Box::new(desired.clone()), key: self.fresh_key() };
            self.node.submit(command, Vec::new()).await?;
        }
        stored().and_then(|identity| self.open_key(&identity.keys.current)).ok_or(Error::Unavailable)
    }

    pub async fn delete_identity(&self, owner: Owner, uid: String) -> Result<(), Error> {
        self.node.submit(Command::DeleteIdentity { owner, uid }, Vec::new()).await.map(drop)
    }

    pub async fn identities(&self) -> Result<Vec<DesiredIdentity>, Error> {
        self.node.confirm().await?;
        Ok(self.node.read(|state| state.identities().map(|identity| identity.desired.clone()).collect()))
    }

    fn fresh_key(&self) -> StoredKey {
        let AccessKey { id, secret } = generate_access_key();
        StoredKey { id, sealed_secret: self.cipher.seal(secret.as_bytes()) }
    }

    pub fn open_key(&self, key: &StoredKey) -> Option<AccessKey> {
        let secret = self.cipher.open(&key.sealed_secret).inspect_err(|error| _ = self.lacks_key(error)).ok()?;
        Some(AccessKey { id: key.id.clone(), secret: String::from_utf8(secret).ok()? })
    }

    /// Whether the cause is a keyring that has grown since this process started, which then has to stop.
    pub fn lacks_key(&self, error: &OpenError) -> bool {
        match *error {
            OpenError::MissingKey(number) if self.node.read(|state| state.sealed_secrets().contains_key(&number)) => {
                let _ = self.missing_key.set(number);
                true
            }
            _ => false,
        }
    }
}
