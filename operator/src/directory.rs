//! Which Brokers serve, and whose turn it is to call one. The Broker reconciler finds out the first, and the others ask.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use kube::runtime::reflector::ObjectRef;
use parking_lot::Mutex;
use queuewright_control::Client;
use queuewright_crds::Broker;
use queuewright_model::Owner;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Counted for each Broker, so that Queues and Identities which wait on a slow one hold up no others.
const CONCURRENT_QUEUES: usize = 16;
const BETWEEN_RECHECKS: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum Availability {
    /// A pod is ready, and holds the data that the Broker is known to have.
    Serving {
        client: Arc<Client>,
        cluster_id: String,
    },
    Starting,
    Stalled {
        reason: &'static str,
    },
}

impl Availability {
    fn is_same_to_a_queue(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Serving { cluster_id: own, .. }, Self::Serving { cluster_id: other, .. }) => own == other,
            (Self::Stalled { reason: own }, Self::Stalled { reason: other }) => own == other,
            (Self::Starting, Self::Starting) => true,
            _ => false,
        }
    }
}

#[derive(Default)]
pub struct Directory {
    /// By UID, because a Broker that is deleted and applied again has other pods and certificates.
    brokers: Mutex<HashMap<String, Availability>>,
    turns: Mutex<HashMap<ObjectRef<Broker>, Arc<Semaphore>>>,
    holds: Mutex<HashMap<Place, Weak<Semaphore>>>,
    rechecked: Mutex<HashMap<ObjectRef<Broker>, Instant>>,
}

type Place = (ObjectRef<Broker>, Owner);

impl Directory {
    /// `None` until the Broker's first reconcile in this process.
    pub fn get(&self, broker: &Broker) -> Option<Availability> {
        self.brokers.lock().get(uid(broker)).cloned()
    }

    /// Returns whether this is news to the Broker's Queues.
    pub fn set(&self, broker: &Broker, availability: Availability) -> bool {
        let before = self.brokers.lock().insert(uid(broker).to_owned(), availability.clone());
        before.is_none_or(|before| !before.is_same_to_a_queue(&availability))
    }

    pub fn forget(&self, broker: &Broker) {
        self.brokers.lock().remove(uid(broker));
        self.turns.lock().retain(|_, turns| Arc::strong_count(turns) > 1);
    }

    /// Whether a failed call may wake its Broker, whose sweep may well cause the next such call.
    pub fn may_recheck(&self, broker: &ObjectRef<Broker>, now: Instant) -> bool {
        let mut rechecked = self.rechecked.lock();
        rechecked.retain(|_, then| now < *then + BETWEEN_RECHECKS);
        !rechecked.contains_key(broker) && rechecked.insert(broker.clone(), now).is_none()
    }

    /// Waits until few enough Queues of this Broker are being reconciled.
    pub async fn turn(&self, broker: &ObjectRef<Broker>) -> OwnedSemaphorePermit {
        let new = || Arc::new(Semaphore::new(CONCURRENT_QUEUES));
        let turns = self.turns.lock().entry(broker.clone()).or_insert_with(new).clone();
        acquire(turns).await
    }

    /// Waits until nothing else declares or sweeps up this owner on this Broker, so that a sweep cannot land just
    /// after a declaration that it knew nothing of.
    pub async fn hold(&self, broker: ObjectRef<Broker>, owner: Owner) -> OwnedSemaphorePermit {
        let hold = {
            let mut holds = self.holds.lock();
            holds.retain(|_, hold| hold.strong_count() > 0);
            let known = holds.entry((broker, owner)).or_default();
            let hold = known.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(1)));
            *known = Arc::downgrade(&hold);
            hold
        };
        acquire(hold).await
    }
}

async fn acquire(semaphore: Arc<Semaphore>) -> OwnedSemaphorePermit {
    semaphore.acquire_owned().await.expect("the semaphore is never closed")
}

fn uid(broker: &Broker) -> &str {
    broker.metadata.uid.as_deref().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_hold_keeps_out_only_its_own_owner_on_its_own_broker_and_leaves_nothing_behind() {
        let directory = Directory::default();
        let hold = |broker, name: &str| {
            directory.hold(ObjectRef::new(broker), Owner { namespace: "shop".into(), name: name.into() }).now_or_never()
        };
        let first = hold("a", "jobs").unwrap();
        assert!(hold("a", "jobs").is_none());
        assert!(hold("a", "mail").is_some() && hold("b", "jobs").is_some());
        drop(first);
        assert!(hold("a", "jobs").is_some());
        assert_eq!(directory.holds.lock().len(), 1);
    }

    #[test]
    fn calls_that_keep_failing_wake_each_broker_once_a_second() {
        let (directory, start) = (Directory::default(), Instant::now());
        let wakes = |name, millis| directory.may_recheck(&ObjectRef::new(name), start + Duration::from_millis(millis));
        assert_eq!(Vec::from_iter((0..2500).filter(|millis| wakes("a", *millis))), [0, 1000, 2000]);
        assert!(wakes("b", 2500));
    }
}
