//! What Queues and Identities have in common: each lives on one Broker, which it has to find and call.

mod placement;

use std::sync::Arc;
use std::time::Instant;

use kube::ResourceExt;
use kube::api::PostParams;
use kube::runtime::reflector::ObjectRef;
use queuewright_control::Client;
use queuewright_crds::Broker;
use queuewright_model::Owner;
use tokio::sync::OwnedSemaphorePermit;

pub use self::placement::{Resident, describe};
use crate::broker;
use crate::context::Context;
use crate::directory::Availability;
use crate::outcome::{NotReady, Outcome};

/// Waits for a turn at its Broker, and gives the resource as it is by then. If it has gone, the watch takes over.
pub async fn take_turn<R: Resident>(
    context: &Context,
    resident: Arc<R>,
) -> Option<(Arc<R>, [OwnedSemaphorePermit; 2])> {
    let broker = resident.broker(&context.options);
    let owner = Owner { namespace: resident.home().to_owned(), name: resident.name_any() };
    let turn = [context.directory.turn(&broker).await, context.directory.hold(broker, owner).await];
    Some((current(context, &*resident)?, turn))
}

fn current<R: Resident>(context: &Context, resident: &R) -> Option<Arc<R>> {
    R::cache(context).get(&ObjectRef::from_obj(resident)).filter(|now| now.meta().uid == resident.meta().uid)
}

pub async fn find_broker(context: &Context, resident: &impl Resident) -> Outcome<Arc<Broker>> {
    let (target, namespace) = (&resident.broker(&context.options), resident.home());
    let name = describe(target);
    if !context.cache.coverage.sees(target.namespace.as_deref().unwrap_or_default()) {
        let advice = "Add that namespace to the chart's watchNamespaces, or use another Broker";
        let message = format!("The operator does not watch the namespace of Broker {name}. {advice}");
        return Err(NotReady::waiting("BrokerNotWatched", message));
    }
    match context.cache.brokers.get(target).filter(|broker| broker.metadata.deletion_timestamp.is_none()) {
        Some(broker) if broker.allows(namespace) => Ok(broker),
        Some(_) => Err(NotReady::waiting(
            "NamespaceNotAllowed",
            format!("Waiting for the namespace {namespace} to be added to the allowedNamespaces of Broker {name}"),
        )),
        None if resident.makes_its_broker(&context.options) => {
            let mut broker = Broker::default();
            broker.metadata.name = Some(target.name.clone());
            broker.metadata.namespace = target.namespace.clone();
            broker.spec.replicas = broker::recorded_size(context, &broker).await?.map(i64::from);
            broker.spec.storage = broker::inherited_storage(context, &broker).await?;
            context.api(namespace).create(&PostParams::default(), &broker).await?;
            Err(NotReady::outdated())
        }
        None => Err(NotReady::waiting("BrokerNotFound", format!("Waiting for Broker {name} to be applied"))),
    }
}

/// Says no more of a Broker's trouble than its reason, because the resource may be a tenant's.
pub fn connect(context: &Context, broker: &Broker) -> Outcome<Arc<Client>> {
    let name = describe(&ObjectRef::from_obj(broker));
    match context.directory.get(broker) {
        Some(Availability::Serving { client, .. }) => Ok(client),
        Some(Availability::Starting) => {
            Err(NotReady::waiting("BrokerNotReady", format!("Waiting for Broker {name} to serve")))
        }
        Some(Availability::Stalled { reason }) => Err(NotReady::waiting(
            "BrokerStalled",
            format!("Broker {name} is stalled ({reason}); its status says what to do"),
        )),
        None => Err(NotReady::outdated()),
    }
}

/// Passes on the broker's answer, unless the resource or its leave to be there went during the call.
pub fn after_declaring<R: Resident, T>(
    context: &Context,
    resident: &R,
    answer: Result<T, queuewright_control::Error>,
) -> Outcome<T> {
    let target = resident.broker(&context.options);
    let still_belongs = current(context, resident)
        .zip(context.cache.brokers.get(&target))
        .is_some_and(|(now, broker)| now.belongs_on(&broker, &context.options));
    // The Broker's reconciler sweeps up after a late call, and finds a pod that is in touch after a failed one.
    if !still_belongs || (answer.is_err() && context.directory.may_recheck(&target, Instant::now())) {
        context.wake.broker(target);
    }
    if still_belongs { Ok(answer?) } else { Err(NotReady::outdated()) }
}
