//! The life of the process: wait for the CRDs, stand by for the Lease, then watch and reconcile until told to stop.

mod election;
mod probes;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use futures::channel::mpsc::UnboundedReceiver;
use futures::{FutureExt, StreamExt};
use kube::client::{Body, ClientBuilder};
use kube::runtime::applier;
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Client, Config, Resource, ResourceExt};
use queuewright_crds::{API_VERSION, Broker, Identity, Queue};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tower::util::MapRequestLayer;

use self::election::Election;
use self::probes::{Phase, Probes};
use crate::context::{Context, Object, Options};
use crate::metrics::Metrics;
use crate::watches::{self, Woken, Writers};
use crate::{broker, identity, queue};

const LOOK_AGAIN: Duration = Duration::from_secs(2);
/// Longer than a watch lasts, so it ends only calls on a connection that has died unnoticed.
const READ_TIMEOUT: Duration = Duration::from_secs(310);

pub async fn run(options: Options) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let address = options.metrics_listen;
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let mut config = Config::infer().await.context("cannot find a Kubernetes cluster")?;
    config.read_timeout = Some(READ_TIMEOUT);
    // With a client of its own, the Lease waits behind no other call, and is left out of the count of calls.
    let election = Election::new(Client::try_from(config.clone())?, options.pod_name.clone());
    let metrics = Metrics::new()?;
    let (cache, writers) = watches::cache(&options);
    let (wake, woken) = watches::wake();
    let context = Arc::new(Context::new(counting_client(config, &metrics)?, options, cache, wake, metrics));
    let probes = Arc::new(Probes::new(context.clone()));
    tokio::spawn(probes.clone().serve(listener));

    let work = async {
        wait_for_definitions(&context.client, &probes).await;
        let renewed = election.win(|phase| probes.enter(phase)).await;
        context.metrics.leader.set(1);
        probes.enter(Phase::Listing);
        tokio::select! {
            biased;
            // Exiting is the one sure way to stop all that is under way. Kubernetes starts the container again.
            lost = election.keep(renewed) => lost,
            () = lead(&context, &probes, writers, woken) => anyhow!("a watch ended"),
        }
    };
    // Every step of a reconciler can be cut short and repeated, so there is nothing to drain.
    tokio::select! {
        error = work => return Err(error),
        _ = terminate.recv() => {}
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    election.resign().await;
    Ok(())
}

fn counting_client(config: Config, metrics: &Metrics) -> kube::Result<Client> {
    let requests = metrics.api_requests.clone();
    let count = MapRequestLayer::new(move |request: http::Request<Body>| {
        requests.with_label_values(&[request.method().as_str()]).inc();
        request
    });
    Ok(ClientBuilder::try_from(config)?.with_layer(&count).build())
}

/// By discovery, which needs no rights. A GitOps tool may well apply the CRDs after the operator.
async fn wait_for_definitions(client: &Client, probes: &Probes) {
    loop {
        let served = match client.list_api_group_resources(API_VERSION).await {
            Ok(list) => Ok(list.resources),
            Err(kube::Error::Api(status)) if status.code == http::StatusCode::NOT_FOUND => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        match served {
            Ok(served) => {
                let mut missing = vec![Queue::plural(&()), Broker::plural(&()), Identity::plural(&())];
                missing.retain(|plural| served.iter().all(|resource| resource.name != *plural));
                if missing.is_empty() {
                    return;
                }
                probes.enter(Phase::Blocked(format!("waiting for the CRDs of {}", missing.join(", "))));
            }
            Err(error) => probes.enter(Phase::Blocked(format!("cannot ask the API server for the CRDs: {error}"))),
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}

/// The watches start only now, so that a new leader knows of all that the last one did.
async fn lead(context: &Arc<Context>, probes: &Probes, writers: Writers, woken: Woken) {
    let reconcilers = async {
        context.cache.coverage.filled().await;
        probes.enter(Phase::Leading);
        tokio::join!(
            control(queue::reconcile, context, &context.cache.queues, woken.queues),
            control(identity::reconcile, context, &context.cache.identities, woken.identities),
            control(broker::reconcile, context, &context.cache.brokers, woken.brokers),
        );
    };
    tokio::select! {
        () = watches::run(context, writers) => {}
        () = reconcilers => {}
    }
}

/// Reconciles each resource that is woken: one run at a time for each, and different resources side by side.
async fn control<K: Object, F>(
    reconcile: fn(Arc<K>, Arc<Context>) -> F,
    context: &Arc<Context>,
    store: &Store<K>,
    woken: UnboundedReceiver<ObjectRef<K>>,
) where
    F: Future<Output = Action> + Send + 'static,
{
    let start = |resource: Arc<K>, context: Arc<Context>| {
        let run = async move {
            if !context.cache.coverage.sees(&resource.namespace().unwrap_or_default()) {
                return Action::requeue(LOOK_AGAIN);
            }
            let _timer = context.metrics.reconcile_seconds.with_label_values(&[K::kind(&())]).start_timer();
            reconcile(resource, context).await
        };
        // The applier polls all its futures whenever one is woken, so each run gets a task. Dropping `handle` ends it.
        let (task, handle) = run.remote_handle();
        tokio::spawn(task);
        handle.map(Ok::<_, !>)
    };
    let woken = woken.map(Ok::<_, !>);
    applier(start, |_, never, _| *never, context.clone(), store.clone(), woken, controller::Config::default())
        // The only error left is that a woken resource no longer exists.
        .for_each(|_| async {})
        .await;
}
