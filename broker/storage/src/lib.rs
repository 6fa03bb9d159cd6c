//! A log whose entries carry bodies that outlive them.
//!
//! ```text
//! manifest        names every file that counts, and is replaced atomically
//! N.log           segments: checksummed frames, written once, in order
//! N.pack          the surviving bodies of segments that were mostly dead
//! N.checkpoint    the caller's state as of one entry
//! ```
//!
//! A body is addressed by its entry and offset, never by file position, so compaction is a local matter. Nothing here
//! knows what entries, bodies or checkpoints mean.

mod checkpoint;
mod disk;
mod error;
mod files;
mod format;
mod incoming;
mod manifest;
mod pack;
mod reclaim;
mod recovery;
mod segment;
mod store;
mod tail;
mod writer;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use checkpoint::{CheckpointReader, CheckpointWriter};
#[cfg(feature = "simulation")]
pub use disk::SimulatedDisk;
pub use disk::{Directory, Disk, File, Space};
pub use error::{Error, Result};
pub use files::{Bodies, Pinned};
pub use format::{RECORD_HEADER_BYTES, record_header};
pub use incoming::Incoming;
pub use manifest::Mark;
pub use reclaim::lowest_extents;
pub use recovery::Recovered;
pub use store::{Options, Store};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub index: u64,
    /// What a replay needs.
    pub head: Bytes,
    /// What stays on disk, to be read by [`Extent`].
    pub bodies: Bytes,
}

/// A range within one entry's bodies. Once the entry is purged, only extents reported as live can be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Extent {
    pub entry: u64,
    pub offset: u32,
    pub len: u32,
}

impl Extent {
    fn range(&self) -> std::ops::Range<usize> {
        self.offset as usize..self.offset as usize + self.len as usize
    }
}
