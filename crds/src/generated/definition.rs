//! A CustomResourceDefinition, from a type's JSON Schema and its rules.

use k8s_openapi::Resource;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::rules::{Rule, ServerCheck};

/// The API server refuses CEL whose worst case it cannot bound. These are wider than any rule, whose message is kinder.
const MAX_CHARS: usize = 1024;
const MAX_ENTRIES: usize = 256;

/// `columns` are the name and path of what `kubectl get` prints after the Ready condition.
pub(super) fn of<R: Resource + JsonSchema>(rules: &[Rule<R>], columns: &[(&str, &str)]) -> Value {
    let ready = [
        ("Ready", r#".status.conditions[?(@.type=="Ready")].status"#),
        ("Reason", r#".status.conditions[?(@.type=="Ready")].reason"#),
    ];
    let mut columns: Vec<_> = ready
        .iter()
        .chain(columns)
        .map(|(name, path)| json!({"name": name, "type": "string", "jsonPath": path}))
        .collect();
    columns.push(json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", R::URL_PATH_SEGMENT, R::GROUP)},
        "spec": {
            "group": R::GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": R::KIND,
                "singular": R::KIND.to_lowercase(),
                "plural": R::URL_PATH_SEGMENT,
                "categories": ["queuewright"],
            },
            "versions": [{
                "name": R::VERSION,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema(rules)},
            }],
        },
    })
}

fn schema<R: JsonSchema>(rules: &[Rule<R>]) -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(tidy)).into_generator();
    let mut root = generator.into_root_schema_for::<R>().to_value();
    // The bound on a name reaches CEL's estimate of cost only if all four of these fields are declared.
    let name = json!({"type": "string", "maxLength": 253});
    root["properties"]["metadata"] = json!({"type": "object", "properties": {"name": name, "generateName": name}});
    root["properties"]["apiVersion"] = json!({"type": "string"});
    root["properties"]["kind"] = json!({"type": "string"});
    bound(field(&mut root, "spec"));
    // With a spec always there, a rule against changes also sees a whole spec come or go.
    field(&mut root, "spec")["default"] = json!({});
    // Without a generation to compare, Flux and Helm would take a resource that nothing has seen yet for a ready one.
    field(&mut root, "status")["default"] = json!({"observedGeneration": -1});
    for rule in rules {
        match &rule.check {
            ServerCheck::OnField(cel) => {
                validate(field(&mut root, &rule.field), json!({"rule": cel, "message": rule.message}))
            }
            ServerCheck::OnResource(cel) => {
                validate(
                    &mut root,
                    json!({"rule": cel, "message": rule.message, "fieldPath": format!(".{}", rule.field)}),
                );
            }
            ServerCheck::Schema(keywords) => {
                for (keyword, value) in keywords.as_object().into_iter().flatten() {
                    field(&mut root, &rule.field)[keyword] = value.clone();
                }
            }
            ServerCheck::BuiltIn => {}
        }
    }
    root
}

/// Without `nullable`, the API server reads `field:` with no value as an absent field.
fn tidy(schema: &mut Schema) {
    for keyword in ["nullable", "default", "title"] {
        schema.remove(keyword);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
}

fn bound(schema: &mut Value) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(bound);
    } else if let Some(values) = schema.get_mut("additionalProperties") {
        bound(values);
        schema["maxProperties"] = MAX_ENTRIES.into();
    } else if let Some(items) = schema.get_mut("items") {
        bound(items);
        schema["maxItems"] = MAX_ENTRIES.into();
    } else if schema["type"] == "string" || schema["x-kubernetes-int-or-string"] == true {
        schema["maxLength"] = MAX_CHARS.into();
    }
}

fn field<'a>(root: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(root, |schema, key| schema["properties"].get_mut(key).expect("a rule names a real field"))
}

fn validate(schema: &mut Value, rule: Value) {
    match &mut schema["x-kubernetes-validations"] {
        Value::Array(rules) => rules.push(rule),
        absent => *absent = json!([rule]),
    }
}
