//! Reads that are never stale, and write nothing: ask the leader how far the log has got, then wait to apply that far.

use std::time::{Duration, Instant};

use openraft::ReadPolicy;

use crate::peer::{Link, Request, Response};
use crate::{Error, Node};

const ATTEMPT_TIMEOUT: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_millis(25);
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

/// Callers that arrive during one round share the next.
#[derive(Default)]
pub(crate) struct Rounds {
    last: Option<(Instant, Result<u64, Error>)>,
    link: Option<Link>,
}

impl Node {
    /// Afterwards, this node's state shows every command that was answered, anywhere, before the call.
    pub async fn confirm(&self) -> Result<(), Error> {
        if self.is_alone() && self.is_ready() {
            return Ok(());
        }
        let asked = Instant::now();
        let caught_up = async {
            let index = self.shared_read_index(asked).await?;
            let mut applied = self.core.applied_index.subscribe();
            applied.wait_for(|applied| *applied >= Some(index)).await.map(drop).map_err(|_| Error::Unavailable)
        };
        tokio::time::timeout(GIVE_UP_AFTER, caught_up).await.unwrap_or(Err(Error::Unavailable))
    }

    /// On the leader: how far a reader must have applied. A majority has just confirmed that this node leads.
    pub(crate) async fn read_index(&self) -> Option<u64> {
        let linearizer = self.raft.get_read_linearizer(ReadPolicy::ReadIndex).await.ok()?;
        Some(linearizer.read_log_id().index())
    }

    async fn shared_read_index(&self, asked: Instant) -> Result<u64, Error> {
        let mut rounds = self.rounds.lock().await;
        if let Some((_, result)) = rounds.last.as_ref().filter(|(started, _)| *started > asked) {
            return result.clone();
        }
        let started = Instant::now();
        let result = loop {
            if !self.in_touch() {
                break Err(Error::Unavailable);
            }
            let leader = self.leader.borrow().clone();
            let attempt = async {
                match leader? {
                    leader if leader.id == self.core.id => self.read_index().await,
                    leader => match Link::to_leader(&mut rounds.link, self, &leader).call(Request::ReadIndex).await {
                        Ok(Response::ReadIndex(index)) => index,
                        _ => None,
                    },
                }
            };
            match tokio::time::timeout(ATTEMPT_TIMEOUT, attempt).await {
                Ok(Some(index)) => break Ok(index),
                _ => tokio::time::sleep(RETRY_AFTER).await,
            }
        };
        rounds.last = Some((started, result.clone()));
        result
    }
}
