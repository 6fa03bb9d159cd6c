//! The one thread that writes the log. It writes all that is waiting, syncs once, and then answers everyone.

use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, atomic::Ordering};

use bytes::Bytes;

use crate::Entry;
use crate::error::{Error, InFile, Result};
use crate::files::Data;
use crate::format::{self, HEADER_BYTES, Kind, Named};
use crate::manifest::{FileRecord, Layout, Manifest};
use crate::segment::{FRAME_HEADER_BYTES, MARKER, Segment, frame_len};
use crate::store::Shared;

/// A group stops growing here, so that a flood of writes cannot delay the first of them for long.
const GROUP_BYTES: usize = 4 << 20;
const ZEROS_AHEAD_BYTES: u64 = 512 << 10;
/// Zeros double what is written to a new file, which is worth it only while writes are about this small.
const SMALL_WRITE_BYTES: u64 = 32 << 10;

pub(crate) type Done = Box<dyn FnOnce(Result<()>) + Send>;
/// A change to the manifest, made atomically with a move to a new segment.
pub(crate) type Change = Box<dyn FnOnce(&mut Manifest) -> Vec<(u64, Data)> + Send>;

pub(crate) enum Job {
    Append(Vec<Entry>),
    /// Starts a new segment at this index or, with none, at the log's end.
    Roll(Option<u64>, Option<Change>),
    Close,
}

