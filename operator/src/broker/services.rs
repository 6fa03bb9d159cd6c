//! A Broker's Services, and the addresses that they give it. With no cluster domain, an address is right for any.

use k8s_openapi::api::core::v1::Service;
use queuewright_control::PORT as CONTROL_PORT;
use queuewright_crds::{Broker, ServiceType};
use serde_json::{Value, json};

use super::metadata::{child, child_name, selector};
use super::workload::pod_name;
use crate::children;
use crate::context::{Context, cached};
use crate::outcome::Outcome;

pub const HEADLESS_SUFFIX: &str = "-pods";
pub const SQS_PORT: u16 = 9324;
pub const HTTPS_PORT: u16 = 9443;
pub const METRICS_PORT: u16 = 9325;

/// The one that Secrets hold.
pub fn endpoint(broker: &Broker) -> String {
    if broker.requires_tls() { https_endpoint(broker) } else { format!("http://{}:{SQS_PORT}", host(broker)) }
}

pub fn https_endpoint(broker: &Broker) -> String {
    format!("https://{}:{HTTPS_PORT}", host(broker))
}

fn host(broker: &Broker) -> String {
    format!("{}.{}.svc", child_name(broker, ""), broker.namespace())
}

/// Every name of the clients' Service, and that of a forwarded port.
pub fn host_names(broker: &Broker, cluster_domain: &str) -> Vec<String> {
    let (name, host) = (child_name(broker, ""), host(broker));
    vec![format!("{host}.{cluster_domain}"), host, format!("{name}.{}", broker.namespace()), name, "localhost".into()]
}

/// Those of the first `count` pods.
pub fn control_addresses(broker: &Broker, count: u8) -> Vec<String> {
    let domain = format!("{}.{}.svc", child_name(broker, HEADLESS_SUFFIX), broker.namespace());
    (0..count).map(|ordinal| format!("{}.{domain}:{CONTROL_PORT}", pod_name(broker, ordinal))).collect()
}

/// The names and numbers of the ports that answer clients.
pub fn client_ports(broker: &Broker) -> impl Iterator<Item = (&'static str, u16)> {
    (!broker.requires_tls()).then_some(("sqs", SQS_PORT)).into_iter().chain([("https", HTTPS_PORT)])
}

pub async fn ensure(context: &Context, broker: &Broker) -> Outcome {
    let cache = &context.cache.services;
    children::ensure(context, cache, for_pods(broker)).await?;
    let live = cached(cache, broker.namespace(), &child_name(broker, ""));
    let class = live.and_then(|live| live.spec.as_ref()?.load_balancer_class.clone());
    children::ensure(context, cache, for_clients(broker, class)).await.map(drop)
}

fn port((name, port): (&str, u16)) -> Value {
    json!({"name": name, "port": port, "targetPort": name})
}

/// Some clouds give a new load balancer a class, which then cannot be taken away.
fn for_clients(broker: &Broker, load_balancer_class: Option<String>) -> Service {
    let options = broker.spec.service.clone().unwrap_or_default();
    let spec = json!({
        "type": options.kind.unwrap_or_default(),
        "selector": selector(broker),
        "ports": client_ports(broker).map(port).collect::<Vec<_>>(),
        "externalTrafficPolicy": options.external_traffic_policy,
        "loadBalancerSourceRanges": options.load_balancer_source_ranges,
        "loadBalancerClass": load_balancer_class.filter(|_| options.kind == Some(ServiceType::LoadBalancer)),
    });
    let metadata = children::with_stated(child(broker, ""), options.labels.as_ref(), options.annotations.as_ref());
    children::with_spec(metadata, spec)
}

/// It gives each pod a stable name.
fn for_pods(broker: &Broker) -> Service {
    let spec = json!({
        "selector": selector(broker),
        // Metrics name queues, so they are not on the Service that may be exposed.
        "ports": [port(("control", CONTROL_PORT)), port(("metrics", METRICS_PORT))],
        "clusterIP": "None",
        // Pods have to find each other in order to become ready.
        "publishNotReadyAddresses": true,
    });
    children::with_spec(child(broker, HEADLESS_SUFFIX), spec)
}
