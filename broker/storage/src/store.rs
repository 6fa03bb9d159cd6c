//! The open store. Methods that wait for the disk say so; the others are safe to call from async code.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use bytes::Bytes;
use parking_lot::{Mutex, RwLock};

use crate::checkpoint::{CheckpointReader, CheckpointWriter};
use crate::disk::{Disk, Space};
use crate::error::{Error, InFile, Result};
use crate::files::{Bodies, Data, Pinned};
use crate::format::Kind;
use crate::manifest::{Manifest, Mark};
use crate::tail::Tail;
use crate::writer::{Done, Job, Writer};
use crate::{Entry, Extent};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub segment_bytes: u64,
    /// How many dead segments are kept to be written over.
    pub spare_segments: usize,
    /// How much of the synced log stays in memory.
    pub cache_bytes: usize,
}

impl Options {
    /// A small volume gets small segments, so that the fixed overhead stays a small share of it.
    pub fn for_volume(space: Space) -> Self {
        let segment_bytes = (space.total_bytes / 256).clamp(256 << 10, 32 << 20);
        Self { segment_bytes, spare_segments: 8, cache_bytes: 8 << 20 }
    }
}

#[derive(Clone)]
pub struct Store {
    pub(crate) shared: Arc<Shared>,
    jobs: mpsc::Sender<(Job, Done)>,
}

pub(crate) struct Shared {
    pub disk: Arc<dyn Disk>,
    pub options: Options,
    pub tail: Mutex<Tail>,
    pub spares: Mutex<Vec<String>>,
    pub written_bytes: AtomicU64,
    /// Keeps reclaiming and the commit of a catch-up apart.
    pub rearranging: Mutex<()>,
    /// Held while a manifest is saved. It keeps the first failure, after which the disk's manifest is unknown.
    committing: Mutex<Result<()>>,
    current: RwLock<(Arc<Manifest>, Pinned)>,
    last_number: AtomicU64,
}

/// A new file that no manifest names yet. Dropping this deletes the file, unless one may.
pub(crate) struct Draft {
    shared: Arc<Shared>,
    kind: Kind,
    pub number: u64,
}

impl Draft {
    pub fn name(&self) -> String {
        self.kind.file_name(self.number)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let name = self.name();
        if self.shared.committing.lock().is_ok() && !self.shared.manifest().names().any(|kept| kept == name) {
            // Should this fail, the next start removes the file as garbage.
            let _ = self.shared.disk.remove(&name);
        }
    }
}

impl Shared {
    pub fn manifest(&self) -> Arc<Manifest> {
        self.current.read().0.clone()
    }

    pub fn files(&self) -> Pinned {
        self.current.read().1.clone()
    }

    pub fn next_number(&self) -> u64 {
        self.last_number.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn draft(self: &Arc<Self>, kind: Kind) -> Draft {
        Draft { shared: self.clone(), kind, number: self.next_number() }
    }

    /// Saves a changed manifest, then disposes of the files that it no longer names. `change` returns its new files.
    pub fn commit(&self, change: impl FnOnce(&mut Manifest) -> Vec<(u64, Data)>) -> Result<()> {
        let mut health = self.committing.lock();
        health.clone()?;
        let (before, files) = self.current.read().clone();
        let mut after = Manifest::clone(&before);
        let opened = change(&mut after).into_iter().map(|(number, data)| (number, Arc::new(data)));
        *health = after.save(&*self.disk);
        health.clone()?;

        let known = files.0.iter().map(|(record, data)| (record.number, data.clone()));
        let mut open: BTreeMap<u64, Arc<Data>> = known.chain(opened).collect();
        let kept = after.files.iter().map(|record| (record.clone(), open.remove(&record.number).expect("it is open")));
        let kept = Pinned(Arc::new(kept.collect()));
        let names: BTreeSet<String> = after.names().collect();
        *self.current.write() = (Arc::new(after), kept);
        drop((files, health));

        let mut dead: BTreeSet<String> = before.names().filter(|name| !names.contains(name)).collect();
        for record in before.files.iter().filter(|file| file.kind() == Kind::Segment) {
            // A reader that still holds the file must not see it written over.
            let unread = open.get(&record.number).is_some_and(|data| Arc::strong_count(data) == 1);
            let mut spares = self.spares.lock();
            if unread && record.size == self.options.segment_bytes && spares.len() < self.options.spare_segments {
                spares.extend(dead.take(&record.name()));
            }
        }
        dead.iter().try_for_each(|name| match self.disk.remove(name) {
            // A file that was replaced as soon as it was committed may have been removed by its draft.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.in_file(name),
        })
    }
}

impl Store {
    pub(crate) fn start(
        disk: Arc<dyn Disk>,
        options: Options,
        manifest: Manifest,
        files: Pinned,
        position: u64,
    ) -> Result<Self> {
        let end = files.log_end();
        let numbers = manifest.files.iter().map(|file| file.number).chain(manifest.checkpoint.iter().map(|c| c.number));
        let sealed = manifest.files.iter().rev().skip(1).filter(|file| file.entries.start >= manifest.replay_from());
        let shared = Arc::new(Shared {
            disk,
            options,
            tail: Mutex::new(Tail::new(end)),
            spares: Mutex::default(),
            rearranging: Mutex::default(),
            written_bytes: AtomicU64::new(sealed.map(|file| file.size).sum()),
            committing: Mutex::new(Ok(())),
            last_number: AtomicU64::new(numbers.max().unwrap_or(0)),
            current: RwLock::new((Arc::new(manifest), files)),
        });
        let writer = Writer::new(shared.clone(), position, end)?;
        let (jobs, inbox) = mpsc::channel();
        std::thread::Builder::new().name("log-writer".into()).spawn(|| writer.run(inbox)).in_file("a thread")?;
        Ok(Self { shared, jobs })
    }

