//! What all files share: a versioned header, and checksummed records. Numbers are little-endian.
//!
//! ```text
//! header = "QWRIGHT" | kind (1) | format version (2) | shard (2) | CRC32C (4)
//! record = length (4) | CRC32C of length and contents (4) | contents
//! ```

use crc_fast::{CrcAlgorithm, Digest, crc32_iscsi as crc32c};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk::{Disk, File};
use crate::error::{Error, InFile, Result};

const MAGIC: &[u8; 7] = b"QWRIGHT";
const FORMAT_VERSION: u16 = 1;
/// A broker has one Raft group today. The field leaves room for more.
const SHARD: u16 = 0;
pub(crate) const HEADER_BYTES: u64 = 16;
pub const RECORD_HEADER_BYTES: usize = 8;
/// Bulk writes are synced in steps, so that they never queue up much in front of the log's own syncs.
const SYNC_EVERY_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Kind {
    Manifest = b'M',
    Segment = b'L',
    Pack = b'P',
    Checkpoint = b'C',
}

impl Kind {
    pub fn file_name(self, number: u64) -> String {
        format!("{number:010}.{}", self.extension())
    }

    /// Whether a name is one of our numbered files. Anything else in the directory is left alone.
    pub fn is_numbered(name: &str) -> bool {
        let kinds = [Self::Segment, Self::Pack, Self::Checkpoint];
        name.split_once('.')
            .and_then(|(number, _)| number.parse().ok())
            .is_some_and(|number| kinds.iter().any(|kind| kind.file_name(number) == name))
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Manifest => "manifest",
            Self::Segment => "log",
            Self::Pack => "pack",
            Self::Checkpoint => "checkpoint",
        }
    }

    fn header(self) -> Vec<u8> {
        let mut header = [&MAGIC[..], &[self as u8], &FORMAT_VERSION.to_le_bytes(), &SHARD.to_le_bytes()].concat();
        header.extend(crc32c(&header).to_le_bytes());
        header
    }
}

/// An open file that names itself in its errors.
pub(crate) struct Named {
    pub name: String,
    file: Box<dyn File>,
}

impl Named {
    pub fn create(disk: &dyn Disk, name: String, kind: Kind) -> Result<Self> {
        let file = Self { file: disk.create(&name).in_file(&name)?, name };
        file.write(&kind.header(), 0)?;
        Ok(file)
    }

    pub fn open(disk: &dyn Disk, name: String, kind: Kind) -> Result<Self> {
        let file = Self { file: disk.open(&name).in_file(&name)?, name };
        let header = file.read_vec(0, HEADER_BYTES as usize)?;
        let version = u16::from_le_bytes([header[8], header[9]]);
        if header == kind.header() {
            Ok(file)
        } else if crc32c(&header[..12]).to_le_bytes() == header[12..] && version > FORMAT_VERSION {
            Err(Error::too_new(&file.name, format!("it has format version {version}")))
        } else {
            Err(file.damaged("its header is wrong"))
        }
    }

    pub fn damaged(&self, what: impl ToString) -> Error {
        Error::damaged(&self.name, what)
    }

    /// Returns false, having read nothing useful, if the read would wait for the device and `wait` is not set.
    pub fn read(&self, buffer: &mut [u8], position: u64, wait: bool) -> Result<bool> {
        if wait {
            self.file.read_at(buffer, position).in_file(&self.name).map(|()| true)
        } else {
            Ok(self.file.read_cached_at(buffer, position))
        }
    }

    pub fn read_vec(&self, position: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.read(&mut bytes, position, true)?;
        Ok(bytes)
    }

    /// Reads the record at `position`, which must end by `end`.
    pub fn read_record(&self, position: u64, end: u64) -> Result<Vec<u8>> {
        let header = self.read_vec(position, RECORD_HEADER_BYTES)?;
        let len = u32::from_le_bytes([header[0], header[1], header[2], header[3]]);
        let start = position + RECORD_HEADER_BYTES as u64;
        let bad = || self.damaged(format!("the record at byte {position} fails its checksum"));
        if start + u64::from(len) > end {
            return Err(bad());
        }
        let contents = self.read_vec(start, len as usize)?;
        if record_header(&contents)[..] == header { Ok(contents) } else { Err(bad()) }
    }

    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        postcard::from_bytes(bytes).map_err(|error| Error::undecodable(&self.name, error))
    }

    pub fn write(&self, bytes: &[u8], position: u64) -> Result<()> {
        self.file.write_at(bytes, position).in_file(&self.name)
    }

    pub fn size(&self) -> Result<u64> {
        self.file.size().in_file(&self.name)
    }

    pub fn resize(&self, size: u64) -> Result<()> {
        self.file.resize(size).in_file(&self.name)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync().in_file(&self.name)
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("our types always encode")
}

pub fn record_header(contents: &[u8]) -> [u8; RECORD_HEADER_BYTES] {
    let len = u32::try_from(contents.len()).expect("records are far below 4 GiB");
    let mut crc = Digest::new(CrcAlgorithm::Crc32Iscsi);
    crc.update(&len.to_le_bytes());
    crc.update(contents);
    (crc.finalize() << 32 | u64::from(len)).to_le_bytes()
}

/// Splits the first record off `bytes`, if it is whole and sound.
pub(crate) fn split_record(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (header, rest) = bytes.split_first_chunk::<RECORD_HEADER_BYTES>()?;
    let (contents, rest) = rest.split_at_checked(u64::from_le_bytes(*header) as u32 as usize)?;
    (record_header(contents) == *header).then_some((contents, rest))
}

/// Writes a new file of records from start to end.
pub(crate) struct RecordWriter {
    file: Named,
    buffer: Vec<u8>,
    flushed: u64,
}

impl RecordWriter {
    pub fn create(disk: &dyn Disk, name: String, kind: Kind) -> Result<Self> {
        Ok(Self { file: Named::create(disk, name, kind)?, buffer: Vec::new(), flushed: HEADER_BYTES })
    }

    pub fn position(&self) -> u64 {
        self.flushed + self.buffer.len() as u64
    }

    /// The record's contents are `pieces`, one after another.
    pub fn push(&mut self, pieces: &[&[u8]]) -> Result<()> {
        let start = self.buffer.len();
        self.buffer.extend([0; RECORD_HEADER_BYTES]);
        pieces.iter().for_each(|piece| self.buffer.extend_from_slice(piece));
        let (header, contents) = self.buffer[start..].split_at_mut(RECORD_HEADER_BYTES);
        header.copy_from_slice(&record_header(contents));
        if self.buffer.len() >= SYNC_EVERY_BYTES { self.flush() } else { Ok(()) }
    }

    /// Returns the synced file and its size.
    pub fn finish(mut self) -> Result<(Named, u64)> {
        self.flush()?;
        Ok((self.file, self.flushed))
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write(&self.buffer, self.flushed)?;
        self.flushed = self.position();
        self.buffer.clear();
        self.file.sync()
    }
}
