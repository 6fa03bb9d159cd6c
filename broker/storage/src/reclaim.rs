//! Giving space back: dead files are dropped, and the survivors of mostly dead ones are copied into packs.

use std::time::Instant;

use crate::Extent;
use crate::error::Result;
use crate::files::{Data, Pinned};
use crate::format::Kind;
use crate::manifest::FileRecord;
use crate::pack::{self, PackWriter};
use crate::store::Store;

/// Waste up to this many segments is left alone, since the head of a draining queue soon dies by itself.
const TOLERATED_SEGMENTS: u64 = 2;

impl Store {
    /// Waits for the disk. `live` lists every body needed as of entry `as_of`, and may be called many times. Nothing
    /// happens unless that is the committed checkpoint's entry.
    ///
    /// Afterwards the purged part of the log takes at most about twice its live bytes, plus a fixed amount. With
    /// `thorough`, for a disk that is nearly full, no waste is tolerated and no rests are taken. Copying stops early
    /// once `go_on` says so.
    pub fn reclaim<I: Iterator<Item = Extent>>(
        &self,
        as_of: u64,
        live: impl Fn() -> I,
        thorough: bool,
        go_on: impl Fn() -> bool,
    ) -> Result<()> {
        let _alone = self.shared.rearranging.lock();
        let manifest = self.shared.manifest();
        if manifest.checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.mark.index != as_of) {
            return Ok(());
        }
        let settled_end = manifest.first_entry().min(as_of + 1);
        let mut files = live_bytes_by_file(&self.shared.files(), live());
        files.retain(|(file, _)| file.entries.end <= settled_end);

        let dead: Vec<u64> = files.extract_if(.., |(_, live)| *live == 0).map(|(file, _)| file.number).collect();
        if !dead.is_empty() {
            self.shared.commit(|manifest| {
                manifest.files.retain(|file| !dead.contains(&file.number));
                Vec::new()
            })?;
        }

        let segment_bytes = self.shared.options.segment_bytes;
        let waste: u64 = files.iter().filter(|file| is_sparse(file)).map(|(file, live)| file.size - live).sum();
        let copy_sparse = thorough || waste > TOLERATED_SEGMENTS * segment_bytes;
        for run in runs(&files, segment_bytes, copy_sparse).take_while(|_| go_on()) {
            let started = Instant::now();
            self.pack(run, live())?;
            if !thorough {
                // Leave the disk to the log for at least half of the time.
                std::thread::sleep(started.elapsed());
            }
        }
        Ok(())
    }

    fn pack(&self, run: &[(FileRecord, u64)], live: impl Iterator<Item = Extent>) -> Result<()> {
        let entries = run[0].0.entries.start..run[run.len() - 1].0.entries.end;
        let mut extents: Vec<Extent> = live.filter(|extent| entries.contains(&extent.entry)).collect();
        extents.sort_unstable();
        let draft = self.shared.draft(Kind::Pack);
        let mut writer = PackWriter::create(&*self.shared.disk, draft.number)?;
        self.shared.files().copy(&extents, |extent, body| writer.push(extent, body))?;
        let (record, pack) = writer.finish(entries.clone())?;
        self.shared.commit(|manifest| {
            manifest.replace(entries, [record]);
            vec![(draft.number, Data::Pack(pack))]
        })
    }
}

/// Bodies count as what they would take in a pack, or a pack of tiny ones would be copied for ever for its overhead.
fn live_bytes_by_file(files: &Pinned, live: impl Iterator<Item = Extent>) -> Vec<(FileRecord, u64)> {
    let mut tally: Vec<(FileRecord, u64)> = files.0.iter().map(|(record, _)| (record.clone(), 0)).collect();
    for extent in live {
        if let Some(position) = files.file_for(extent.entry) {
            tally[position].1 += u64::from(extent.len) + pack::OVERHEAD_BYTES;
        }
    }
    tally
}

/// A pack is allowed some slack for its header and table.
fn is_sparse((file, live): &(FileRecord, u64)) -> bool {
    live * 2 + if file.kind() == Kind::Pack { 4096 } else { 0 } < file.size
}

/// Neighbouring files that are worth rewriting as one pack: sparse ones, and many small ones.
fn runs(
    mut files: &[(FileRecord, u64)],
    pack_bytes: u64,
    copy_sparse: bool,
) -> impl Iterator<Item = &[(FileRecord, u64)]> {
    const SMALL_FILES_TO_MERGE: usize = 8;
    std::iter::from_fn(move || {
        while !files.is_empty() {
            let mut total = 0;
            let fits = |file: &&(FileRecord, u64)| {
                total += file.1;
                (file.0.size < pack_bytes / 8 || copy_sparse && is_sparse(file)) && total <= pack_bytes.max(file.1)
            };
            let (run, rest) = files.split_at(files.iter().take_while(fits).count().max(1));
            files = rest;
            if run.len() >= SMALL_FILES_TO_MERGE || copy_sparse && run.iter().any(is_sparse) {
                return Some(run);
            }
        }
        None
    })
}

/// The first `limit` extents above `after`, in order, using memory for only twice that many.
pub fn lowest_extents(live: impl Iterator<Item = Extent>, after: Option<Extent>, limit: usize) -> Vec<Extent> {
    let mut lowest = Vec::new();
    let mut cutoff = None;
    for extent in live.filter(|extent| Some(*extent) > after) {
        if cutoff.is_none_or(|cutoff| extent < cutoff) {
            lowest.push(extent);
        }
        if lowest.len() == 2 * limit {
            cutoff = Some(*lowest.select_nth_unstable(limit).1);
            lowest.truncate(limit);
        }
    }
    lowest.sort_unstable();
    lowest.truncate(limit);
    lowest
}
