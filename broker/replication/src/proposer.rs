//! Group commit. Commands that arrive while one proposal is under way form the next one.
//!
//! A proposal is sent again, to whoever leads, until this node applies it. Its sequence number makes that safe.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use queuewright_state::Outcome;
use tokio::sync::{Notify, oneshot};

use crate::formats::{self, Action, Proposal, Sequence};
use crate::machine::Outcomes;
use crate::peer::{Link, Request};
use crate::{Error, Node};

const PROPOSAL_BYTES: usize = 2 << 20;
/// Bounds how long one entry holds the state.
const PROPOSAL_ACTIONS: usize = 1024;
/// Past this size, starting the write gains more than adding to it.
const COLLECT_BYTES: usize = 24 << 10;
const COLLECT_ROUNDS: usize = 4;
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A leader drops proposals without a word while it hands over, or has lost its majority. The wait doubles each time,
/// because a leader that is merely slow writes every copy.
const RESEND_AFTER: Duration = Duration::from_millis(500);
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

type Answer = oneshot::Sender<Result<Outcome, Error>>;

struct Waiting {
    /// Encoded.
    action: Vec<u8>,
    brings_in: u16,
    bodies: Vec<u8>,
    answer: Answer,
}

impl Waiting {
    fn bytes(&self) -> usize {
        self.action.len() + self.bodies.len()
    }
}

#[derive(Default)]
pub(crate) struct Proposer {
    queue: Mutex<Queue>,
    arrived: Notify,
    under_way: Mutex<Option<(Sequence, Vec<Answer>)>>,
    finished: Notify,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Waiting>,
    closed: bool,
}

impl Proposer {
    /// An action whose caller gives up before its turn is dropped, so a receive takes nothing for a client that left.
    pub async fn submit(&self, action: Action, bodies: Vec<u8>) -> Result<Outcome, Error> {
        let (answer, outcome) = oneshot::channel();
        let (brings_in, action) = (action.brings_in(), formats::encode(&action));
        match &mut *self.queue.lock() {
            Queue { closed: true, .. } => return Err(Error::Unavailable),
            Queue { waiting, .. } => waiting.push_back(Waiting { action, brings_in, bodies, answer }),
        }
        self.arrived.notify_one();
        outcome.await.unwrap_or(Err(Error::Unavailable))
    }

    /// Without outcomes, the proposal took effect inside a snapshot or was given up, and its callers cannot be told more.
    pub fn finish(&self, sequence: Sequence, outcomes: Option<Outcomes>) {
        let Some((_, answers)) = self.under_way.lock().take_if(|(ours, _)| *ours == sequence) else { return };
        for (answer, outcome) in answers.into_iter().zip(outcomes.unwrap_or_default()) {
            let _ = answer.send(outcome.map_err(Error::Refused));
        }
        self.finished.notify_one();
    }

    pub fn close(&self) {
        *self.queue.lock() = Queue { waiting: VecDeque::new(), closed: true };
        self.under_way.lock().take();
    }

    /// Waits for an action. A small entry costs as much to sync as a large one, so this then lets in the requests that
    /// have reached the sockets already. It waits for none that has not.
    async fn collect(&self) {
        while self.queue.lock().waiting.is_empty() {
            self.arrived.notified().await;
        }
        let mut before = 0;
        for _ in 0..COLLECT_ROUNDS {
            let bytes = self.queue.lock().waiting.iter().take(PROPOSAL_ACTIONS).map(Waiting::bytes).sum();
            if bytes >= COLLECT_BYTES || bytes == std::mem::replace(&mut before, bytes) {
                return;
            }
            tokio::task::yield_now().await;
        }
    }

    fn gather(&self, node: &Node, sequence: Sequence) -> Option<Proposal> {
        let pressure = node.pressure();
        let mut taken = Vec::new();
        let mut bytes = 0;
        let mut queue = self.queue.lock();
        while bytes < PROPOSAL_BYTES
            && taken.len() < PROPOSAL_ACTIONS
            && let Some(next) = queue.waiting.pop_front()
        {
            if let Some(pressure) = pressure.filter(|_| !next.bodies.is_empty()) {
                let _ = next.answer.send(Err(Error::Pressure(pressure)));
            } else if !next.answer.is_closed() {
                bytes += next.bytes();
                taken.push(next);
            }
        }
        drop(queue);
        let brings_in = taken.iter().map(|waiting| waiting.brings_in).max()?;
        let (mut actions, mut bodies, mut answers) = (Vec::new(), Vec::with_capacity(bytes), Vec::new());
        for waiting in taken {
            actions.extend_from_slice(&waiting.action);
            bodies.extend_from_slice(&waiting.bodies);
            answers.push(waiting.answer);
        }
        *self.under_way.lock() = Some((sequence, answers));
        let (actions, bodies) = (actions.into(), bodies.into());
        Some(Proposal { brings_in, origin: node.core.id, sequence, time: 0, wall_offset: 0, actions, bodies })
    }
}

pub(crate) async fn run(node: Node) {
    let proposer = &node.core.proposer;
    let mut sequence = Sequence::first(node.core.store.starts());
    let mut link = None;
    loop {
        proposer.collect().await;
        sequence = sequence.next(node.core.applied.lock().sequences.get(&node.core.id).copied());
        let Some(proposal) = proposer.gather(&node, sequence) else { continue };
        let finished = async {
            while proposer.under_way.lock().is_some() {
                proposer.finished.notified().await;
            }
        };
        let mut sending = std::pin::pin!(keep_sending(&node, &proposal, &mut link));
        tokio::select! {
            biased;
            () = finished => {}
            () = &mut sending => proposer.finish(sequence, None),
            () = lose_hope(&node) => proposer.finish(sequence, None),
        }
    }
}

/// Ends only if consensus has stopped.
async fn keep_sending(node: &Node, proposal: &Proposal, link: &mut Option<Link>) {
    let mut leaders = node.leader.subscribe();
    let mut resend_after = RESEND_AFTER;
    loop {
        let leader = leaders.borrow_and_update().clone();
        let send = async {
            let pause = match &leader {
                Some(leader) if leader.id == node.core.id => match node.append(proposal.clone()).await {
                    true if node.is_alone() => Duration::MAX,
                    true => resend_after,
                    false => return false,
                },
                Some(leader) => {
                    match Link::to_leader(link, node, leader).send(Request::Propose(proposal.clone())).await {
                        Ok(()) => resend_after,
                        Err(_) => LOOK_EVERY,
                    }
                }
                None => Duration::MAX,
            };
            tokio::time::sleep(pause).await;
            if pause == resend_after {
                resend_after *= 2;
                // Nothing answers on this link, so silence is the only sign that it has died.
                *link = None;
            }
            true
        };
        tokio::select! {
            biased;
            running = send => if !running { return },
            _ = leaders.changed() => resend_after = RESEND_AFTER,
        }
    }
}

async fn lose_hope(node: &Node) {
    let started = Instant::now();
    // A sole voter waits only for its disk. Giving up on that would just make clients send everything twice.
    while node.is_alone() || node.in_touch() && started.elapsed() < GIVE_UP_AFTER {
        tokio::time::sleep(LOOK_EVERY).await;
        // Clients that time out and try again would otherwise pile their bodies up here, outside any budget.
        node.core.proposer.queue.lock().waiting.retain(|waiting| !waiting.answer.is_closed());
    }
}
