//! Who leads, whether this node is in touch with them, and handing over.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use openraft::Instant as _;
use openraft::async_runtime::WatchReceiver;
use queuewright_state::Command;
use tokio::sync::watch;

use crate::formats::Proposal;
use crate::{Fault, Node};

/// Longer than a failover takes, so that clients wait through one and see no error.
const OUT_OF_TOUCH_AFTER: Duration = Duration::from_secs(3);
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Leader {
    pub id: u64,
    pub term: u64,
    pub address: String,
}

pub(super) struct Standing {
    started: Instant,
    /// The only voter, in the committed membership and in any change under way.
    alone: AtomicBool,
    ready: watch::Sender<bool>,
}

impl Standing {
    pub fn new() -> Self {
        Self { started: Instant::now(), alone: AtomicBool::new(false), ready: watch::Sender::new(false) }
    }
}

impl Node {
    /// It has been a voter with the whole log applied at some time since it started. It stays ready without a
    /// majority, so that clients get an error that they retry rather than a refused connection.
    pub fn is_ready(&self) -> bool {
        *self.standing.ready.borrow()
    }

    pub async fn ready(&self) {
        let _ = self.standing.ready.subscribe().wait_for(|ready| *ready).await;
    }

    /// Whether it is the only voter, whose state is therefore always current.
    pub fn is_alone(&self) -> bool {
        self.standing.alone.load(Ordering::Acquire)
    }

    /// False when requests would get no answer, for want of a majority.
    pub fn in_touch(&self) -> bool {
        self.standing.started.elapsed() < OUT_OF_TOUCH_AFTER || self.has_heard_lately()
    }

    pub(crate) fn has_heard_lately(&self) -> bool {
        self.core.majority_silence();
        let last = *self.core.majority_heard_at.lock();
        self.is_alone() || last.is_some_and(|heard| heard.elapsed() < OUT_OF_TOUCH_AFTER)
    }

    /// Stamps a proposal and hands it to openraft, which drops it unless this node leads. False if openraft stopped.
    pub(crate) async fn append(&self, proposal: Proposal) -> bool {
        // Until it has replayed its log, a leader does not know the time. The proposal will come again.
        if self.leader.borrow().as_ref().is_none_or(|leader| leader.id != self.core.id) {
            let mut leaders = self.leader.subscribe();
            let leading = leaders.wait_for(|leader| leader.as_ref().is_some_and(|leader| leader.id == self.core.id));
            if !self.raft.is_leader() || tokio::time::timeout(Duration::from_millis(400), leading).await.is_err() {
                return true;
            }
        }
        let (time, wall_offset) = self.core.clock.stamp();
        self.raft.client_write_ff(Proposal { time, wall_offset, ..proposal }, None).await.is_ok()
    }

    /// If this node leads and another voter could, passes the lead on, so that stopping costs no election timeout.
    pub async fn hand_over(&self) {
        self.hand_over_to(|_| true).await;
    }

    pub(crate) async fn hand_over_to(&self, eligible: impl Fn(u64) -> bool) {
        let metrics = self.raft.metrics().borrow_watched().clone();
        let heard = |id| metrics.heartbeat.as_ref().and_then(|all| *all.get(id)?);
        let alive = |id| heard(id).is_some_and(|heard| heard.elapsed() < Duration::from_millis(500));
        let is_heir =
            |id: &u64| *id != self.core.id && eligible(*id) && metrics.membership_config.voter_ids().any(|v| v == *id);
        let heirs = metrics.replication.iter().flatten().filter(|(id, _)| is_heir(id));
        let Some((&heir, _)) = heirs.max_by_key(|(id, matched)| (alive(id), **matched, heard(id))) else { return };
        let mut leaders = self.leader.subscribe();
        if self.raft.trigger().transfer_leader(heir).await.is_ok() {
            let replaced = leaders.wait_for(|leader| leader.as_ref().is_some_and(|leader| leader.id != self.core.id));
            let handed_over = tokio::time::timeout(HANDOVER_TIMEOUT, replaced).await.is_ok();
            tracing::info!(heir, handed_over, "passed on the lead");
        }
    }
}

/// Keeps `node.leader` current. This node counts as the leader only once it has applied its whole log.
pub(super) async fn follow(node: Node) {
    let mut servers = node.raft.server_metrics();
    let mut campaigned = false;
    loop {
        let metrics = servers.borrow_and_update().clone();
        let id = node.core.id;
        let is_only = |membership: &crate::StoredMembership| membership.voter_ids().eq([id]);
        let alone = is_only(&metrics.membership_config);
        node.standing.alone.store(alone && is_only(&metrics.committed_membership_config), Ordering::Release);
        if alone && metrics.current_leader.is_none() && !std::mem::replace(&mut campaigned, true) {
            let _ = node.raft.trigger().elect(false).await;
        }
        let leader = metrics.current_leader.map(|id| Leader {
            id,
            term: metrics.vote.leader_id.term,
            address: metrics.membership_config.get_node(&id).map(|node| node.addr.clone()).unwrap_or_default(),
        });
        let changed = *node.leader.borrow() != leader;
        let publish = async {
            if changed && leader.as_ref().is_some_and(|leader| leader.id == id) {
                node.leader.send_replace(None);
                let term = metrics.vote.leader_id;
                let wait = node.raft.wait(None);
                let _ = wait
                    .metrics(|now| now.last_applied.is_some_and(|last| last.leader_id == term), "its own entry")
                    .await;
                node.core.take_over_time();
            }
            if changed {
                tracing::info!(leader = leader.as_ref().map(|leader| leader.id), this_node = id, "the leader changed");
                node.leader.send_replace(leader);
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = publish => {}
            result = servers.changed() => if result.is_err() { break },
        }
    }
    let cause = node.raft.metrics().borrow_watched().running_state.clone().err();
    node.core.fail(Fault::Raft(cause.map(|fatal| fatal.to_string()).unwrap_or_default()));
}

/// Once a command of its own has come back through the log, this node has applied all that came before.
pub(super) async fn become_ready(node: Node) {
    let mut leaders = node.leader.subscribe();
    loop {
        let _ = leaders.wait_for(Option::is_some).await;
        // A copy of a running replica's volume knows the leader too, but is never called, and must not speak for it.
        let is_member = node.has_heard_lately() && node.raft.voter_ids().any(|id| id == node.core.id);
        if is_member && node.submit(Command::Tick, Vec::new()).await.is_ok() {
            node.standing.ready.send_replace(true);
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
