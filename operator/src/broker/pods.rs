//! Asks each of a Broker's pods how it is, or explains why it cannot be asked.

use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, Pod, PodCondition, PodStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::api::ListParams;
use queuewright_control::{Client, Credentials, EXIT_DATA_TOO_NEW, PORT, Status};
use queuewright_crds::Broker;

use super::metadata::BROKER_LABEL;
use super::workload::{CONTAINER, claim_name, pod_name};
use crate::context::{Context, cached};
use crate::names;
use crate::outcome::{NotReady, Outcome};

pub const FAILING: &str = "PodFailing";
pub const OUT_OF_TOUCH: &str = "PodOutOfTouch";
/// One crash may be bad luck.
const RESTARTS_BEFORE_STALL: i32 = 2;
/// A container that ran for longer did start, whatever ended it.
const SHORT_RUN_SECS: i64 = 60;

/// A pod that answers on its control port.
pub struct Replica {
    pub name: String,
    pub image: String,
    pub client: Arc<Client>,
    pub status: Status,
    /// Kubernetes has seen it ready, so the Service sends clients to it.
    in_service: bool,
}

impl Replica {
    pub fn holds(&self, cluster_id: &str) -> bool {
        self.status.cluster_id.as_deref() == Some(cluster_id)
    }
}

/// In order of ordinal.
pub async fn survey(context: &Context, broker: &Broker, size: u8, credentials: &Credentials) -> Vec<Outcome<Replica>> {
    join_all((0..size).map(|ordinal| ask(context, broker, ordinal, credentials))).await
}

/// The replica, if it answers clients from this data, and otherwise why not.
pub fn serving<'a>(broker: &Broker, replica: &'a Outcome<Replica>, cluster_id: &str) -> Outcome<&'a Replica> {
    let replica = replica.as_ref().map_err(NotReady::clone)?;
    let Replica { name, status, in_service, .. } = replica;
    if let Some(other) = status.cluster_id.as_ref().filter(|other| *other != cluster_id) {
        // Both come back at once under the same names, and kubectl may wait for those to go too.
        let (namespace, claim) = (broker.namespace(), claim_name(name));
        let command = format!("kubectl -n {namespace} delete --wait=false pvc/{claim} pod/{name}");
        let message = format!(
            "The volume of pod {name} holds the data of {other}, not {cluster_id}, and is never taken over. \
             To destroy that data and let the pod join, run: {command}"
        );
        Err(NotReady::stalled("VolumeOfAnotherCluster", message))
    } else if !(status.ready && *in_service) {
        Err(not_ready(name, "is not ready yet"))
    } else if !status.in_touch {
        Err(NotReady::retrying(OUT_OF_TOUCH, format!("Pod {name} is not in touch with a majority")))
    } else {
        Ok(replica)
    }
}

fn find(context: &Context, broker: &Broker, ordinal: u8) -> Option<Arc<Pod>> {
    cached(&context.cache.pods, broker.namespace(), &pod_name(broker, ordinal))
}

/// The pod, if it has started and is not about to stop.
pub fn running(context: &Context, broker: &Broker, ordinal: u8) -> Option<Arc<Pod>> {
    find(context, broker, ordinal).filter(|pod| status_while_running(pod).is_some())
}

fn status_while_running(pod: &Pod) -> Option<&PodStatus> {
    let is_staying = pod.metadata.deletion_timestamp.is_none();
    pod.status.as_ref().filter(|status| is_staying && status.phase.as_deref() == Some("Running"))
}

/// For each ordinal, whether Kubernetes counts the pod as ready, and it is not about to stop.
pub fn readiness(context: &Context, broker: &Broker, size: u8) -> Vec<bool> {
    (0..size).map(|ordinal| is_ready(find(context, broker, ordinal).as_deref())).collect()
}

/// The same from the API server, for when the cache may not show a deletion yet.
pub async fn live_readiness(context: &Context, broker: &Broker, size: u8) -> Outcome<Vec<bool>> {
    let ours = ListParams::default().labels(&format!("{BROKER_LABEL}={}", names::stem(broker.name())));
    let pods = context.api::<Pod>(broker.namespace()).list(&ours).await?;
    let find = |ordinal| pods.iter().find(|pod| pod.name_any() == pod_name(broker, ordinal));
    Ok((0..size).map(|ordinal| is_ready(find(ordinal))).collect())
}

