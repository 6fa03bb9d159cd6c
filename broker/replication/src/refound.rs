//! Starting a new cluster from what one directory holds: after a restore, or after the majority has been lost.

use std::collections::BTreeMap;

use openraft::BasicNode;
use openraft::impls::leader_id_adv::LeaderId;
use queuewright_storage::{self as storage, Options, Recovered, Store};

use crate::formats::{self, Note};
use crate::machine::Applied;
use crate::{LogId, Membership, StoredMembership, Vote};

const REPLAY_BYTES: usize = 4 << 20;

/// Waits for the disk. Makes a stopped replica the only voter of a new cluster, which its former peers cannot reach.
/// Every entry that it holds counts, since any of them may have been acknowledged.
pub fn recover(recovered: Recovered, options: Options) -> storage::Result<()> {
    let mut applied = Applied::load(recovered.checkpoint()?)?;
    let store = recovered.start(options)?;
    let next = |applied: &Applied| applied.last.map_or(0, |id| id.index + 1);
    while next(&applied) < store.range().end {
        for entry in store.entries(next(&applied)..u64::MAX, false, REPLAY_BYTES)? {
            applied.apply(&formats::load_entry(entry)?)?;
        }
        applied.queues.take_receivable();
    }
    as_only_voter(&store, applied).and(store.close())
}

/// A new cluster's id starts with its founder's, which tells a founding that was cut short from a join.
pub(crate) fn new_cluster_id(founder: u64) -> u128 {
    u128::from(founder) << 64 | u128::from(rand::random::<u64>())
}

pub(crate) fn as_only_voter(store: &Store, mut applied: Applied) -> storage::Result<()> {
    let (id, mut note) = (store.node_id(), Note::load(&store.note())?);
    let terms = [note.vote().map(|vote| vote.leader_id.term), applied.last.map(|last| last.leader_id.term)];
    let leader_id = LeaderId { term: terms.into_iter().flatten().max().unwrap_or(0) + 1, node_id: id };
    // The new id goes first. If the power fails now, this replica is cut off from the old cluster, never in both.
    note.cluster_id = Some(new_cluster_id(id));
    note.set_vote(&Vote { leader_id, committed: false });
    store.set_note(formats::encode(&note))?;

    let last = LogId::new(leader_id, applied.last.map_or(0, |last| last.index + 1));
    let alone = Membership::from(BTreeMap::from([(id, BasicNode::default())]));
    (applied.last, applied.membership) = (Some(last), StoredMembership::new(Some(last), alone));
    applied.roster.clear();
    applied.save(store)?;
    store.purge(formats::store_mark(&last))
}
