//! One replica, as the server sees it.

mod core;
mod leadership;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::{BasicNode, ServerState, SnapshotPolicy};
use queuewright_control::{EntryId, Member, Pressure, Role, Status};
use queuewright_state::{BodyRef, Command, Millis, Outcome, QueueId, State};
use queuewright_storage::{self as storage, Bodies, Options, Recovered};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::core::Core;
pub(crate) use self::leadership::Leader;
use crate::formats::{Action, extent_of};
use crate::log::Log;
use crate::machine::{Applied, Machine};
use crate::peer::{CatchUp, Network};
use crate::reads::Rounds;
use crate::{Dialer, Error, Fault, Raft, Share, behaviour, proposer, refound, roster, ticker, upkeep};

type OnReceivable = Box<dyn Fn(&[QueueId]) + Send + Sync>;

pub struct Config {
    pub storage: Options,
    /// Without one, the node can only ever be a cluster of one.
    pub dialer: Option<Dialer>,
    /// By default, the container's.
    pub memory_limit: Option<u64>,
    /// Told which queues have something to receive, or are gone, after each change. It must not block.
    pub on_receivable: OnReceivable,
}

#[derive(Clone)]
pub struct Node(Arc<Running>);

pub struct Running {
    pub(crate) core: Arc<Core>,
    pub(crate) raft: Raft,
    pub(crate) leader: watch::Sender<Option<Leader>>,
    pub(crate) rounds: tokio::sync::Mutex<Rounds>,
    pub(crate) catch_up: CatchUp,
    pub(crate) stop: CancellationToken,
    standing: leadership::Standing,
}

impl Deref for Node {
    type Target = Running;

    fn deref(&self) -> &Running {
        &self.0
    }
}

fn raft_config() -> openraft::Config {
    openraft::Config {
        heartbeat_interval: 100,
        // A follower waits out the leader's lease, which is the maximum, and then its own timeout.
        election_timeout_min: 400,
        election_timeout_max: 800,
        enable_pre_vote: Some(true),
        // A leader that can send but not hear must fall silent, or nobody would ever replace it.
        quorum_loss_probe_interval: Some(2000),
        // A follower on an old copy of its volume is caught up, where it would otherwise be retried for ever.
        allow_log_reversion: Some(true),
        // After a restart, only a new election tells a leader how much of its log is committed.
        enable_leader_restore: Some(false),
        // The upkeep task decides on checkpoints and purges, by bytes rather than entries.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX / 2,
        max_payload_entries: 8192,
        ..openraft::Config::default()
    }
}

impl Node {
    /// A node with no history waits until it is initialised, or a leader adds it.
    pub async fn start(recovered: Recovered, config: Config) -> Result<Self, Fault> {
        let open = move || {
            let applied = Applied::load(recovered.checkpoint()?)?;
            behaviour::check_unsaved(&recovered)?;
            Core::new(recovered.start(config.storage)?, applied, config)
        };
        let core = Arc::new(tokio::task::spawn_blocking(open).await.map_err(|error| Fault::Raft(error.to_string()))??);
        core.measure_pressure();
        let (network, log, machine) = (Network(core.clone()), Log(core.clone()), Machine(core.clone()));
        let raft = Raft::new(core.id, Arc::new(raft_config()), network, log, machine).await;
        let raft = raft.map_err(|error| core.fault.borrow().clone().unwrap_or(Fault::Raft(error.to_string())))?;
        let _ = core.metrics.set(raft.metrics());
        let node = Self(Arc::new(Running {
            core,
            raft,
            leader: watch::Sender::default(),
            rounds: Default::default(),
            catch_up: CatchUp::default(),
            stop: CancellationToken::new(),
            standing: leadership::Standing::new(),
        }));
        node.spawn(leadership::follow);
        node.spawn(leadership::become_ready);
        node.spawn(proposer::run);
        node.spawn(ticker::run);
        node.spawn(upkeep::run);
        node.spawn(roster::run);
        node.spawn(behaviour::run);
        Ok(node)
    }

