//! The Secret `N-broker-keys`: the keyring, the root access key and what the volumes hold. Like them, it has no
//! owner. It is always read from the API server, because acting on an old copy could lose data.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Secret};
use kube::ResourceExt;
use kube::api::{ListParams, PostParams};
use queuewright_crds::Broker;
use queuewright_keyring::{Keyring, generate_access_key, random_bytes};
use queuewright_model::AccessKey;
use sha2::{Digest, Sha256};

use super::metadata::{labelled, secret_name};
use super::{volumes, workload};
use crate::children::{self, entry};
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

pub const SUFFIX: &str = "-keys";
pub const KEYRING: &str = "keyring";
pub const ROOT_SECRET: &str = "root-secret-access-key";
/// The ids that the data had before, one on a line. Pods read it, and serve no client from a volume with one of them.
pub const RETIRED: &str = "retired-cluster-ids";
const ROOT_ID: &str = "root-access-key-id";
const SALT: &str = "salt";
const CLUSTER_ID: &str = "cluster-id";
const SIZE: &str = "replicas";
const FOUNDER: &str = "founder";
const IMAGE: &str = "image";

pub struct Keys {
    pub root: AccessKey,
    secret: Secret,
}

impl Keys {
    /// Adds what is missing, and never replaces a keyring.
    pub async fn ensure(context: &Context, broker: &Broker) -> Outcome<Self> {
        let (api, name) = (context.api::<Secret>(broker.namespace()), secret_name(broker, SUFFIX));
        let stored = api.get_opt(&name).await?;
        stored.iter().try_for_each(children::check_ours)?;
        let empty = || children::secret(labelled(broker, children::unowned(broker, name.clone())), []);
        let mut secret = stored.clone().unwrap_or_else(empty);

        if let Some(own) = broker.keyring_secret() {
            check_keyring(own, api.get_opt(own).await?.as_ref(), "spec.encryption.secretName names it")?;
        } else if secret.data.iter().any(|data| data.contains_key(KEYRING)) || has_volumes(context, broker).await? {
            let advice = "This Broker has volumes, which a new keyring could not read. Restore the Secret or, \
                to give up their messages, delete the StatefulSet and its PersistentVolumeClaims";
            check_keyring(&name, Some(&secret), advice)?;
        } else {
            put(&mut secret, KEYRING, Keyring::generate().to_text());
        }

        let root = match entry(&secret, ROOT_ID).zip(entry(&secret, ROOT_SECRET)) {
            Some((id, secret)) => AccessKey { id: id.into(), secret: secret.into() },
            None => generate_access_key(),
        };
        secret.data.get_or_insert_default().entry(RETIRED.to_owned()).or_default();
        if entry(&secret, SALT).is_none() {
            put(&mut secret, SALT, hex::encode(random_bytes::<16>()));
        }
        put(&mut secret, ROOT_ID, root.id.clone());
        put(&mut secret, ROOT_SECRET, root.secret.clone());

        let secret = match stored {
            None => api.create(&PostParams::default(), &secret).await?,
            Some(stored) if stored != secret => api.replace(&name, &PostParams::default(), &secret).await?,
            Some(unchanged) => unchanged,
        };
        Ok(Self { root, secret })
    }

    /// Tells one root secret from another. The salt keeps those who see it from trying guesses. Computing it
    /// in another way would restart every pod.
    pub fn root_mark(&self) -> String {
        let salt = entry(&self.secret, SALT).unwrap_or_default();
        hex::encode(&Sha256::digest([salt, &self.root.secret].concat())[..8])
    }

    /// `None` until the Broker has been initialised.
    pub fn cluster_id(&self) -> Option<&str> {
        entry(&self.secret, CLUSTER_ID)
    }

    /// How many pods may be members. Never fewer than this may run, whatever the spec says.
    pub fn size(&self) -> u8 {
        size(&self.secret).unwrap_or(1)
    }

    /// The ordinal of a pod that was told to restore or recover, and so will come back with a new id for its data.
    pub fn founder(&self) -> Option<usize> {
        entry(&self.secret, FOUNDER)?.parse().ok()
    }

