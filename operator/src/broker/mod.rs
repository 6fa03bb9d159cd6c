//! The Broker reconciler: whose the volumes are and their size, keys and certificates, then the workload, then the data
//! on the volumes and who votes, and last what is left of resources that are gone.

mod backup;
mod certificates;
mod client_tls;
mod first_start;
mod keys;
mod membership;
mod metadata;
mod network_policy;
mod pinned;
mod pod_spec;
mod pods;
mod published;
mod recovery;
mod rollout;
mod services;
mod succession;
mod sweep;
mod volumes;
mod workload;

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::runtime::controller::Action;
use queuewright_control::{Credentials, Pressure, Role};
use queuewright_crds::{Broker, BrokerStatus};

use self::keys::Keys;
pub use self::keys::recorded_size;
pub use self::metadata::parent_of;
use self::metadata::{secret_child, secret_name};
use self::pods::Replica;
pub use self::published::is_in as is_published_in;
pub use self::services::endpoint;
pub use self::succession::Tenures;
pub use self::volumes::inherited_storage;
use crate::children;
use crate::context::Context;
use crate::directory::Availability;
use crate::outcome::{Kind, NotReady, Outcome};
use crate::status::{self, Reported};

/// For a stall's message.
fn annotate_command(broker: &Broker, key: &str, value: &str) -> String {
    let (namespace, name) = (broker.namespace(), broker.name());
    format!("kubectl -n {namespace} annotate --overwrite brokers.queuewright.dev {name} {key}={value}")
}

pub async fn reconcile(broker: Arc<Broker>, context: Arc<Context>) -> Action {
    if broker.metadata.deletion_timestamp.is_some() {
        return Action::await_change();
    }
    let mut status = broker.status();
    let claims = volumes::own_claims(&context, &broker).await;
    let growth = match &claims {
        Ok(claims) => volumes::grow(&context, &broker, claims, &mut status).await,
        Err(_) => Ok(()),
    };
    let outcome = match (converge(&context, &broker, claims.map(drop), &mut status).await, growth) {
        // A pod may be failing for want of the very space.
        (Err(pod), Err(growth)) if pod.reason == pods::FAILING && growth.kind == Kind::Stalled => Err(growth),
        (rest, growth) => gravest([rest, growth].into_iter().filter_map(Result::err)).map_or(Ok(()), Err),
    };
    status::report(&context, &*broker, status, outcome).await
}

/// Nothing is made unless `ownership` is in order.
async fn converge(context: &Context, broker: &Broker, ownership: Outcome, status: &mut BrokerStatus) -> Outcome {
    let publish = |availability| {
        if context.directory.set(broker, availability) {
            context.wake_residents_of(broker);
        }
    };
    let withdraw = |problem: &NotReady| match problem.kind {
        Kind::Stalled => publish(Availability::Stalled { reason: problem.reason }),
        Kind::Waiting | Kind::Working | Kind::Retrying => publish(Availability::Starting),
        Kind::Outdated => {}
    };
    if status.default_image.is_none() {
        status.default_image = rollout::inherited_image(context, broker).await?;
    }
    if status.default_image.is_none() {
        status.default_image = keys::recorded_image(context, broker).await?;
    }
    let default_image = status.default_image.get_or_insert_with(|| context.options.broker_image.clone());
    let image = broker.spec.image.as_ref().unwrap_or(default_image).clone();
    let provisioned = match ownership {
        Ok(()) => provision(context, broker, &image, status).await,
        Err(problem) => Err(problem),
    };
    if provisioned.as_ref().is_err_and(|problem| problem.kind != Kind::Outdated) {
        // The pods may well be serving. The cause is reported below, and is likely to be this call's too.
        let _ = revoke_regardless(context, broker, status).await;
    }
    let Provisioned { mut keys, credentials, client_ca, is_rolled_out } = provisioned.inspect_err(|problem| {
        // A failed call to Kubernetes says nothing against pods that were serving.
        if problem.kind == Kind::Stalled || !matches!(context.directory.get(broker), Some(Availability::Serving { .. }))
        {
            withdraw(problem);
        }
    })?;

    let size = membership::size(broker, &keys);
    // These need no pod, and an edited policy may be why none answers.
    let guards = [network_policy::ensure(context, broker).await, rollout::ensure_budget(context, broker, size).await];
    let replicas = pods::survey(context, broker, size, &credentials).await;
    (status.ready_replicas, status.leader, status.sends_refused) = (Some(0), None, None);
    let cluster_id = first_start::settle(context, broker, &mut keys, &replicas).await.inspect_err(withdraw)?;
    let health: Vec<_> = replicas.iter().map(|replica| pods::serving(broker, replica, &cluster_id)).collect();
    describe(status, &cluster_id, &health);
    recovery::check(context, broker, &mut keys, &replicas, &cluster_id).await.inspect_err(withdraw)?;
    let serving = best_replica(&health).inspect_err(withdraw)?;
    let recorded = keys.record_image(context, &image, is_rolled_out).await;
    publish(Availability::Serving { client: serving.client.clone(), cluster_id });

    // None of these holds up another.
    let chores = [
        recorded,
        sweep::end_absent_identities(context, broker, &serving.client).await,
        sweep::release_absent_queues(context, broker, &serving.client, status).await,
        membership::resize(context, broker, &mut keys, &replicas, serving).await,
        published::ensure(context, broker, &client_ca).await,
        backup::schedule(context, broker, &image, status).await,
    ];
    let staying = health.into_iter().take(broker.replicas().into()).map(|replica| replica.map(drop));
    let problems = guards.into_iter().chain(chores).chain(staying).filter_map(Result::err);
    gravest(problems.chain((!is_rolled_out).then(rollout::under_way))).map_or(Ok(()), Err)
}

