//! Damage is named and never repaired. Only a write that was never synced may be cut off.

use std::assert_matches;
use std::collections::BTreeMap;
use std::sync::Arc;

use queuewright_storage::{
    Directory, Disk, Entry, Error, Extent, Options, Recovered, Result, SimulatedDisk, record_header,
};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::{OPTIONS, copied, entry, mark, settle, start};

const SMALL: Options = Options { segment_bytes: 512, ..OPTIONS };

type Files = BTreeMap<String, Vec<u8>>;

/// A closed store with a pack, a checkpoint, sealed segments on both sides of it, and an open one.
struct Specimen {
    files: Files,
    entries: Vec<Entry>,
    live: Vec<Extent>,
}

#[derive(Debug, PartialEq)]
struct Reading {
    checkpoint: Vec<Vec<u8>>,
    entries: Vec<Entry>,
    bodies: Vec<Vec<u8>>,
}

fn disk_with(files: &Files) -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    files.iter().for_each(|(name, bytes)| disk.create(name).unwrap().write_at(bytes, 0).unwrap());
    disk
}

impl Specimen {
    fn new() -> Self {
        let (disk, mut rng) = (SimulatedDisk::default(), SmallRng::seed_from_u64(1));
        let store = start(&disk, SMALL).unwrap();
        let (entries, extents): (Vec<_>, Vec<_>) = (0..17).map(|index| entry(&mut rng, index, &[30, 40])).unzip();
        store.append(entries.clone(), |result| result.unwrap());
        let live: Vec<Extent> = extents[..11].iter().map(|extents| extents[1]).collect();
        settle(&store, 10, &live, true);
        store.close().unwrap();
        let files = disk.contents();
        let count = |ending| files.keys().filter(|name| name.ends_with(ending)).count();
        assert!(count(".pack") >= 1 && count(".checkpoint") == 1 && count(".log") >= 3, "{:?}", files.keys());
        Self { files, entries, live }
    }

    /// Reads all that matters, as a starting broker and then its compaction would.
    fn read(&self, files: &Files) -> Result<Reading> {
        let disk = disk_with(files);
        let opened = Recovered::open(Arc::new(disk.clone())).and_then(|recovered| {
            let records = recovered.checkpoint()?.into_iter().flat_map(|(_, reader)| reader);
            Ok((records.collect::<Result<_>>()?, recovered))
        });
        assert!(disk.contents() == *files, "opening changed a file");
        let (checkpoint, recovered) = opened?;
        let store = recovered.start(SMALL)?;
        let entries = store.entries(store.range(), true, usize::MAX)?;
        Ok(Reading { checkpoint, entries, bodies: copied(&store.pin()?, &self.live)? })
    }

    fn read_changed(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) -> Result<Reading> {
        let mut files = self.files.clone();
        change(files.get_mut(name).unwrap());
        self.read(&files)
    }
}

fn blames(result: &Result<Reading>, name: &str) -> bool {
    matches!(result, Err(Error::Damaged { file, .. }) if file == name)
}

#[test]
fn a_flipped_bit_in_any_byte_is_either_named_or_in_unused_space() {
    let specimen = Specimen::new();
    let sound = specimen.read(&specimen.files).unwrap();
    assert_eq!(sound.entries, specimen.entries[11..]);
    for (name, bytes) in &specimen.files {
        for at in 0..bytes.len() {
            let result = specimen.read_changed(name, |bytes| bytes[at] ^= 1 << (at % 8));
            // Only segments have unused space.
            let harmless = name.ends_with(".log") && result.as_ref().is_ok_and(|reading| *reading == sound);
            assert!(harmless || blames(&result, name), "{name}, byte {at}: {result:?}");
        }
    }
}

#[test]
fn a_cut_or_missing_file_is_named() {
    let specimen = Specimen::new();
    for (name, bytes) in &specimen.files {
        for len in [0, 10, 16, 20, bytes.len() / 2, bytes.len() - 1] {
            assert!(blames(&specimen.read_changed(name, |bytes| bytes.truncate(len)), name), "{name} cut to {len}");
        }
        let mut files = specimen.files.clone();
        files.remove(name);
        assert!(blames(&specimen.read(&files), name), "{name} missing");
    }
}

