//! The whole state with its live bodies, as a stream of bounded pieces: for a follower far behind, and for backups.

use bytes::Bytes;
use queuewright_storage::{self as storage, CheckpointWriter, Extent, Incoming, Mark, Pinned, Store};
use serde::{Deserialize, Serialize};

use crate::machine::Applied;
use crate::node::Core;

const PIECE_BYTES: usize = 1 << 20;
/// Bodies go in order of address, and are sorted this many at a time, to bound memory.
const EXTENTS_PER_PASS: usize = 1 << 19;

/// Backups store this, encoded by position: add variants at the end, and never change one.
#[derive(Serialize, Deserialize)]
pub enum Piece {
    Bodies(Vec<Extent>, Bytes),
    Record(Bytes),
}

pub(crate) struct Export {
    pub applied: Applied,
    files: Pinned,
}

enum Stop {
    Unwanted,
    Failed(storage::Error),
}

impl From<storage::Error> for Stop {
    fn from(error: storage::Error) -> Self {
        Self::Failed(error)
    }
}

impl Export {
    /// Waits for the disk.
    pub fn take(core: &Core) -> storage::Result<Self> {
        loop {
            let applied = core.applied.lock().clone();
            let files = core.store.pin()?;
            // Only a later checkpoint could have let one of these bodies be reclaimed before the files were pinned.
            if core.store.checkpoint().map(|(mark, _)| mark.index) <= applied.last.map(|id| id.index) {
                return Ok(Self { applied, files });
            }
        }
    }

    /// Waits for the disk. Gives `out` the bodies above `after` and then the records, for as long as it returns true.
    pub fn send(&self, after: Option<Extent>, out: impl Fn(Piece) -> bool) -> storage::Result<()> {
        match self.send_until_stopped(after, |piece| out(piece).then_some(()).ok_or(Stop::Unwanted)) {
            Err(Stop::Failed(error)) => Err(error),
            Ok(()) | Err(Stop::Unwanted) => Ok(()),
        }
    }

    fn send_until_stopped(
        &self,
        mut after: Option<Extent>,
        send: impl Fn(Piece) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (mut extents, mut bytes) = (Vec::new(), Vec::new());
        loop {
            let pass = storage::lowest_extents(self.applied.live_extents(), after, EXTENTS_PER_PASS);
            self.files.copy(&pass, |extent, body| {
                extents.push(extent);
                bytes.extend_from_slice(body);
                match bytes.len() >= PIECE_BYTES {
                    true => send(Piece::Bodies(std::mem::take(&mut extents), std::mem::take(&mut bytes).into())),
                    false => Ok(()),
                }
            })?;
            if pass.len() < EXTENTS_PER_PASS {
                break;
            }
            after = pass.last().copied();
        }
        send(Piece::Bodies(extents, bytes.into()))?;
        self.applied.records().try_for_each(|record| send(Piece::Record(record.into())))
    }
}

pub(crate) struct Intake {
    bodies: Incoming,
    checkpoint: CheckpointWriter,
}

/// Every method waits for the disk.
impl Intake {
    /// The store must hold the live bodies of the entries before `start`.
    pub fn begin(store: &Store, start: u64) -> storage::Result<Self> {
        Ok(Self { bodies: store.begin_incoming(start), checkpoint: store.begin_checkpoint()? })
    }

    /// Keeps the bodies so far, for an export that is no older than the one they came from.
    pub fn resume(self, store: &Store) -> storage::Result<Self> {
        Ok(Self { checkpoint: store.begin_checkpoint()?, ..self })
    }

    pub fn last_body(&self) -> Option<Extent> {
        self.bodies.last()
    }

    pub fn take(&mut self, piece: Piece) -> storage::Result<()> {
        match piece {
            Piece::Record(record) => self.checkpoint.push(&record),
            Piece::Bodies(extents, mut bytes) => extents
                .into_iter()
                .try_for_each(|extent| self.bodies.push(extent, &bytes.split_to(extent.len as usize))),
        }
    }

    pub fn commit(self, mark: Mark) -> storage::Result<()> {
        self.bodies.commit(self.checkpoint, mark)
    }
}
