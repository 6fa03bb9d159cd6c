//! The Queue reconciler: tells the broker the queue's whole desired state, and writes the Queue's Secret.

mod deletion;
pub mod placement;

use std::sync::Arc;

use kube::api::PostParams;
use kube::runtime::controller::Action;
use kube::runtime::reflector::ObjectRef;
use queuewright_control::Client;
use queuewright_crds::{Broker, Queue, QueueStatus};
use queuewright_model::{Rejection, Waiting};

use crate::context::Context;
use crate::directory::Availability;
use crate::outcome::{NotReady, Outcome};
use crate::status::{self, Reported};
use crate::{broker, children};

pub async fn reconcile(queue: Arc<Queue>, context: Arc<Context>) -> Action {
    let target = placement::broker_of(&queue, &context.options);
    let _turn = context.directory.turn(&target).await;
    let mut status = queue.status();
    let outcome = if queue.metadata.deletion_timestamp.is_none() {
        declare(&context, &queue, &target, &mut status).await
    } else {
        match deletion::finish(&context, &queue, &target).await {
            Ok(()) => return Action::await_change(),
            waiting => waiting,
        }
    };
    status::report(&context, &*queue, status, outcome).await
}

async fn declare(context: &Context, queue: &Queue, target: &ObjectRef<Broker>, status: &mut QueueStatus) -> Outcome {
    let desired = queue.desired()?;
    deletion::follow_policy(context, queue).await?;
    let broker = find_broker(context, queue, target).await?;
    let answer = connect(context, &broker)?.declare_queue(&desired).await;
    // That pod may have lost touch, and the Broker's reconciler finds one that has not.
    let answer = answer.inspect_err(|_| context.wake.broker(target.clone()))?;
    if context.cache.queues.get(&ObjectRef::from_obj(queue)).is_none() {
        // It was deleted during the call, perhaps after its Broker had looked for queues to release.
        context.wake.broker(target.clone());
        return Err(NotReady::outdated());
    }
    let report = answer.map_err(rejected)?;

    let (account, endpoint) = (broker.account(), broker::endpoint(&broker));
    let url = account.queue_url(&endpoint, &desired.name);
    status.broker = Some(placement::describe(target));
    status.arn = Some(account.queue_arn(&desired.name));
    status.url = Some(url.clone());

    let name = format!("{}-queue", queue.name());
    let variables = report.access_key.environment(&endpoint, &account.region).into_iter().chain([("QUEUE_URL", url)]);
    let secret = children::secret(children::owned(queue, name.clone()), variables);
    children::ensure(context, &context.cache.secrets, secret).await?;
    status.secret_name = Some(name);
    report.waiting.map_or(Ok(()), |waiting| Err(unlinked(queue, waiting)))
}

async fn find_broker(context: &Context, queue: &Queue, target: &ObjectRef<Broker>) -> Outcome<Arc<Broker>> {
    let name = placement::describe(target);
    match context.cache.brokers.get(target).filter(|broker| broker.metadata.deletion_timestamp.is_none()) {
        Some(broker) if broker.allows(queue.namespace()) => Ok(broker),
        Some(_) => Err(NotReady::waiting(
            "NamespaceNotAllowed",
            format!("Broker {name} does not list the namespace {} in its allowedNamespaces", queue.namespace()),
        )),
        None if placement::is_made_on_demand(queue, &context.options) => {
            let mut broker = Broker::default();
            broker.metadata.name = Some(target.name.clone());
            broker.metadata.namespace = target.namespace.clone();
            broker.spec.replicas = broker::recorded_size(context, &broker).await?.map(i64::from);
            context.api(queue.namespace()).create(&PostParams::default(), &broker).await?;
            Err(NotReady::outdated())
        }
        None => Err(NotReady::waiting("BrokerNotFound", format!("Waiting for Broker {name} to be applied"))),
    }
}

/// Says no more of a Broker's trouble than its reason, because the Queue may be a tenant's.
fn connect(context: &Context, broker: &Broker) -> Outcome<Arc<Client>> {
    let name = placement::describe(&ObjectRef::from_obj(broker));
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

fn rejected(rejection: Rejection) -> NotReady {
    let (reason, advice) = match rejection {
        Rejection::NameTaken { .. } => ("NameTaken", "Apply it with another queueName, or delete that queue"),
        Rejection::OwnsAnother { .. } => {
            ("OwnsAnotherQueue", "Apply it as it was, or under another name, or delete it with deletionPolicy Delete")
        }
        Rejection::TooManyQueues => ("TooManyQueues", "Declare another Broker"),
    };
    NotReady::stalled(reason, format!("The broker refused this Queue: {rejection}. {advice}"))
}

/// Never a stall, because the other Queue may be a moment behind in the same apply.
fn unlinked(queue: &Queue, waiting: Waiting) -> NotReady {
    let reason = match waiting {
        Waiting::DeadLetterQueueMissing => "DeadLetterQueueMissing",
        Waiting::DeadLetterQueueOfOtherType => "DeadLetterQueueOfOtherType",
        Waiting::DeadLetterQueueForbids => "DeadLetterQueueForbids",
    };
    let target = queue.dead_letter_queue().unwrap_or_default();
    NotReady::waiting(reason, format!("The queue works, but is not linked to {target}: {waiting}"))
}