    pub fn node_id(&self) -> u64 {
        self.shared.manifest().node_id
    }

    /// How many times this directory has been started, this time included.
    pub fn starts(&self) -> u64 {
        self.shared.manifest().starts
    }

    pub fn options(&self) -> Options {
        self.shared.options
    }

    pub fn note(&self) -> Vec<u8> {
        self.shared.manifest().note.clone()
    }

    pub fn purged(&self) -> Option<Mark> {
        self.shared.manifest().purged.clone()
    }

    /// The checkpoint's mark and size.
    pub fn checkpoint(&self) -> Option<(Mark, u64)> {
        self.shared.manifest().checkpoint.as_ref().map(|record| (record.mark.clone(), record.size))
    }

    /// Waits for the disk.
    pub fn read_checkpoint(&self) -> Result<Option<(Mark, CheckpointReader)>> {
        let _unchanged = self.shared.committing.lock();
        CheckpointReader::open(&*self.shared.disk, &self.shared.manifest())
    }

    /// The entries that can be read, synced or not.
    pub fn range(&self) -> Range<u64> {
        let end = self.shared.tail.lock().end;
        self.shared.manifest().first_entry().min(end)..end
    }

    /// Rises with every sync. It starts at about what a restart has to replay.
    pub fn written_bytes(&self) -> u64 {
        self.shared.written_bytes.load(Ordering::Relaxed)
    }

    /// The size of the segments and packs in use that hold entries from `index` on.
    pub fn stored_bytes_from(&self, index: u64) -> u64 {
        self.shared.manifest().files.iter().filter(|file| file.entries.end > index).map(|file| file.size).sum()
    }

    /// Spare segments count as free, since they are given up on demand.
    pub fn space(&self) -> Result<Space> {
        let space = self.shared.disk.space().in_file("the data directory")?;
        let spare_bytes = self.shared.spares.lock().len() as u64 * self.shared.options.segment_bytes;
        Ok(Space { free_bytes: space.free_bytes + spare_bytes, ..space })
    }

    /// Whether so much waits to be synced that the caller should wait too.
    pub fn is_backed_up(&self) -> bool {
        self.shared.tail.lock().bytes() > self.shared.options.cache_bytes + (32 << 20)
    }

    /// The entries can be read at once. `synced` is called on the writer's thread when they are on disk.
    pub fn append(&self, entries: Vec<Entry>, synced: impl FnOnce(Result<()>) + Send + 'static) {
        let mut tail = self.shared.tail.lock();
        entries.iter().for_each(|entry| tail.push(entry.clone()));
        drop(tail);
        self.submit(Job::Append(entries), Box::new(synced));
    }

    /// The entries of `range`, if they are all in memory.
    pub fn cached_entries(&self, range: Range<u64>, max_bytes: usize) -> Option<Vec<Entry>> {
        let tail = self.shared.tail.lock();
        collect_within(range.map(|index| tail.get(index).cloned().ok_or(())), max_bytes).ok()
    }

    /// Waits for the disk. Stops early, but never before one entry, at `max_bytes` or where the log has changed.
    pub fn entries(&self, range: Range<u64>, with_bodies: bool, max_bytes: usize) -> Result<Vec<Entry>> {
        let read = |index| {
            let cached = self.shared.tail.lock().get(index).cloned();
            let entry = cached.map_or_else(|| self.shared.files().entry(index, with_bodies), Ok);
            let entry = entry.map(|entry| if with_bodies { entry } else { Entry { bodies: Bytes::new(), ..entry } });
            // A purge or truncation may have overtaken this read.
            (entry.is_ok() || self.range().contains(&index)).then_some(entry)
        };
        let stored = self.range();
        collect_within((range.start.max(stored.start)..range.end.min(stored.end)).map_while(read), max_bytes)
    }

