//! A broker that is ready to serve: a caught-up replica, and the keys to what it stores.

use std::sync::Arc;

use anyhow::bail;
use queuewright_keyring::{Cipher, generate_access_key};
use queuewright_model::{
    AccessKey, Account, DesiredIdentity, DesiredQueue, KnownIdentity, ManagedQueue, Owner, QueueReport, Rejection,
    limits,
};
use queuewright_replication::{Error, Node};
use queuewright_state::{Command, Outcome, Refusal, StoredKey};
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::metrics::{Activity, History};
use crate::secrecy::Tokens;
use crate::sqs::{Polls, Rulebook};

pub struct Broker {
    pub node: Node,
    pub cipher: Cipher,
    pub tokens: Tokens,
    pub account: Account,
    pub access: Access,
    pub rulebook: Rulebook,
    pub polls: Arc<Polls>,
    pub history: History,
    pub activity: Activity,
    /// Whether SQS's 60-second waits after a delete or a purge hold.
    pub cooldowns: bool,
    /// Long polls end when this is cancelled.
    pub stopping: CancellationToken,
}

/// What manifests own. The operator and `serve --queues` both come through here.
impl Broker {
    pub async fn declare(&self, desired: &DesiredQueue) -> Result<Result<QueueReport, Rejection>, Error> {
        let key = self.fresh_key();
        self.node.confirm().await?;
        let result = match self.node.read(|state| state.already_declared(desired, &key)) {
            Some(result) => result,
            None => {
                match self
                    .change(
                        "DeclareQueue",
                        &desired.owner,
                        Command::Declare { desired: Box::new(desired.clone()), key },
                    )
                    .await?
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

    /// `destroy` names the queue, because a manifest of another name or type has no say over its forerunner's messages.
    pub async fn release(&self, owner: Owner, destroy: Option<&str>) -> Result<(), Error> {
        self.node.confirm().await?;
        let info = self.node.read(|state| state.queue_owned_by(&owner).map(|queue| queue.info().clone()));
        if info.is_some_and(|info| destroy.map_or(!info.is_retained(), |name| name == &*info.name)) {
            let destroy = destroy.is_some();
            self.change(
                if destroy { "DeleteQueue" } else { "RetainQueue" },
                &owner.clone(),
                Command::Release { owner, destroy },
            )
            .await?;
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

    pub async fn declare_identity(&self, desired: &DesiredIdentity) -> anyhow::Result<AccessKey> {
        let stored = || {
            self.node.read(|state| state.identity(&desired.owner).filter(|stored| stored.desired == *desired).cloned())
        };
        self.node.confirm().await?;
        if stored().is_none() {
            let command = Command::DeclareIdentity { desired: Box::new(desired.clone()), key: self.fresh_key() };
            match self.change("DeclareIdentity", &desired.owner, command).await {
                Err(Error::Refused(Refusal::TooManyIdentities)) => {
                    bail!(
                        "the broker holds its limit of {} Identities, so {} gets no key",
                        limits::IDENTITIES,
                        desired.owner
                    )
                }
                result => drop(result?),
            }
        }
        Ok(stored().and_then(|identity| self.open_key(&identity.keys.current)).ok_or(Error::Unavailable)?)
    }

    pub async fn delete_identity(&self, owner: Owner, uid: String) -> Result<(), Error> {
        self.change("DeleteIdentity", &owner.clone(), Command::DeleteIdentity { owner, uid }).await.map(drop)
    }

    pub async fn identities(&self) -> Result<Vec<KnownIdentity>, Error> {
        self.node.confirm().await?;
        let known = |DesiredIdentity { owner, uid, .. }: &_| KnownIdentity { owner: owner.clone(), uid: uid.clone() };
        Ok(self.node.read(|state| state.identities().map(|identity| known(&identity.desired)).collect()))
    }

    async fn change(&self, action: &str, manifest: &Owner, command: Command) -> Result<Outcome, Error> {
        let queue = || self.node.read(|state| Some(state.queue_owned_by(manifest)?.info().name.clone()));
        let before = queue();
        let outcome = self.node.submit(command, Vec::new()).await?;
        let queue = before.or_else(queue).filter(|_| action.ends_with("Queue"));
        self.access.audit.allowed(None, &format!("manifest/{manifest}"), action, queue.as_deref());
        Ok(outcome)
    }

    fn fresh_key(&self) -> StoredKey {
        let AccessKey { id, secret } = generate_access_key();
        StoredKey { id, sealed_secret: self.cipher.seal(secret.as_bytes()) }
    }

    pub fn open_key(&self, key: &StoredKey) -> Option<AccessKey> {
        let secret = self.cipher.open(&key.sealed_secret).ok()?;
        Some(AccessKey { id: key.id.clone(), secret: String::from_utf8(secret).ok()? })
    }
}
