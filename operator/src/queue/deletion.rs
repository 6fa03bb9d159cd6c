//! `deletionPolicy: Delete`. Messages are destroyed only here, on a deletion that is seen to happen.

use k8s_openapi::api::core::v1::Namespace;
use kube::api::{Patch, PatchParams};
use kube::runtime::reflector::ObjectRef;
use kube::{Api, ResourceExt};
use queuewright_control::Release;
use queuewright_crds::{Broker, Queue};
use queuewright_model::DeletionPolicy;
use serde_json::json;

use crate::context::Context;
use crate::directory::Availability;
use crate::outcome::{NotReady, Outcome};
use crate::resident;

const FINALIZER: &str = "queuewright.dev/delete-queue";

/// A Queue has the finalizer exactly while its policy is Delete.
pub async fn follow_policy(context: &Context, queue: &Queue) -> Outcome {
    let is_wanted = queue.deletion_policy() == DeletionPolicy::Delete;
    if has_finalizer(queue) == is_wanted {
        return Ok(());
    }
    set_finalizer(context, queue, is_wanted).await?;
    Err(NotReady::outdated())
}

pub async fn finish(context: &Context, queue: &Queue, target: &ObjectRef<Broker>) -> Outcome {
    if !has_finalizer(queue) {
        return Ok(());
    }
    if queue.deletion_policy() == DeletionPolicy::Delete && !destroy(context, queue, target).await? {
        tracing::warn!(queue = %queue.owner(), "its Broker is out of reach, so any messages are retained");
    }
    set_finalizer(context, queue, false).await
}

/// Returns false where waiting for the Broker might never end.
async fn destroy(context: &Context, queue: &Queue, target: &ObjectRef<Broker>) -> Outcome<bool> {
    let brokers = context.api::<Broker>(target.namespace.as_deref().unwrap_or_default());
    let Some(broker) = brokers.get_opt(&target.name).await? else { return Ok(false) };
    if broker.metadata.deletion_timestamp.is_some()
        || !broker.allows(queue.namespace())
        || matches!(context.directory.get(&broker), Some(Availability::Stalled { .. }))
    {
        return Ok(false);
    }
    let release = Release { owner: queue.owner(), destroy: true };
    let attempt: Outcome = async { Ok(resident::connect(context, &broker)?.release_queue(&release).await?) }.await;
    let Err(problem) = attempt else { return Ok(true) };
    let namespace = Api::<Namespace>::all(context.client.clone()).get(queue.namespace()).await?;
    if namespace.metadata.deletion_timestamp.is_some() {
        return Ok(false);
    }
    let message = format!("{}. To stop waiting and keep the messages, set deletionPolicy to Retain", problem.message);
    Err(NotReady { message, ..problem })
}

fn has_finalizer(queue: &Queue) -> bool {
    queue.finalizers().iter().any(|name| name == FINALIZER)
}

async fn set_finalizer(context: &Context, queue: &Queue, is_present: bool) -> Outcome {
    let others = queue.finalizers().iter().map(String::as_str).filter(|name| *name != FINALIZER);
    let finalizers: Vec<_> = others.chain(is_present.then_some(FINALIZER)).collect();
    let patch = json!({"metadata": {"resourceVersion": queue.resource_version(), "finalizers": finalizers}});
    context.api::<Queue>(queue.namespace()).patch(queue.name(), &PatchParams::default(), &Patch::Merge(patch)).await?;
    Ok(())
}
