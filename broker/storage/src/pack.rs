//! A pack: bodies without their entries, one record each, in order of address.
//!
//! ```text
//! record = entry (8) | offset (4) | body
//! ```
//!
//! The last record is a table with one fence for each block of records, so memory holds next to nothing for a body.

use std::ops::Range;

use bytes::Buf;

use crate::Extent;
use crate::disk::Disk;
use crate::error::Result;
use crate::format::{self, Kind, Named, RecordWriter};
use crate::manifest::{FileRecord, Layout};

const BLOCK_BYTES: u64 = 16 << 10;
const ADDRESS_BYTES: usize = 12;
/// What a pack adds to each body.
pub(crate) const OVERHEAD_BYTES: u64 = (format::RECORD_HEADER_BYTES + ADDRESS_BYTES) as u64;

type Address = (u64, u32);

pub(crate) struct Pack {
    pub file: Named,
    /// The first address in each block, and where the block starts.
    fences: Vec<(Address, u64)>,
    table_at: u64,
}

impl Pack {
    pub fn open(file: Named, table_at: u64, size: u64) -> Result<Self> {
        let fences = file.decode(&file.read_record(table_at, size)?)?;
        Ok(Self { file, fences, table_at })
    }

    /// The part of the file that holds this extent, if any does.
    pub fn block_of(&self, extent: Extent) -> Option<Range<u64>> {
        let next = self.fences.partition_point(|(address, _)| *address <= (extent.entry, extent.offset));
        Some(self.fences[next.checked_sub(1)?].1..self.fences.get(next).map_or(self.table_at, |(_, start)| *start))
    }

    /// Finds a body in a block, and returns the rest of the block too.
    pub fn find<'a>(&self, mut block: &'a [u8], extent: Extent) -> Result<Option<(&'a [u8], &'a [u8])>> {
        while !block.is_empty() {
            let record = format::split_record(block).filter(|(record, _)| record.len() >= ADDRESS_BYTES);
            let Some((mut body, rest)) = record else {
                return Err(self.file.damaged(format!("a body near entry {} fails its checksum", extent.entry)));
            };
            if (body.get_u64_le(), body.get_u32_le(), body.len()) == (extent.entry, extent.offset, extent.len as usize)
            {
                return Ok(Some((body, rest)));
            }
            block = rest;
        }
        Ok(None)
    }
}

pub(crate) struct PackWriter {
    number: u64,
    records: RecordWriter,
    fences: Vec<(Address, u64)>,
}

impl PackWriter {
    pub fn create(disk: &dyn Disk, number: u64) -> Result<Self> {
        let records = RecordWriter::create(disk, Kind::Pack.file_name(number), Kind::Pack)?;
        Ok(Self { number, records, fences: Vec::new() })
    }

    pub fn size(&self) -> u64 {
        self.records.position()
    }

    /// Extents must come in rising order.
    pub fn push(&mut self, extent: Extent, body: &[u8]) -> Result<()> {
        // A large body starts a block, so that reading a small one never drags it along.
        if self.fences.last().is_none_or(|(_, start)| self.size() + body.len() as u64 > start + BLOCK_BYTES) {
            self.fences.push(((extent.entry, extent.offset), self.size()));
        }
        self.records.push(&[&extent.entry.to_le_bytes(), &extent.offset.to_le_bytes(), body])
    }

    pub fn finish(mut self, entries: Range<u64>) -> Result<(FileRecord, Pack)> {
        let table_at = self.size();
        self.records.push(&[&format::encode(&self.fences)])?;
        let (file, size) = self.records.finish()?;
        let record = FileRecord { number: self.number, size, entries, layout: Layout::Pack { table_at } };
        Ok((record, Pack { file, fences: self.fences, table_at }))
    }
}