pub(crate) struct Writer {
    shared: Arc<Shared>,
    active: Option<(FileRecord, Arc<Data>)>,
    /// All before this position is synced.
    position: u64,
    /// All blocks before this position are known to have been written at some time.
    written_to: u64,
    /// A moving average.
    usual_write_bytes: u64,
    next_index: u64,
    buffer: Vec<u8>,
    buffered_positions: Vec<u32>,
    /// Whether a later frame says that the last write was synced.
    vouched: bool,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, position: u64, next_index: u64) -> Result<Self> {
        let active = shared.files().0.last().cloned();
        let (buffer, buffered_positions) = Default::default();
        let mut writer = Self {
            shared,
            active,
            position,
            written_to: position,
            usual_write_bytes: 0,
            next_index,
            buffer,
            buffered_positions,
            vouched: false,
        };
        if writer.active.is_none() {
            writer.roll(next_index, 0, None)?;
        }
        Ok(writer)
    }

    pub fn run(mut self, jobs: Receiver<(Job, Done)>) {
        // After a failed write or sync, what the disk holds is unknown. Every later job fails too.
        let mut health = Ok(());
        let mut waiting: Vec<Done> = Vec::new();
        loop {
            let next = if self.buffer.len() < GROUP_BYTES { jobs.try_recv() } else { Err(TryRecvError::Empty) };
            let (job, done) = match next {
                Ok(next) => next,
                Err(_) if !waiting.is_empty() => {
                    health = health.and_then(|()| self.flush());
                    self.buffer.clear();
                    waiting.drain(..).for_each(|done| done(health.clone()));
                    continue;
                }
                Err(_) => {
                    health = health.and_then(|()| self.vouch());
                    let Ok(next) = jobs.recv() else { return };
                    next
                }
            };
            waiting.push(done);
            match job {
                Job::Append(entries) => health = health.and_then(|()| entries.iter().try_for_each(|e| self.append(e))),
                Job::Roll(index, change) => {
                    health = health.and_then(|()| self.roll(index.unwrap_or(self.next_index), 0, change));
                }
                Job::Close => {
                    health = health.and_then(|()| self.flush()).and_then(|()| self.vouch());
                    health = health.and_then(|()| self.segment().file.sync());
                    drop(self);
                    return waiting.into_iter().for_each(|done| done(health.clone()));
                }
            }
        }
    }

    fn segment(&self) -> &Segment {
        match self.active.as_ref().map(|(_, data)| &**data) {
            Some(Data::Segment(segment)) => segment,
            _ => unreachable!("the last file is always a segment"),
        }
    }

    fn append(&mut self, entry: &Entry) -> Result<()> {
        let entries = (self.next_index - self.segment().first_entry) as usize + 1;
        let end = self.position + (self.buffer.len() + frame_len(entry) + table_room(entries)) as u64;
        if self.active.as_ref().is_some_and(|(record, _)| end > record.size) {
            self.roll(entry.index, frame_len(entry), None)?;
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        self.buffered_positions.push((self.position + buffer.len() as u64) as u32);
        self.segment().encode_frame(entry, self.position, &mut buffer);
        self.buffer = buffer;
        self.next_index += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        self.write_zeros_ahead()?;
        let segment = self.segment();
        segment.file.write(&self.buffer, self.position)?;
        segment.file.sync()?;
        segment.positions.write().extend(&self.buffered_positions);
        self.shared.written_bytes.fetch_add(self.buffer.len() as u64, Ordering::Relaxed);
        self.shared.tail.lock().shrink(self.next_index, self.shared.options.cache_bytes);
        self.position += self.buffer.len() as u64;
        self.buffer.clear();
        self.buffered_positions.clear();
        self.vouched = false;
        Ok(())
    }

    /// A sync of a block that was only reserved must also sync the file system's record of it. So that small writes do
    /// not each pay for that, one of them pays for many.
    fn write_zeros_ahead(&mut self) -> Result<()> {
        let (len, size) = (self.buffer.len() as u64, self.active.as_ref().map_or(0, |(record, _)| record.size));
        let end = self.position + len;
        self.usual_write_bytes = (7 * self.usual_write_bytes + len) / 8;
        if end > self.written_to && self.usual_write_bytes <= SMALL_WRITE_BYTES {
            self.written_to = size.min(end + ZEROS_AHEAD_BYTES);
            self.segment().file.write(&vec![0; (self.written_to - end) as usize], end)?;
        }
        Ok(())
    }

    /// Without a later frame, damage to the last write would look like a torn tail. The next write replaces this one.
    fn vouch(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.vouched, true) { Ok(()) } else { self.write_marker(Vec::new()).map(drop) }
    }

    fn write_marker(&self, head: Vec<u8>) -> Result<u64> {
        let mut frame = Vec::new();
        let marker = Entry { index: MARKER, head: head.into(), bodies: Bytes::new() };
        self.segment().encode_frame(&marker, self.position, &mut frame);
        self.segment().file.write(&frame, self.position)?;
        Ok(self.position + frame.len() as u64)
    }

    /// Seals the segment and starts one at `index`, which replaces any entries from there on.
    fn roll(&mut self, index: u64, first_frame_bytes: usize, change: Option<Change>) -> Result<()> {
        self.flush()?;
        let sealed = self.active.as_ref().map(|(record, _)| self.seal(record.clone())).transpose()?;
        let needed = HEADER_BYTES + (first_frame_bytes + table_room(1)) as u64;
        let (record, segment) = self.new_segment(index, needed.max(self.shared.options.segment_bytes))?;
        let number = record.number;
        self.shared.commit(|manifest| {
            if let (Some(last), Some(sealed)) = (manifest.files.last_mut(), &sealed) {
                *last = sealed.clone();
            }
            manifest.replace(record.entries.clone(), [record]);
            let mut opened = change.map(|change| change(manifest)).unwrap_or_default();
            opened.push((number, Data::Segment(segment)));
            opened
        })?;
        if let Some(sealed) = sealed.filter(|sealed| sealed.size < self.shared.options.segment_bytes) {
            self.segment().file.resize(sealed.size)?;
        }
        self.active = self.shared.files().0.last().cloned();
        (self.position, self.next_index, self.vouched) = (HEADER_BYTES, index, true);
        Ok(())
    }

    fn seal(&self, mut record: FileRecord) -> Result<FileRecord> {
        let segment = self.segment();
        let end = self.write_marker(format::encode(&*segment.positions.read()))?;
        segment.file.sync()?;
        record.entries.end = self.next_index;
        record.layout = Layout::Segment {
            salt: segment.salt,
            first_entry: segment.first_entry,
            table_at: Some(self.position as u32),
        };
        // A well-filled file keeps its size, to be recycled. Any other gives its unused space back.
        if end < record.size / 4 * 3 {
            record.size = end;
        }
        Ok(record)
    }

    /// Writing over a spare file costs half as much as writing a new one, as no blocks or pages have to be found.
    fn new_segment(&mut self, first_entry: u64, size: u64) -> Result<(FileRecord, Segment), Error> {
        let (disk, number) = (&*self.shared.disk, self.shared.next_number());
        let name = Kind::Segment.file_name(number);
        let spare = self.shared.spares.lock().pop();
        self.written_to = if spare.is_some() { self.shared.options.segment_bytes } else { 0 };
        let file = match spare {
            Some(spare) => {
                disk.rename(&spare, &name).in_file(&spare).and_then(|()| Named::open(disk, name, Kind::Segment))
            }
            None => Named::create(disk, name, Kind::Segment),
        }?;
        file.resize(size)?;
        file.sync()?;
        let salt = rand::random();
        let layout = Layout::Segment { salt, first_entry, table_at: None };
        let record = FileRecord { number, size, entries: first_entry..u64::MAX, layout };
        Ok((record, Segment { file, salt, first_entry, positions: Default::default() }))
    }
}

/// The most that the table of a segment with this many entries can take.
fn table_room(entries: usize) -> usize {
    FRAME_HEADER_BYTES + 5 * (entries + 1)
}
