//! Resizing. The operator only names the pods that should vote, and the leader brings that about. What is left to do
//! here is to keep a pod running for as long as it may be a member.

use queuewright_control::Status;
use queuewright_crds::Broker;

use super::keys::Keys;
use super::pods::Replica;
use super::services::control_addresses;
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

/// How many pods must run.
pub fn size(broker: &Broker, keys: &Keys) -> u8 {
    broker.replicas().max(keys.size())
}

/// `serving` is in touch with the majority.
pub async fn resize(
    context: &Context,
    broker: &Broker,
    keys: &mut Keys,
    replicas: &[Outcome<Replica>],
    serving: &Replica,
) -> Outcome {
    let wanted = broker.replicas();
    // A broker that has always been alone needs no address.
    if size(broker, keys) == 1 && serving.status.roster.is_empty() {
        return Ok(());
    }
    keys.record_size(context, size(broker, keys)).await?;
    let roster = control_addresses(broker, wanted);
    // This also has a majority confirm that the survey, which came before it, showed no deposed leader's view.
    serving.client.set_roster(&roster).await?;
    if keys.size() == wanted {
        return Ok(());
    }
    let staying = replicas.iter().take(wanted.into()).map(|replica| Ok(&replica.as_ref()?.status));
    let staying = staying.collect::<Result<Vec<_>, &NotReady>>().map_err(NotReady::clone)?;
    if are_the_only_members(&staying, &roster) {
        keys.record_size(context, wanted).await?;
    }
    Err(NotReady::working("Shrinking", format!("Waiting for all but {wanted} of the pods to leave")))
}

fn are_the_only_members(staying: &[&Status], roster: &[String]) -> bool {
    let is_staying = |node_id| staying.iter().any(|status| status.node_id == node_id);
    staying.iter().all(|status| {
        status.roster == roster
            && status.members.len() == staying.len()
            && status.members.iter().all(|member| member.voter && is_staying(member.node_id))
    })
}

/// For when no pod serves. If the record of the size was lost, the majority may be on volumes that have no pod.
pub async fn run_every_member(context: &Context, keys: &mut Keys, holders: &[&Replica]) -> Outcome {
    let listed = holders.iter().map(|replica| replica.status.roster.len()).max().unwrap_or_default();
    match u8::try_from(listed) {
        Ok(listed) if listed > keys.size() => keys.record_size(context, listed).await,
        _ => Ok(()),
    }
}

#[cfg(test)]
pub mod tests {
    use queuewright_control::{Member, Role};

    use super::*;

    pub fn status(node_id: u64, voters: &[u64], learners: &[u64]) -> Status {
        let member = |id: &u64| Member { node_id: *id, address: String::new(), voter: voters.contains(id) };
        Status {
            version: String::new(),
            behaviour_version: 1,
            node_id,
            cluster_id: None,
            role: Role::Follower,
            ready: true,
            leader_id: None,
            members: voters.iter().chain(learners).map(member).collect(),
            roster: vec!["wanted".into()],
            in_touch: false,
            applied_index: None,
            last_entry: None,
            pressure: None,
        }
    }

    #[test]
    fn pods_stop_only_once_each_that_stays_knows_them_gone() {
        let check = |statuses: &[Status]| are_the_only_members(&Vec::from_iter(statuses), &["wanted".into()]);
        assert!(check(&[status(1, &[1], &[])]));
        assert!(!check(&[status(1, &[1, 2, 3], &[])]));
        assert!(!check(&[status(1, &[1], &[2])]));
        assert!(!check(&[status(1, &[2], &[])]));
        assert!(!check(&[Status { roster: vec!["older".into()], ..status(1, &[1], &[]) }]));
        let three = |id| status(id, &[1, 2, 3], &[]);
        assert!(check(&[three(1), three(2), three(3)]));
        assert!(!check(&[three(1), three(2), status(3, &[1, 2, 3, 4, 5], &[])]));
    }
}
