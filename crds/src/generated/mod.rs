//! The files that are generated from the types. `cargo run -p queuewright-crds --example generate` writes them.

mod definition;
mod reference;

use serde_json::{Value, json};

use crate::rules::{BROKER, IDENTITY, QUEUE};

const NOTICE: &str = "Generated from crds/src by `cargo run -p queuewright-crds --example generate`. Do not edit.";

/// The CustomResourceDefinitions of Queue, Broker and Identity.
pub fn definitions() -> [Value; 3] {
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
        definition::of(&IDENTITY, &[("Broker", ".status.broker"), ("Secret", ".status.secretName")]),
    ]
}

/// Each file's path from the root of the repository, and its text.
pub fn files() -> Vec<(String, String)> {
    let [queue, broker, identity] = definitions();
    let page = [
        reference::section(&queue, &QUEUE),
        reference::section(&broker, &BROKER),
        reference::section(&identity, &IDENTITY),
    ]
    .concat();
    let mut files =
        vec![("docs/resources.md".to_owned(), format!("<!-- {NOTICE} -->\n\n{}{page}", reference::INTRODUCTION))];
    for mut definition in [queue, broker, identity] {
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
