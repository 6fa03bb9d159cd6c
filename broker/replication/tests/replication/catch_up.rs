//! Replicas that join a cluster whose log is long gone.

use std::sync::atomic::Ordering;
use std::time::Duration;

use queuewright_storage::Disk;

use crate::network::{Faults, Network, SEGMENT_BYTES};
use crate::{eventually, has_file, queue};

#[tokio::test]
async fn a_catch_up_that_keeps_breaking_goes_on_where_it_stopped_while_sends_go_on() {
    const BACKLOG: u64 = 320;
    let network = Network::of(3).await;
    let first = network.node(0);
    for number in 0..BACKLOG {
        queue::send(&first, number, 32 << 10).await.unwrap();
    }
    // No connection carries a third of these 10 MiB, so a transfer that started again would never end.
    network.faults.send_replace(Faults { break_after_bytes: Some(3 << 20), ..Faults::default() });
    network.ask_for_voters(3).await;
    let mut acknowledged: Vec<u64> = (0..BACKLOG).collect();
    let keep_sending = async {
        for number in BACKLOG..=u64::MAX {
            acknowledged.extend(queue::send(&first, number, 100).await.map(|()| number));
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        () = keep_sending => unreachable!(),
        () = network.until_all_are_ready() => {}
    }
    assert!(acknowledged.len() as u64 > BACKLOG && network.breaks.load(Ordering::Relaxed) >= 6);
    for position in [1, 2] {
        assert!(has_file(&network.disks[position], ".pack"), "it caught up from the log");
        let stored = network.stored(position).await;
        assert!(stored.is_sorted_by(|a, b| a < b));
        assert!(acknowledged.iter().all(|number| stored.binary_search(number).is_ok()));
    }
}

/// Its full disk would make the whole cluster refuse sends.
#[tokio::test]
async fn a_learner_that_waits_for_a_missing_replica_reclaims_its_disk() {
    let network = Network::of(2).await;
    let (leader, learner) = (network.node(0), network.node(1));
    network.ask_for_voters(3).await;
    let is_level = async || learner.status().applied_index == leader.status().applied_index;
    for number in 0..128 {
        eventually("the learner to keep up", is_level).await;
        queue::send(&leader, number, SEGMENT_BYTES as usize / 2).await.unwrap();
        queue::delete(&leader, &queue::receive(&leader).await.unwrap()[0]).await.unwrap();
    }
    let used = || network.disks[1].space().map(|space| space.total_bytes - space.free_bytes).unwrap();
    eventually("the learner to reclaim", async || used() < 16 * SEGMENT_BYTES).await;
    assert!(!learner.is_ready());
}
