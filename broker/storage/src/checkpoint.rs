//! A checkpoint: the caller's records, one after another.

use crate::disk::Disk;
use crate::error::Result;
use crate::format::{HEADER_BYTES, Kind, Named, RECORD_HEADER_BYTES, RecordWriter};
use crate::manifest::{CheckpointRecord, Manifest, Mark};
use crate::store::Draft;

/// Counts for nothing until it is committed, and is deleted if it is dropped first.
pub struct CheckpointWriter {
    records: RecordWriter,
    draft: Draft,
}

impl CheckpointWriter {
    pub(crate) fn create(disk: &dyn Disk, draft: Draft) -> Result<Self> {
        Ok(Self { records: RecordWriter::create(disk, draft.name(), Kind::Checkpoint)?, draft })
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        self.records.push(&[record])
    }

    pub(crate) fn finish(self, mark: Mark) -> Result<(CheckpointRecord, Draft)> {
        let (_, size) = self.records.finish()?;
        Ok((CheckpointRecord { number: self.draft.number, size, mark }, self.draft))
    }
}

pub struct CheckpointReader {
    file: Named,
    position: u64,
    size: u64,
}

impl CheckpointReader {
    pub(crate) fn open(disk: &dyn Disk, manifest: &Manifest) -> Result<Option<(Mark, Self)>> {
        let Some(record) = &manifest.checkpoint else { return Ok(None) };
        let file = Named::open(disk, Kind::Checkpoint.file_name(record.number), Kind::Checkpoint)?;
        Ok(Some((record.mark.clone(), Self { file, position: HEADER_BYTES, size: record.size })))
    }

    pub fn file_name(&self) -> &str {
        &self.file.name
    }
}

impl Iterator for CheckpointReader {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let record = (self.position < self.size).then(|| self.file.read_record(self.position, self.size))?;
        self.position = match &record {
            Ok(bytes) => self.position + (RECORD_HEADER_BYTES + bytes.len()) as u64,
            Err(_) => self.size,
        };
        Some(record)
    }
}
