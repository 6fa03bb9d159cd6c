//! Applying entries: to the queue state, and to the little that replication keeps beside it.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use futures::{Stream, TryStreamExt};
use openraft::alias::{SnapshotMetaOf, SnapshotOf};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::{EntryPayload, RaftSnapshotBuilder, Snapshot, SnapshotMeta};
use queuewright_state::{Outcome, Refusal, RestoreError, State};
use queuewright_storage::{self as storage, CheckpointReader, Extent, Mark, Store};

use crate::formats::{self, Action, Proposal, Record, Sequence};
use crate::node::Core;
use crate::transfer::{Export, Intake};
use crate::{Entry, LogId, StoredMembership, Types, behaviour};

/// All that follows from the log up to one entry. A clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct Applied {
    pub last: Option<LogId>,
    pub membership: StoredMembership,
    /// The addresses that should be the voters.
    pub roster: Vec<String>,
    /// Each node's last proposal, so that one which is sent again applies once.
    pub sequences: BTreeMap<u64, Sequence>,
    pub queues: State,
}

pub(crate) type Outcomes = Vec<Result<Outcome, Refusal>>;

impl Applied {
    /// Gives one outcome for each action of a proposal, unless it is a repeat.
    pub fn apply(&mut self, entry: &Entry) -> storage::Result<Option<Outcomes>> {
        self.last = Some(entry.log_id);
        match &entry.payload {
            EntryPayload::Blank => Ok(None),
            EntryPayload::Membership(membership) => {
                self.membership = StoredMembership::new(self.last, membership.clone());
                Ok(None)
            }
            EntryPayload::Normal(proposal) if Some(&proposal.sequence) <= self.sequences.get(&proposal.origin) => {
                Ok(None)
            }
            EntryPayload::Normal(proposal) => self.apply_proposal(entry.log_id.index, proposal).map(Some),
        }
    }

    fn apply_proposal(&mut self, index: u64, proposal: &Proposal) -> storage::Result<Outcomes> {
        self.sequences.insert(proposal.origin, proposal.sequence);
        self.queues.advance(proposal.time, proposal.wall_offset);
        let (mut offset, mut outcomes) = (0, Vec::new());
        for action in proposal.decode_actions() {
            outcomes.push(match action? {
                Action::Queue(command) => {
                    let start = offset;
                    offset += command.bodies_len();
                    self.queues.apply(&command, (index, start))
                }
                Action::SetRoster(roster) => {
                    self.roster = roster;
                    Ok(Outcome::Done)
                }
                Action::RaiseBehaviour(version) => {
                    self.queues.raise_behaviour(version);
                    Ok(Outcome::Done)
                }
            });
        }
        Ok(outcomes)
    }

    pub fn live_extents(&self) -> impl Iterator<Item = Extent> {
        self.queues.live_bodies().map(formats::extent_of)
    }

    pub fn records(&self) -> impl Iterator<Item = Vec<u8>> {
        let own = [
            Record::Behaviour(self.queues.behaviour_version()),
            formats::store_membership(&self.membership),
            Record::Roster(self.roster.clone()),
            Record::Sequences(self.sequences.clone()),
        ];
        own.into_iter().chain(self.queues.parts().map(Record::Queues)).map(|record| formats::encode(&record))
    }

    /// Waits for the disk.
    pub fn save(&self, store: &Store) -> storage::Result<()> {
        let Some(mark) = self.last.as_ref().map(formats::store_mark) else { return Ok(()) };
        if store.checkpoint().is_some_and(|(saved, _)| saved.index >= mark.index) {
            return Ok(());
        }
        let mut checkpoint = store.begin_checkpoint()?;
        self.records().try_for_each(|record| checkpoint.push(&record))?;
        store.commit_checkpoint(checkpoint, mark)
    }

    pub fn load(checkpoint: Option<(Mark, CheckpointReader)>) -> storage::Result<Self> {
        struct Failed(storage::Error);
        impl From<RestoreError> for Failed {
            fn from(error: RestoreError) -> Self {
                Self(storage::Error::damaged("the checkpoint", error))
            }
        }

        let Some((mark, records)) = checkpoint else { return Ok(Self::default()) };
        let mut applied = Self { last: Some(formats::load_mark(&mark)?), ..Self::default() };
        let name = records.file_name().to_owned();
        let mut take = |record: storage::Result<Vec<u8>>| {
            match formats::decode(&record?, &name)? {
                Record::Membership(at, members) => applied.membership = formats::load_membership(at, members)?,
                Record::Behaviour(version) => behaviour::check(&name, version)?,
                Record::Roster(roster) => applied.roster = roster,
                Record::Sequences(sequences) => applied.sequences = sequences,
                Record::Queues(part) => return Ok(Some(part)),
            }
            Ok(None)
        };
        let queues = State::from_parts(records.filter_map(|record| take(record).map_err(Failed).transpose()));
        Ok(Self { queues: queues.map_err(|Failed(error)| error)?, ..applied })
    }

    fn meta(&self) -> SnapshotMetaOf<Types> {
        SnapshotMeta { last_log_id: self.last, last_membership: self.membership.clone() }
    }
}

pub(crate) enum SnapshotData {
    /// The store's checkpoint. openraft only needs to know that it exists, so that the log before it may go.
    Saved,
    Outgoing(Box<Export>),
    Incoming(Box<Intake>),
}

pub(crate) struct Machine(pub Arc<Core>);

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = SnapshotData;
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        let applied = self.0.applied.lock();
        Ok((applied.last, applied.membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        while let Some((entry, responder)) = entries.try_next().await? {
            let outcomes = self.0.check(self.0.change_state(|applied| {
                if applied.last.is_none_or(|last| last.leader_id != entry.log_id.leader_id) {
                    self.0.share.lock().begin_term(&entry.log_id, &applied.queues);
                }
                applied.apply(&entry)
            }))?;
            if let EntryPayload::Normal(proposal) = &entry.payload
                && proposal.origin == self.0.id
            {
                self.0.proposer.finish(proposal.sequence, outcomes);
            }
            if let Some(responder) = responder {
                responder.send(());
            }
            // A long replay or catch-up must not keep the thread from the health checks.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        Self(self.0.clone())
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMetaOf<Types>, data: SnapshotData) -> io::Result<()> {
        let (SnapshotData::Incoming(intake), Some(last)) = (data, meta.last_log_id) else {
            return Err(io::Error::other("only a snapshot from a leader can be installed"));
        };
        let install = move |core: &Core| {
            intake.commit(formats::store_mark(&last))?;
            let loaded = Applied::load(core.store.read_checkpoint()?)?;
            let _old = core.change_state(|applied| {
                core.share.lock().end_term(&applied.queues);
                std::mem::replace(applied, loaded)
            });
            Ok(())
        };
        Ok(self.0.on_disk(install).await?)
    }

    /// The state as it is now, which is never older than the checkpoint, and leaves a follower less to catch up on.
    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, SnapshotData>>> {
        let export = self.0.on_disk(Export::take).await?;
        let meta = export.applied.meta();
        Ok(meta.last_log_id.is_some().then(|| Snapshot { meta, snapshot: SnapshotData::Outgoing(Box::new(export)) }))
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = SnapshotData;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, SnapshotData>> {
        let applied = self.0.applied.lock().clone();
        let meta = applied.meta();
        let saved = self.0.on_disk(move |core| applied.save(&core.store).map(|()| applied)).await?;
        self.0.checkpoints.send_replace(Some(Arc::new(saved)));
        Ok(Snapshot { meta, snapshot: SnapshotData::Saved })
    }
}
