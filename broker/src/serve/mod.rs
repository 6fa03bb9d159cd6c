//! `queuewright serve`: starting a broker's parts in order, and stopping them in order.

mod account;
mod args;
mod control;
mod manifests;
mod rebirth;
mod retired;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use queuewright_control::Credentials;
use queuewright_crds::manifests::Manifests;
use queuewright_keyring::{Cipher, Keyring};
use queuewright_model::{AccessKey, Account};
use queuewright_replication::{Config, Node};
use queuewright_storage::{Directory, Disk, Options, Recovered};
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

pub use self::args::Args;
use self::control::Control;
use self::rebirth::Rebirth;
pub use self::rebirth::is_data_too_new;
use crate::access::{Access, ClusterKeys};
use crate::broker::Broker;
use crate::http::{Front, Limits, Port, listen, tls, url_of};
use crate::metrics::Exporter;
use crate::sqs::{Polls, Rulebook};
use crate::{data_dir, secrecy, signals};

struct Server {
    args: Args,
    account: Account,
    manifests: Option<Manifests>,
    endpoint: String,
    front: Arc<Front<SetOnce<Broker>>>,
    exporter: Exporter,
    polls: Arc<Polls>,
    told_to_stop: CancellationToken,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let told_to_stop = signals::told_to_stop()?;
    let manifests = args.queues.as_deref().map(queuewright_crds::manifests::load).transpose()?;
    let account = account::choose(&args, manifests.as_ref())?;
    let disk = Arc::new(Directory::lock(&data_dir::shard(&args.data_dir)).with_context(|| in_data_dir(&args))?);

    // The ports open first, so that health checks pass during a long replay.
    let front = Front::new(Arc::new(SetOnce::new()), &args.limits);
    let endpoint = open_ports(&args, &front)?;
    let exporter = Exporter::new(front.clone());
    if let Some(address) = args.metrics_listen {
        let listener = listen(address)?;
        tracing::info!("serving metrics at {}/metrics", url_of("http", listener.local_addr()?));
        Front::new(Arc::new(exporter.clone()), &Limits::FOR_METRICS).open(listener, Port::Http);
    }
    let server = Server { args, account, manifests, endpoint, front, exporter, polls: Arc::default(), told_to_stop };

    let rebirth = match (server.operate(disk.clone()).await, &server.args.control_tls_dir) {
        (Err(error), Some(tls_dir)) if rebirth::is_damage(&error) => {
            tracing::error!("{error:#}");
            let safe = rebirth::others_hold_everything(&server.args.data_dir, tls_dir);
            let safe = server.told_to_stop.run_until_cancelled(safe).await.transpose()?;
            Some(safe.unwrap_or(false).then_some(Rebirth::Rebuild).ok_or(error)?)
        }
        (result, _) => result?,
    };
    match rebirth.filter(|_| !server.told_to_stop.is_cancelled()) {
        Some(rebirth) => rebirth.carry_out(&server.args.data_dir, disk)?,
        None => Ok(()),
    }
}

impl Server {
    /// Runs a node from its start to its shutdown.
    async fn operate(&self, disk: Arc<Directory>) -> anyhow::Result<Option<Rebirth>> {
        let (node, keyring) = self.start_node(disk).await.with_context(|| in_data_dir(&self.args))?;
        self.exporter.watch(&node);
        let result = tokio::select! {
            biased;
            fault = node.faulted() => Err(anyhow!(fault).context(in_data_dir(&self.args))),
            rebirth = self.take_orders(&node, &keyring) => rebirth.map(Some),
            Err(error) = self.serve_clients(&node, Cipher::new(keyring.clone())) => Err(error),
            () = self.told_to_stop.cancelled() => Ok(None),
        };
        tracing::info!("stopping");
        node.hand_over().await;
        self.front.stop().await;
        let stopped = node.shut_down().await.with_context(|| in_data_dir(&self.args));
        result.and_then(|rebirth| stopped.map(|()| rebirth))
    }

    async fn start_node(&self, disk: Arc<Directory>) -> anyhow::Result<(Node, Keyring)> {
        let (args, polls) = (&self.args, self.polls.clone());
        let mut storage = Options::for_volume(disk.space()?);
        storage.segment_bytes = args.segment_kib.map_or(storage.segment_bytes, |kib| u64::from(kib) << 10);
        let disk = self.exporter.timed(disk);
        let recovered = tokio::task::spawn_blocking(|| Recovered::open(disk)).await??;
        let keyring = data_dir::keyring(args.keyring.as_deref(), &args.data_dir, recovered.has_history())?;
        secrecy::open_secret(&data_dir::key_proof(&args.data_dir), &Cipher::new(keyring.clone()))?;
        let config = Config {
            storage,
            dialer: args.control_tls_dir.clone().map(control::dialer),
            memory_limit: args.memory_limit_mib.map(|mib| u64::from(mib) << 20),
            on_receivable: Box::new(move |queues| polls.wake(queues)),
        };
        Ok((Node::start(recovered, config).await?, keyring))
    }

