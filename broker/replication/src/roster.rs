//! The leader makes the voters match the roster, and keeps them so without the operator.
//!
//! It asks who answers at each address. An empty volume has a new node id, so it joins as a learner, catches up, and
//! then takes the place of the id that was lost, in one joint change.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use openraft::async_runtime::WatchReceiver;
use openraft::{BasicNode, ChangeMembers};

use crate::Node;
use crate::peer::{Link, Request, Response};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const CHANGE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq, Eq)]
enum Step {
    SetAddress(u64, String),
    AddLearner(u64, String),
    DropLearner(u64),
    HandOver(BTreeSet<u64>),
    SetVoters(BTreeSet<u64>),
}

struct View {
    leader: u64,
    /// Who answered at each address of the roster.
    answers: Vec<(String, Option<u64>)>,
    members: BTreeMap<u64, String>,
    voters: Vec<BTreeSet<u64>>,
    caught_up: BTreeSet<u64>,
}

fn next_step(View { leader, answers, members, voters, caught_up }: &View) -> Option<Step> {
    let is_voter = |id: &u64| voters.iter().any(|set| set.contains(id));
    let mut answered: Vec<_> = answers.iter().filter_map(|(address, id)| Some(((*id)?, address))).collect();
    // Two addresses of one process must not pass for two replicas.
    if answered.iter().map(|(id, _)| id).collect::<BTreeSet<_>>().len() < answered.len() {
        return None;
    }
    // The leader's own address comes first, since the others forward to it.
    answered.sort_by_key(|(id, _)| id != leader);
    for &(id, address) in &answered {
        match members.get(&id) {
            Some(known) if known == address => {}
            Some(_) => return Some(Step::SetAddress(id, address.clone())),
            None => return Some(Step::AddLearner(id, address.clone())),
        }
    }
    // Where nobody answers, the member last known there keeps its place.
    let last_known =
        |address| members.iter().filter(|(_, known)| *known == address).map(|(id, _)| *id).max_by_key(is_voter);
    let places: Vec<_> = answers.iter().map(|(address, id)| id.or_else(|| last_known(address))).collect();
    let wanted: BTreeSet<u64> = places.iter().flatten().copied().collect();
    if let Some(id) = members.keys().find(|id| !is_voter(id) && !wanted.contains(id)) {
        return Some(Step::DropLearner(*id));
    }
    let fit: BTreeSet<u64> = answered.iter().map(|(id, _)| *id).filter(|id| caught_up.contains(id)).collect();
    let safe = wanted.len() == answers.len()
        && 2 * fit.len() > wanted.len()
        && wanted.iter().all(|id| is_voter(id) || fit.contains(id));
    if voters[..] == [wanted.clone()] || !safe {
        return None;
    }
    let heirs: BTreeSet<u64> = fit.into_iter().filter(is_voter).collect();
    Some(if wanted.contains(leader) || heirs.is_empty() { Step::SetVoters(wanted) } else { Step::HandOver(heirs) })
}

pub(crate) async fn run(node: Node) {
    let mut links = BTreeMap::new();
    let mut committed_before = None;
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let roster = node.core.applied.lock().roster.clone();
        if roster.is_empty() || !node.raft.is_leader() || !node.is_ready() {
            links.clear();
            committed_before = None;
            continue;
        }
        links.retain(|address, _| roster.contains(address));
        for address in roster {
            links.entry(address.clone()).or_insert_with(|| Link::new(&node.core, None, &address));
        }
        let answers =
            join_all(links.iter_mut().map(|(address, link)| async { (address.clone(), probe(&node, link).await) }))
                .await;
        let metrics = node.raft.metrics().borrow_watched().clone();
        let membership = metrics.membership_config.membership();
        let matched = metrics.replication.iter().flatten();
        let view = View {
            leader: node.core.id,
            answers,
            members: membership.nodes().map(|(id, node)| (*id, node.addr.clone())).collect(),
            voters: membership.get_joint_config().clone(),
            caught_up: matched
                .filter(|(_, has)| committed_before.is_some() && **has >= committed_before)
                .map(|(id, _)| *id)
                .collect(),
        };
        committed_before = metrics.local_committed;
        if let Some(step) = next_step(&view) {
            tracing::info!(?step, "changing the membership");
            match tokio::time::timeout(CHANGE_TIMEOUT, take(&node, step)).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => tracing::warn!(%error, "the membership change must wait"),
                Err(_) => tracing::warn!("the membership change has not finished"),
            }
        }
    }
}

