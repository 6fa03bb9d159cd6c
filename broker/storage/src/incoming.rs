//! Taking in a checkpoint and its bodies from elsewhere: a leader, or a backup.
//!
//! Bodies only ever die, so those received for one checkpoint serve any later one too. A broken transfer therefore
//! goes on from its last body, even with another sender and a newer checkpoint.

use crate::Extent;
use crate::checkpoint::CheckpointWriter;
use crate::error::Result;
use crate::files::Data;
use crate::format::Kind;
use crate::manifest::{FileRecord, Manifest, Mark};
use crate::pack::{Pack, PackWriter};
use crate::store::{Draft, Store};
use crate::writer::Job;

/// Counts for nothing until it is committed, and its files are deleted if it is dropped first.
pub struct Incoming {
    store: Store,
    /// The store's own files go on answering for the entries before this one.
    start: u64,
    last: Option<Extent>,
    finished: Vec<(FileRecord, Pack)>,
    open: Option<PackWriter>,
    drafts: Vec<Draft>,
}

impl Store {
    /// The store must hold every live body of the entries before `start`.
    pub fn begin_incoming(&self, start: u64) -> Incoming {
        let last = start.checked_sub(1).map(|entry| Extent { entry, offset: u32::MAX, len: u32::MAX });
        Incoming { store: self.clone(), start, last, finished: Vec::new(), open: None, drafts: Vec::new() }
    }
}

impl Incoming {
    /// The sender should go on with the live bodies above this.
    pub fn last(&self) -> Option<Extent> {
        self.last
    }

    /// Waits for the disk. A body that is not above the last one is already here, and is passed over.
    pub fn push(&mut self, extent: Extent, body: &[u8]) -> Result<()> {
        if Some(extent) <= self.last {
            return Ok(());
        }
        let shared = self.store.shared.clone();
        let full = self.open.as_ref().is_some_and(|pack| pack.size() >= shared.options.segment_bytes);
        if full && self.last.is_some_and(|last| last.entry < extent.entry) {
            self.finish_pack(extent.entry)?;
        }
        let pack = match &mut self.open {
            Some(pack) => pack,
            None => {
                let draft = self.drafts.push_mut(shared.draft(Kind::Pack));
                self.open.insert(PackWriter::create(&*shared.disk, draft.number)?)
            }
        };
        pack.push(extent, body)?;
        self.last = Some(extent);
        Ok(())
    }

    /// Waits for the disk. In one step, the log is purged up to the mark and the checkpoint replaces the last one.
    /// Entries after the mark stay. This must not run beside an append that would start before the mark.
    pub fn commit(mut self, checkpoint: CheckpointWriter, mark: Mark) -> Result<()> {
        let end = mark.index + 1;
        self.finish_pack(end)?;
        let (checkpoint, _draft) = checkpoint.finish(mark.clone())?;
        let (start, mut packs) = (self.start.min(end), std::mem::take(&mut self.finished));
        // An earlier sender may have got further than this checkpoint. The log will bring those bodies again.
        packs.iter_mut().for_each(|(record, _)| record.entries.end = record.entries.end.min(end));
        packs.retain(|(record, _)| !record.entries.is_empty());
        let _alone = self.store.shared.rearranging.lock();
        let mut tail = self.store.shared.tail.lock();
        let restart = (tail.end < end).then(|| tail.restart_at(end)).map(|()| end);
        drop(tail);
        let change = move |manifest: &mut Manifest| {
            // Where a file reaches across the mark, the log has all of these bodies already. The log's end cannot tell
            // that, since a purge may have moved it there.
            if !manifest.files.iter().any(|file| file.entries.start < end && end < file.entries.end) {
                manifest.replace(start..end, packs.iter().map(|(record, _)| record.clone()));
            }
            manifest.purged = Some(mark);
            manifest.checkpoint = Some(checkpoint);
            packs.into_iter().map(|(record, pack)| (record.number, Data::Pack(pack))).collect()
        };
        self.store.wait_for(Job::Roll(restart, Some(Box::new(change))))
    }

    fn finish_pack(&mut self, end: u64) -> Result<()> {
        if let Some(pack) = self.open.take() {
            let start = self.finished.last().map_or(self.start, |(record, _)| record.entries.end);
            self.finished.push(pack.finish(start..end)?);
        }
        Ok(())
    }
}
