//! Taking a backup from a running broker. It appears at its destination whole, or not at all.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use futures::TryStreamExt;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use object_store::buffered::BufWriter;
use queuewright_control::{Client, Credentials};
use queuewright_keyring::{Cipher, Keyring};
use queuewright_model::AccessKey;
use queuewright_replication::backup::{self, Frame};
use tokio::io::AsyncWriteExt;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::Passphrase;
use super::place::{Place, aws_variables};
use crate::client::{Purpose, Target};
use crate::progress::Progress;
use crate::sqs::BACKUP_PATH;
use crate::{data_dir, terminal};

/// S3 allows 10,000 parts, so this is enough for 300 GiB. Larger backups get larger parts.
const MIN_PART_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A file that ends in .qwbackup, or a folder: a path, or s3://bucket/path with the usual AWS_* variables
    #[arg(env = "QUEUEWRIGHT_DESTINATION")]
    destination: String,
    /// In a folder, keep only this many of the newest backups
    #[arg(long, env = "QUEUEWRIGHT_KEEP", value_parser = clap::value_parser!(u32).range(1..))]
    keep: Option<u32>,
    #[command(flatten)]
    passphrase: Passphrase,
    /// The broker's keyring [default: the Broker's, or the data directory's]
    #[arg(long, env = "QUEUEWRIGHT_KEYRING", value_name = "FILE")]
    keyring: Option<PathBuf>,
    /// The broker's root key, in place of any other
    #[arg(long, env = "QUEUEWRIGHT_ROOT_ACCESS_KEY_ID", requires = "root_secret_access_key")]
    root_access_key_id: Option<String>,
    /// Its secret
    #[arg(long, env = "QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY", requires = "root_access_key_id", hide_env_values = true)]
    root_secret_access_key: Option<String>,
    /// Use the first of these control ports that answers, in place of the endpoint and root key
    #[arg(
        long,
        env = "QUEUEWRIGHT_CONTROL",
        value_delimiter = ',',
        requires = "control_tls_dir",
        conflicts_with_all = ["endpoint", "namespace", "broker", "secret", "context", "kubeconfig", "profile"],
        value_name = "HOST:PORT"
    )]
    control: Vec<String>,
    /// Holds ca.crt, tls.crt and tls.key for them
    #[arg(long, env = "QUEUEWRIGHT_CONTROL_TLS_DIR", requires = "control", value_name = "DIR")]
    control_tls_dir: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let place = Place::open(&args.destination, &aws_variables())?;
    ensure!(args.keep.is_none() || place.is_folder(), "--keep needs a folder as the destination");
    let passphrase = args.passphrase.read()?;
    let (frames, keyring) = request(&args).await?;
    let frames = frames.into_data_stream().map_err(io::Error::other);
    let mut from = SyncIoBridge::new(StreamReader::new(frames));
    let (path, store) = (place.path_for_new(), place.store.clone());
    let (target, name) = (path.clone(), place.describe(&path));
    let upload = move || {
        let Frame::Start(start) = Frame::read(&mut from)? else { bail!("the broker sent no backup") };
        let cipher = Cipher::new(keyring.clone());
        ensure!(
            start.sealed_secrets.iter().all(|secret| cipher.open(secret).is_ok()),
            "that keyring is not this broker's"
        );
        let (total, part_bytes) = (start.body_bytes, MIN_PART_BYTES.max(start.body_bytes / 4000));
        let mut to =
            SyncIoBridge::new(BufWriter::with_capacity(store, target, part_bytes as usize).with_max_concurrency(2));
        let opening =
            [backup::header(), Frame::Keyring(keyring.wrap(&passphrase)).encode(), Frame::Start(start).encode()];
        let copied = to.write_all(&opening.concat()).and_then(|()| copy(&mut from, &mut to, total));
        Ok((copied, to.into_inner(), total))
    };
    let (copied, mut writer, total) = tokio::task::spawn_blocking(upload).await??;
    match copied {
        Ok(()) => writer.shutdown().await,
        Err(error) => {
            let _ = writer.abort().await;
            Err(error)
        }
    }
    .with_context(|| format!("cannot save {name}"))?;
    let printed = terminal::say(&format!("Saved {total} bytes of messages to {name}"));
    if let Some(keep) = args.keep {
        place.prune(keep as usize, &path).await?;
    }
    printed
}

/// Checks each frame on its way, so that a backup which was saved can be restored.
fn copy(from: &mut impl Read, to: &mut impl Write, total: u64) -> io::Result<()> {
    let (progress, mut done) = (Progress::new("MiB saved"), 0);
    loop {
        let frame = Frame::read(from)?;
        to.write_all(&frame.encode())?;
        done += frame.body_bytes();
        progress.set(done >> 20, total >> 20);
        if let Frame::End = frame {
            return Ok(());
        }
    }
}

async fn request(args: &Args) -> anyhow::Result<(Incoming, Keyring)> {
    let keyring_on_disk = || data_dir::keyring(args.keyring.as_deref(), args.target.data_dir(), true);
    if let Some(tls_dir) = &args.control_tls_dir {
        let credentials = Credentials::from_directory(tls_dir)?;
        for address in &args.control {
            match Client::new(address.clone(), credentials.clone()).backup().await {
                Ok(frames) => return Ok((frames, keyring_on_disk()?)),
                Err(error) => tracing::warn!("{address} cannot give a backup: {error}"),
            }
        }
        bail!("no replica can give a backup");
    }
    let root_key = args.root_access_key_id.clone().zip(args.root_secret_access_key.clone());
    let root_key = root_key.map(|(id, secret)| AccessKey { id, secret });
    let purpose = Purpose::Backup { root_key: root_key.as_ref(), to_s3: args.destination.starts_with("s3://") };
    let session = args.target.open(purpose).await?;
    let brokers_own = if args.keyring.is_none() { session.keyring().await? } else { None };
    let keyring = brokers_own.map_or_else(keyring_on_disk, Ok)?;
    Ok((session.stream(BACKUP_PATH).await.context("cannot get a backup")?, keyring))
}
