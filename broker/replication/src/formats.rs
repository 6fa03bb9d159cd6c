//! What we store, in types of our own, so that no openraft release can change the format.
//! All are encoded by position: add variants at the end, and never change one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bytes::Bytes;
use openraft::impls::leader_id_adv::LeaderId;
use openraft::{BasicNode, EntryPayload};
use queuewright_state::{BodyRef, Command, Millis, Part};
use queuewright_storage::{self as storage, Extent, Mark};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Entry, LogId, Membership, StoredMembership, Vote};

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::serialize_with_flavor(value, Vec::with_capacity(256)).expect("our types always encode")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], place: &str) -> storage::Result<T> {
    postcard::from_bytes(bytes).map_err(|error| storage::Error::undecodable(place, error))
}

/// Each node has at most one proposal under way, so these rise, and a repeat is easy to know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Sequence {
    /// How often the node has started, in the high half. The low half is random, since a volume that is rolled back
    /// counts the same starts again.
    pub start: u64,
    pub number: u64,
}

impl Sequence {
    pub fn first(starts: u64) -> Self {
        Self { start: starts << 32 | u64::from(rand::random::<u32>()), number: 0 }
    }

    /// It is also after `logged`, the node's last in the log, which after a rollback may be from a later start.
    pub fn next(self, logged: Option<Self>) -> Self {
        match logged.filter(|logged| logged.start > self.start) {
            Some(logged) => Self::first((logged.start >> 32) + 1),
            None => Self { number: self.number + 1, ..self },
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    /// The highest behaviour version that an action here brings in, or 0. Any build can read it.
    pub brings_in: u16,
    pub origin: u64,
    pub sequence: Sequence,
    /// These two are set by the leader.
    pub time: Millis,
    pub wall_offset: i64,
    /// [`Action`]s, one after another.
    pub actions: Bytes,
    /// The sealed messages of its sends, in the same order.
    pub bodies: Bytes,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Action {
    Queue(Command),
    SetRoster(Vec<String>),
    RaiseBehaviour(u16),
}

impl Action {
    pub fn brings_in(&self) -> u16 {
        match self {
            Self::Queue(Command::Found { behaviour_version, .. }) | Self::RaiseBehaviour(behaviour_version) => {
                *behaviour_version
            }
            _ => 0,
        }
    }
}

impl Proposal {
    /// Ends with the first that fails.
    pub fn decode_actions(&self) -> impl Iterator<Item = storage::Result<Action>> {
        let mut rest = &self.actions[..];
        std::iter::from_fn(move || {
            let next = postcard::take_from_bytes(Some(std::mem::take(&mut rest)).filter(|rest| !rest.is_empty())?);
            let action = next.map(|(action, after)| {
                rest = after;
                action
            });
            Some(action.map_err(|error| storage::Error::undecodable("a command in the log", error)))
        })
    }
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "proposal {}.{} of node {}", self.sequence.start, self.sequence.number, self.origin)
    }
}

impl fmt::Debug for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Term {
    number: u64,
    leader: u64,
}

impl Term {
    fn of(id: &LogId) -> Self {
        Self { number: id.leader_id.term, leader: id.leader_id.node_id }
    }

    fn at(self, index: u64) -> LogId {
        LogId::new(LeaderId { term: self.number, node_id: self.leader }, index)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Members {
    /// Two sets while the voters are changing.
    voters: Vec<BTreeSet<u64>>,
    addresses: BTreeMap<u64, String>,
}

impl Members {
    fn of(membership: &Membership) -> Self {
        let addresses = membership.nodes().map(|(id, node)| (*id, node.addr.clone())).collect();
        Self { voters: membership.get_joint_config().clone(), addresses }
    }

    fn membership(self, place: &str) -> storage::Result<Membership> {
        let nodes: BTreeMap<_, _> = self.addresses.into_iter().map(|(id, addr)| (id, BasicNode { addr })).collect();
        Membership::new(self.voters, nodes).map_err(|error| storage::Error::damaged(place, error))
    }
}

#[derive(Serialize, Deserialize)]
enum Head {
    Blank(Term),
    Membership(Term, Members),
    /// Without its bodies, which the store keeps apart.
    Proposal(Term, Proposal),
}

pub(crate) fn store_entry(entry: Entry) -> storage::Entry {
    let (term, mut bodies) = (Term::of(&entry.log_id), Bytes::new());
    let head = match entry.payload {
        EntryPayload::Blank => Head::Blank(term),
        EntryPayload::Membership(membership) => Head::Membership(term, Members::of(&membership)),
        EntryPayload::Normal(mut proposal) => {
            bodies = std::mem::take(&mut proposal.bodies);
            Head::Proposal(term, proposal)
        }
    };
    storage::Entry { index: entry.log_id.index, head: encode(&head).into(), bodies }
}

pub(crate) fn load_entry(storage::Entry { index, head, bodies }: storage::Entry) -> storage::Result<Entry> {
    const PLACE: &str = "a log entry";
    let (term, payload) = match decode(&head, PLACE)? {
        Head::Blank(term) => (term, EntryPayload::Blank),
        Head::Membership(term, members) => (term, EntryPayload::Membership(members.membership(PLACE)?)),
        Head::Proposal(term, proposal) => (term, EntryPayload::Normal(Proposal { bodies, ..proposal })),
    };
    Ok(Entry { log_id: term.at(index), payload })
}

pub(crate) fn extent_of(BodyRef { entry, offset, len }: BodyRef) -> Extent {
    Extent { entry, offset, len }
}

pub(crate) fn store_mark(id: &LogId) -> Mark {
    Mark { index: id.index, label: encode(&Term::of(id)) }
}

pub(crate) fn load_mark(mark: &Mark) -> storage::Result<LogId> {
    Ok(decode::<Term>(&mark.label, "the manifest")?.at(mark.index))
}

/// Kept in the store's manifest.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Note {
    pub cluster_id: Option<u128>,
    vote: Option<(Term, bool)>,
}

impl Note {
    pub fn load(bytes: &[u8]) -> storage::Result<Self> {
        if bytes.is_empty() { Ok(Self::default()) } else { decode(bytes, "the manifest") }
    }

    pub fn vote(&self) -> Option<Vote> {
        self.vote.map(|(term, committed)| Vote { leader_id: term.at(0).leader_id, committed })
    }

    pub fn set_vote(&mut self, vote: &Vote) {
        self.vote = Some((Term { number: vote.leader_id.term, leader: vote.leader_id.node_id }, vote.committed));
    }
}

/// One record of a checkpoint.
#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    Membership(Option<(Term, u64)>, Members),
    Roster(Vec<String>),
    Sequences(BTreeMap<u64, Sequence>),
    Queues(Part),
    /// It comes first, so that an older build stops before any record that it might misread.
    Behaviour(u16),
}

pub(crate) fn store_membership(stored: &StoredMembership) -> Record {
    Record::Membership(stored.log_id().map(|id| (Term::of(&id), id.index)), Members::of(stored.membership()))
}

pub(crate) fn load_membership(at: Option<(Term, u64)>, members: Members) -> storage::Result<StoredMembership> {
    Ok(StoredMembership::new(at.map(|(term, index)| term.at(index)), members.membership("the checkpoint")?))
}
