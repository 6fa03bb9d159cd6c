//! The Broker reconciler: keys and certificates, then the workload, then the first start, then released queues.

mod certificates;
mod first_start;
mod keys;
mod pods;
mod sweep;
mod workload;

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use kube::api::ObjectMeta;
use kube::runtime::controller::Action;
use queuewright_control::{Credentials, Role};
use queuewright_crds::{Broker, BrokerStatus};

use self::keys::Keys;
use self::pods::Replica;
use crate::children;
use crate::context::Context;
use crate::directory::Availability;
use crate::outcome::{Kind, NotReady, Outcome};
use crate::status::{self, Reported};

/// On every child of a Broker, and the whole of its pods' selector.
pub const BROKER_LABEL: &str = "queuewright.dev/broker";
const SQS_PORT: u16 = 9324;

/// With no cluster domain, it is right for any.
pub fn endpoint(broker: &Broker) -> String {
    format!("http://{}.{}.svc:{SQS_PORT}", child_name(broker, ""), broker.namespace())
}

fn child_name(broker: &Broker, suffix: &str) -> String {
    format!("{}-broker{suffix}", broker.name())
}

fn labelled(broker: &Broker, mut metadata: ObjectMeta) -> ObjectMeta {
    metadata.labels.get_or_insert_default().insert(BROKER_LABEL.into(), broker.name().into());
    metadata
}

fn child(broker: &Broker, suffix: &str) -> ObjectMeta {
    labelled(broker, children::owned(broker, child_name(broker, suffix)))
}

pub async fn reconcile(broker: Arc<Broker>, context: Arc<Context>) -> Action {
    if broker.metadata.deletion_timestamp.is_some() {
        return Action::await_change();
    }
    let mut status = broker.status();
    let outcome = converge(&context, &broker, &mut status).await;
    status::report(&context, &*broker, status, outcome).await
}

async fn converge(context: &Context, broker: &Broker, status: &mut BrokerStatus) -> Outcome {
    let publish = |availability| {
        if context.directory.set(broker, availability) {
            context.wake_queues_on(broker);
        }
    };
    let withdraw = |problem: &NotReady| match problem.kind {
        Kind::Stalled => publish(Availability::Stalled { reason: problem.reason }),
        Kind::Waiting | Kind::Retrying => publish(Availability::Starting),
        Kind::Outdated => {}
    };
    let (mut keys, credentials, stateful_set) = provision(context, broker, status).await.inspect_err(|problem| {
        // A failed call to Kubernetes says nothing against pods that were serving.
        if problem.kind == Kind::Stalled || !matches!(context.directory.get(broker), Some(Availability::Serving { .. }))
        {
            withdraw(problem);
        }
    })?;

    let replicas = pods::survey(context, broker, &credentials).await;
    let cluster_id = first_start::settle(context, broker, &mut keys, &replicas).await.inspect_err(withdraw)?;
    status.cluster_id = Some(cluster_id.clone());
    let serving = best_replica(&replicas).inspect_err(withdraw)?;
    status.version = Some(serving.status.version.clone());
    publish(Availability::Serving { client: serving.client.clone(), cluster_id });

    sweep::release_absent_queues(context, broker, &serving.client).await?;
    replicas.iter().try_for_each(|replica| pods::serving(replica).map(drop))?;
    workload::check_rolled_out(&stateful_set)
}

async fn provision(
    context: &Context,
    broker: &Broker,
    status: &mut BrokerStatus,
) -> Outcome<(Keys, Credentials, StatefulSet)> {
    let default_image = status.default_image.get_or_insert_with(|| context.options.broker_image.clone());
    let image = broker.spec.image.as_ref().unwrap_or(default_image).clone();
    broker.validate()?;
    let keys = Keys::ensure(context, broker).await?;
    let credentials = certificates::ensure(context, broker).await?;

    let (cache, endpoint) = (&context.cache, endpoint(broker));
    let variables = keys.root.environment(&endpoint, &broker.account().region);
    children::ensure(context, &cache.secrets, children::secret(child(broker, ""), variables)).await?;
    status.secret_name = Some(child_name(broker, ""));
    for service in workload::services(broker) {
        children::ensure(context, &cache.services, service).await?;
    }
    status.endpoint = Some(endpoint);
    let stateful_set = workload::stateful_set(broker, &image, &keys.root.id);
    let stateful_set = children::ensure(context, &cache.stateful_sets, stateful_set).await?;
    Ok((keys, credentials, stateful_set))
}

/// The leader if it serves, since any other pod would forward to it. If none serves, the first one's reason.
fn best_replica(replicas: &[Outcome<Replica>]) -> Outcome<&Replica> {
    let rank = |replica: &Outcome<&Replica>| replica.as_ref().map_or(2, |it| u8::from(it.status.role != Role::Leader));
    replicas.iter().map(pods::serving).min_by_key(rank).expect("a Broker has at least one replica")
}