fn is_ready(pod: Option<&Pod>) -> bool {
    pod.and_then(status_while_running).is_some_and(is_in_service)
}

fn is_in_service(pod: &PodStatus) -> bool {
    condition(pod, "Ready").is_some_and(|ready| ready.status == "True")
}

async fn ask(context: &Context, broker: &Broker, ordinal: u8, credentials: &Credentials) -> Outcome<Replica> {
    let name = pod_name(broker, ordinal);
    let Some(pod) = find(context, broker, ordinal) else {
        return Err(not_ready(&name, "does not exist yet. If that lasts, see the events of its StatefulSet"));
    };
    if pod.metadata.deletion_timestamp.is_some() {
        return Err(not_ready(&name, "is stopping"));
    }
    let mut containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    let image = containers.find(|it| it.name == CONTAINER).and_then(|it| it.image.clone()).unwrap_or_default();
    let pod = pod.status.clone().unwrap_or_default();
    check_running(&name, &pod)?;
    // By address, because DNS caches remember that a new pod's name did not exist.
    let address = pod.pod_ip.as_ref().and_then(|ip| ip.parse().ok()).ok_or_else(|| not_ready(&name, "is starting"))?;
    let client = Arc::new(Client::new(SocketAddr::new(address, PORT).to_string(), credentials.clone()));
    let status = client.status().await.map_err(|error| not_ready(&name, &format!("does not answer: {error}")))?;
    Ok(Replica { name, image, client, status, in_service: is_in_service(&pod) })
}

fn check_running(name: &str, pod: &PodStatus) -> Outcome {
    let Some(container) = pod.container_statuses.iter().flatten().find(|container| container.name == CONTAINER) else {
        let unscheduled = condition(pod, "PodScheduled").and_then(|scheduled| scheduled.message.as_ref());
        return Err(not_ready(name, &unscheduled.map_or("is starting".into(), |why| format!("has no node: {why}"))));
    };
    if container.started == Some(true) {
        return Ok(());
    }
    let states = || container.state.iter().chain(&container.last_state);
    if let Some(exit) = states().find_map(|state| state.terminated.as_ref()) {
        let last_words = exit.message.as_deref().and_then(|log| log.lines().rfind(|line| !line.trim().is_empty()));
        let why = last_words.or(exit.reason.as_deref()).unwrap_or_default();
        if exit.exit_code == i32::from(EXIT_DATA_TOO_NEW) {
            let advice = "Its data is intact. Set spec.image to the version that last ran, or a later one";
            let message =
                format!("The image of pod {name} is too old for this Broker's data. {advice}. It said: {why}");
            return Err(NotReady::stalled("ImageTooOld", message));
        }
        if is_failure_to_start(exit) && container.restart_count >= RESTARTS_BEFORE_STALL {
            let message = format!("Pod {name} keeps exiting with status {}: {why}", exit.exit_code);
            return Err(NotReady::stalled(FAILING, message));
        }
    }
    let waiting = states().find_map(|state| state.waiting.as_ref()?.message.as_ref());
    Err(not_ready(name, &waiting.map_or("is starting".into(), |why| format!("cannot start: {why}"))))
}

fn is_failure_to_start(exit: &ContainerStateTerminated) -> bool {
    let second = |time: &Option<Time>| time.as_ref().map(|time| time.0.as_second());
    // A program that could not be run at all has a start time of zero.
    let run = second(&exit.started_at).filter(|start| *start > 0).zip(second(&exit.finished_at));
    exit.exit_code != 0 && run.is_none_or(|(start, end)| end - start < SHORT_RUN_SECS)
}

fn condition<'a>(pod: &'a PodStatus, name: &str) -> Option<&'a PodCondition> {
    pod.conditions.iter().flatten().find(|condition| condition.type_ == name)
}

fn not_ready(name: &str, why: &str) -> NotReady {
    NotReady::retrying("PodNotReady", format!("Pod {name} {why}"))
}
