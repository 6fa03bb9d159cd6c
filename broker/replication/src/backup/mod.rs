//! Backups: the stream that catches a follower up, framed to lie in a file.
//!
//! ```text
//! backup = "QWBACKUP" | format version (2) | Keyring | Start | Piece ... | End
//! ```
//!
//! Each frame is one of the store's checksummed records.

mod restore;

use std::io::{self, Read};

use bytes::Bytes;
use queuewright_storage::{Mark, RECORD_HEADER_BYTES, record_header};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

pub use self::restore::{Reseal, restore};
use crate::transfer::{Export, Piece};
use crate::{Error, Node, formats};

const MAGIC: &[u8; 8] = b"QWBACKUP";
const FORMAT_VERSION: u16 = 1;
const MAX_FRAME_BYTES: u32 = 64 << 20;

/// This is a stored format, encoded by position: add variants at the end, and never change one.
#[derive(Serialize, Deserialize)]
pub enum Frame {
    /// Wrapped by a passphrase. The program that stores the backup adds it, so the broker never sees that.
    Keyring(Vec<u8>),
    Start(Start),
    Piece(Piece),
    End,
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    /// So that a build which cannot follow it says so before it has read every message.
    behaviour_version: u16,
    mark: Mark,
    /// Whose ARNs the stored policies name.
    account: String,
    /// A keyring that opens all of these opens the whole backup.
    pub sealed_secrets: Vec<Vec<u8>>,
    pub body_bytes: u64,
}

fn invalid(what: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what.into())
}

fn read_exactly(from: &mut impl Read, bytes: &mut [u8]) -> io::Result<()> {
    from.read_exact(bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => invalid("the backup is cut short"),
        _ => error,
    })
}

pub fn header() -> Vec<u8> {
    [&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat()
}

pub fn read_header(from: &mut impl Read) -> io::Result<()> {
    let mut found = [0; 10];
    read_exactly(from, &mut found)?;
    match (found.starts_with(MAGIC), u16::from_le_bytes([found[8], found[9]])) {
        (true, FORMAT_VERSION) => Ok(()),
        (true, version) => {
            Err(invalid(format!("the backup has format version {version}, which needs a newer queuewright")))
        }
        (false, _) => Err(invalid("this is not a Queuewright backup")),
    }
}

impl Frame {
    pub fn encode(&self) -> Vec<u8> {
        let mut frame =
            postcard::serialize_with_flavor(self, vec![0; RECORD_HEADER_BYTES]).expect("a Vec takes every write");
        let (header, contents) = frame.split_at_mut(RECORD_HEADER_BYTES);
        header.copy_from_slice(&record_header(contents));
        frame
    }

    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let damaged = || invalid("the backup is damaged: a frame fails its checksum");
        let mut header = [0; RECORD_HEADER_BYTES];
        read_exactly(from, &mut header)?;
        let len = Some(u64::from_le_bytes(header) as u32).filter(|len| *len <= MAX_FRAME_BYTES).ok_or_else(damaged)?;
        let mut contents = vec![0; len as usize];
        read_exactly(from, &mut contents)?;
        if record_header(&contents) != header {
            return Err(damaged());
        }
        formats::decode(&contents, "the backup").map_err(io::Error::other)
    }

    pub fn body_bytes(&self) -> u64 {
        if let Self::Piece(Piece::Bodies(_, bytes)) = self { bytes.len() as u64 } else { 0 }
    }
}

impl Node {
    /// The encoded frames from `Start` on, of the state as it is now. Unless they reach `End`, the backup has failed.
    pub async fn backup(&self, account: String) -> Result<mpsc::Receiver<Bytes>, Error> {
        self.confirm().await?;
        let export = self.core.on_disk(Export::take).await.map_err(|_| Error::Unavailable)?;
        let queues = &export.applied.queues;
        let start = Start {
            behaviour_version: queues.behaviour_version(),
            account,
            mark: formats::store_mark(&export.applied.last.ok_or(Error::Unavailable)?),
            sealed_secrets: queues.encryption_keys().sealed_secrets.values().cloned().collect(),
            body_bytes: queues.live_bytes(),
        };
        let (out, frames) = mpsc::channel(2);
        let core = self.core.clone();
        tokio::task::spawn_blocking(move || {
            let send = |frame: Frame| out.blocking_send(frame.encode().into()).is_ok();
            if send(Frame::Start(start)) && core.check(export.send(None, |piece| send(Frame::Piece(piece)))).is_ok() {
                send(Frame::End);
            }
        });
        Ok(frames)
    }
}
