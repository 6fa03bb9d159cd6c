//! Keeps planned restarts from costing a Broker its majority: those of an update, and those of a node's drain.

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetStatus, StatefulSetUpdateStrategy};
use kube::ResourceExt;
use queuewright_crds::{Broker, BrokerStatus};
use serde_json::json;

use super::keys::Keys;
use super::metadata::{child, child_name, selector};
use super::workload::{self, RESTARTED_AT, Settings};
use super::{membership, pinned, pods, succession, volumes};
use crate::children;
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

/// The size and class that a StatefulSet was made for. Admission may have changed its claim template, and would do
/// the same to a successor's.
const CLAIM_TERMS: &str = "queuewright.dev/claim-terms";
/// A digest of the pod template that was last written, which admission may have changed too.
const TEMPLATE: &str = "queuewright.dev/template";
const HELD: &str = "OnDelete";

/// Writes the StatefulSet. Returns whether it has rolled out.
pub async fn apply(
    context: &Context,
    broker: &Broker,
    keys: &Keys,
    image: &str,
    status: &mut BrokerStatus,
) -> Outcome<bool> {
    let cache = &context.cache.stateful_sets;
    let existing = children::find(context, cache, broker.namespace(), &child_name(broker, "")).await?;
    if let Some(existing) = &existing {
        succession::observe(context, broker, existing);
    }
    let made_for = existing.as_ref().and_then(|live| live.annotations().get(CLAIM_TERMS).cloned());
    let live = existing.as_ref().and_then(|live| live.spec.clone()).unwrap_or_default();
    let settings = Settings {
        image: image.to_owned(),
        root_key_id: keys.root.id.clone(),
        root_key_mark: keys.root_mark(),
        restarted_at: live.template.metadata.and_then(|metadata| metadata.annotations?.remove(RESTARTED_AT)),
    };
    let (template, is_pending) = pinned::ensure(context, broker, settings).await?;
    status.pod_update_pending = is_pending.then_some(true);

    let mut desired = workload::stateful_set(broker, membership::size(broker, keys), &template);
    let digest = children::digest(&json!(template));
    let is_held = must_hold(context, broker, keys.size(), existing.as_ref(), &digest).await?;
    desired.annotations_mut().insert(TEMPLATE.to_owned(), digest);
    let spec = desired.spec.get_or_insert_default();
    // While held, no running pod restarts. The pod that is down gets the new settings if someone deletes it, since
    // they may be its very cure.
    let kind = if is_held { HELD } else { "RollingUpdate" };
    spec.update_strategy = Some(StatefulSetUpdateStrategy { type_: Some(kind.into()), rolling_update: None });

    let terms = |claims: &Option<Vec<_>>| claims.iter().flatten().next().map(volumes::terms);
    let [found, wanted] = [&live.volume_claim_templates, &spec.volume_claim_templates].map(terms);
    if found.is_some() {
        spec.volume_claim_templates = live.volume_claim_templates;
    }
    if found.is_some() && found != wanted && made_for != wanted {
        // The outgoing StatefulSet gets all the rest, which shows that its successor will be accepted. But it gets no
        // more pods, whose claims would have the old size and class.
        spec.replicas = spec.replicas.min(live.replicas);
        let outgoing = children::ensure_over(context, existing, desired).await?;
        succession::retire(context, broker, &outgoing).await?;
        return Ok(false);
    }
    if found.is_none() {
        // It would adopt any pods that were left running.
        children::check_owner_stays(context, &desired).await?;
    }
    desired.annotations_mut().extend(wanted.map(|terms| (CLAIM_TERMS.to_owned(), terms)));
    Ok(is_rolled_out(&children::ensure_over(context, existing, desired).await?) && !is_held)
}

/// The image of a StatefulSet that has outlasted its Broker's status, as after a restore of the namespace's objects.
pub async fn inherited_image(context: &Context, broker: &Broker) -> Outcome<Option<String>> {
    let live = context.api::<StatefulSet>(broker.namespace()).get_opt(&child_name(broker, "")).await?;
    let is_staying = |live: &StatefulSet| {
        children::check_ours(live).is_ok()
            && live.owner_references().iter().all(|owner| Some(&owner.uid) == broker.metadata.uid.as_ref())
    };
    let image = live.filter(is_staying).and_then(|live| live.spec?.template.spec?.containers.into_iter().next()?.image);
    Ok(image.filter(|_| broker.spec.image.is_none()))
}

/// `digest` is of the template that is about to be written over `live`.
async fn must_hold(
    context: &Context,
    broker: &Broker,
    size: u8,
    live: Option<&StatefulSet>,
    digest: &str,
) -> Outcome<bool> {
    if would_cost_a_second_pod(&pods::readiness(context, broker, size)) {
        return Ok(true);
    }
    let Some(live) = live.filter(|_| size > 1) else { return Ok(false) };
    // An update that is under way may take its next pod at any moment, and a new template starts again from the last.
    // So the old update is stopped first, and the pods are counted once it is known to have stopped.
    let strategy = live.spec.as_ref().and_then(|spec| spec.update_strategy.as_ref()?.type_.as_deref());
    Ok(match strategy {
        Some(HELD) => {
            current_status(live).is_none()
                || would_cost_a_second_pod(&pods::live_readiness(context, broker, size).await?)
        }
        _ => live.annotations().get(TEMPLATE).is_none_or(|last| last != digest) && !is_rolled_out(live),
    })
}

/// A StatefulSet whose pods start in parallel updates them from the last to the first, each once the one before is
/// ready. But it begins without a look at the others.
fn would_cost_a_second_pod(ready: &[bool]) -> bool {
    let has_majority = 2 * ready.iter().filter(|is_ready| **is_ready).count() > ready.len();
    has_majority && ready.iter().rev().skip(1).any(|is_ready| !is_ready)
}

/// Absent until Kubernetes has acted on the present spec.
fn current_status(stateful_set: &StatefulSet) -> Option<&StatefulSetStatus> {
    stateful_set.status.as_ref().filter(|status| status.observed_generation == stateful_set.metadata.generation)
}

fn is_rolled_out(stateful_set: &StatefulSet) -> bool {
    let replicas = stateful_set.spec.as_ref().and_then(|spec| spec.replicas);
    current_status(stateful_set).is_some_and(|status| {
        status.current_revision == status.update_revision
            && [status.updated_replicas, status.ready_replicas, Some(status.replicas)] == [replicas; 3]
    })
}

pub fn under_way() -> NotReady {
    NotReady::waiting("RollingOut", "Waiting for every pod to run the current settings")
}

/// A lone pod has no budget, which would only block drains.
pub async fn ensure_budget(context: &Context, broker: &Broker, size: u8) -> Outcome {
    let cache = &context.cache.budgets;
    if size == 1 {
        return children::remove(context, cache, broker.namespace(), &child_name(broker, "")).await;
    }
    let spec = json!({
        "selector": {"matchLabels": selector(broker)},
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
    });
    children::ensure(context, cache, children::with_spec(child(broker, ""), spec)).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_waits_only_where_its_first_restart_would_add_to_an_outage() {
        for ready in [&[false, true, true][..], &[true, false, true], &[true, true, true, false, false]] {
            assert!(would_cost_a_second_pod(ready), "{ready:?}");
        }
        for ready in [&[true][..], &[false], &[true, true, true], &[true, true, false], &[false, false, true]] {
            assert!(!would_cost_a_second_pod(ready), "{ready:?}");
        }
    }
}
