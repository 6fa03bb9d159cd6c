//! `queuewright cluster`: what the operator does for a Broker, for people who run plain processes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, bail, ensure};
use futures::future::join_all;
use queuewright_control::{Client, Credentials, Generation, Status};
use queuewright_keyring::{Keyring, generate_access_key};

use crate::terminal::{self, Column, Table};
use crate::{data_dir, env_file};

/// Long enough for replicas that have just started to hold an election.
const WAIT_FOR_MAJORITY: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// The folder that every replica has a copy of
    #[arg(
        long,
        global = true,
        env = "QUEUEWRIGHT_CONTROL_TLS_DIR",
        default_value = "queuewright-secrets",
        value_name = "DIR"
    )]
    control_tls_dir: PathBuf,
    /// How long to wait for the cluster. It goes on with the change regardless
    #[arg(long, global = true, default_value_t = 600, value_name = "SECONDS")]
    wait: u64,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Make that folder: certificates, a keyring and a root key
    Secrets,
    /// Start a new cluster on these empty replicas
    Init(Addresses),
    /// Make these replicas the voters, in place of the present ones. At least one must be a member already
    Resize(Addresses),
    /// Show what each replica knows, and fail if one does not answer
    Status(Addresses),
    /// After losing the majority for good, make this survivor the only voter of a new cluster
    Recover {
        #[arg(value_name = "HOST:PORT")]
        address: String,
    },
}

#[derive(clap::Args)]
struct Addresses {
    /// Control ports, as the replicas reach each other
    #[arg(required = true, value_name = "HOST:PORT")]
    addresses: Vec<String>,
}

pub async fn run(Args { verb, control_tls_dir, wait }: Args) -> anyhow::Result<()> {
    let connect = |addresses: &[String]| {
        let credentials = Credentials::from_directory(&control_tls_dir)?;
        anyhow::Ok(
            addresses.iter().map(|address| Client::new(address.clone(), credentials.clone())).collect::<Vec<_>>(),
        )
    };
    let work = async {
        match verb {
            Verb::Secrets => make_secrets(&control_tls_dir),
            Verb::Init(Addresses { addresses }) => init(&connect(&addresses)?, &addresses).await,
            Verb::Resize(Addresses { addresses }) => resize(&connect(&addresses)?, &addresses).await,
            Verb::Status(Addresses { addresses }) => show(&connect(&addresses)?, &addresses).await,
            Verb::Recover { address } => recover(&connect(&[address])?[0]).await,
        }
    };
    let finished = tokio::time::timeout(Duration::from_secs(wait), work).await;
    finished.ok().context("that has not finished yet. `queuewright cluster status` shows how it stands")?
}

fn make_secrets(directory: &Path) -> anyhow::Result<()> {
    let Generation { ca, certificate, key } = Generation::issue(SystemTime::now().duration_since(UNIX_EPOCH)?)?;
    let root = generate_access_key();
    let root = [("QUEUEWRIGHT_ROOT_ACCESS_KEY_ID", root.id), ("QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY", root.secret)];
    let files = [
        ("ca.crt", ca),
        ("tls.crt", certificate),
        ("tls.key", key),
        ("keyring", Keyring::generate().to_text()),
        ("root.env", env_file::to_text(&root)),
    ];
    if let Some((name, _)) = files.iter().find(|(name, _)| directory.join(name).exists()) {
        bail!("{} exists, and is never overwritten", directory.join(name).display());
    }
    files.iter().try_for_each(|(name, text)| data_dir::write(&directory.join(name), text))?;
    terminal::say(&format!("Made {}. Give each replica a copy, and keep one somewhere safe.", directory.display()))
}

fn check_count(addresses: &[String]) -> anyhow::Result<()> {
    ensure!(matches!(addresses.len(), 1 | 3 | 5), "a cluster has 1, 3 or 5 replicas");
    ensure!(addresses.iter().collect::<BTreeSet<_>>().len() == addresses.len(), "an address is repeated");
    Ok(())
}

/// The leader would never take one process for two voters, so the change could not finish.
fn check_distinct(statuses: &[Status]) -> anyhow::Result<()> {
    let ids: BTreeSet<u64> = statuses.iter().map(|status| status.node_id).collect();
    ensure!(ids.len() == statuses.len(), "two of those addresses lead to the same replica, or to copies of one");
    Ok(())
}

async fn pause() {
    tokio::time::sleep(Duration::from_millis(100)).await;
}