    fn spawn<F: Future<Output = ()> + Send + 'static>(&self, task: fn(Self) -> F) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task(self.clone())));
    }

    /// Makes an empty node the only voter of a new cluster. A node that has joined one is left alone.
    pub async fn initialize(&self) -> Result<(), Fault> {
        let own = refound::new_cluster_id(self.core.id);
        self.core.on_disk(move |core| core.edit_note(|note| note.cluster_id = note.cluster_id.or(Some(own)))).await?;
        if self.core.note().cluster_id.is_some_and(|id| id >> 64 == own >> 64) && self.core.store.range().end == 0 {
            let alone = BTreeMap::from([(self.core.id, BasicNode::default())]);
            // The only refusal is "already initialised", from a call that raced with this one.
            if let Some(fatal) = self.raft.initialize(alone).await.err().as_ref().and_then(|error| error.fatal()) {
                return Err(Fault::Raft(fatal.to_string()));
            }
        }
        Ok(())
    }

    /// Returns once the command is on a majority's disks, and applied here. `bodies` are a send's sealed messages.
    pub async fn submit(&self, command: Command, bodies: Vec<u8>) -> Result<Outcome, Error> {
        assert_eq!(command.bodies_len() as usize, bodies.len(), "a send must describe its bodies");
        self.core.proposer.submit(Action::Queue(command), bodies).await
    }

    pub async fn set_roster(&self, addresses: Vec<String>) -> Result<(), Error> {
        self.confirm().await?;
        if self.core.applied.lock().roster != addresses {
            self.core.proposer.submit(Action::SetRoster(addresses), Vec::new()).await?;
        }
        Ok(())
    }

    /// Looks at the state as this node has applied it. Call [`confirm`](Self::confirm) first where that must be current.
    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.core.applied.lock().queues)
    }

    /// As [`read`](Self::read), with this process's share of the totals.
    pub fn read_with_share<T>(&self, look: impl FnOnce(&State, &Share) -> T) -> T {
        self.read(|state| look(state, &self.core.share.lock()))
    }

    /// The state is as it was for as long as this is.
    pub fn applied_index(&self) -> Option<u64> {
        *self.core.applied_index.borrow()
    }

    /// The cluster's time, against which the state's deadlines are set.
    pub fn now(&self) -> Millis {
        self.core.clock.now()
    }

    pub async fn bodies(&self, bodies: impl Iterator<Item = BodyRef>) -> Result<Bodies, Error> {
        let extents: Vec<_> = bodies.map(extent_of).collect();
        let found = match self.core.check(self.core.store.bodies(&extents, false)) {
            Ok(None) => self.core.on_disk(move |core| core.store.bodies(&extents, true)).await,
            found => found,
        };
        found.ok().flatten().ok_or(Error::Unavailable)
    }

    /// Stops the node over a body that failed its authentication.
    pub fn report_damage(&self, body: BodyRef) {
        let what = format!("the message at offset {} cannot be decrypted", body.offset);
        self.core.fail(storage::Error::damaged(&format!("log entry {}", body.entry), what).into());
    }

    pub fn pressure(&self) -> Option<Pressure> {
        self.core.pressures.lock().any()
    }

    pub fn cluster_id(&self) -> Option<u128> {
        self.core.note().cluster_id
    }

    pub fn status(&self) -> Status {
        let metrics = self.raft.server_metrics().borrow_watched().clone();
        let membership = metrics.membership_config.membership();
        let member = |(id, node): (&u64, &BasicNode)| Member {
            node_id: *id,
            address: node.addr.clone(),
            voter: membership.voter_ids().any(|voter| voter == *id),
        };
        let last_log = self.raft.data_metrics().borrow_watched().last_log;
        Status {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            behaviour_version: self.read(State::behaviour_version),
            node_id: self.core.id,
            cluster_id: self.cluster_id().map(|id| format!("{id:032x}")),
            role: match metrics.state {
                ServerState::Leader => Role::Leader,
                ServerState::Follower => Role::Follower,
                ServerState::Candidate => Role::Candidate,
                ServerState::Learner | ServerState::Shutdown => Role::Learner,
            },
            ready: self.is_ready(),
            leader_id: metrics.current_leader,
            members: membership.nodes().map(member).collect(),
            roster: self.core.applied.lock().roster.clone(),
            in_touch: self.has_heard_lately(),
            applied_index: self.applied_index(),
            last_entry: last_log.map(|id| EntryId {
                term: id.leader_id.term,
                leader_id: id.leader_id.node_id,
                index: id.index,
            }),
            pressure: self.pressure(),
        }
    }

    /// Returns when the node has met a fault, after which it must be stopped.
    pub async fn faulted(&self) -> Fault {
        let mut faults = self.core.fault.subscribe();
        let fault = faults.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        fault.expect("the sender lives as long as the node")
    }

    /// Unless there was a fault, this writes a checkpoint, so that the next start has nothing to replay.
    pub async fn shut_down(&self) -> Result<(), Fault> {
        // From here on, "consensus stopped" is no fault.
        let before = self.core.fault.borrow().clone();
        self.stop.cancel();
        self.core.proposer.close();
        let _ = tokio::time::timeout(Duration::from_secs(3), self.raft.shutdown()).await;
        let fault =
            before.or_else(|| self.core.fault.borrow().clone().filter(|fault| matches!(fault, Fault::Storage(_))));
        let healthy = fault.is_none();
        let closed = self.core.on_disk(move |core| {
            let applied = healthy.then(|| core.applied.lock().clone());
            let saved = applied.map_or(Ok(()), |applied| applied.save(&core.store));
            saved.and(core.store.close())
        });
        let closed = closed.await;
        fault.map_or(closed, Err)
    }
}
