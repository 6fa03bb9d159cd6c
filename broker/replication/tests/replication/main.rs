//! Real nodes, on simulated disks and joined by links in memory.

mod catch_up;
mod consensus;
mod network;
mod power_cuts;
mod queue;

use std::sync::Arc;
use std::time::{Duration, Instant};

use queuewright_replication::{Config, Dialer, Fault, Node};
use queuewright_storage::{Options, Recovered, SimulatedDisk};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

async fn start(disk: &SimulatedDisk, segment_bytes: u64, dialer: Option<Dialer>) -> Result<Node, Fault> {
    let storage = Options { segment_bytes, spare_segments: 2, cache_bytes: segment_bytes as usize };
    let config = Config { storage, dialer, memory_limit: Some(u64::MAX), on_receivable: Box::new(|_| {}) };
    Node::start(Recovered::open(Arc::new(disk.clone()))?, config).await
}

async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds().await {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

fn has_file(disk: &SimulatedDisk, extension: &str) -> bool {
    queuewright_storage::Disk::list(disk).unwrap().iter().any(|name| name.ends_with(extension))
}
