//! From a backup's frames to the files of a new cluster.

use std::io::{self, Read};
use std::sync::Arc;

use queuewright_state::{EncryptionKeys, Part};
use queuewright_storage::{Disk, Options, Recovered};

use super::{Frame, invalid};
use crate::formats::{self, Record};
use crate::machine::Applied;
use crate::transfer::{Intake, Piece};
use crate::{behaviour, refound};

/// Sealing again what was sealed with the backup's keyring. The length stays the same.
pub trait Reseal {
    fn newest_key(&self) -> u16;
    fn reseal(&self, sealed: &[u8]) -> io::Result<Vec<u8>>;
}

/// Waits for the disk. Fills an empty directory from the frames after `Keyring`, as the only voter of a new cluster.
/// If it fails, the directory must be thrown away. `progress` is told the bytes of messages done, and their total.
/// Returns the account that the backup was taken under.
pub fn restore(
    disk: Arc<dyn Disk>,
    from: &mut impl Read,
    keys: &impl Reseal,
    progress: impl Fn(u64, u64),
) -> io::Result<String> {
    let out_of_order = || invalid("the backup is damaged: its frames are out of order");
    let Frame::Start(start) = Frame::read(from)? else { return Err(out_of_order()) };
    behaviour::check("the backup", start.behaviour_version).map_err(io::Error::other)?;
    let options = Options::for_volume(disk.space()?);
    let store = Recovered::open(disk).and_then(|empty| empty.start(options)).map_err(io::Error::other)?;
    let mut fill = || {
        let mut intake = Intake::begin(&store, 0).map_err(io::Error::other)?;
        let mut done = 0;
        loop {
            let frame = Frame::read(from)?;
            done += frame.body_bytes();
            match frame {
                Frame::Piece(piece) => {
                    reseal(piece, keys)?.map_or(Ok(()), |piece| intake.take(piece)).map_err(io::Error::other)?
                }
                Frame::End if done == start.body_bytes => return Ok(intake),
                _ => return Err(out_of_order()),
            }
            progress(done, start.body_bytes);
        }
    };
    let restored = fill().and_then(|intake| {
        let applied = intake.commit(start.mark).and_then(|()| Applied::load(store.read_checkpoint()?));
        applied.and_then(|applied| refound::as_only_voter(&store, applied)).map_err(io::Error::other)
    });
    restored.and(store.close().map_err(io::Error::other)).map(|()| start.account)
}

fn reseal(piece: Piece, keys: &impl Reseal) -> io::Result<Option<Piece>> {
    match piece {
        Piece::Bodies(extents, bytes) => {
            let (mut rest, mut resealed) = (&bytes[..], Vec::with_capacity(bytes.len()));
            for extent in &extents {
                let sealed =
                    rest.split_off(..extent.len as usize).ok_or_else(|| invalid("the backup lacks a message"))?;
                resealed.extend(keys.reseal(sealed)?);
            }
            Ok(Some(Piece::Bodies(extents, resealed.into())))
        }
        Piece::Record(bytes) => {
            let mut record = formats::decode(&bytes, "the backup").map_err(io::Error::other)?;
            match &mut record {
                Record::Queues(Part::Globals(globals)) => {
                    let secret = globals.encryption_keys.sealed_secrets.values().next();
                    let secret =
                        keys.reseal(secret.ok_or_else(|| invalid("the backup lacks the cluster's secret"))?)?;
                    globals.encryption_keys = EncryptionKeys::only(keys.newest_key(), secret);
                }
                Record::Queues(Part::Queue(info, _)) => {
                    if let Some(management) = &mut Arc::make_mut(info).management {
                        for key in Arc::make_mut(management).keys.iter_mut() {
                            key.sealed_secret = keys.reseal(&key.sealed_secret)?;
                        }
                    }
                }
                // It may have been deleted since, and then its key must never come back. Its manifest makes a new one.
                Record::Queues(Part::Identity(_)) => return Ok(None),
                _ => return Ok(Some(Piece::Record(bytes))),
            }
            Ok(Some(Piece::Record(formats::encode(&record).into())))
        }
    }
}
