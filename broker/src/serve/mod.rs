//! `queuewright serve`: starting a broker's parts in order, and stopping them in order.

mod args;
mod control;
mod manifests;
mod private_files;

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use queuewright_control::Credentials;
use queuewright_crds::manifests::Manifests;
use queuewright_keyring::Cipher;
use queuewright_model::{AccessKey, Account};
use queuewright_replication::{Config, Node};
use queuewright_storage::{Directory, Disk, Options, Recovered};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, SetOnce};
use tokio_util::sync::CancellationToken;

pub use self::args::Args;
use self::control::Control;
use crate::broker::{self, Broker};
use crate::http::{Budget, Front};
use crate::sqs::{Access, Polls};

/// The folder of the one Raft group. More groups would get folders beside it.
const SHARD_DIR: &str = "shard-0";
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);

/// What a broker is made from, once its node has caught up.
struct Parts {
    node: Node,
    cipher: Cipher,
    polls: Arc<Polls>,
    account: Account,
    manifests: Option<Manifests>,
    endpoint: String,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let manifests = args.queues.as_deref().map(queuewright_crds::manifests::load).transpose()?;
    let account = manifests::account(&args, manifests.as_ref())?;
    let in_data_dir = || format!("cannot use {}", args.data_dir.display());
    let disk = Arc::new(Directory::lock(&args.data_dir.join(SHARD_DIR)).with_context(in_data_dir)?);

    // The port opens first, so that health checks pass during a long replay.
    let listener = listen(args.listen)?;
    let endpoint = endpoint_of(listener.local_addr()?);
    let front = Arc::new(Front {
        broker: Arc::default(),
        connections: Arc::new(Semaphore::new(args.max_connections as usize)),
        budget: Budget::new((args.max_buffered_mib as usize) << 20),
        timeout: Duration::from_secs(args.request_timeout.into()),
        stopping: CancellationToken::new(),
    });
    let serving = tokio::spawn(front.clone().serve(listener));

    let polls = Arc::new(Polls::default());
    let (node, cipher) = start_node(&args, disk, polls.clone()).await.with_context(in_data_dir)?;
    let parts = Parts { node: node.clone(), cipher, polls, account, manifests, endpoint };
    let result = tokio::select! {
        biased;
        fault = node.faulted() => Err(anyhow!(fault).context(in_data_dir())),
        failed = open_for_business(&args, parts, &front) => failed,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };

    tracing::info!("stopping");
    node.hand_over().await;
    front.stopping.cancel();
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, serving).await;
    let stopped = node.shut_down().await.with_context(in_data_dir);
    result.and(stopped)
}

async fn start_node(args: &Args, disk: Arc<Directory>, polls: Arc<Polls>) -> anyhow::Result<(Node, Cipher)> {
    let storage = Options::for_volume(disk.space()?);
    let recovered = tokio::task::spawn_blocking(|| Recovered::open(disk)).await??;
    let keyring = private_files::keyring(args.keyring.as_deref(), &args.data_dir, recovered.has_history())?;
    let config = Config {
        storage,
        dialer: args.control_tls_dir.clone().map(control::dialer),
        memory_limit: args.memory_limit_mib.map(|mib| u64::from(mib) << 20),
        on_receivable: Box::new(move |queues| polls.wake(queues)),
    };
    Ok((Node::start(recovered, config).await?, Cipher::new(keyring)))
}

/// Returns only if the broker cannot go on.
async fn open_for_business(args: &Args, parts: Parts, front: &Front) -> anyhow::Result<()> {
    let Parts { node, cipher, polls, account, manifests, endpoint } = parts;
    match args.control_listen.zip(args.control_tls_dir.clone()) {
        Some((address, tls_dir)) => {
            Credentials::from_directory(&tls_dir)?;
            let control = Control { node: node.clone(), broker: front.broker.clone(), tls_dir };
            tokio::spawn(Arc::new(control).serve(listen(address)?));
            if node.cluster_id().is_none() {
                tracing::info!("the volume is empty: waiting to be initialised, or added to a cluster");
            }
        }
        None if node.status().members.len() > 1 => {
            anyhow::bail!("this data directory belongs to a cluster of several replicas, so --control-listen is needed")
        }
        None => node.initialize().await?,
    }
    node.ready().await;
    let tokens = broker::unlock(&node, &cipher).await?;
    let root_key = match args.root_access_key_id.clone().zip(args.root_secret_access_key.clone()) {
        _ if args.no_auth => None,
        Some((id, secret)) => Some(AccessKey { id, secret }),
        None => Some(private_files::root_key(&args.data_dir, &endpoint, &account.region)?),
    };
    if args.no_auth {
        tracing::warn!("--no-auth is set: anyone who can reach {} can do anything", args.listen);
    }
    let broker = Broker {
        access: Access::new(&account, root_key.as_ref()),
        cooldowns: !args.no_cooldowns,
        stopping: front.stopping.clone(),
        missing_key: SetOnce::new(),
        node,
        cipher,
        tokens,
        account,
        polls,
    };
    if let Some(manifests) = manifests {
        manifests::apply(&broker, &manifests.queues, &args.data_dir, &endpoint).await?;
    }
    let _ = front.broker.set(broker);
    let _ = writeln!(std::io::stdout(), "Queuewright is serving SQS at {endpoint}");

    let number = front.broker.wait().await.missing_key.wait().await;
    Err(anyhow!("another replica now encrypts with key {number}. Start this one again, with that key in its keyring"))
}

fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // Thousands of consumers reconnect at once after a restart.
        socket.listen(4096)
    };
    bind().with_context(|| format!("cannot listen on {address}"))
}

fn endpoint_of(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
