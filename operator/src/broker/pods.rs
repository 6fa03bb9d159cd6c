//! Asks each of a Broker's pods how it is, or explains why it cannot be asked.

use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, PodCondition, PodStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::runtime::reflector::ObjectRef;
use queuewright_control::{Client, Credentials, PORT, Status};
use queuewright_crds::Broker;

use super::workload::pod_name;
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

/// One crash may be bad luck.
const RESTARTS_BEFORE_STALL: i32 = 2;
/// A container that ran for longer did start, whatever ended it.
const SHORT_RUN_SECS: i64 = 60;

/// A pod that answers on its control port.
pub struct Replica {
    pub name: String,
    pub client: Arc<Client>,
    pub status: Status,
    /// Kubernetes has seen it ready, so the Service sends clients to it.
    in_service: bool,
}

/// In order of ordinal.
pub async fn survey(context: &Context, broker: &Broker, credentials: &Credentials) -> Vec<Outcome<Replica>> {
    join_all((0..broker.replicas()).map(|ordinal| ask(context, broker, pod_name(broker, ordinal), credentials))).await
}

pub fn serving(replica: &Outcome<Replica>) -> Outcome<&Replica> {
    match replica {
        Ok(replica) if replica.status.ready && replica.in_service => Ok(replica),
        Ok(replica) => Err(not_ready(&replica.name, "is not ready yet")),
        Err(problem) => Err(problem.clone()),
    }
}

async fn ask(context: &Context, broker: &Broker, name: String, credentials: &Credentials) -> Outcome<Replica> {
    let Some(pod) = context.cache.pods.get(&ObjectRef::new(&name).within(broker.namespace())) else {
        return Err(not_ready(&name, "does not exist yet. If that lasts, see the events of its StatefulSet"));
    };
    if pod.metadata.deletion_timestamp.is_some() {
        return Err(not_ready(&name, "is stopping"));
    }
    let pod = pod.status.clone().unwrap_or_default();
    check_running(&name, &pod)?;
    // By address, because DNS caches remember that a new pod's name did not exist.
    let address = pod.pod_ip.as_ref().and_then(|ip| ip.parse().ok()).ok_or_else(|| not_ready(&name, "is starting"))?;
    let client = Arc::new(Client::new(SocketAddr::new(address, PORT).to_string(), credentials.clone()));
    let status = client.status().await.map_err(|error| not_ready(&name, &format!("does not answer: {error}")))?;
    let in_service = condition(&pod, "Ready").is_some_and(|ready| ready.status == "True");
    Ok(Replica { name, client, status, in_service })
}

fn check_running(name: &str, pod: &PodStatus) -> Outcome {
    let Some(container) = pod.container_statuses.iter().flatten().find(|container| container.name == "broker") else {
        let unscheduled = condition(pod, "PodScheduled").and_then(|scheduled| scheduled.message.as_ref());
        return Err(not_ready(name, &unscheduled.map_or("is starting".into(), |why| format!("has no node: {why}"))));
    };
    if container.started == Some(true) {
        return Ok(());
    }
    let states = || container.state.iter().chain(&container.last_state);
    if let Some(exit) = states().find_map(|state| state.terminated.as_ref())
        && is_failure_to_start(exit)
        && container.restart_count >= RESTARTS_BEFORE_STALL
    {
        let last_words = exit.message.as_deref().and_then(|log| log.lines().rfind(|line| !line.trim().is_empty()));
        let why = last_words.or(exit.reason.as_deref()).unwrap_or_default();
        return Err(NotReady::stalled(
            "PodFailing",
            format!("Pod {name} keeps exiting with status {}: {why}", exit.exit_code),
        ));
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
