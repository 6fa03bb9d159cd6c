//! Real broker processes under load, with real faults, judged only by what their clients saw.
//!
//! `QUEUEWRIGHT_FAULTS` and `QUEUEWRIGHT_SEED` make a longer or a different run, and `QUEUEWRIGHT_BIN` tests another
//! build.

// Each replica gets a loopback address of its own, which only Linux has without setup.
#![cfg(target_os = "linux")]

mod checker;
mod cluster;
mod links;
mod load;
mod nemesis;

use std::collections::BTreeSet;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use self::checker::{Kind, check};
use self::cluster::Cluster;
use self::load::{Ignore, Load};
use self::nemesis::Fault;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

async fn assert_sound(cluster: &mut Cluster, load: Load) {
    load.coverage(cluster).await;
    let history = load.drain(cluster).await;
    println!("{}", history.summary());
    let violations = check(&history);
    assert!(violations.is_empty(), "{} violations: {:#?}", violations.len(), &violations[..violations.len().min(10)]);
}

async fn kinds_found(cluster: &mut Cluster, load: Load) -> BTreeSet<Kind> {
    check(&load.drain(cluster).await).into_iter().map(|violation| violation.kind).collect()
}

#[tokio::test]
async fn one_broker_killed_at_random_moments_loses_and_revives_nothing() {
    let mut rng = SmallRng::seed_from_u64(setting("QUEUEWRIGHT_SEED", 1));
    let mut cluster = Cluster::standalone().await;
    let load = Load::start(&mut cluster, None).await;
    for _ in 0..40 {
        // Some kills land during recovery, and the others after the load has got going again.
        if rng.random_bool(0.75) {
            load.progress(&mut cluster, 20).await;
        }
        tokio::time::sleep(Duration::from_millis(rng.random_range(0..150))).await;
        cluster.kill(0);
        cluster.start(0);
    }
    assert_sound(&mut cluster, load).await;
}

#[tokio::test]
async fn replicas_keep_every_promise_through_every_kind_of_fault() {
    let (seed, count) = (setting("QUEUEWRIGHT_SEED", 1), setting("QUEUEWRIGHT_FAULTS", Fault::ALL.len() as u64));
    let mut rng = SmallRng::seed_from_u64(seed);
    let mut cluster = Cluster::replicated().await;
    let load = Load::start(&mut cluster, None).await;
    let mut deck = Vec::new();
    for number in 1..=count {
        if deck.is_empty() {
            deck = Fault::ALL.to_vec();
            deck.shuffle(&mut rng);
        }
        let fault = deck.pop().unwrap();
        println!("seed {seed}, fault {number}: {fault:?}");
        fault.inflict(&mut cluster, &mut rng).await;
        load.progress(&mut cluster, 30).await;
    }
    cluster.settle().await;
    println!(
        "{} snapshots sent, {} replicas rebuilt",
        cluster.logged("sending a snapshot"),
        cluster.logged("rebuilding from")
    );
    assert_sound(&mut cluster, load).await;
}

/// This is what a broker that answered before its fsync would look like after a power cut.
#[tokio::test]
async fn the_checker_catches_a_broker_that_forgets() {
    let mut cluster = Cluster::standalone().await;
    let load = Load::start(&mut cluster, None).await;
    load.pause_consumers(true);
    load.sends(&mut cluster, 200).await;
    cluster.kill(0);
    let earlier = cluster.copy_files(0);
    cluster.start(0);
    load.pause_consumers(false);
    load.progress(&mut cluster, 100).await;
    load.pause_consumers(true);
    load.sends(&mut cluster, 200).await;
    cluster.kill(0);
    cluster.put_back(0, earlier);
    cluster.start(0);
    load.pause_consumers(false);
    let found = kinds_found(&mut cluster, load).await;
    assert!(found.is_superset(&[Kind::Lost, Kind::Revived].into()), "{found:?}");
}

#[tokio::test]
async fn the_checker_catches_a_broker_that_ignores_timeouts_groups_or_deduplication() {
    for (sabotage, expected) in [
        (Ignore::Visibility, Kind::TwoHolders),
        (Ignore::Groups, Kind::OutOfOrder),
        (Ignore::Deduplication, Kind::StoredTwice),
    ] {
        let mut cluster = Cluster::standalone().await;
        let load = Load::start(&mut cluster, Some(sabotage)).await;
        load.progress(&mut cluster, 1000).await;
        let found = kinds_found(&mut cluster, load).await;
        assert!(found.contains(&expected), "{sabotage:?} gave {found:?}");
    }
}
