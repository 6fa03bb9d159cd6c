//! Compares what a broker holds with the resources that exist. This is why Retain and Identities need no finalizer.

use std::collections::HashSet;

use kube::runtime::reflector::ObjectRef;
use queuewright_control::{Client, Release};
use queuewright_crds::{Broker, Identity, Queue};
use queuewright_model::{DesiredIdentity, Owner};

use crate::context::Context;
use crate::outcome::Outcome;
use crate::resident::Resident;

pub async fn release_absent_queues(context: &Context, broker: &Broker, client: &Client) -> Outcome {
    let belongs = |queue: &Queue| queue.belongs_on(broker, &context.options);
    let managed = client.list_queues().await?;
    let active: HashSet<Owner> = managed.into_iter().filter(|queue| !queue.retained).map(|queue| queue.owner).collect();
    // Mends a queue that the broker has lost, or that was released by a call which outlived its timeout.
    context.wake_queues(|queue| belongs(queue) && !active.contains(&queue.owner()));

    for owner in active {
        if exists(context, &owner, belongs).await? {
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

pub async fn end_absent_identities(context: &Context, broker: &Broker, client: &Client) -> Outcome {
    let belongs = |identity: &Identity| identity.belongs_on(broker, &context.options);
    let known = client.list_identities().await?;
    let owners: HashSet<&Owner> = known.iter().map(|identity| &identity.owner).collect();
    context.wake_identities(|identity| belongs(identity) && !owners.contains(&identity.owner()));

    for DesiredIdentity { owner, uid, .. } in &known {
        let is_this_one = |identity: &Identity| belongs(identity) && identity.metadata.uid.as_ref() == Some(uid);
        if !exists(context, owner, is_this_one).await? {
            client.delete_identity(owner, uid).await?;
            tracing::info!(identity = %owner, "ended the keys of an Identity that is gone");
            context.wake.identity(owner);
        }
    }
    Ok(())
}

/// The cache may lag, so an absence is confirmed with the API server.
async fn exists<R: Resident>(context: &Context, owner: &Owner, is_it: impl Fn(&R) -> bool) -> Outcome<bool> {
    let cached = R::cache(context).get(&ObjectRef::new(&owner.name).within(&owner.namespace));
    Ok(cached.is_some_and(|cached| is_it(&cached))
        || context.api(&owner.namespace).get_opt(&owner.name).await?.is_some_and(|live| is_it(&live)))
}
