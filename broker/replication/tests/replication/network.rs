//! Up to five nodes, whose addresses are their positions, and the faults of the connections between them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::FutureExt;
use parking_lot::Mutex;
use queuewright_control::Role;
use queuewright_replication::{Dialer, Duplex, Node};
use queuewright_storage::SimulatedDisk;
use tokio::io::{AsyncReadExt, DuplexStream, copy, duplex, split};
use tokio::sync::watch;

use crate::{eventually, queue, start};

pub const SEGMENT_BYTES: u64 = 64 << 10;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Default)]
pub struct Faults {
    /// Nobody can call this node.
    pub deaf: Option<usize>,
    /// This node can call nobody.
    pub mute: Option<usize>,
    /// When this is set, the connections that the node has open go on taking bytes, and deliver none.
    pub swallowed: Option<usize>,
    /// A new connection breaks once its caller has sent this much.
    pub break_after_bytes: Option<u64>,
}

#[derive(Default)]
pub struct Network {
    nodes: Mutex<Vec<Node>>,
    pub disks: [SimulatedDisk; 5],
    pub faults: watch::Sender<Faults>,
    pub breaks: AtomicU64,
}

impl Network {
    /// The first node is a cluster of one with a queue, and the others are empty.
    pub async fn of(count: usize) -> Arc<Self> {
        let network = Arc::new(Self::default());
        for position in 0..count {
            let node = start(&network.disks[position], SEGMENT_BYTES, Some(network.dialer(position))).await.unwrap();
            network.nodes.lock().push(node);
        }
        network.node(0).initialize().await.unwrap();
        network.node(0).ready().await;
        queue::create(&network.node(0)).await.unwrap();
        network
    }

    pub async fn of_voters(count: usize) -> Arc<Self> {
        let network = Self::of(count).await;
        network.ask_for_voters(count).await;
        network.until_all_are_ready().await;
        network
    }

    pub fn node(&self, position: usize) -> Node {
        self.nodes.lock()[position].clone()
    }

    pub async fn ask_for_voters(&self, count: usize) {
        self.node(0).set_roster((0..count).map(|position| position.to_string()).collect()).await.unwrap();
    }

    pub async fn until_all_are_ready(&self) {
        eventually("every node to vote", async || self.nodes.lock().iter().all(Node::is_ready)).await;
    }

    pub async fn leader(&self) -> usize {
        let mut found = None;
        let leads = |node: &Node| node.status().role == Role::Leader && node.status().in_touch;
        eventually("a leader", async || {
            found = self.nodes.lock().iter().position(leads);
            found.is_some()
        })
        .await;
        found.unwrap()
    }

    /// What a node holds once it has caught up.
    pub async fn stored(&self, position: usize) -> Vec<u64> {
        let node = self.node(position);
        eventually("a current read", async || node.confirm().await.is_ok()).await;
        queue::stored(&node).await.unwrap()
    }

    fn dialer(self: &Arc<Self>, from: usize) -> Dialer {
        let network = self.clone();
        Arc::new(move |address| std::future::ready(network.connect(from, address.parse().unwrap())).boxed())
    }

    fn connect(self: &Arc<Self>, from: usize, to: usize) -> io::Result<Box<dyn Duplex>> {
        let node = self.nodes.lock().get(to).cloned().ok_or(io::ErrorKind::ConnectionRefused)?;
        let ((caller, near), (far, callee)) = (duplex(BUFFER_BYTES), duplex(BUFFER_BYTES));
        tokio::spawn(async move { node.serve_peer(callee).await });
        tokio::spawn(self.clone().carry(from, to, near, far));
        Ok(Box::new(caller))
    }

    async fn carry(self: Arc<Self>, from: usize, to: usize, near: DuplexStream, far: DuplexStream) {
        let (mut faults, at_first) = (self.faults.subscribe(), *self.faults.borrow());
        let ((near_in, mut near_out), (mut far_in, mut far_out)) = (split(near), split(far));
        let mut near_in = near_in.take(at_first.break_after_bytes.unwrap_or(u64::MAX));
        let is_cut = |now: &Faults| now.deaf == Some(to) || now.mute == Some(from);
        let is_swallowed = |now: &Faults| now.swallowed == Some(from) && at_first.swallowed.is_none();
        let struck = faults.wait_for(|now| is_cut(now) || is_swallowed(now)).map(|now| is_swallowed(&now.unwrap()));
        let swallow = tokio::select! {
            biased;
            swallow = struck => swallow,
            _ = copy(&mut near_in, &mut far_out) => false,
            _ = copy(&mut far_in, &mut near_out) => false,
        };
        self.breaks.fetch_add(u64::from(near_in.limit() == 0), Ordering::Relaxed);
        if swallow {
            let _ = copy(&mut near_in, &mut tokio::io::sink()).await;
        }
    }
}
