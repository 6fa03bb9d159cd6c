//! The faults. Each is over when `inflict` returns, though the cluster may still be recovering from it.

use std::fs;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rustix::process::Signal;

use crate::cluster::{Cluster, SLOTS};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillLeader,
    KillOne,
    KillAll,
    Terminate,
    Pause,
    Isolate,
    /// It can send, but hears nothing.
    Deafen,
    /// It hears, but nothing that it sends arrives.
    Mute,
    /// Two replicas cannot reach each other, and both can reach the rest.
    Bridge,
    Wipe,
    FlipBit,
    Grow,
    Shrink,
}

impl Fault {
    pub const ALL: [Self; 13] = {
        use Fault::*;
        [KillLeader, KillOne, KillAll, Terminate, Pause, Isolate, Deafen, Mute, Bridge, Wipe, FlipBit, Grow, Shrink]
    };

    pub async fn inflict(self, cluster: &mut Cluster, rng: &mut SmallRng) {
        let leader = cluster.leader().await;
        let anyone = *cluster.roster.choose(rng).unwrap();
        let victim = if rng.random_bool(0.5) { leader } else { anyone };
        let others: Vec<usize> = cluster.roster.iter().copied().filter(|slot| *slot != victim).collect();
        // Some end before an election could, and some long after.
        let lasts = tokio::time::sleep(Duration::from_millis(rng.random_range(0..2500)));
        match self {
            Self::KillLeader | Self::KillOne | Self::KillAll => {
                let slots = match self {
                    Self::KillLeader => vec![leader],
                    Self::KillOne => vec![anyone],
                    _ => cluster.roster.clone(),
                };
                slots.iter().for_each(|slot| cluster.signal(*slot, Signal::KILL));
                slots.iter().for_each(|slot| cluster.kill(*slot));
                lasts.await;
                slots.iter().for_each(|slot| cluster.start(*slot));
            }
            Self::Terminate => cluster.terminate(victim).await,
            Self::Pause => {
                cluster.signal(victim, Signal::STOP);
                lasts.await;
                cluster.signal(victim, Signal::CONT);
            }
            Self::Isolate | Self::Deafen | Self::Mute | Self::Bridge => {
                let (outward, inward) =
                    (others.iter().map(|other| (victim, *other)), others.iter().map(|other| (*other, victim)));
                cluster.cut(match self {
                    Self::Deafen => inward.collect(),
                    Self::Mute => outward.collect(),
                    Self::Bridge => outward.take(1).chain(inward.take(1)).collect(),
                    _ => outward.chain(inward).collect(),
                });
                lasts.await;
                cluster.cut([].into());
            }
            Self::Wipe | Self::FlipBit => {
                // The promise covers the loss of one volume at a time.
                cluster.settle().await;
                cluster.kill(victim);
                match self {
                    Self::Wipe => fs::remove_dir_all(cluster.data_dir(victim)).unwrap(),
                    _ => flip_bit(cluster, victim, rng),
                }
                cluster.start(victim);
                cluster.settle().await;
            }
            Self::Grow | Self::Shrink => {
                cluster.settle().await;
                // The way back to three ends on other replicas than it began with.
                for count in [if matches!(self, Self::Grow) { 5 } else { 1 }, 3] {
                    let mut slots: Vec<usize> = (0..SLOTS).collect();
                    slots.shuffle(rng);
                    slots.sort_by_key(|slot| !cluster.roster.contains(slot));
                    slots.truncate(count);
                    cluster.resize(slots).await;
                }
            }
        }
    }
}

fn flip_bit(cluster: &Cluster, slot: usize, rng: &mut SmallRng) {
    let mut files = cluster.copy_files(slot);
    files.retain(|(_, bytes)| !bytes.is_empty());
    files.sort();
    // Any file may be hit, but mostly one that every start reads.
    if rng.random_bool(0.7) {
        let newest_log =
            files.iter().map(|(path, _)| path.clone()).rfind(|path| path.extension().is_some_and(|kind| kind == "log"));
        files.retain(|(path, _)| path.ends_with("manifest") || Some(path) == newest_log.as_ref());
    }
    let (path, mut bytes) = files.choose(rng).unwrap().clone();
    let used = bytes.iter().rposition(|byte| *byte != 0).unwrap_or(0);
    bytes[rng.random_range(0..=used)] ^= 1 << rng.random_range(0..8);
    fs::write(path, bytes).unwrap();
}
