//! A Broker's StatefulSet and Services, as pure functions of it. Any change to the pod template restarts every broker.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Service;
use kube::api::ObjectMeta;
use queuewright_control::PORT as CONTROL_PORT;
use queuewright_crds::{Amount, Amounts, Broker};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{BROKER_LABEL, SQS_PORT, certificates, child, child_name, keys, labelled};
use crate::children;
use crate::outcome::{NotReady, Outcome};

const HEADLESS_SUFFIX: &str = "-pods";
const VOLUME: &str = "data";
/// The image's user.
const USER: u32 = 65532;

pub fn pod_name(broker: &Broker, ordinal: u8) -> String {
    child_name(broker, &format!("-{ordinal}"))
}

pub fn is_claim_of(broker: &Broker, claim: &str) -> bool {
    claim.strip_prefix(&format!("{VOLUME}-{}", child_name(broker, "-"))).is_some_and(|rest| rest.parse::<u32>().is_ok())
}

/// One for clients, and one that gives each pod a stable name.
pub fn services(broker: &Broker) -> [Service; 2] {
    let clients =
        json!({"selector": selector(broker), "ports": [{"name": "sqs", "port": SQS_PORT, "targetPort": "sqs"}]});
    let peers = json!({
        "selector": selector(broker),
        "ports": [{"name": "control", "port": CONTROL_PORT, "targetPort": "control"}],
        "clusterIP": "None",
        // Pods have to find each other in order to become ready.
        "publishNotReadyAddresses": true,
    });
    [object(child(broker, ""), clients), object(child(broker, HEADLESS_SUFFIX), peers)]
}

pub fn stateful_set(broker: &Broker, image: &str, root_key_id: &str) -> StatefulSet {
    let storage_class = broker.spec.storage.as_ref().and_then(|storage| storage.storage_class_name.as_ref());
    let keyring_secret = broker.keyring_secret().map_or_else(|| child_name(broker, keys::SUFFIX), str::to_owned);
    let spec = json!({
        "replicas": broker.replicas(),
        "serviceName": child_name(broker, HEADLESS_SUFFIX),
        "selector": {"matchLabels": selector(broker)},
        // No pod can be ready before a majority runs, so they cannot start one by one.
        "podManagementPolicy": "Parallel",
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        "volumeClaimTemplates": [{
            "metadata": {"name": VOLUME},
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": storage_class,
                "resources": {"requests": {"storage": broker.storage_size().to_string()}},
            },
        }],
        "template": {
            "metadata": labelled(broker, ObjectMeta { labels: Some(children::labels()), ..ObjectMeta::default() }),
            "spec": {
                "automountServiceAccountToken": false,
                // A Service called queuewright would otherwise set QUEUEWRIGHT_* variables.
                "enableServiceLinks": false,
                "terminationGracePeriodSeconds": 30,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": USER,
                    "runAsGroup": USER,
                    "fsGroup": USER,
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "containers": [container(broker, image, root_key_id)],
                "volumes": [
                    secret_volume("keyring", &keyring_secret, &[keys::KEYRING]),
                    secret_volume("control", &child_name(broker, certificates::SUFFIX), &certificates::FILES),
                ],
            },
        },
    });
    object(child(broker, ""), spec)
}