async fn statuses(clients: &[Client]) -> Vec<Option<Status>> {
    join_all(clients.iter().map(Client::status)).await.into_iter().map(Result::ok).collect()
}

async fn init(clients: &[Client], addresses: &[String]) -> anyhow::Result<()> {
    check_count(addresses)?;
    let mut all = Vec::new();
    // One that does not answer might hold a cluster already, and two clusters must never come of one.
    for (client, address) in clients.iter().zip(addresses) {
        let status = client.status().await.with_context(|| format!("cannot reach {address}"))?;
        ensure!(
            status.cluster_id.is_none(),
            "{address} belongs to a cluster already. Use `queuewright cluster resize`"
        );
        all.push(status);
    }
    check_distinct(&all)?;
    clients[0].initialize().await?;
    resize(clients, addresses).await
}

async fn resize(clients: &[Client], addresses: &[String]) -> anyhow::Result<()> {
    check_count(addresses)?;
    let answers: Vec<Status> = statuses(clients).await.into_iter().flatten().collect();
    check_distinct(&answers)?;
    let clusters: BTreeSet<_> = answers.into_iter().filter_map(|status| status.cluster_id).collect();
    ensure!(!clusters.is_empty(), "none of those replicas answers as a member of a cluster");
    ensure!(
        clusters.len() == 1,
        "those replicas belong to different clusters. Empty the data directories that should join"
    );
    let started = Instant::now();
    while !join_all(clients.iter().map(|client| client.set_roster(addresses))).await.iter().any(Result::is_ok) {
        ensure!(
            started.elapsed() < WAIT_FOR_MAJORITY,
            "none of those replicas can reach a majority of the present voters. Start the others or, if they are \
             lost for good, use `queuewright cluster recover`"
        );
        pause().await;
    }
    tracing::info!("waiting for every replica to catch up");
    loop {
        let all = statuses(clients).await;
        let is_listed = |id| all.iter().flatten().any(|status| status.node_id == id);
        let is_settled = |status: &Status| {
            let members = &status.members;
            status.ready
                && members.len() == all.len()
                && members.iter().all(|member| member.voter && is_listed(member.node_id))
        };
        if all.iter().all(|status| status.as_ref().is_some_and(is_settled)) {
            return show(clients, addresses).await;
        }
        pause().await;
    }
}

async fn recover(client: &Client) -> anyhow::Result<()> {
    let old = client.status().await?.cluster_id.context("that replica is empty")?;
    client.recover(&old).await?;
    while !client.status().await.is_ok_and(|status| status.ready && status.cluster_id.as_ref() != Some(&old)) {
        pause().await;
    }
    terminal::say(
        "It is now a cluster of one. Empty the others' data directories, then use `queuewright cluster resize`.",
    )
}

async fn show(clients: &[Client], addresses: &[String]) -> anyhow::Result<()> {
    use Column::{Number, Text};
    let answers = join_all(clients.iter().map(Client::status)).await;
    let is_newest = |one: &Status| {
        let others = answers.iter().flatten().filter(|other| other.cluster_id == one.cluster_id);
        one.last_entry.is_some() && one.last_entry == others.filter_map(|other| other.last_entry).max()
    };
    let rows = answers.iter().zip(addresses).map(|(answer, address)| match answer {
        Ok(status @ Status { role, ready, in_touch, applied_index, cluster_id, .. }) => vec![
            address.clone(),
            format!("{role:?}"),
            ready.to_string(),
            in_touch.to_string(),
            applied_index.unwrap_or(0).to_string(),
            is_newest(status).to_string(),
            cluster_id.as_deref().unwrap_or("none").to_owned(),
        ],
        Err(_) => [address.as_str(), "Unreachable", "-", "-", "-", "-", "-"].map(str::to_owned).into(),
    });
    let columns = [
        Text("ADDRESS"),
        Text("ROLE"),
        Text("READY"),
        Text("MAJORITY"),
        Number("APPLIED"),
        Text("NEWEST"),
        Text("CLUSTER"),
    ];
    let printed = terminal::print(&Table::new(columns).rows(rows));
    let silent = answers.iter().zip(addresses).filter_map(|(answer, address)| Some((address, answer.as_ref().err()?)));
    let causes: Vec<_> = silent.map(|(address, error)| format!("\n  {address}: {error}")).collect();
    ensure!(causes.is_empty(), "{} of {} replicas did not answer:{}", causes.len(), addresses.len(), causes.concat());
    printed
}