    /// Without `wait`, gives `None` rather than wait for the disk.
    pub fn bodies(&self, extents: &[Extent], wait: bool) -> Result<Option<Bodies>> {
        let bytes = Vec::with_capacity(extents.iter().map(|extent| extent.len as usize).sum());
        let mut out = Bodies { bytes, ranges: Vec::with_capacity(extents.len()) };
        while let rest @ [first, ..] = &extents[out.ranges.len()..] {
            let cached = self.shared.tail.lock().get(first.entry).map(|entry| entry.bodies.clone());
            if let Some(bodies) = cached {
                rest.iter()
                    .take_while(|next| next.entry == first.entry)
                    .for_each(|next| out.push(&bodies[next.range()]));
            } else if !self.shared.files().read_some(rest, wait, &mut out)? {
                return Ok(None);
            }
        }
        Ok(Some(out))
    }

    /// Waits until every entry appended so far is synced.
    pub fn flush(&self) -> Result<()> {
        self.wait_for(Job::Append(Vec::new()))
    }

    /// Waits for the disk. The files hold every entry that was appended before this call.
    pub fn pin(&self) -> Result<Pinned> {
        self.flush().map(|()| self.shared.files())
    }

    /// Waits for the disk, and for every earlier append.
    pub fn set_note(&self, note: Vec<u8>) -> Result<()> {
        self.flush()?;
        self.edit_manifest(|manifest| manifest.note = note)
    }

    /// Waits for the disk. Must not run beside an append.
    pub fn truncate_from(&self, index: u64) -> Result<()> {
        if index >= self.range().end {
            return Ok(());
        }
        self.shared.tail.lock().restart_at(index);
        self.wait_for(Job::Roll(Some(index), None))
    }

    /// Waits for the disk. Entries up to the mark can no longer be read, but their bodies stay until reclaimed.
    pub fn purge(&self, mark: Mark) -> Result<()> {
        let next = mark.index + 1;
        if next <= self.shared.manifest().first_entry() {
            return Ok(());
        }
        if next <= self.range().end {
            self.flush()?;
            return self.edit_manifest(|manifest| manifest.purged = Some(mark));
        }
        self.shared.tail.lock().restart_at(next);
        let change = move |manifest: &mut Manifest| {
            manifest.purged = Some(mark);
            Vec::new()
        };
        self.wait_for(Job::Roll(Some(next), Some(Box::new(change))))
    }

    /// Waits for the disk.
    pub fn begin_checkpoint(&self) -> Result<CheckpointWriter> {
        CheckpointWriter::create(&*self.shared.disk, self.shared.draft(Kind::Checkpoint))
    }

    /// Waits for the disk. Replaces the last checkpoint, unless that one is later.
    pub fn commit_checkpoint(&self, checkpoint: CheckpointWriter, mark: Mark) -> Result<()> {
        let (record, _draft) = checkpoint.finish(mark)?;
        // A follower can apply an entry before its own copy is synced, and the checkpoint refers to its bodies.
        self.flush()?;
        self.edit_manifest(|manifest| {
            if manifest.checkpoint.as_ref().is_none_or(|last| last.mark.index <= record.mark.index) {
                manifest.checkpoint = Some(record);
            }
        })
    }

    pub fn has_spares(&self) -> bool {
        !self.shared.spares.lock().is_empty()
    }

    /// Waits for the disk. Gives back the space that only makes a busy log faster.
    pub fn drop_spares(&self) -> Result<()> {
        let spares = std::mem::take(&mut *self.shared.spares.lock());
        spares.iter().try_for_each(|name| self.shared.disk.remove(name).in_file(name))
    }

    /// Waits until all is synced and the writer has stopped.
    pub fn close(&self) -> Result<()> {
        let closed = self.wait_for(Job::Close);
        *self.shared.committing.lock() = Err(Error::Closed);
        closed.and(self.drop_spares())
    }

    fn edit_manifest(&self, change: impl FnOnce(&mut Manifest)) -> Result<()> {
        self.shared.commit(|manifest| {
            change(manifest);
            Vec::new()
        })
    }

    fn submit(&self, job: Job, done: Done) {
        if let Err(mpsc::SendError((_, done))) = self.jobs.send((job, done)) {
            done(Err(Error::Closed));
        }
    }

    pub(crate) fn wait_for(&self, job: Job) -> Result<()> {
        let (sender, answer) = mpsc::channel();
        self.submit(job, Box::new(move |result| drop(sender.send(result))));
        answer.recv().unwrap_or(Err(Error::Closed))
    }
}

fn collect_within<E>(entries: impl Iterator<Item = Result<Entry, E>>, max_bytes: usize) -> Result<Vec<Entry>, E> {
    let (mut found, mut bytes) = (Vec::new(), 0);
    for entry in entries {
        let entry = entry?;
        bytes += entry.head.len() + entry.bodies.len();
        found.push(entry);
        if bytes >= max_bytes {
            break;
        }
    }
    Ok(found)
}