/// The keys of deleted resources end even while the Broker's own settings cannot be applied.
async fn revoke_regardless(context: &Context, broker: &Broker, status: &mut BrokerStatus) -> Outcome {
    let Some(cluster_id) = &status.cluster_id else { return Ok(()) };
    let size = recorded_size(context, broker).await?.unwrap_or(1);
    let replicas = pods::survey(context, broker, size, &certificates::ensure(context, broker).await?).await;
    let health: Vec<_> = replicas.iter().map(|replica| pods::serving(broker, replica, cluster_id)).collect();
    let client = &best_replica(&health)?.client;
    let identities = sweep::end_absent_identities(context, broker, client).await;
    sweep::release_absent_queues(context, broker, client, status).await.and(identities)
}

struct Provisioned {
    keys: Keys,
    credentials: Credentials,
    /// What clients should trust, in PEM.
    client_ca: String,
    /// Every pod runs the current settings.
    is_rolled_out: bool,
}

async fn provision(context: &Context, broker: &Broker, image: &str, status: &mut BrokerStatus) -> Outcome<Provisioned> {
    broker.validate()?;
    let keys = Keys::ensure(context, broker).await?;
    let credentials = certificates::ensure(context, broker).await?;
    let client_ca = client_tls::ensure(context, broker).await?;

    let (cache, endpoint) = (&context.cache, endpoint(broker));
    let variables = keys.root.environment(&endpoint, &broker.account().region);
    children::ensure(context, &cache.secrets, children::secret(secret_child(broker, ""), variables)).await?;
    status.secret_name = Some(secret_name(broker, ""));
    services::ensure(context, broker).await?;
    status.endpoint = Some(endpoint);
    let is_rolled_out = rollout::apply(context, broker, &keys, image, status).await?;
    Ok(Provisioned { keys, credentials, client_ca, is_rolled_out })
}

fn describe(status: &mut BrokerStatus, cluster_id: &str, health: &[Outcome<&Replica>]) {
    let serving = || health.iter().flatten();
    status.cluster_id = Some(cluster_id.to_owned());
    status.ready_replicas = Some(serving().count() as i64);
    // With no pod to ask, what ran last is worth knowing.
    if let Some(version) = serving().map(|replica| replica.status.behaviour_version).max() {
        let each = |text: fn(&Replica) -> &str| {
            Vec::from_iter(serving().map(|replica| text(replica)).collect::<BTreeSet<_>>()).join(", ")
        };
        status.behaviour_version = Some(version.into());
        status.version = Some(each(|replica| &replica.status.version));
        status.image = Some(each(|replica| &replica.image));
    }
    status.leader = serving().find(|replica| replica.status.role == Role::Leader).map(|leader| leader.name.clone());
    status.sends_refused = serving().find_map(|replica| replica.status.pressure).map(|pressure| match pressure {
        Pressure::Disk => "DiskNearlyFull".into(),
        Pressure::Memory => "MemoryNearlyFull".into(),
    });
}

/// The leader if it serves, since any other pod would forward to it.
fn best_replica<'a>(health: &[Outcome<&'a Replica>]) -> Outcome<&'a Replica> {
    let best = health.iter().flatten().copied().min_by_key(|replica| replica.status.role != Role::Leader);
    best.ok_or_else(|| {
        // A pod is out of touch because of some other pod, whose trouble says more.
        let problems = health.iter().filter_map(|replica| replica.as_ref().err());
        let (echoes, causes): (Vec<_>, Vec<_>) = problems.cloned().partition(|it| it.reason == pods::OUT_OF_TOUCH);
        gravest(causes.into_iter().chain(echoes)).expect("a Broker has at least one replica")
    })
}

/// The first that needs a person, or else the first.
fn gravest(problems: impl Iterator<Item = NotReady>) -> Option<NotReady> {
    problems.min_by_key(|problem| problem.kind != Kind::Stalled)
}
