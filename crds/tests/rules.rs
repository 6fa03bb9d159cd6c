//! The table in `rules.yaml`, against the manifest loader.

use std::collections::BTreeMap;
use std::fs;

use queuewright_crds::{API_VERSION, generated, manifests};
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

fn table() -> BTreeMap<String, Vec<Value>> {
    let text =
        Regex::new(r"<([^<>]+)\*([0-9]+)>").unwrap().replace_all(include_str!("rules.yaml"), |found: &Captures| {
            (0..found[2].parse().unwrap())
                .map(|index: u32| found[1].replace('#', &index.to_string()))
                .collect::<String>()
        });
    serde_saphyr::from_str(&text).unwrap()
}

fn resource(kind: &str, row: &Value, value: &Value) -> Value {
    let mut resource = json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "example"}});
    let others = row["with"].as_object().into_iter().flatten().map(|(field, value)| (field.as_str(), value));
    for (field, value) in others.chain([(row["field"].as_str().unwrap(), value)]).filter(|(_, value)| !value.is_null())
    {
        *field.split('.').fold(&mut resource, |parent, key| &mut parent[key]) = value.clone();
    }
    resource
}

/// What the loader says against this resource itself. That the Queues it names are absent is no fault here.
fn complaint(resource: &Value) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, resource.to_string()).unwrap();
    manifests::load(file.path())
        .err()
        .map(|error| error.to_string())
        .filter(|text| !text.contains("cannot be linked") && !text.contains("is not declared"))
}

#[test]
fn the_loader_accepts_and_rejects_what_the_table_says() {
    for (kind, rows) in table() {
        for row in rows.iter().filter(|row| row.get("from").is_none()) {
            let field = row["field"].as_str().unwrap();
            for value in row["accepts"].as_array().unwrap() {
                assert_eq!(complaint(&resource(&kind, row, value)), None, "{kind} {field}: {value}");
            }
            for value in row["rejects"].as_array().unwrap() {
                let text = complaint(&resource(&kind, row, value)).unwrap_or_default();
                let is_explained = text.contains(field) && text.contains(row["message"].as_str().unwrap_or_default());
                assert!(is_explained, "{kind} {field}: {value} gave {text:?}");
            }
        }
    }
}

/// The field and message of every CEL rule under `schema`.
fn cel_rules(schema: &Value, path: &str) -> Vec<(String, String)> {
    let own = schema["x-kubernetes-validations"].as_array().into_iter().flatten().map(|rule| {
        (
            format!("{path}{}", rule["fieldPath"].as_str().unwrap_or_default()),
            rule["message"].as_str().unwrap().to_owned(),
        )
    });
    let properties = schema["properties"].as_object().into_iter().flatten();
    own.chain(properties.flat_map(|(name, schema)| cel_rules(schema, &format!("{path}.{name}")))).collect()
}

#[test]
fn every_cel_rule_has_an_accepted_and_a_rejected_example() {
    let table = table();
    for definition in generated::definitions() {
        let rows = &table[definition["spec"]["names"]["kind"].as_str().unwrap()];
        let rules = cel_rules(&definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"], "");
        assert!(!rules.is_empty());
        for (field, message) in rules {
            let covers = |row: &Value| {
                field[1..].starts_with(row["field"].as_str().unwrap())
                    && row["message"].as_str().is_some_and(|part| message.contains(part))
                    && ["accepts", "rejects"].iter().all(|side| row[side].get(0).is_some())
            };
            assert!(rows.iter().any(covers), "no example for {field}: {message}");
        }
    }
}
