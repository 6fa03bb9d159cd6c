//! Traffic between replicas: length-prefixed frames over mutual TLS, one call at a time on each connection.
//!
//! Appends are not pipelined. Each replica has one proposal under way, so there would be little to overlap, and what
//! arrives during one round trip goes out together in the next.

mod catch_up;
mod link;
mod network;
mod server;

use std::io;
use std::time::Duration;

use openraft::alias::SnapshotMetaOf;
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, ConflictHint, SnapshotResponse, TransferLeaderRequest,
    TransferLeaderResponse, VoteRequest, VoteResponse,
};
use queuewright_control::Pressure;
use queuewright_state::Millis;
use queuewright_storage::Extent;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub(crate) use self::catch_up::CatchUp;
pub(crate) use self::link::Link;
pub use self::link::{Dialer, Duplex};
pub(crate) use self::network::Network;
use crate::formats::Proposal;
use crate::transfer::Piece;
use crate::{LogId, Report, Types, Vote};

/// Well above the largest append or piece, and low enough that a broken peer cannot exhaust memory.
const MAX_FRAME_BYTES: usize = 64 << 20;
/// A broker has one Raft group today. The field leaves room for more.
const SHARD: u16 = 0;

/// The first frame on a connection.
#[derive(Serialize, Deserialize)]
struct Hello {
    shard: u16,
    cluster_id: Option<u128>,
    from: u64,
    /// An emptied volume at the same address has another id, and must not answer for this one. With none, the
    /// connection can only ask who is there.
    to: Option<u64>,
}

/// Encoded by position, between replicas of different builds: add variants at the end, and never change one.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Identify,
    Append {
        append: AppendEntriesRequest<Types>,
        time: Option<Millis>,
        pressure: Option<Pressure>,
        /// How long ago a majority last answered. A leader without one still calls, which must not pass for service.
        majority_silence: Option<Duration>,
    },
    Vote(VoteRequest<Types>),
    PreVote(VoteRequest<Types>),
    TransferLeader(TransferLeaderRequest<Types>),
    /// The only request with no response: its sender learns the outcome by applying the log.
    Propose(Proposal),
    ReadIndex,
    BeginCatchUp {
        as_of: u64,
        behaviour_version: u16,
    },
    Piece(Piece),
    Install(Vote, SnapshotMetaOf<Types>),
    Report,
    NewestBehaviour,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Response {
    Identity { id: u64, cluster_id: Option<u128> },
    Append(Appended, Option<Pressure>),
    Vote(VoteResponse<Types>),
    TransferLeader(TransferLeaderResponse<Types>),
    ReadIndex(Option<u64>),
    SendBodiesAbove(Option<Extent>),
    Taken,
    Installed(SnapshotResponse<Types>),
    Report(Report),
    NewestBehaviour(u16),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Appended {
    Upto(Option<LogId>),
    Conflict(LogId, Option<Vec<LogId>>),
    HigherVote(Vote),
}

impl From<AppendResult<Types>> for Appended {
    fn from(result: AppendResult<Types>) -> Self {
        match result {
            Ok(last) => Self::Upto(last),
            Err(AppendError::Conflict { log_id, hint }) => Self::Conflict(log_id, hint.map(|hint| hint.log_ids)),
            Err(AppendError::HigherVote(vote)) => Self::HigherVote(vote),
        }
    }
}

impl From<Appended> for AppendResult<Types> {
    fn from(appended: Appended) -> Self {
        match appended {
            Appended::Upto(last) => Ok(last),
            Appended::Conflict(log_id, hint) => {
                Err(AppendError::Conflict { log_id, hint: hint.map(ConflictHint::new) })
            }
            Appended::HigherVote(vote) => Err(AppendError::HigherVote(vote)),
        }
    }
}

async fn write_frame(stream: &mut (impl AsyncWrite + Unpin), value: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::serialize_with_flavor(value, vec![0; 4]).map_err(io::Error::other)?;
    let len = frame.len() as u32 - 4;
    frame[..4].copy_from_slice(&len.to_le_bytes());
    stream.write_all(&frame).await?;
    stream.flush().await
}

async fn read_frame<T: DeserializeOwned>(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    let len = stream.read_u32_le().await? as usize;
    if len > MAX_FRAME_BYTES {
        return Err(io::Error::other(format!("a peer sent a frame of {len} bytes")));
    }
    let mut frame = vec![0; len];
    stream.read_exact(&mut frame).await?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