    /// Serves the control port or, with none, makes this a cluster of one. The port outlives this future, so that
    /// peers can still be answered while the lead is handed over.
    async fn take_orders(&self, node: &Node, keyring: &Keyring) -> anyhow::Result<Rebirth> {
        let Some((address, tls_dir)) = self.args.control_listen.zip(self.args.control_tls_dir.clone()) else {
            let voters = node.status().voters().count();
            ensure!(voters <= 1, "this data directory is one of {voters} replicas, so --control-listen is needed");
            node.initialize().await?;
            return std::future::pending().await;
        };
        Credentials::from_directory(&tls_dir)?;
        let control = Arc::new(Control {
            node: node.clone(),
            broker: self.front.handler.clone(),
            tls_dir,
            data_dir: self.args.data_dir.clone(),
            keyring: keyring.clone(),
            restoring: Default::default(),
            rebirth: SetOnce::new(),
        });
        tokio::spawn(control.clone().serve(listen(address)?));
        if node.cluster_id().is_none() {
            tracing::info!("the volume is empty: waiting to be initialised, restored, or added to a cluster");
        }
        tokio::select! {
            rebirth = control.rebirth.wait() => {
                // Long enough for whoever gave the order to get an answer.
                tokio::time::sleep(Duration::from_millis(200)).await;
                Ok(*rebirth)
            }
            never = rebirth::note_peers(node, &self.args.data_dir) => never,
        }
    }

    async fn serve_clients(&self, node: &Node, cipher: Cipher) -> anyhow::Result<!> {
        let Self { args, account, endpoint, front, .. } = self;
        node.ready().await;
        let list = args.retired_clusters.as_deref();
        if retired::is_retired(node, list)? {
            tracing::error!("this volume belongs to a cluster that has been replaced, so it serves no client");
            retired::until(false, node, list).await?;
        }
        let tokens = secrecy::unlock(node, &cipher, &args.data_dir).await?;
        account::check_unchanged(account, node, &args.data_dir)?;
        let root_key = match args.root_access_key_id.clone().zip(args.root_secret_access_key.clone()) {
            _ if args.no_auth => None,
            Some((id, secret)) => Some(AccessKey { id, secret }),
            None => Some(data_dir::root_key(&args.data_dir, endpoint, &account.region)?),
        };
        if args.no_auth {
            tracing::warn!("--no-auth is set: anyone who can reach {} can do anything", args.listen);
        }
        let cluster_keys = args.token_audience.clone();
        let cluster_keys = cluster_keys
            .map(|audience| ClusterKeys::new(audience, &args.kubernetes_url, &args.kubernetes_credentials_dir));
        let broker = Broker {
            node: node.clone(),
            cipher,
            tokens,
            account: account.clone(),
            access: Access::new(account, root_key.as_ref(), cluster_keys.transpose()?),
            rulebook: Rulebook::default(),
            polls: self.polls.clone(),
            history: Default::default(),
            activity: Default::default(),
            cooldowns: !args.no_cooldowns,
            stopping: front.stopping.clone(),
        };
        if let Some(manifests) = &self.manifests {
            manifests::apply(&broker, manifests, &args.data_dir, endpoint).await?;
        }
        let _ = front.handler.set(broker);
        let _ = writeln!(std::io::stdout(), "Queuewright is serving SQS at {endpoint}");

        let Broker { cipher, history, .. } = front.handler.wait().await;
        tokio::select! {
            never = history.keep(node) => Ok(never),
            never = secrecy::follow_keyring(node, cipher, args.keyring.as_deref(), &args.data_dir) => Ok(never),
            listed = retired::until(true, node, list) => listed.and(Err(anyhow!("this cluster has been replaced by another"))),
        }
    }
}

/// Returns the endpoint to tell clients.
fn open_ports(args: &Args, front: &Arc<Front<SetOnce<Broker>>>) -> anyhow::Result<String> {
    let open = |scheme, address, port| {
        let listener = listen(address)?;
        let url = url_of(scheme, listener.local_addr()?);
        front.open(listener, port);
        anyhow::Ok(url)
    };
    let http = open("http", args.listen, if args.tls_required { Port::HealthOnly } else { Port::Http })?;
    let Some((address, tls_dir)) = args.https_listen.zip(args.tls_dir.as_ref()) else { return Ok(http) };
    let https = open("https", address, Port::Https(tls::acceptor(tls_dir)?))?;
    tracing::info!("listening at {http} and {https}");
    Ok(if args.tls_required { https } else { http })
}

fn in_data_dir(args: &Args) -> String {
    format!("cannot use {}", args.data_dir.display())
}