fn container(broker: &Broker, image: &str, root_key_id: &str) -> Value {
    let probe = |path: &str, period: u32, failures: u32| {
        let get = json!({"path": path, "port": "sqs"});
        json!({"httpGet": get, "periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures})
    };
    json!({
        "name": "broker",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["queuewright", "serve"],
        "env": environment(broker, root_key_id),
        "ports": [{"name": "sqs", "containerPort": SQS_PORT}, {"name": "control", "containerPort": CONTROL_PORT}],
        // Reading a large log back is never a reason for a restart.
        "startupProbe": probe("/healthz", 1, 3600),
        "livenessProbe": probe("/healthz", 10, 6),
        "readinessProbe": probe("/readyz", 1, 5),
        "resources": resources(broker),
        // So that the reason for a refusal to start reaches the Broker's status.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": VOLUME, "mountPath": "/data"},
            {"name": "keyring", "mountPath": "/etc/queuewright/keys", "readOnly": true},
            {"name": "control", "mountPath": "/etc/queuewright/control", "readOnly": true},
        ],
    })
}

fn environment(broker: &Broker, root_key_id: &str) -> Vec<Value> {
    let account = broker.account();
    let root_secret = json!({"secretKeyRef": {"name": child_name(broker, keys::SUFFIX), "key": keys::ROOT_SECRET}});
    let root_secret = json!({"name": "QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY", "valueFrom": root_secret});
    let values = [
        // The id is no secret. With it in the template, a new root key restarts the pods.
        ("QUEUEWRIGHT_ROOT_ACCESS_KEY_ID", root_key_id),
        ("QUEUEWRIGHT_LISTEN", &format!("0.0.0.0:{SQS_PORT}")),
        ("QUEUEWRIGHT_CONTROL_LISTEN", &format!("0.0.0.0:{CONTROL_PORT}")),
        ("QUEUEWRIGHT_CONTROL_TLS_DIR", "/etc/queuewright/control"),
        // The top of a volume is not ours alone: it may hold lost+found.
        ("QUEUEWRIGHT_DATA_DIR", "/data/queuewright"),
        ("QUEUEWRIGHT_KEYRING", "/etc/queuewright/keys/keyring"),
        ("QUEUEWRIGHT_ACCOUNT_ID", &account.id),
        ("QUEUEWRIGHT_REGION", &account.region),
        ("QUEUEWRIGHT_LOG_FORMAT", "json"),
    ];
    values.into_iter().map(|(name, value)| json!({"name": name, "value": value})).chain([root_secret]).collect()
}

fn resources(broker: &Broker) -> Value {
    let default = || Amounts { cpu: Some("100m".into()), memory: Some("128Mi".into()) };
    let (requests, limits) = match broker.spec.resources.clone() {
        Some(resources) => (resources.requests, resources.limits),
        None => (Some(default()), None),
    };
    let quantities = |amounts: Amounts| -> Value {
        let text = |(name, amount): (&str, Option<Amount>)| Some((name.to_owned(), amount?.to_string()));
        [("cpu", amounts.cpu), ("memory", amounts.memory)].into_iter().filter_map(text).collect()
    };
    json!({"requests": requests.map(quantities), "limits": limits.map(quantities)})
}

fn secret_volume(name: &str, secret: &str, keys: &[&str]) -> Value {
    let items: Vec<_> = keys.iter().map(|key| json!({"key": key, "path": key})).collect();
    json!({"name": name, "secret": {"secretName": secret, "items": items, "defaultMode": 0o440}})
}

/// A StatefulSet's selector can never change.
fn selector(broker: &Broker) -> Value {
    json!({BROKER_LABEL: broker.name()})
}

fn object<K: DeserializeOwned>(metadata: ObjectMeta, spec: Value) -> K {
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).expect("the spec has the shape of its kind")
}

pub fn check_rolled_out(stateful_set: &StatefulSet) -> Outcome {
    let replicas = stateful_set.spec.as_ref().and_then(|spec| spec.replicas);
    let is_done = stateful_set.status.as_ref().is_some_and(|status| {
        status.observed_generation == stateful_set.metadata.generation
            && status.current_revision == status.update_revision
            && [status.updated_replicas, status.ready_replicas, Some(status.replicas)] == [replicas; 3]
    });
    if is_done {
        Ok(())
    } else {
        Err(NotReady::waiting("RollingOut", "Waiting for every pod to run the current settings"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brokers_claims_are_told_from_those_of_a_broker_with_a_longer_name() {
        let broker = serde_json::from_value(json!({"metadata": {"name": "a"}})).unwrap();
        assert!(is_claim_of(&broker, "data-a-broker-0") && is_claim_of(&broker, "data-a-broker-4"));
        assert!(!is_claim_of(&broker, "data-a-broker-0-broker-0") && !is_claim_of(&broker, "data-b-broker-0"));
    }
}
