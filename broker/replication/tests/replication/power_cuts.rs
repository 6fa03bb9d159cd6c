//! One node under load, whose power fails at random steps: while it starts, appends, checkpoints and compacts.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::error::Error as AnyError;

use futures::future::join_all;
use queuewright_replication::{Error, Node};
use queuewright_storage::SimulatedDisk;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::{PATIENCE, has_file, queue, start};

const SEGMENT_BYTES: u64 = 8 << 10;
const CUTS: u32 = 30;
/// One message in this many is never deleted, so that files can be reclaimed only by compaction.
const KEEP_EVERY: u64 = 16;

#[derive(Default)]
struct History {
    issued: u64,
    sent: BTreeSet<u64>,
    /// A delete was tried, so these may or may not be there.
    doomed: BTreeSet<u64>,
    deleted: BTreeSet<u64>,
}

async fn work(node: &Node, history: &RefCell<History>) -> Result<!, Error> {
    loop {
        history.borrow_mut().issued += 1;
        let number = history.borrow().issued;
        queue::send(node, number, 100 + number as usize * 37 % 1400).await?;
        history.borrow_mut().sent.insert(number);
        for message in queue::receive(node).await? {
            let number = queue::number_of(node, message.body).await?;
            if !number.is_multiple_of(KEEP_EVERY) {
                history.borrow_mut().doomed.insert(number);
                queue::delete(node, &message).await?;
                history.borrow_mut().deleted.insert(number);
            }
        }
    }
}

/// Returns once the power has failed, or with what is wrong with the messages that the node came up with.
async fn check_and_work(node: &Node, history: &RefCell<History>) -> Result<(), String> {
    if node.initialize().await.is_err() {
        return Ok(());
    }
    node.ready().await;
    let Ok(stored) = queue::stored(node).await else { return Ok(()) };
    let has = |number: &&u64| stored.binary_search(number).is_ok();
    if let Some(number) = history.borrow().sent.difference(&history.borrow().doomed).find(|number| !has(number)) {
        return Err(format!("message {number} is lost"));
    }
    if let Some(number) = history.borrow().deleted.iter().find(has) {
        return Err(format!("message {number} is back after its delete"));
    }
    if let Some(pair) = stored.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(format!("message {} is there twice", pair[0]));
    }
    if queue::create(node).await.is_ok() {
        join_all((0..6).map(|_| work(node, history))).await;
    }
    Ok(())
}

async fn live_until_the_cut(disk: &SimulatedDisk, history: &RefCell<History>) -> Result<(), Box<dyn AnyError>> {
    let fault = match start(disk, SEGMENT_BYTES, None).await {
        Ok(node) => {
            let life = async {
                tokio::select! {
                    Err(wrong) = check_and_work(&node, history) => Err(wrong),
                    fault = node.faulted() => Ok(fault),
                }
            };
            let fault = tokio::time::timeout(PATIENCE, life).await.expect("the node hangs");
            let _ = node.shut_down().await;
            fault?
        }
        Err(fault) => fault,
    };
    if disk.has_power() || fault.to_string().contains("damaged") { Err(fault.into()) } else { Ok(()) }
}

async fn survive_cuts(seed: u64, syncs_lie: bool) -> Result<(), Box<dyn AnyError>> {
    let (mut rng, history) = (SmallRng::seed_from_u64(seed), RefCell::default());
    let (mut disk, mut cuts, mut cuts_after_compaction) = (SimulatedDisk::default(), 0, 0);
    while cuts < CUTS || cuts_after_compaction < CUTS / 2 {
        assert!(cuts < 20 * CUTS, "nothing was ever compacted");
        if syncs_lie {
            disk.ignore_syncs();
        }
        let most_steps = if rng.random_bool(0.25) { 30 } else { 700 };
        disk.cut_power_after(rng.random_range(1..most_steps));
        live_until_the_cut(&disk, &history).await.map_err(|error| format!("seed {seed}, cut {cuts}: {error}"))?;
        disk = disk.reboot(rng.random());
        cuts += 1;
        cuts_after_compaction += u32::from(has_file(&disk, ".pack") && has_file(&disk, ".checkpoint"));
    }
    assert!(history.borrow().deleted.len() > 100);
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_acknowledged_send_is_lost_and_no_acknowledged_delete_is_undone() {
    let seeds = std::env::var("QUEUEWRIGHT_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        survive_cuts(seed, false).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_disk_whose_syncs_lie_fails_that_test() {
    let error = survive_cuts(0, true).await.unwrap_err().to_string();
    assert!(["is lost", "is back", "is damaged"].iter().any(|sign| error.contains(sign)), "{error}");
}
