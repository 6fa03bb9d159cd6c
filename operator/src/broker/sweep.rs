//! Compares a broker's queues with the Queues that exist. This is why Retain needs no finalizer.

use std::collections::HashSet;

use kube::runtime::reflector::ObjectRef;
use queuewright_control::{Client, Release};
use queuewright_crds::{Broker, Queue};
use queuewright_model::Owner;

use crate::context::Context;
use crate::outcome::Outcome;
use crate::queue::placement;

pub async fn release_absent_queues(context: &Context, broker: &Broker, client: &Client) -> Outcome {
    let belongs = |queue: &Queue| placement::is_on(queue, broker, &context.options) && broker.allows(queue.namespace());
    let managed = client.list_queues().await?;
    let active: HashSet<Owner> = managed.into_iter().filter(|queue| !queue.retained).map(|queue| queue.owner).collect();
    // Mends a queue that the broker has lost, or that was released by a call which outlived its timeout.
    context.wake_queues(|queue| belongs(queue) && !active.contains(&queue.owner()));

    for owner in active {
        let cached = context.cache.queues.get(&ObjectRef::new(&owner.name).within(&owner.namespace));
        // The cache may lag, so an absence is confirmed.
        if cached.is_some_and(|queue| belongs(&queue))
            || context.api(&owner.namespace).get_opt(&owner.name).await?.is_some_and(|queue| belongs(&queue))
        {
            continue;
        }
        // Absence never destroys, whatever the policy was: it may be a restore or a reinstall that is under way.
        client.release_queue(&Release { owner: owner.clone(), destroy: false }).await?;
        tracing::info!(queue = %owner, "suspended the key of a Queue that is gone, and kept its messages");
        // If it was applied again just before the release, this takes it back.
        context.wake_with_sources(&owner);
    }
    Ok(())
}
