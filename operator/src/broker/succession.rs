//! A StatefulSet's claim template cannot be edited. So it is deleted with its pods left running, for a successor to
//! adopt.
//!
//! Kubernetes' garbage collector frees only the pods that it has seen to be the StatefulSet's, and deletes any other
//! once their owner is gone. It learns of pods and of StatefulSets from separate watches, and shows nobody how far it
//! has got. So a StatefulSet is not deleted until the collector has had ample time to see all its running pods.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::apps::v1::StatefulSet;
use kube::ResourceExt;
use kube::api::DeleteParams;
use kube::runtime::reflector::ObjectRef;
use parking_lot::Mutex;
use queuewright_crds::Broker;

use super::pods;
use crate::children;
use crate::context::Context;
use crate::outcome::Outcome;

/// The collector is usually some milliseconds behind.
const SETTLING_TIME: Duration = Duration::from_secs(5);

/// The running pods that each StatefulSet owns, and since when by this process's own clock. All go by UID.
#[derive(Default)]
pub struct Tenures(Mutex<HashMap<String, (Vec<String>, Instant)>>);

impl Tenures {
    /// Returns how much of the settling time is left.
    fn note(&self, set: String, pods: Vec<String>, now: Instant) -> Duration {
        let mut tenures = self.0.lock();
        let since = tenures.get(&set).filter(|(known, _)| *known == pods).map_or(now, |(_, since)| *since);
        tenures.insert(set, (pods, since));
        (since + SETTLING_TIME).saturating_duration_since(now)
    }

    pub fn forget(&self, uid: &str) {
        self.0.lock().remove(uid);
    }
}

/// How long until `set` may be deleted, or `None` while it has yet to adopt a pod. Every reconcile calls this, so that
/// a StatefulSet which has long had its pods need not wait.
pub fn observe(context: &Context, broker: &Broker, set: &StatefulSet) -> Option<Duration> {
    let uid = set.uid()?;
    let size = u8::try_from(set.spec.as_ref()?.replicas?).unwrap_or(u8::MAX);
    let running: Vec<_> = (0..size).filter_map(|ordinal| pods::running(context, broker, ordinal)).collect();
    if !running.iter().all(|pod| pod.owner_references().iter().any(|owner| owner.uid == uid)) {
        context.tenures.forget(&uid);
        return None;
    }
    Some(context.tenures.note(uid, running.iter().filter_map(|pod| pod.uid()).collect(), Instant::now()))
}

/// Deletes `outgoing` if its pods will outlive it, and otherwise sees to it that the Broker is woken again.
pub async fn retire(context: &Context, broker: &Broker, outgoing: &StatefulSet) -> Outcome {
    match observe(context, broker, outgoing) {
        Some(Duration::ZERO) => children::delete(context, outgoing, DeleteParams::orphan()).await?,
        Some(wait) => context.wake.broker_after(wait, ObjectRef::from_obj(broker)),
        // The watch of pods will show the adoption.
        None => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_starts_again_with_each_new_stateful_set_or_pod() {
        let (tenures, start) = (Tenures::default(), Instant::now());
        let left = |second, set: &str, pod: &str| {
            tenures.note(set.into(), vec![pod.into()], start + Duration::from_secs(second)).as_secs()
        };
        assert_eq!([0, 2, 5, 60].map(|second| left(second, "first", "a")), [5, 3, 0, 0]);
        assert_eq!([60, 61].map(|second| left(second, "second", "a")), [5, 4]);
        assert_eq!([64, 69].map(|second| left(second, "second", "b")), [5, 0]);
    }
}
