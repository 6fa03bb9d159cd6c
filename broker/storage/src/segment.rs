//! A segment: frames, one for each entry, in a file of reserved size.
//!
//! ```text
//! frame = salt (8) | index (8) | synced (4) | bodies length (4) | head length (4)
//!       | CRC32C of bodies (4) | of head (4) | of all this (4) | bodies | head
//! ```
//!
//! The salt is drawn for each use of a file, so the frames of a recycled file's former life do not count. `synced`
//! says how much of the file was on disk before the frame was written, which tells damage from a torn tail. A frame
//! with no index is a marker: an empty one vouches for the last write, and the final one holds the table of frames.

use bytes::{Buf, BufMut, Bytes};
use crc_fast::crc32_iscsi as crc32c;
use parking_lot::RwLock;

use crate::Entry;
use crate::error::Result;
use crate::format::{HEADER_BYTES, Named};

pub(crate) const FRAME_HEADER_BYTES: usize = 40;
pub(crate) const MARKER: u64 = u64::MAX;
const SCAN_BYTES: usize = 1 << 20;

struct FrameHeader {
    index: u64,
    synced: u32,
    bodies_len: usize,
    head_len: usize,
    bodies_crc: u32,
    head_crc: u32,
}

impl FrameHeader {
    fn parse(bytes: &[u8], salt: u64) -> Option<Self> {
        let (mut fields, crc) = bytes.get(..FRAME_HEADER_BYTES)?.split_last_chunk::<4>()?;
        (crc32c(fields).to_le_bytes() == *crc && fields.get_u64_le() == salt).then(|| Self {
            index: fields.get_u64_le(),
            synced: fields.get_u32_le(),
            bodies_len: fields.get_u32_le() as usize,
            head_len: fields.get_u32_le() as usize,
            bodies_crc: fields.get_u32_le(),
            head_crc: fields.get_u32_le(),
        })
    }

    fn frame_len(&self) -> u64 {
        (FRAME_HEADER_BYTES + self.bodies_len + self.head_len) as u64
    }
}

pub(crate) fn frame_len(entry: &Entry) -> usize {
    FRAME_HEADER_BYTES + entry.bodies.len() + entry.head.len()
}

pub(crate) struct Segment {
    pub file: Named,
    pub salt: u64,
    pub first_entry: u64,
    /// Where each synced frame starts.
    pub positions: RwLock<Vec<u32>>,
}

/// What a scan of the last segment found.
pub(crate) struct Scan {
    pub end: u64,
    /// Frames of a write that was never synced reach this far.
    pub torn_end: u64,
}

impl Segment {
    pub fn encode_frame(&self, entry: &Entry, synced: u64, out: &mut Vec<u8>) {
        let start = out.len();
        out.put_u64_le(self.salt);
        out.put_u64_le(entry.index);
        out.put_u32_le(synced as u32);
        out.put_u32_le(entry.bodies.len() as u32);
        out.put_u32_le(entry.head.len() as u32);
        out.put_u32_le(crc32c(&entry.bodies));
        out.put_u32_le(crc32c(&entry.head));
        out.put_u32_le(crc32c(&out[start..]));
        out.put_slice(&entry.bodies);
        out.put_slice(&entry.head);
    }

    pub fn position_of(&self, index: u64) -> Option<u64> {
        self.positions.read().get(usize::try_from(index.checked_sub(self.first_entry)?).ok()?).copied().map(u64::from)
    }

    pub fn entry(&self, index: u64, with_bodies: bool) -> Result<Entry> {
        let position = self.position_of(index).ok_or_else(|| self.file.damaged(format!("entry {index} is missing")))?;
        let entry = self.frame_at(position, with_bodies)?.filter(|entry| entry.index == index);
        entry.ok_or_else(|| self.file.damaged(format!("entry {index} at byte {position} fails its checksum")))
    }

    pub fn load_table(&self, table_at: u32) -> Result<()> {
        let table = self.frame_at(table_at.into(), false)?.filter(|frame| frame.index == MARKER);
        let table = table.ok_or_else(|| self.file.damaged("its table of entries fails its checksum"))?;
        *self.positions.write() = self.file.decode(&table.head)?;
        Ok(())
    }

    /// Finds the entries of a segment that was never sealed. It changes nothing on disk.
    pub fn scan(&self, size: u64) -> Result<Scan> {
        let mut positions = Vec::new();
        let mut end = HEADER_BYTES;
        while end + FRAME_HEADER_BYTES as u64 <= size
            && self.header_at(end)?.is_some_and(|header| end + header.frame_len() <= size)
            && let Some(entry) = self.frame_at(end, true)?
            && entry.index == self.first_entry + positions.len() as u64
        {
            positions.push(end as u32);
            end += frame_len(&entry) as u64;
        }
        *self.positions.write() = positions;

        // Whatever lies beyond is a torn write, unless a later frame says that the place had been synced.
        let mut torn_end = end;
        let salt = self.salt.to_le_bytes();
        for start in (end..size).step_by(SCAN_BYTES) {
            let block = self.file.read_vec(start, (SCAN_BYTES + FRAME_HEADER_BYTES).min((size - start) as usize))?;
            for at in memchr::memmem::find_iter(&block, &salt) {
                let Some(header) = FrameHeader::parse(&block[at..], self.salt) else { continue };
                if u64::from(header.synced) > end {
                    return Err(self.file.damaged(format!("synced data at byte {end} fails its checksum")));
                }
                torn_end = torn_end.max(start + at as u64 + header.frame_len()).min(size);
            }
        }
        Ok(Scan { end, torn_end })
    }

    fn header_at(&self, position: u64) -> Result<Option<FrameHeader>> {
        let mut bytes = [0; FRAME_HEADER_BYTES];
        self.file.read(&mut bytes, position, true)?;
        Ok(FrameHeader::parse(&bytes, self.salt))
    }

    fn frame_at(&self, position: u64, with_bodies: bool) -> Result<Option<Entry>> {
        let Some(header) = self.header_at(position)? else { return Ok(None) };
        let wanted = if with_bodies { header.bodies_len } else { 0 };
        let start = position + (FRAME_HEADER_BYTES + header.bodies_len - wanted) as u64;
        let mut bodies = Bytes::from(self.file.read_vec(start, wanted + header.head_len)?);
        let head = bodies.split_off(wanted);
        let sound = crc32c(&head) == header.head_crc && (!with_bodies || crc32c(&bodies) == header.bodies_crc);
        Ok(sound.then_some(Entry { index: header.index, head, bodies }))
    }
}
