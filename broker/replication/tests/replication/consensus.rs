//! Commands apply once, and reads are current, whatever the links do.

use std::time::Duration;

use futures::future::join_all;
use queuewright_replication::{Error, Node};
use queuewright_state::{Command, QueueId};

use crate::network::{Faults, Network};
use crate::{eventually, queue};

fn applied(node: &Node) -> u64 {
    node.status().applied_index.unwrap()
}

#[tokio::test]
async fn a_proposal_that_is_sent_again_applies_once() {
    let network = Network::of_voters(3).await;
    // On a slow machine the follower may lose its leader before it sends again, and then this starts over.
    for number in 0..50 {
        let position = network.leader().await;
        let (leader, deaf) = (network.node(position), (position + 1) % 3);
        network.stored(deaf).await;
        network.faults.send_replace(Faults { deaf: Some(deaf), ..Faults::default() });
        let (before, follower) = (applied(&leader), network.node(deaf));
        let sending = tokio::spawn(async move { queue::send(&follower, number, 100).await });
        eventually("two copies in the log", async || applied(&leader) >= before + 2 || sending.is_finished()).await;
        let repeated = !sending.is_finished();
        network.faults.send_replace(Faults::default());
        let acknowledged = sending.await.unwrap().is_ok();
        for position in 0..3 {
            let copies = network.stored(position).await.into_iter().filter(|stored| *stored == number).count();
            assert!(copies == 1 || copies == 0 && !acknowledged, "node {position} has {copies} copies");
        }
        if repeated && acknowledged {
            return;
        }
    }
    panic!("no proposal was ever sent again");
}

#[tokio::test]
async fn a_deposed_leader_confirms_no_read_and_acknowledges_no_send() {
    let network = Network::of_voters(3).await;
    let position = network.leader().await;
    let (old, other) = (network.node(position), network.node((position + 1) % 3));
    network.faults.send_replace(Faults { deaf: Some(position), mute: Some(position), ..Faults::default() });
    let in_the_majority = async {
        eventually("a send without the old leader", async || queue::send(&other, 1, 100).await.is_ok()).await;
        old.confirm().await
    };
    let (sent, confirmed) = tokio::join!(queue::send(&old, 2, 100), in_the_majority);
    assert_eq!((sent, confirmed), (Err(Error::Unavailable), Err(Error::Unavailable)));
    assert_eq!(queue::stored(&old).await, Ok(Vec::new()));

    network.faults.send_replace(Faults::default());
    let mut stored = network.stored(position).await;
    stored.dedup();
    assert_eq!(stored, [1]);
}

#[tokio::test]
async fn a_follower_of_a_leader_without_a_majority_is_out_of_touch() {
    let network = Network::of_voters(5).await;
    let position = network.leader().await;
    let follower = network.node((position + 1) % 5);
    eventually("contact", async || follower.status().in_touch).await;
    for lost in 2..5 {
        network.node((position + lost) % 5).shut_down().await.unwrap();
    }
    eventually("the follower to notice", async || !follower.in_touch()).await;
    // Longer than the leader rests between its calls.
    for _ in 0..30 {
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert!(!follower.in_touch());
    }
    assert_eq!(follower.confirm().await, Err(Error::Unavailable));
}

#[tokio::test]
async fn a_follower_replaces_a_link_to_the_leader_that_died_in_silence() {
    let network = Network::of_voters(3).await;
    let position = (network.leader().await + 1) % 3;
    let follower = network.node(position);
    eventually("a first send", async || queue::send(&follower, 1, 100).await.is_ok()).await;
    network.faults.send_replace(Faults { swallowed: Some(position), ..Faults::default() });
    eventually("a send on a new link", async || queue::send(&follower, 2, 100).await.is_ok()).await;
    assert!(network.stored(position).await.contains(&2));
}

/// An entry that is too large for a peer's frame could never be replicated, and would stop the cluster for good.
#[tokio::test]
async fn large_commands_without_bodies_are_spread_over_entries() {
    let node = Network::of(1).await.node(0);
    let large = Command::EditTags { queue: QueueId(0), set: Default::default(), remove: vec!["x".repeat(1 << 20)] };
    let before = applied(&node);
    let outcomes = join_all((0..8).map(|_| node.submit(large.clone(), Vec::new()))).await;
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Refused(_)))));
    assert!(applied(&node) >= before + 4);
}
