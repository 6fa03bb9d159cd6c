//! The Secret `N-broker-keys`: the keyring, the root access key and the id of the data. Like the volumes, it has no
//! owner. It is always read from the API server, because acting on an old copy could lose data.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Secret};
use kube::ResourceExt;
use kube::api::{ListParams, PostParams};
use queuewright_crds::Broker;
use queuewright_keyring::{Keyring, generate_access_key};
use queuewright_model::AccessKey;

use super::{child_name, labelled, workload};
use crate::children::{self, entry};
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

pub const SUFFIX: &str = "-keys";
pub const KEYRING: &str = "keyring";
pub const ROOT_SECRET: &str = "root-secret-access-key";
const ROOT_ID: &str = "root-access-key-id";
const CLUSTER_ID: &str = "cluster-id";

pub struct Keys {
    pub root: AccessKey,
    secret: Secret,
}

impl Keys {
    /// Adds what is missing, and never replaces a keyring.
    pub async fn ensure(context: &Context, broker: &Broker) -> Outcome<Self> {
        let (api, name) = (context.api::<Secret>(broker.namespace()), child_name(broker, SUFFIX));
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
        put(&mut secret, ROOT_ID, root.id.clone());
        put(&mut secret, ROOT_SECRET, root.secret.clone());

        let secret = match stored {
            None => api.create(&PostParams::default(), &secret).await?,
            Some(stored) if stored != secret => api.replace(&name, &PostParams::default(), &secret).await?,
            Some(unchanged) => unchanged,
        };
        Ok(Self { root, secret })
    }

    /// `None` until the Broker has been initialised.
    pub fn cluster_id(&self) -> Option<&str> {
        entry(&self.secret, CLUSTER_ID)
    }

    pub async fn record_cluster_id(&mut self, context: &Context, cluster_id: &str) -> Outcome {
        put(&mut self.secret, CLUSTER_ID, cluster_id.to_owned());
        let api = context.api(&self.secret.namespace().unwrap_or_default());
        self.secret = api.replace(&self.secret.name_any(), &PostParams::default(), &self.secret).await?;
        Ok(())
    }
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

/// By name, as the StatefulSet finds them: a claim that was restored by hand may have no labels.
async fn has_volumes(context: &Context, broker: &Broker) -> Outcome<bool> {
    let claims = context.api::<PersistentVolumeClaim>(broker.namespace()).list_metadata(&ListParams::default()).await?;
    Ok(claims.iter().any(|claim| workload::is_claim_of(broker, &claim.name_any())))
}
