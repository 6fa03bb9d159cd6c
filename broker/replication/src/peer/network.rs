//! Links, as openraft's network.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use openraft::alias::SnapshotOf;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{Backoff, RPCOption};
use openraft::raft::{
    AppendEntriesRequest, AppendResult, SnapshotResponse, TransferLeaderRequest, TransferLeaderResponse, VoteRequest,
    VoteResponse,
};
use openraft::{BasicNode, RaftNetworkFactory, RaftNetworkV2};

use super::{Link, Request, Response, catch_up};
use crate::machine::SnapshotData;
use crate::node::Core;
use crate::{Types, Vote};

/// openraft's own limit is the heartbeat interval, which one slow fsync would exceed.
const APPEND_TIMEOUT: Duration = Duration::from_secs(3);
const SMALL_CALL_TIMEOUT: Duration = Duration::from_millis(800);
const RETRY_AFTER: Duration = Duration::from_millis(100);

pub(crate) struct Network(pub Arc<Core>);

impl RaftNetworkFactory<Types> for Network {
    type Network = Link;

    async fn new_client(&mut self, target: u64, node: &BasicNode) -> Link {
        Link::new(&self.0, Some(target), &node.addr)
    }
}

pub(super) fn unexpected() -> io::Error {
    io::Error::other("a peer answered another request")
}

impl Link {
    async fn ask<T>(
        &mut self,
        request: Request,
        timeout: Duration,
        pick: impl FnOnce(Response) -> Option<T>,
    ) -> Result<T, RPCError<Types>> {
        let answer = async { pick(tokio::time::timeout(timeout, self.call(request)).await??).ok_or_else(unexpected) };
        answer.await.map_err(|error| RPCError::Unreachable(Unreachable::new(&error)))
    }

    async fn ask_for_vote(&mut self, request: Request) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.ask(
            request,
            SMALL_CALL_TIMEOUT,
            |response| if let Response::Vote(vote) = response { Some(vote) } else { None },
        )
        .await
    }
}

impl RaftNetworkV2<Types> for Link {
    type SnapshotData = SnapshotData;

    async fn append_entries(
        &mut self,
        append: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        let timeout = if append.entries.is_empty() { SMALL_CALL_TIMEOUT } else { APPEND_TIMEOUT };
        let (time, majority_silence) = (self.core.time_if_known(), self.core.majority_silence());
        let request = Request::Append { append, time, pressure: self.core.pressures.lock().any(), majority_silence };
        let pick =
            |response| if let Response::Append(result, pressure) = response { Some((result, pressure)) } else { None };
        let (result, pressure) = self.ask(request, timeout, pick).await?;
        self.core.pressures.lock().report(self.to.unwrap_or_default(), pressure);
        Ok(result.into())
    }

    async fn vote(&mut self, vote: VoteRequest<Types>, _: RPCOption) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.ask_for_vote(Request::Vote(vote)).await
    }

    async fn pre_vote(
        &mut self,
        vote: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.ask_for_vote(Request::PreVote(vote)).await
    }

    async fn transfer_leader(
        &mut self,
        transfer: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        let pick = |response| if let Response::TransferLeader(answer) = response { Some(answer) } else { None };
        self.ask(Request::TransferLeader(transfer), APPEND_TIMEOUT, pick).await
    }

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: SnapshotOf<Types, SnapshotData>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        tokio::select! {
            closed = cancel => Err(closed.into()),
            sent = catch_up::send(self, vote, snapshot) => sent.map_err(|error| Unreachable::new(&error).into()),
        }
    }

    fn backoff(&self) -> Option<Backoff> {
        Some(Backoff::new(std::iter::repeat(RETRY_AFTER)))
    }
}
