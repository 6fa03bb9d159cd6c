//! The files that are generated from the types. `cargo run -p queuewright-crds --example generate` writes them.

mod definition;
mod reference;

use serde_json::{Value, json};

use crate::rules::{BROKER, QUEUE};

const NOTICE: &str = "Generated from crds/src by `cargo run -p queuewright-crds --example generate`. Do not edit.";

/// The CustomResourceDefinitions of Queue and Broker.
pub fn definitions() -> [Value; 2] {
    [
        definition::of(&QUEUE, &[("Broker", ".status.broker"), ("URL", ".status.url")]),
        definition::of(
            &BROKER,
            &[
                ("Pods", ".status.readyReplicas"),
                ("Leader", ".status.leader"),
                ("Refusing", ".status.sendsRefused"),
                ("Version", ".status.version"),
                ("Endpoint", ".status.endpoint"),
            ],
        ),
    ]
}

/// Each file's path from the root of the repository, and its text.
pub fn files() -> Vec<(String, String)> {
    let [queue, broker] = definitions();
    let page = [reference::section(&queue, &QUEUE), reference::section(&broker, &BROKER)].concat();
    let mut files =
        vec![("docs/resources.md".to_owned(), format!("<!-- {NOTICE} -->\n\n{}{page}", reference::INTRODUCTION))];
    for mut definition in [queue, broker] {
        let plural = definition["spec"]["names"]["plural"].as_str().unwrap_or_default().to_owned();
        files.push((format!("crds/{plural}.yaml"), yaml(&definition)));
        // Deleting a CRD deletes every resource of its kind. Helm never upgrades a chart's crds/, hence a template.
        definition["metadata"]["annotations"] =
            json!({"helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"});
        let template = format!("{{{{- if .Values.crds.install }}}}\n{}{{{{- end }}}}\n", yaml(&definition));
        files.push((format!("charts/queuewright/templates/crd-{plural}.yaml"), template));
    }
    files
}

fn yaml(definition: &Value) -> String {
    let mut definition = definition.clone();
    // The order would otherwise depend on which features of serde_json other crates turn on.
    definition.sort_all_objects();
    format!("# {NOTICE}\n{}", serde_saphyr::to_string(&definition).expect("JSON can be written as YAML"))
}
