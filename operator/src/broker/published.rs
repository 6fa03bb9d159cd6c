//! The ConfigMap `queuewright.NAMESPACE.N`: what a pod needs in order to trust a Broker and log in to it. A pod can
//! mount only what is in its own namespace, so each namespace that uses the Broker gets a copy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::ObjectMeta;
use kube::runtime::reflector::ObjectRef;
use kube::{Api, ResourceExt};
use queuewright_crds::Broker;

use super::metadata::{BROKER_NAMESPACE_LABEL, labelled};
use super::{client_tls, services};
use crate::context::{Context, cached};
use crate::outcome::{Kind, Outcome};
use crate::resident::Resident;
use crate::{children, names};

/// With the namespace in it, nobody can have a Broker of their own take the place of another.
fn name(broker: &ObjectRef<Broker>) -> String {
    names::suffixed(&format!("queuewright.{}.{}", broker.namespace.as_deref().unwrap_or_default(), broker.name), "")
}

pub fn is_in(context: &Context, broker: &ObjectRef<Broker>, namespace: &str) -> bool {
    cached(&context.cache.config_maps, namespace, &name(broker)).is_some()
}

/// Trouble in another namespace is only logged, so that no tenant can keep a Broker from being Ready.
pub async fn ensure(context: &Context, broker: &Broker, ca: &str) -> Outcome {
    let (cache, name) = (&context.cache, name(&ObjectRef::from_obj(broker)));
    let mut wanted = users(context, broker);
    wanted.retain(|namespace| namespace != broker.namespace() && cache.coverage.sees(namespace));
    let copies = cache.config_maps.state().into_iter().filter(|copy| copy.name_any() == name);
    let existing: BTreeSet<_> =
        copies.filter_map(|copy| copy.namespace()).filter(|it| cache.coverage.sees(it)).collect();

    for namespace in wanted.union(&existing).filter(|namespace| *namespace != broker.namespace()) {
        let update = async {
            if !wanted.contains(namespace) {
                children::remove(context, &cache.config_maps, namespace, &name).await?;
            } else if existing.contains(namespace) || is_open(context, namespace).await? {
                children::ensure(context, &cache.config_maps, config_map(broker, namespace, ca)).await?;
            }
            Outcome::Ok(())
        };
        if let Some(problem) = update.await.err().filter(|problem| problem.kind != Kind::Outdated) {
            tracing::warn!(namespace, name, "cannot update a ConfigMap: {}", problem.message);
        }
    }
    children::ensure(context, &cache.config_maps, config_map(broker, broker.namespace(), ca)).await.map(drop)
}

/// The namespaces in which pods may use the Broker.
pub fn users(context: &Context, broker: &Broker) -> BTreeSet<String> {
    let mut namespaces = users_of(context, broker, &context.cache.queues.state());
    namespaces.extend(users_of(context, broker, &context.cache.identities.state()));
    namespaces
}

fn users_of<R: Resident>(context: &Context, broker: &Broker, residents: &[Arc<R>]) -> BTreeSet<String> {
    let own = residents.iter().filter(|resident| resident.belongs_on(broker, &context.options));
    own.flat_map(|resident| resident.client_namespaces()).collect()
}

/// A grant may name a namespace that is yet to be made.
async fn is_open(context: &Context, namespace: &str) -> Outcome<bool> {
    let found = Api::<Namespace>::all(context.client.clone()).get_opt(namespace).await?;
    Ok(found.is_some_and(|namespace| namespace.metadata.deletion_timestamp.is_none()))
}

/// It has no owner, because an owner cannot be in another namespace.
fn config_map(broker: &Broker, namespace: &str, ca: &str) -> ConfigMap {
    let metadata = children::unowned(broker, name(&ObjectRef::from_obj(broker)));
    let mut metadata = labelled(broker, ObjectMeta { namespace: Some(namespace.to_owned()), ..metadata });
    metadata.labels.get_or_insert_default().insert(BROKER_NAMESPACE_LABEL.into(), broker.namespace().into());
    let (account, endpoint) = (broker.account(), services::https_endpoint(broker));
    // SDKs insist on a role. The broker goes by the token alone.
    let role = format!("arn:{}:iam::{}:role/queuewright", account.partition(), account.id);
    let data = [
        (client_tls::CA, ca),
        ("AWS_ENDPOINT_URL_SQS", &endpoint),
        ("AWS_ENDPOINT_URL_STS", &endpoint),
        ("AWS_REGION", &account.region),
        ("AWS_DEFAULT_REGION", &account.region),
        ("AWS_ROLE_ARN", &role),
    ];
    let data = BTreeMap::from(data.map(|(key, value)| (key.to_owned(), value.to_owned())));
    ConfigMap { metadata, data: Some(data), ..ConfigMap::default() }
}
