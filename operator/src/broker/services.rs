//! A Broker's Services, and the addresses that they give it. With no cluster domain, an address is right for any.

use k8s_openapi::api::core::v1::Service;
use queuewright_control::PORT as CONTROL_PORT;
use queuewright_crds::Broker;
use serde_json::json;

use super::workload::pod_name;
use super::{child, child_name, selector};
use crate::children;

pub const HEADLESS_SUFFIX: &str = "-pods";
pub const SQS_PORT: u16 = 9324;

pub fn endpoint(broker: &Broker) -> String {
    format!("http://{}.{}.svc:{SQS_PORT}", child_name(broker, ""), broker.namespace())
}

/// Those of the first `count` pods.
pub fn control_addresses(broker: &Broker, count: u8) -> Vec<String> {
    let domain = format!("{}.{}.svc", child_name(broker, HEADLESS_SUFFIX), broker.namespace());
    (0..count).map(|ordinal| format!("{}.{domain}:{CONTROL_PORT}", pod_name(broker, ordinal))).collect()
}

/// One for clients, and one that gives each pod a stable name.
pub fn both(broker: &Broker) -> [Service; 2] {
    let clients =
        json!({"selector": selector(broker), "ports": [{"name": "sqs", "port": SQS_PORT, "targetPort": "sqs"}]});
    let peers = json!({
        "selector": selector(broker),
        "ports": [{"name": "control", "port": CONTROL_PORT, "targetPort": "control"}],
        "clusterIP": "None",
        // Pods have to find each other in order to become ready.
        "publishNotReadyAddresses": true,
    });
    [children::with_spec(child(broker, ""), clients), children::with_spec(child(broker, HEADLESS_SUFFIX), peers)]
}
