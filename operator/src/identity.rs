//! The Identity reconciler: tells the broker of it, and writes its Secret. The Broker's sweep ends the keys of one
//! that is gone, so it needs no finalizer.

use std::sync::Arc;

use kube::runtime::controller::Action;
use kube::runtime::reflector::ObjectRef;
use queuewright_crds::{Broker, Identity, IdentityStatus};
use queuewright_model::{Grantee, Owner};

use crate::broker;
use crate::children::{self, entry};
use crate::context::{Context, cached};
use crate::names;
use crate::outcome::{NotReady, Outcome};
use crate::resident::{self, Resident};
use crate::status::{self, Reported};

pub async fn reconcile(identity: Arc<Identity>, context: Arc<Context>) -> Action {
    match resident::take_turn(&context, identity).await {
        Some((identity, _turn)) if identity.is_in_force() => Box::pin(converge(&context, &identity)).await,
        _ => Action::await_change(),
    }
}

async fn converge(context: &Context, identity: &Identity) -> Action {
    let mut status = identity.status();
    let outcome = declare(context, identity, &identity.broker(&context.options), &mut status).await;
    status::report(context, identity, status, outcome).await
}

async fn declare(
    context: &Context,
    identity: &Identity,
    target: &ObjectRef<Broker>,
    status: &mut IdentityStatus,
) -> Outcome {
    let desired = identity.desired(target.namespace.as_deref().unwrap_or_default())?;
    let broker = resident::find_broker(context, identity).await?;
    let answer = resident::connect(context, &broker)?.declare_identity(&desired).await;
    let key = resident::after_declaring(context, identity, answer)?;
    status.broker = Some(resident::describe(target));

    let name = names::suffixed(identity.name(), "-identity");
    let before = cached(&context.cache.secrets, identity.namespace(), &name);
    let mut variables = key.environment(&broker::endpoint(&broker), &broker.account().region);
    let mut outcome = Ok(());
    for (variable, queue) in identity.queue_urls() {
        let url = queue_url(context, &broker, &desired.owner, &queue).or_else(|| {
            let message = format!(
                "Waiting for Queue {queue} to be on Broker {} and, if it is in another namespace, to name this \
                 Identity in its accessPolicy",
                resident::describe(target)
            );
            outcome = Err(NotReady::waiting("QueueNotFound", message));
            Some(entry(before.as_ref()?, variable)?.to_owned())
        });
        variables.extend(url.map(|url| (variable, url)));
    }
    // A pod reads its variables once, so it is better that it waits for the Secret than that it starts with one
    // missing. But a Secret that exists must follow the key.
    if outcome.is_ok() || before.is_some() {
        let secret = children::secret(children::owned(identity, name.clone()), variables);
        children::ensure(context, &context.cache.secrets, secret).await?;
        status.secret_name = Some(name);
    }
    outcome
}

/// Only of a Queue that the broker has accepted: until then its SQS name may be someone else's. A tenant learns
/// nothing of another's Queue unless that Queue names the Identity.
fn queue_url(context: &Context, broker: &Broker, identity: &Owner, queue: &Owner) -> Option<String> {
    let queue = cached(&context.cache.queues, &queue.namespace, &queue.name)?;
    let is_there = queue.belongs_on(broker, &context.options) && queue.status.as_ref()?.url.is_some();
    let is_trusted = [queue.namespace(), broker.namespace()].contains(&identity.namespace.as_str());
    let is_named = || {
        let (grantee, account) = (Grantee::Identity(identity.clone()), broker.account());
        queue.desired().is_ok_and(|it| grantee.is_named_by(&account)(&it.access.grants, it.access.document.as_deref()))
    };
    (is_there && (is_trusted || is_named()))
        .then(|| broker.account().queue_url(&broker::endpoint(broker), &queue.sqs_name()))
}