#[test]
fn a_newer_format_is_refused_in_any_file() {
    let specimen = Specimen::new();
    for name in specimen.files.keys() {
        let result = specimen.read_changed(name, |bytes| {
            bytes[8] = 2;
            let crc = crc_fast::crc32_iscsi(&bytes[..12]);
            bytes[12..16].copy_from_slice(&crc.to_le_bytes());
        });
        assert_matches!(&result, Err(Error::TooNew { file, .. }) if file == name);
    }
}

#[test]
fn a_sound_manifest_that_cannot_be_decoded_is_newer_data() {
    let contents = [0xff; 40];
    let result = Specimen::new().read_changed("manifest", |bytes| {
        *bytes = [&bytes[..16], &record_header(&contents), &contents].concat();
    });
    assert_matches!(&result, Err(Error::TooNew { file, .. }) if file == "manifest");
}

#[test]
fn a_replaced_checkpoint_that_has_already_gone_is_no_damage() {
    let disk = disk_with(&Specimen::new().files);
    let store = start(&disk, SMALL).unwrap();
    let old = disk.list().unwrap().into_iter().find(|name| name.ends_with(".checkpoint")).unwrap();
    disk.remove(&old).unwrap();
    store.commit_checkpoint(store.begin_checkpoint().unwrap(), mark(12)).unwrap();
    store.close().unwrap();
    assert_eq!(start(&disk, SMALL).unwrap().checkpoint().unwrap().0, mark(12));
}

#[test]
fn a_torn_write_is_cut_and_its_whole_frames_never_return() {
    let (disk, mut rng) = (SimulatedDisk::default(), SmallRng::seed_from_u64(2));
    let store = start(&disk, OPTIONS).unwrap();
    let entries: Vec<Entry> = (0..3).map(|index| entry(&mut rng, index, &[100]).0).collect();
    store.append(entries[..1].to_vec(), |result| result.unwrap());
    store.close().unwrap();

    let disk = disk.reboot(0);
    let store = start(&disk, OPTIONS).unwrap();
    let (sender, synced) = std::sync::mpsc::channel();
    let watched = disk.clone();
    // At this moment nothing has vouched for the write yet.
    store.append(entries[1..].to_vec(), move |_| sender.send(watched.contents()).unwrap());
    let mut files = synced.recv().unwrap();
    let segment = files.get_mut("0000000001.log").unwrap();
    let at = segment.windows(100).position(|bytes| bytes == entries[1].bodies).unwrap();
    segment[at..at + 50].fill(0);

    let disk = disk_with(&files);
    let store = start(&disk, OPTIONS).unwrap();
    assert_eq!(store.range(), 0..1);
    // A frame of the same length puts the old third one just where the next belongs.
    let (sender, synced) = std::sync::mpsc::channel();
    store.append(vec![entry(&mut rng, 1, &[100]).0], move |_| sender.send(disk.contents()).unwrap());
    assert_eq!(start(&disk_with(&synced.recv().unwrap()), OPTIONS).unwrap().range(), 0..2);
}

#[test]
fn a_real_directory_has_one_user_at_a_time_and_keeps_foreign_files() {
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join("a/data");
    let open = || Recovered::open(Arc::new(Directory::lock(&path)?))?.start(OPTIONS);
    let store = open().unwrap();
    assert!(matches!(open(), Err(Error::Locked)));
    std::fs::write(path.join("1.log"), "not ours").unwrap();
    let (written, node_id) = (vec![entry(&mut SmallRng::seed_from_u64(3), 0, &[9000]).0], store.node_id());
    store.append(written.clone(), |result| result.unwrap());
    store.close().unwrap();
    drop(store);

    let store = open().unwrap();
    assert_eq!((store.node_id(), store.starts()), (node_id, 2));
    assert_eq!(store.entries(0..1, true, usize::MAX).unwrap(), written);
    assert!(path.join("1.log").exists());
}