async fn probe(node: &Node, link: &mut Link) -> Option<u64> {
    match tokio::time::timeout(PROBE_TIMEOUT, link.call(Request::Identify)).await {
        // A volume from another cluster holds someone's messages, and is never taken over.
        Ok(Ok(Response::Identity { id, cluster_id }))
            if cluster_id.is_none() || cluster_id == node.core.note().cluster_id =>
        {
            Some(id)
        }
        _ => None,
    }
}

async fn take(node: &Node, step: Step) -> Result<(), String> {
    let one = |id, addr| BTreeMap::from([(id, BasicNode { addr })]);
    let change = match step {
        Step::SetAddress(id, address) => ChangeMembers::SetNodes(one(id, address)),
        Step::AddLearner(id, address) => ChangeMembers::AddNodes(one(id, address)),
        Step::DropLearner(id) => ChangeMembers::RemoveNodes([id].into()),
        Step::SetVoters(voters) => ChangeMembers::ReplaceAllVoters(voters),
        Step::HandOver(heirs) => {
            node.hand_over_to(|id| heirs.contains(&id)).await;
            return Ok(());
        }
    };
    node.raft.change_membership(change, false).await.map(drop).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Node `n` lives at address `"n"`, and so does its successor `10 + n`. Node 1 leads.
    fn step(answers: &[(u64, Option<u64>)], voters: &[u64], learners: &[u64], caught_up: &[u64]) -> Option<Step> {
        next_step(&View {
            leader: 1,
            answers: answers.iter().map(|(address, id)| (address.to_string(), *id)).collect(),
            members: voters.iter().chain(learners).map(|id| (*id, (id % 10).to_string())).collect(),
            voters: vec![voters.iter().copied().collect()],
            caught_up: caught_up.iter().copied().collect(),
        })
    }

    #[test]
    fn growing_waits_until_every_new_voter_has_caught_up() {
        let all = [(1, Some(1)), (2, Some(2)), (3, Some(3))];
        assert_eq!(step(&all, &[1], &[], &[1]), Some(Step::AddLearner(2, "2".into())));
        assert_eq!(step(&all, &[1], &[2, 3], &[1, 2]), None);
        assert_eq!(step(&[(1, Some(1)), (2, Some(2)), (3, None)], &[1], &[2], &[1, 2]), None);
        assert_eq!(step(&all, &[1], &[2, 3], &[1, 2, 3]), Some(Step::SetVoters([1, 2, 3].into())));
        assert_eq!(step(&all, &[1, 2, 3], &[], &[1, 2, 3]), None);
    }

    #[test]
    fn a_silent_member_keeps_its_place_until_an_empty_volume_answers_there() {
        assert_eq!(step(&[(1, Some(1)), (2, Some(2)), (3, None)], &[1, 2, 3], &[], &[1, 2]), None);
        let replaced = [(1, Some(1)), (2, Some(2)), (3, Some(13))];
        assert_eq!(step(&replaced, &[1, 2, 3], &[], &[1, 2]), Some(Step::AddLearner(13, "3".into())));
        assert_eq!(step(&replaced, &[1, 2, 3], &[23, 13], &[1, 2]), Some(Step::DropLearner(23)));
        assert_eq!(step(&replaced, &[1, 2, 3], &[13], &[1, 2, 13]), Some(Step::SetVoters([1, 2, 13].into())));
    }

    #[test]
    fn shrinking_needs_those_who_stay_to_be_there_and_moves_the_leader_first() {
        assert_eq!(step(&[(2, None)], &[1, 2, 3], &[], &[1, 2, 3]), None);
        assert_eq!(step(&[(2, Some(2))], &[1, 2, 3], &[], &[1, 3]), None);
        assert_eq!(step(&[(2, Some(2))], &[1, 2, 3], &[], &[1, 2]), Some(Step::HandOver([2].into())));
        assert_eq!(step(&[(1, Some(1))], &[1, 2, 3], &[], &[1]), Some(Step::SetVoters([1].into())));
    }

    #[test]
    fn one_process_under_two_addresses_changes_nothing() {
        assert_eq!(step(&[(1, Some(1)), (2, Some(2)), (3, Some(2))], &[1], &[], &[1]), None);
    }
}
