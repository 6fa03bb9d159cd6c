//! Turns an outcome into kstatus conditions, and writes a status only when it has changed.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::events::{Event, EventType};
use queuewright_crds::{Broker, BrokerStatus, Identity, IdentityStatus, Queue, QueueStatus};
use serde::Serialize;
use serde_json::json;

use crate::context::{Context, Object};
use crate::outcome::{Kind, NotReady, Outcome};

/// An Event's note holds 1,024 bytes.
const MESSAGE_BYTES: usize = 1000;

/// A resource that has conditions.
pub trait Reported: Object {
    type Status: Clone + Default + PartialEq + Serialize + Send + Sync;
    /// How often a Ready resource is checked against its broker.
    const RESYNC: Duration;

    fn status(&self) -> Self::Status;
    fn progress(status: &mut Self::Status) -> (&mut Option<i64>, &mut Option<Vec<Condition>>);
}

macro_rules! reported {
    ($kind:ty, $status:ty, $resync_secs:literal) => {
        impl Reported for $kind {
            type Status = $status;
            const RESYNC: Duration = Duration::from_secs($resync_secs);

            fn status(&self) -> $status {
                self.status.clone().unwrap_or_default()
            }

            fn progress(status: &mut $status) -> (&mut Option<i64>, &mut Option<Vec<Condition>>) {
                (&mut status.observed_generation, &mut status.conditions)
            }
        }
    };
}

reported!(Queue, QueueStatus, 600);
reported!(Identity, IdentityStatus, 600);
// No watch shows a change of leader, or a disk that fills.
reported!(Broker, BrokerStatus, 20);

/// Ends a run of a reconciler, and says when the next is due.
pub async fn report<K: Reported>(context: &Context, resource: &K, mut status: K::Status, outcome: Outcome) -> Action {
    let problem = outcome.err();
    if problem.as_ref().is_none_or(|problem| problem.kind != Kind::Outdated) {
        let (observed_generation, stored) = K::progress(&mut status);
        *observed_generation = resource.meta().generation;
        let before = stored.take().unwrap_or_default();
        let after = conditions(&before, problem.as_ref(), resource.meta().generation, Timestamp::now());
        let news = (before.first() != after.first()).then(|| after[0].clone());
        *stored = Some(after);
        if status != resource.status() {
            if let Err(failure) = write(context, resource, &status).await {
                return Action::requeue(failure.retry_after());
            }
            if let Some(ready) = news {
                announce(context, resource, ready, problem.as_ref().is_some_and(|it| it.kind == Kind::Stalled)).await;
            }
        }
    }
    Action::requeue(problem.map_or(K::RESYNC, |problem| problem.retry_after()))
}

async fn write<K: Reported>(context: &Context, resource: &K, status: &K::Status) -> Outcome {
    // The version keeps a status from landing on a later resource of the same name.
    let patch = Patch::Merge(json!({"metadata": {"resourceVersion": resource.resource_version()}, "status": status}));
    let (namespace, name) = (resource.namespace().unwrap_or_default(), resource.name_any());
    match context.api::<K>(&namespace).patch_status(&name, &PatchParams::default(), &patch).await {
        Ok(_) => Ok(()),
        Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => Err(NotReady::outdated()),
        Err(error) => {
            tracing::warn!(kind = %K::kind(&()), namespace, name, %error, "cannot write a status");
            Err(error.into())
        }
    }
}

async fn announce<K: Reported>(context: &Context, resource: &K, ready: Condition, is_stalled: bool) {
    let (kind, namespace, name) = (K::kind(&()), resource.namespace(), resource.name_any());
    let Condition { reason, message, .. } = ready;
    if !is_stalled {
        return tracing::info!(%kind, namespace, name, reason, "{message}");
    }
    tracing::error!(%kind, namespace, name, reason, "{message}");
    let event =
        Event { type_: EventType::Warning, reason, note: Some(message), action: "Reconcile".into(), secondary: None };
    if let Err(error) = context.events.publish(&event, &resource.object_ref(&())).await {
        tracing::warn!(%kind, namespace, name, %error, "cannot write an Event");
    }
}

/// Ready comes first. Reconciling and Stalled are there only while true, as kstatus expects.
fn conditions(
    before: &[Condition],
    problem: Option<&NotReady>,
    generation: Option<i64>,
    now: Timestamp,
) -> Vec<Condition> {
    let (reason, message) = problem.map_or(("Ready", "Up to date and serving"), |it| (it.reason, &it.message));
    let condition = |name: &str, status: &str| {
        let unchanged = before.iter().find(|old| old.type_ == name && old.status == status);
        Condition {
            type_: name.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: message[..message.floor_char_boundary(MESSAGE_BYTES)].to_owned(),
            observed_generation: generation,
            last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
        }
    };
    match problem.map(|problem| problem.kind) {
        None => vec![condition("Ready", "True")],
        Some(Kind::Stalled) => vec![condition("Ready", "False"), condition("Stalled", "True")],
        Some(_) => vec![condition("Ready", "False"), condition("Reconciling", "True")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn the_same_outcome_later_changes_nothing() {
        for problem in [None, Some(NotReady::waiting("Why", "é".repeat(2000)))] {
            let first = conditions(&[], problem.as_ref(), Some(1), at(1));
            assert_eq!(conditions(&first, problem.as_ref(), Some(1), at(2)), first);
        }
    }

    #[test]
    fn a_time_moves_only_with_its_own_condition() {
        let waiting = conditions(&[], Some(&NotReady::waiting("A", "")), Some(1), at(1));
        let stalled = conditions(&waiting, Some(&NotReady::stalled("B", "")), Some(2), at(2));
        let summary: Vec<_> = stalled.iter().map(|it| (&*it.type_, &*it.status, it.last_transition_time.0)).collect();
        assert_eq!(summary, [("Ready", "False", at(1)), ("Stalled", "True", at(2))]);
    }
}
