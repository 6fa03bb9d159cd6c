//! Restoring. The files are made beside the log's folder, and take its place only when they are whole.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use object_store::ObjectStoreExt;
use queuewright_control::Restore;
use queuewright_keyring::{Cipher, Keyring};
use queuewright_replication::backup::{self, Frame, Reseal};
use queuewright_storage::{Directory, Disk, Recovered};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::Passphrase;
use super::place::{Place, aws_variables};
use crate::progress::Progress;
use crate::{data_dir, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A backup, or a folder, of which the newest is taken: a path, or s3://bucket/path with the usual AWS_* variables
    #[arg(env = "QUEUEWRIGHT_SOURCE")]
    source: String,
    #[command(flatten)]
    passphrase: Passphrase,
    /// The data directory to fill. It must hold no log
    #[arg(long, env = "QUEUEWRIGHT_DATA_DIR", default_value = data_dir::DEFAULT, value_name = "DIR")]
    data_dir: PathBuf,
    /// The keyring that the broker will run with [default: a new one, in the data directory]
    #[arg(long, env = "QUEUEWRIGHT_KEYRING", value_name = "FILE")]
    keyring: Option<PathBuf>,
}

/// Everything is encrypted again with the new broker's keyring. That checks every message, and means that whoever
/// makes the new keyring need know nothing of the backup.
struct Keys {
    old: Cipher,
    new: Cipher,
}

impl Reseal for Keys {
    fn newest_key(&self) -> u16 {
        self.new.newest_key()
    }

    fn reseal(&self, sealed: &[u8]) -> io::Result<Vec<u8>> {
        let plain = self
            .old
            .open(sealed)
            .map_err(|error| io::Error::other(format!("a message cannot be decrypted: {error}")))?;
        Ok(self.new.seal(&plain))
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let Args { source, passphrase, data_dir, keyring } = args;
    let order = Restore { source, passphrase: passphrase.read()?, variables: aws_variables() };
    let shard = data_dir::shard(&data_dir);
    let new_folders: Vec<&Path> = shard.ancestors().take_while(|folder| !folder.exists()).collect();
    let disk = Arc::new(Directory::lock(&shard)?);
    if let Err(error) = fill(&order, &data_dir, keyring.as_deref(), disk).await {
        // This removes only what is empty.
        let _ = new_folders.into_iter().try_for_each(std::fs::remove_dir);
        return Err(error);
    }
    terminal::say(&format!("Restored to {}", data_dir.display()))
}

async fn fill(order: &Restore, data_dir: &Path, named: Option<&Path>, disk: Arc<dyn Disk>) -> anyhow::Result<()> {
    require_empty(data_dir, disk.clone())?;
    let usual = data_dir::usual_keyring(data_dir);
    let is_new = named.is_none() && !usual.exists();
    let keyring = if is_new { Keyring::generate() } else { data_dir::keyring(named, data_dir, true)? };
    let progress = Progress::new("MiB restored");
    unpack(order, data_dir, keyring.clone(), move |done, total| progress.set(done >> 20, total >> 20)).await?;
    if is_new {
        data_dir::write(&usual, &keyring.to_text())?;
    }
    put_in_place(data_dir, disk)
}

fn draft_dir(data_dir: &Path) -> PathBuf {
    data_dir::shard(data_dir).with_extension("restoring")
}

fn require_empty(data_dir: &Path, disk: Arc<dyn Disk>) -> anyhow::Result<()> {
    ensure!(
        !Recovered::open(disk)?.has_history(),
        "{} already holds a log, and a restore never overwrites one",
        data_dir.display()
    );
    Ok(())
}

/// The caller must hold the lock on the log's folder.
pub async fn unpack(
    order: &Restore,
    data_dir: &Path,
    keyring: Keyring,
    progress: impl Fn(u64, u64) + Send + 'static,
) -> anyhow::Result<()> {
    let place = Place::open(&order.source, &order.variables)?;
    let path = place.backups().await?.pop().with_context(|| format!("{} holds no backup", order.source))?;
    let name = place.describe(&path);
    let chunks = place.store.get(&path).await.with_context(|| format!("cannot read {name}"))?.into_stream();
    tracing::info!("restoring {name}");
    let (mut from, passphrase, draft) =
        (SyncIoBridge::new(StreamReader::new(chunks)), order.passphrase.clone(), draft_dir(data_dir));
    let read = move || {
        backup::read_header(&mut from)?;
        let Frame::Keyring(wrapped) = Frame::read(&mut from)? else { bail!("the backup has no keyring") };
        let old = Keyring::from_wrapped(&wrapped, &passphrase).context("the passphrase is wrong")?;
        if draft.exists() {
            std::fs::remove_dir_all(&draft)?;
        }
        let keys = Keys { old: Cipher::new(old), new: Cipher::new(keyring) };
        let restored = backup::restore(Arc::new(Directory::lock(&draft)?), &mut from, &keys, progress);
        let noted =
            restored.map_err(Into::into).and_then(|account| data_dir::write(&draft.join(data_dir::ACCOUNT), &account));
        noted.inspect_err(|_| drop(std::fs::remove_dir_all(&draft)))
    };
    tokio::task::spawn_blocking(read).await?.with_context(|| format!("cannot restore {name}"))
}

/// `disk` is the log's folder, with no node running on it.
pub fn put_in_place(data_dir: &Path, disk: Arc<dyn Disk>) -> anyhow::Result<()> {
    require_empty(data_dir, disk)?;
    // In one step, since a folder that is half removed would look damaged.
    let (shard, empty) = (data_dir::shard(data_dir), data_dir::shard(data_dir).with_extension("empty"));
    let _ = std::fs::remove_dir_all(&empty);
    data_dir::rename(data_dir, &shard, &empty)?;
    data_dir::rename(data_dir, &draft_dir(data_dir), &shard)?;
    Ok(std::fs::remove_dir_all(empty)?)
}
