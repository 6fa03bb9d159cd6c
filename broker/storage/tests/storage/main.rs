//! The store through its public interface, on a simulated disk. `QUEUEWRIGHT_TEST_SEEDS` asks for more random runs.

mod damage;
mod model;
mod power_cuts;
mod space;

use std::sync::Arc;

use queuewright_storage::{Entry, Extent, Mark, Options, Pinned, Recovered, Result, SimulatedDisk, Store};
use rand::Rng;
use rand::rngs::SmallRng;

const SEGMENT_BYTES: u64 = 4096;
const OPTIONS: Options = Options { segment_bytes: SEGMENT_BYTES, spare_segments: 2, cache_bytes: 0 };

fn start(disk: &SimulatedDisk, options: Options) -> Result<Store> {
    Recovered::open(Arc::new(disk.clone()))?.start(options)
}

fn mark(index: u64) -> Mark {
    Mark { index, label: format!("entry {index}").into_bytes() }
}

/// An entry of random bytes, with one body for each length.
fn entry(rng: &mut SmallRng, index: u64, lengths: &[u32]) -> (Entry, Vec<Extent>) {
    let (mut extents, mut offset) = (Vec::new(), 0);
    for &len in lengths {
        extents.push(Extent { entry: index, offset, len });
        offset += len;
    }
    let mut bytes = |len| {
        let mut bytes = vec![0; len];
        rng.fill_bytes(&mut bytes);
        bytes.into()
    };
    (Entry { index, head: bytes(index as usize % 24), bodies: bytes(offset as usize) }, extents)
}

fn body(entry: &Entry, extent: Extent) -> &[u8] {
    &entry.bodies[extent.offset as usize..][..extent.len as usize]
}

fn copied(files: &Pinned, extents: &[Extent]) -> Result<Vec<Vec<u8>>> {
    let mut bodies = Vec::new();
    files.copy(extents, |_, body| {
        bodies.push(body.to_vec());
        Result::<()>::Ok(())
    })?;
    Ok(bodies)
}

/// Checkpoints at `index`, purges that far, and reclaims all but `live`.
fn settle(store: &Store, index: u64, live: &[Extent], thorough: bool) {
    let mut checkpoint = store.begin_checkpoint().unwrap();
    checkpoint.push(b"the caller's state").unwrap();
    store.commit_checkpoint(checkpoint, mark(index)).unwrap();
    store.purge(mark(index)).unwrap();
    store.reclaim(index, || live.iter().copied(), thorough, || true).unwrap();
}
