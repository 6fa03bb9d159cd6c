//! The three cases in which a replica stops, changes its files, and starts again as the same process.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::future::select_ok;
use queuewright_control::{Client, Credentials};
use queuewright_replication::{Fault, Node};
use queuewright_storage::{self as storage, Disk, Options, Recovered};

use crate::{backup, data_dir};

const PEERS_FILE: &str = "peers";
const WAIT_FOR_MAJORITY: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub enum Rebirth {
    /// As the only voter of a new cluster, the majority having been lost.
    Recover,
    /// On the files that a restore has just made.
    Restored,
    /// Empty, with its damaged files set aside, to be filled by the others.
    Rebuild,
}

impl Rebirth {
    /// The node must have been shut down. `disk` keeps the directory locked meanwhile.
    pub fn carry_out(self, data_dir: &Path, disk: Arc<dyn Disk>) -> anyhow::Result<!> {
        match self {
            Self::Recover => {
                tracing::warn!("becoming the only voter of a new cluster");
                queuewright_replication::recover(Recovered::open(disk.clone())?, Options::for_volume(disk.space()?))?;
            }
            Self::Restored => backup::put_in_place(data_dir, disk.clone())?,
            Self::Rebuild => {
                let shard = data_dir::shard(data_dir);
                let aside = shard.with_extension(format!("damaged-{}", jiff::Timestamp::now().as_millisecond()));
                tracing::warn!("rebuilding from the other replicas. The damaged files are kept in {}", aside.display());
                data_dir::rename(data_dir, &shard, &aside)?;
            }
        }
        let error = std::process::Command::new(std::env::current_exe()?).args(std::env::args_os().skip(1)).exec();
        Err(error).context("cannot start again")
    }
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    matches!(storage_cause(error), Some(storage::Error::Damaged { .. }))
}

pub fn is_data_too_new(error: &anyhow::Error) -> bool {
    matches!(storage_cause(error), Some(storage::Error::TooNew { .. }))
}

fn storage_cause(error: &anyhow::Error) -> Option<&storage::Error> {
    match error.downcast_ref() {
        Some(Fault::Storage(cause)) => Some(cause),
        _ => error.downcast_ref(),
    }
}

/// Keeps the other replicas' addresses outside the log, which may be too damaged to give them.
pub async fn note_peers(node: &Node, data_dir: &Path) -> ! {
    let mut noted = None;
    loop {
        let status = node.status();
        let others = status.members.iter().filter(|member| member.node_id != status.node_id);
        let text: String = others.map(|member| format!("{}\n", member.address)).collect();
        if noted.as_ref() != Some(&text)
            && !status.members.is_empty()
            && data_dir::write(&data_dir.join(PEERS_FILE), &text).is_ok()
        {
            noted = Some(text);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// Whether the others have a majority without this stopped replica, and so hold everything that was acknowledged.
pub async fn others_hold_everything(data_dir: &Path, tls_dir: &Path) -> anyhow::Result<bool> {
    let peers = data_dir::read_if_there(&data_dir.join(PEERS_FILE))?.unwrap_or_default();
    let credentials = Credentials::from_directory(tls_dir)?;
    let ask = |address: &str| {
        let client = Client::new(address.to_owned(), credentials.clone());
        Box::pin(async move {
            // Any read is answered only by way of a majority.
            while client.list_queues().await.is_err() {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            Ok::<_, !>(())
        })
    };
    Ok(!peers.is_empty() && tokio::time::timeout(WAIT_FOR_MAJORITY, select_ok(peers.lines().map(ask))).await.is_ok())
}
