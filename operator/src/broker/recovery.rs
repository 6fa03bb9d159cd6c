//! After the volumes of a majority are lost. Going on from one survivor may lose messages, so a person has to order it.

use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use queuewright_control::Status;
use queuewright_crds::Broker;
use serde_json::json;

use super::keys::Keys;
use super::pods::Replica;
use super::workload::pod_name;
use super::{annotate_command, membership};
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

/// Its value is `POD/CLUSTER_ID`. A recovery changes the id, so the order cannot be carried out twice.
const RECOVER_FROM: &str = "queuewright.dev/recover-from";

/// Succeeds unless there is more to say than that some pods are not ready.
pub async fn check(
    context: &Context,
    broker: &Broker,
    keys: &mut Keys,
    replicas: &[Outcome<Replica>],
    cluster_id: &str,
) -> Outcome {
    let holders: Vec<_> = replicas.iter().flatten().filter(|replica| replica.holds(cluster_id)).collect();
    let order = broker.annotations().get(RECOVER_FROM).and_then(|order| order.split_once('/'));
    let named = order.filter(|(_, id)| *id == cluster_id).map(|(pod, _)| pod);
    if holders.iter().any(|replica| replica.status.in_touch) {
        keys.record_founder(context, None).await?;
        return if named.is_some() { take_back_order(context, broker).await } else { Ok(()) };
    }
    membership::run_every_member(context, keys, &holders).await?;
    if usize::from(keys.size()) > replicas.len() {
        return Err(NotReady::outdated());
    }
    if let Some(pod) = named {
        let ordinal = (0..).take(replicas.len()).position(|ordinal| pod_name(broker, ordinal) == pod);
        let survivor = ordinal.map(|ordinal| replicas[ordinal].as_ref()).transpose().map_err(NotReady::clone)?;
        let Some(survivor) = survivor.filter(|survivor| survivor.holds(cluster_id)) else {
            let message = format!("{RECOVER_FROM} names {pod}, which is not a pod with the data of {cluster_id}");
            return Err(NotReady::stalled("NotASurvivor", message));
        };
        keys.record_founder(context, ordinal).await?;
        survivor.client.recover(cluster_id).await?;
        return Err(NotReady::working("Recovering", format!("Pod {pod} is starting again as the only member")));
    }
    let silent = replicas.iter().filter(|replica| replica.is_err()).count();
    let statuses: Vec<_> = holders.iter().map(|replica| &replica.status).collect();
    match holders.iter().max_by_key(|replica| replica.status.last_entry) {
        Some(best) if is_majority_lost(&best.status, &statuses, silent) => {
            let command = annotate_command(broker, RECOVER_FROM, &format!("{}/{cluster_id}", best.name));
            let message = format!(
                "The volumes of a majority are lost. Bring them back or, to go on from the survivor that knows most \
                 and give up any last writes that it missed, run: {command}"
            );
            Err(NotReady::stalled("MajorityLost", message))
        }
        _ => Ok(()),
    }
}

/// A pod that is silent may yet come back with its volume.
fn is_majority_lost(best: &Status, holders: &[&Status], silent: usize) -> bool {
    let found = best.voters().filter(|voter| holders.iter().any(|holder| holder.node_id == voter.node_id)).count();
    let voters = best.voters().count();
    voters > 0 && 2 * (found + silent) <= voters
}

/// Left in place, it would split the Broker at its next passing loss of a majority.
async fn take_back_order(context: &Context, broker: &Broker) -> Outcome {
    let metadata = json!({"resourceVersion": broker.resource_version(), "annotations": {RECOVER_FROM: null}});
    let (namespace, name, patch) = (broker.namespace(), broker.name(), Patch::Merge(json!({"metadata": metadata})));
    context.api::<Broker>(namespace).patch(name, &PatchParams::default(), &patch).await?;
    tracing::warn!(namespace, name, "removed {RECOVER_FROM} from a Broker that has its majority");
    Err(NotReady::outdated())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::membership::tests::status;

    #[test]
    fn a_majority_is_lost_only_when_the_silent_pods_could_not_make_one() {
        let [one, two, learner] = [1, 2, 9].map(|id| status(id, &[1, 2, 3], &[9]));
        assert!(is_majority_lost(&one, &[&one], 0));
        assert!(is_majority_lost(&one, &[&one, &learner], 0));
        assert!(!is_majority_lost(&one, &[&one], 1));
        assert!(!is_majority_lost(&one, &[&one, &two], 0));
        let just_founded = status(1, &[], &[]);
        assert!(!is_majority_lost(&just_founded, &[&just_founded], 0));
    }
}