    pub async fn record_cluster_id(&mut self, context: &Context, cluster_id: &str) -> Outcome {
        let earlier = entry(&self.secret, RETIRED).into_iter().flat_map(str::lines).chain(self.cluster_id());
        let retired = earlier.filter(|id| *id != cluster_id).map(|id| format!("{id}\n")).collect();
        self.record(context, [(CLUSTER_ID, Some(cluster_id.to_owned())), (RETIRED, Some(retired)), (FOUNDER, None)])
            .await?;
        let (namespace, secret) = (self.secret.namespace(), self.secret.name_any());
        tracing::info!(namespace, secret, cluster_id, "recorded the id of a Broker's data");
        Ok(())
    }

    pub async fn record_size(&mut self, context: &Context, size: u8) -> Outcome {
        self.record(context, [(SIZE, Some(size.to_string()))]).await
    }

    pub async fn record_founder(&mut self, context: &Context, ordinal: Option<usize>) -> Outcome {
        self.record(context, [(FOUNDER, ordinal.map(|ordinal| ordinal.to_string()))]).await
    }

    /// For when a pod serves. Only an image that has rolled out displaces another, so that a mistyped one is not kept.
    pub async fn record_image(&mut self, context: &Context, image: &str, is_rolled_out: bool) -> Outcome {
        if !is_rolled_out && entry(&self.secret, IMAGE).is_some() {
            return Ok(());
        }
        self.record(context, [(IMAGE, Some(image.to_owned()))]).await
    }

    async fn record<const N: usize>(&mut self, context: &Context, entries: [(&str, Option<String>); N]) -> Outcome {
        let mut secret = self.secret.clone();
        for (key, value) in entries {
            match value {
                Some(value) => put(&mut secret, key, value),
                None => drop(secret.data.get_or_insert_default().remove(key)),
            }
        }
        if secret != self.secret {
            let api = context.api(&secret.namespace().unwrap_or_default());
            self.secret = api.replace(&secret.name_any(), &PostParams::default(), &secret).await?;
        }
        Ok(())
    }
}

/// How many replicas an earlier Broker of this name had, if it ever had several.
pub async fn recorded_size(context: &Context, broker: &Broker) -> Outcome<Option<u8>> {
    Ok(recorded(context, broker).await?.as_ref().and_then(size))
}

/// The image that an earlier Broker of this name last ran.
pub async fn recorded_image(context: &Context, broker: &Broker) -> Outcome<Option<String>> {
    Ok(recorded(context, broker).await?.and_then(|secret| entry(&secret, IMAGE).map(str::to_owned)))
}

async fn recorded(context: &Context, broker: &Broker) -> Outcome<Option<Secret>> {
    let secret = context.api::<Secret>(broker.namespace()).get_opt(&secret_name(broker, SUFFIX)).await?;
    Ok(secret.filter(|secret| children::check_ours(secret).is_ok()))
}

/// People edit this Secret, and the reconciler counts on there being a pod.
fn size(secret: &Secret) -> Option<u8> {
    entry(secret, SIZE)?.trim().parse().ok().filter(|size| *size > 0)
}

fn put(secret: &mut Secret, key: &str, value: String) {
    secret.data.get_or_insert_default().insert(key.to_owned(), ByteString(value.into_bytes()));
}

fn check_keyring(name: &str, secret: Option<&Secret>, advice: &str) -> Outcome {
    let Some(bytes) = secret.and_then(|secret| secret.data.as_ref()?.get(KEYRING)) else {
        return Err(NotReady::stalled(
            "KeyringMissing",
            format!("Secret {name}, or its key `{KEYRING}`, is missing. {advice}"),
        ));
    };
    match String::from_utf8_lossy(&bytes.0).parse::<Keyring>() {
        Ok(_) => Ok(()),
        Err(error) => {
            Err(NotReady::stalled("KeyringInvalid", format!("The keyring in Secret {name} cannot be used: {error}")))
        }
    }
}

/// By name, as the StatefulSet finds them.
async fn has_volumes(context: &Context, broker: &Broker) -> Outcome<bool> {
    let claims = context.api::<PersistentVolumeClaim>(broker.namespace()).list_metadata(&ListParams::default()).await?;
    let claims: Vec<_> = claims.iter().filter(|claim| workload::is_claim_of(broker, &claim.name_any())).collect();
    claims.iter().try_for_each(|claim| volumes::check_ours(broker, *claim))?;
    Ok(!claims.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_no_members_is_no_record() {
        let read = |text: &str| size(&children::secret(Default::default(), [(SIZE, text.to_owned())]));
        assert_eq!(["3", "3\n", "0", "-1", ""].map(read), [Some(3), Some(3), None, None, None]);
    }
}
