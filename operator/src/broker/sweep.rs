//! Compares what a broker holds with the resources that exist. This is why Retain and Identities need no finalizer.

use std::collections::HashSet;

use futures::{TryStreamExt, stream};
use kube::runtime::reflector::ObjectRef;
use queuewright_control::{Client, Release};
use queuewright_crds::{Broker, BrokerStatus, Identity, Queue, RetainedQueue};
use queuewright_model::{KnownIdentity, ManagedQueue, Owner};
use tokio::sync::OwnedSemaphorePermit;

use crate::context::{Context, cached};
use crate::outcome::{NotReady, Outcome};
use crate::resident::Resident;
use crate::shallow::Shallow;
use crate::status::is_backing_off;

/// A broker may retain thousands of queues, and a status has to stay small.
const LISTED_RETAINED_QUEUES: usize = 100;
/// Calls that arrive together share an fsync.
const CONCURRENT_RELEASES: usize = 16;

/// Also puts the retained queues in `status`, which must already have the id of the broker's data.
pub async fn release_absent_queues(
    context: &Context,
    broker: &Broker,
    client: &Client,
    status: &mut BrokerStatus,
) -> Outcome {
    destroy_doomed(context, client, status.cluster_id.as_deref().unwrap_or_default()).await?;
    let belongs = |queue: &Queue| queue.belongs_on(broker, &context.options);
    let mut managed = client.list_queues().await?;
    let active: HashSet<_> = managed.iter().filter(|queue| !queue.retained).map(|queue| queue.owner.clone()).collect();
    // Mends a queue that the broker has lost, or that was released by a call which outlived its timeout. It also lets a
    // Queue try again for a name that may have become free.
    context.wake_queues(|queue| belongs(queue) && !active.contains(&queue.owner()) && !is_backing_off(queue));

    let release_if_absent = |owner: Owner| async move {
        if let Some(_hold) = hold_if_absent(context, broker, &owner, |_: &Queue| true).await?
            && !context.doomed.has(broker, &owner)
        {
            // Absence never destroys, whatever the policy was: it may be a restore or a reinstall that is under way.
            client.release_queue(&Release { owner: owner.clone(), destroy: None }).await?;
            let note = format!("Queue {owner} is gone or not allowed. Its key is suspended, and its messages are kept");
            context.events.note(broker, "QueueRetained", &note);
            // Its status, and that of its sources, may still say that it is there.
            context.wake_with_sources(&owner);
        }
        Ok::<_, NotReady>(())
    };
    let suspects: Vec<_> = active.into_iter().filter(|owner| !is_cached(context, owner, belongs)).map(Ok).collect();
    if !suspects.is_empty() {
        stream::iter(suspects).try_for_each_concurrent(CONCURRENT_RELEASES, release_if_absent).await?;
        managed = client.list_queues().await?;
    }
    describe_retained(status, managed);
    Ok(())
}

async fn destroy_doomed(context: &Context, client: &Client, cluster_id: &str) -> Outcome {
    let destroy = |release: Release| async move {
        client.release_queue(&release).await?;
        context.doomed.done(cluster_id, &release.owner);
        context.wake_with_sources(&release.owner);
        Ok::<_, NotReady>(())
    };
    let doomed: Vec<_> = context.doomed.on(cluster_id).into_iter().map(Ok).collect();
    stream::iter(doomed).try_for_each_concurrent(CONCURRENT_RELEASES, destroy).await
}

/// `managed` is in order of name. No count of messages is given, since it would change while nothing else does.
fn describe_retained(status: &mut BrokerStatus, mut managed: Vec<ManagedQueue>) {
    managed.retain(|queue| queue.retained);
    status.retained_queue_count = Some(managed.len() as i64);
    let listed = managed.into_iter().take(LISTED_RETAINED_QUEUES);
    let listed: Vec<_> =
        listed.map(|queue| RetainedQueue { name: queue.name, owner: queue.owner.to_string() }).collect();
    status.retained_queues = Some(listed).filter(|listed| !listed.is_empty());
}

pub async fn end_absent_identities(context: &Context, broker: &Broker, client: &Client) -> Outcome {
    let belongs = |identity: &Identity| identity.belongs_on(broker, &context.options);
    let known = client.list_identities().await?;
    let owners: HashSet<&Owner> = known.iter().map(|identity| &identity.owner).collect();
    context.wake_identities(|identity| {
        belongs(identity) && !owners.contains(&identity.owner()) && !is_backing_off(identity)
    });

    for KnownIdentity { owner, uid } in &known {
        let is_this_one = |identity: &Identity| identity.metadata.uid.as_ref() == Some(uid);
        if !is_cached(context, owner, |identity| belongs(identity) && is_this_one(identity))
            && let Some(_hold) = hold_if_absent(context, broker, owner, is_this_one).await?
        {
            client.delete_identity(owner, uid).await?;
            let note = format!("Identity {owner} is gone or not allowed, so its keys are ended");
            context.events.note(broker, "IdentityEnded", &note);
            context.wake.identity(owner);
        }
    }
    Ok(())
}

fn is_cached<R: Resident>(context: &Context, owner: &Owner, is_it: impl Fn(&R) -> bool) -> bool {
    cached(R::cache(context), &owner.namespace, &owner.name).is_some_and(|copy| is_it(&copy))
}

/// For a resource that the cache lacks. The cache may lag, so this asks the API server. The resource is not declared
/// again until the hold is dropped.
async fn hold_if_absent<R: Resident>(
    context: &Context,
    broker: &Broker,
    owner: &Owner,
    is_it: impl Fn(&R) -> bool,
) -> Outcome<Option<OwnedSemaphorePermit>> {
    let target = ObjectRef::from_obj(broker);
    let hold = context.directory.hold(target.clone(), owner.clone()).await;
    // `broker` is as old as this run, and a namespace that was allowed since may have moved in already.
    let Some(broker) = context.cache.brokers.get(&target) else { return Ok(None) };
    let is_absent = if context.cache.coverage.sees(&owner.namespace) {
        match context.api(&owner.namespace).get_opt(&owner.name).await {
            Ok(live) => live.is_none_or(|Shallow(live)| !(is_it(&live) && live.belongs_on(&broker, &context.options))),
            // The watch saw it go, and then its namespace took a limited operator's rights away.
            Err(kube::Error::Api(refusal)) if refusal.is_forbidden() => true,
            Err(error) => return Err(error.into()),
        }
    } else {
        // Nothing is known of a namespace that is not watched, and its pods may well be running.
        !broker.allows(&owner.namespace)
    };
    Ok(is_absent.then_some(hold))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_retained_queues_are_counted_and_only_the_first_hundred_listed() {
        let queue = |number: usize| ManagedQueue {
            owner: Owner { namespace: "shop".into(), name: format!("q{number:03}") },
            name: format!("Q{number:03}"),
            retained: number % 2 == 1,
            deletion_policy: Default::default(),
        };
        let mut status = BrokerStatus::default();
        describe_retained(&mut status, (0..300).map(queue).collect());
        let listed = status.retained_queues.clone().unwrap();
        assert_eq!((status.retained_queue_count, listed.len()), (Some(150), 100));
        assert_eq!(listed[0], RetainedQueue { name: "Q001".into(), owner: "shop/q001".into() });

        describe_retained(&mut status, vec![queue(0)]);
        assert_eq!((status.retained_queue_count, status.retained_queues), (Some(0), None));
    }
}
