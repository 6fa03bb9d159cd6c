//! One watch for each kind, feeding a cache that all reconcilers read, and the rules for who is woken by what.

mod coverage;
mod feed;

use std::borrow::Cow;
use std::time::Duration;

use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::batch::v1::CronJob;
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher;
use kube::{Resource, ResourceExt};
use queuewright_crds::{Broker, Identity, Queue};
use queuewright_model::Owner;

use self::coverage::Coverage;
pub use self::coverage::Namespaces;
use self::feed::Change;
use crate::broker;
use crate::children::MANAGED_BY;
use crate::context::{Context, OPERATOR, Object, Options};
use crate::queue;
use crate::resident::Resident;

/// Declares the cache. Each line has a kind, which of its objects to hold, and what to do when one changes.
macro_rules! cache {
    ($($field:ident: $kind:ty, $selection:ident, $changed:ident;)*) => {
        pub struct Cache {
            $(pub $field: Store<$kind>,)*
            pub coverage: Coverage,
        }

        pub struct Writers {
            $($field: Writer<$kind>,)*
        }

        pub fn cache(options: &Options) -> (Cache, Writers) {
            let writers = Writers { $($field: Writer::default(),)* };
            let coverage = Coverage::new(&options.watch_namespaces, [$(stringify!($field),)*].len());
            (Cache { $($field: writers.$field.as_reader(),)* coverage }, writers)
        }

        impl Cache {
            pub fn sizes(&self) -> Vec<(Cow<'static, str>, usize)> {
                vec![$((<$kind>::kind(&()), self.$field.len()),)*]
            }
        }

        /// Runs for as long as the process does.
        pub async fn run(context: &Context, writers: Writers) {
            tokio::select! {
                $(() = feed::run(context, writers.$field, $selection(), $changed) => {})*
            }
        }
    };
}

cache! {
    queues: Queue, all, queue_changed;
    brokers: Broker, all, broker_changed;
    identities: Identity, all, identity_changed;
    config_maps: ConfigMap, ours, child_changed;
    secrets: Secret, ours, child_changed;
    services: Service, ours, child_changed;
    stateful_sets: StatefulSet, ours, child_changed;
    pods: Pod, ours, child_changed;
    budgets: PodDisruptionBudget, ours, child_changed;
    cron_jobs: CronJob, ours, child_changed;
    network_policies: NetworkPolicy, ours, child_changed;
}

fn all() -> watcher::Config {
    watcher::Config::default()
}

fn ours() -> watcher::Config {
    all().labels(&format!("{MANAGED_BY}={OPERATOR}"))
}

/// Asks for a resource to be reconciled soon. Repeats are merged.
pub struct Wake {
    queues: UnboundedSender<ObjectRef<Queue>>,
    identities: UnboundedSender<ObjectRef<Identity>>,
    brokers: UnboundedSender<ObjectRef<Broker>>,
}

pub struct Woken {
    pub queues: UnboundedReceiver<ObjectRef<Queue>>,
    pub identities: UnboundedReceiver<ObjectRef<Identity>>,
    pub brokers: UnboundedReceiver<ObjectRef<Broker>>,
}

pub fn wake() -> (Wake, Woken) {
    let (queues, identities, brokers) = (mpsc::unbounded(), mpsc::unbounded(), mpsc::unbounded());
    let wake = Wake { queues: queues.0, identities: identities.0, brokers: brokers.0 };
    (wake, Woken { queues: queues.1, identities: identities.1, brokers: brokers.1 })
}

// Sending fails only while the process exits.
impl Wake {
    pub fn queue(&self, owner: &Owner) {
        let _ = self.queues.unbounded_send(ObjectRef::new(&owner.name).within(&owner.namespace));
    }

    pub fn identity(&self, owner: &Owner) {
        let _ = self.identities.unbounded_send(ObjectRef::new(&owner.name).within(&owner.namespace));
    }

    pub fn broker(&self, broker: ObjectRef<Broker>) {
        let _ = self.brokers.unbounded_send(broker);
    }

    pub fn broker_after(&self, wait: Duration, broker: ObjectRef<Broker>) {
        let brokers = self.brokers.clone();
        tokio::spawn(async move {
            tokio::time::sleep(wait).await;
            let _ = brokers.unbounded_send(broker);
        });
    }
}

impl Context {
    pub fn wake_queues(&self, is_affected: impl Fn(&Queue) -> bool) {
        for queue in self.cache.queues.state_filter(is_affected) {
            self.wake.queue(&queue.owner());
        }
    }

    pub fn wake_identities(&self, is_affected: impl Fn(&Identity) -> bool) {
        for identity in self.cache.identities.state_filter(is_affected) {
            self.wake.identity(&identity.owner());
        }
    }

    pub fn wake_residents_of(&self, broker: &Broker) {
        self.wake_queues(|queue| queue.is_on(broker, &self.options));
        self.wake_identities(|identity| identity.is_on(broker, &self.options));
    }

    /// Wakes a Queue, and those that have it as their dead-letter queue.
    pub fn wake_with_sources(&self, owner: &Owner) {
        self.wake.queue(owner);
        self.wake_queues(|queue| {
            queue.dead_letter_queue() == Some(&owner.name) && queue.namespace() == owner.namespace
        });
    }
}

fn queue_changed(context: &Context, queue: &Queue, change: Change) {
    let owner = queue.owner();
    if change == Change::Deleted {
        queue::saw_deleted(context, queue);
    }
    match change {
        Change::Added | Change::Generation => context.wake.queue(&owner),
        // A link can be made only once the broker has the target, which shows as a change of the target's status.
        Change::Other | Change::Deleted | Change::Vanished => context.wake_with_sources(&owner),
    }
    context.wake_identities(|identity| identity.queue_urls().any(|(_, queue)| queue == owner));
    resident_changed(context, queue, change);
}

fn identity_changed(context: &Context, identity: &Identity, change: Change) {
    context.wake.identity(&identity.owner());
    resident_changed(context, identity, change);
}

/// Its Broker sweeps up after it, and publishes itself where it is needed.
fn resident_changed(context: &Context, resident: &impl Resident, change: Change) {
    let target = resident.broker(&context.options);
    let is_unpublished =
        || resident.client_namespaces().iter().any(|it| !broker::is_published_in(context, &target, it));
    if change.is_gone() || !resident.is_in_force() || (change.is_new_spec() && is_unpublished()) {
        context.wake.broker(target);
    }
}

fn broker_changed(context: &Context, broker: &Broker, change: Change) {
    if change.is_gone() {
        context.directory.forget(broker);
        context.doomed.forget(broker);
    }
    if change != Change::Other {
        context.wake_residents_of(broker);
    }
    context.wake.broker(ObjectRef::from_obj(broker));
}

fn child_changed<K: Object>(context: &Context, child: &K, change: Change) {
    if change.is_gone() {
        let uid = child.uid().unwrap_or_default();
        context.admitted.forget(&uid);
        context.tenures.forget(&uid);
    }
    let namespace = child.namespace().unwrap_or_default();
    if let Some(broker) = broker::parent_of(context, child) {
        return context.wake.broker(broker);
    }
    // A new Secret is as its reconciler has just made it.
    if change == Change::Added {
        return;
    }
    for reference in child.owner_references() {
        let owner = Owner { namespace: namespace.clone(), name: reference.name.clone() };
        if reference.kind == Queue::kind(&()) {
            context.wake.queue(&owner);
        } else if reference.kind == Identity::kind(&()) {
            context.wake.identity(&owner);
        }
    }
}
