//! Disk use follows the live bytes, and compaction comes to rest.

use queuewright_storage::{Extent, Options, SimulatedDisk, lowest_extents};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::{OPTIONS, SEGMENT_BYTES, copied, entry, settle, start};

fn used_bytes(disk: &SimulatedDisk) -> u64 {
    disk.contents().values().map(|bytes| bytes.len() as u64).sum()
}

#[test]
fn old_bodies_pin_only_themselves() {
    // The open segment, the spares, the tolerated waste, and the small files.
    const FIXED_BYTES: u64 = 7 * SEGMENT_BYTES;
    for survival in [0.0, 0.02, 0.3, 0.55, 1.0] {
        let (disk, mut rng) = (SimulatedDisk::default(), SmallRng::seed_from_u64(4));
        let store = start(&disk, OPTIONS).unwrap();
        let mut live: Vec<Extent> = Vec::new();
        for index in 0..600 {
            let (entry, extents) = entry(&mut rng, index, &[200; 3]);
            store.append(vec![entry], |result| result.unwrap());
            live.extend(extents.into_iter().filter(|_| index == 0 || rng.random_bool(survival)));
            if index % 30 == 29 {
                live.retain(|extent| extent.entry == 0 || rng.random_bool(0.9));
                settle(&store, index, &live, false);
                let (used, needed) = (used_bytes(&disk), live.len() as u64 * 200);
                assert!(used <= needed * 22 / 10 + FIXED_BYTES, "{used} bytes for {needed}, at survival {survival}");
            }
        }
        assert_eq!(copied(&store.pin().unwrap(), &live).unwrap().len(), live.len());
    }
}

#[test]
fn an_unchanged_live_set_is_not_rewritten_for_ever() {
    for (len, keep_every) in [(1, 4), (8, 3), (60, 50), (60, 3), (1000, 3)] {
        let (disk, mut rng) = (SimulatedDisk::default(), SmallRng::seed_from_u64(5));
        let store = start(&disk, Options { segment_bytes: 16 << 10, ..OPTIONS }).unwrap();
        let (entries, extents): (Vec<_>, Vec<_>) = (0..900).map(|index| entry(&mut rng, index, &[len; 3])).unzip();
        store.append(entries, |result| result.unwrap());
        let live: Vec<Extent> = extents.into_iter().flatten().step_by(keep_every).collect();
        let names_after_reclaim = || {
            settle(&store, 899, &live, true);
            disk.contents().into_keys().filter(|name| name.ends_with(".pack")).collect::<Vec<_>>()
        };
        let rounds: Vec<_> = (0..3).map(|_| names_after_reclaim()).collect();
        assert!(!rounds[0].is_empty());
        assert_eq!(rounds[1], rounds[2], "bodies of {len} bytes");
    }
}

#[test]
fn dead_segments_are_written_over_and_their_old_frames_do_not_count() {
    let (disk, mut rng) = (SimulatedDisk::default(), SmallRng::seed_from_u64(6));
    let store = start(&disk, OPTIONS).unwrap();
    store.append((0..40).map(|index| entry(&mut rng, index, &[400]).0).collect(), |result| result.unwrap());
    settle(&store, 39, &[], false);
    assert!(store.has_spares());
    let (files_before, mut end) = (disk.contents().len(), 40);
    while store.has_spares() {
        store.append(vec![entry(&mut rng, end, &[400]).0], |result| result.unwrap());
        store.flush().unwrap();
        end += 1;
    }
    assert_eq!(disk.contents().len(), files_before);
    assert_eq!(start(&disk.reboot(0), OPTIONS).unwrap().range(), 40..end);
}

#[test]
fn nothing_is_reclaimed_for_a_checkpoint_that_is_not_the_committed_one() {
    let (disk, mut rng) = (SimulatedDisk::default(), SmallRng::seed_from_u64(7));
    let store = start(&disk, OPTIONS).unwrap();
    let (entries, extents): (Vec<_>, Vec<_>) = (0..40).map(|index| entry(&mut rng, index, &[400])).unzip();
    store.append(entries, |result| result.unwrap());
    let live = extents[..30].concat();
    settle(&store, 29, &live, true);
    store.reclaim(39, std::iter::empty, true, || true).unwrap();
    assert_eq!(copied(&store.pin().unwrap(), &live).unwrap().len(), 30);
}

#[test]
fn lowest_extents_pages_through_all_in_order() {
    let sorted: Vec<Extent> = (0..500).map(|n| Extent { entry: n / 3, offset: n as u32 % 3 * 10, len: 10 }).collect();
    let mut shuffled = sorted.clone();
    shuffled.shuffle(&mut SmallRng::seed_from_u64(8));
    for limit in [1, 7, 250, 500, 501] {
        let mut after = None;
        for page in sorted.chunks(limit) {
            assert_eq!(lowest_extents(shuffled.iter().copied(), after, limit), page);
            after = page.last().copied();
        }
        assert_eq!(lowest_extents(shuffled.iter().copied(), after, limit), []);
    }
}
