//! What a Broker's scheduling, labels and annotations must meet. Kubernetes would find some of these faults only on
//! making a pod, after it had stopped the old one.

use serde_json::{Value, json};

use super::{Form, OBJECT_NAME, ServerCheck, entries};
use crate::broker::Broker;

type Rule = super::Rule<Broker>;

const KEY: Form = Form {
    description: "keys such as team or example.com/team",
    pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
    max_chars: 317,
};
const LABEL_VALUE: Form = Form {
    description: "values of up to 63 letters, digits and - _ . that start and end with a letter or digit",
    pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$",
    max_chars: 63,
};
const OWN_PREFIX: &str = "queuewright.dev/";
const OWN_KEYS: [&str; 2] = ["app.kubernetes.io/name", "app.kubernetes.io/managed-by"];
const ANNOTATION_CHARS: usize = 16_384;
const EFFECTS: [&str; 4] = ["", "NoSchedule", "PreferNoSchedule", "NoExecute"];
const UNSATISFIABLE: [&str; 2] = ["DoNotSchedule", "ScheduleAnyway"];

pub(super) fn rules() -> Vec<Rule> {
    let mut rules = vec![
        Rule::text("spec.priorityClassName", &OBJECT_NAME),
        Rule::keys("spec.nodeSelector", &KEY),
        Rule::values("spec.nodeSelector", &LABEL_VALUE),
        pull_secrets(),
    ];
    rules.extend(tolerations());
    rules.push(spread_constraints());
    rules.extend(metadata("spec.podLabels", "spec.podAnnotations"));
    rules
}

/// For labels and annotations that are added to a child.
pub(super) fn metadata(labels: &str, annotations: &str) -> [Rule; 6] {
    let long_values = json!({"additionalProperties": {"type": "string", "maxLength": ANNOTATION_CHARS}});
    let fits = |value: &Value| value.as_str().is_some_and(|text| text.chars().count() <= ANNOTATION_CHARS);
    let annotation_values = Rule::on_value(
        annotations,
        format!("must have values of up to {ANNOTATION_CHARS} characters"),
        ServerCheck::Schema(long_values),
        move |map| entries(map).all(|(_, value)| fits(value)),
    );
    [
        Rule::keys(labels, &KEY),
        not_ours(labels),
        Rule::values(labels, &LABEL_VALUE),
        Rule::keys(annotations, &KEY),
        not_ours(annotations),
        annotation_values,
    ]
}

fn not_ours(field: &str) -> Rule {
    Rule::on_field(
        field,
        format!("cannot set the operator's own keys: {} and those under {OWN_PREFIX}", OWN_KEYS.join(", ")),
        format!("self.all(key, !key.startsWith('{OWN_PREFIX}') && !(key in {OWN_KEYS:?}))"),
        |map| entries(map).all(|(key, _)| !key.starts_with(OWN_PREFIX) && !OWN_KEYS.contains(&key.as_str())),
    )
}

fn pull_secrets() -> Rule {
    let (cel, is_name) = (format!("has(it.name) && {}", OBJECT_NAME.cel("it.name")), OBJECT_NAME.matcher());
    Rule::each("spec.imagePullSecrets", "must give each Secret's name", &cel, move |secret| is_name(&secret["name"]))
}

fn text<'a>(item: &'a Value, key: &str) -> &'a str {
    item[key].as_str().unwrap_or_default()
}

fn tolerations() -> [Rule; 2] {
    let field = "spec.tolerations";
    [
        Rule::each(
            field,
            "must each have a key and the operator Equal, or the operator Exists and no value",
            "has(it.operator) && it.operator == 'Exists' ? !has(it.value) || it.value == '' \
             : has(it.key) && it.key != '' && (!has(it.operator) || it.operator in ['', 'Equal'])",
            |it| match text(it, "operator") {
                "Exists" => text(it, "value").is_empty(),
                "" | "Equal" => !text(it, "key").is_empty(),
                _ => false,
            },
        ),
        Rule::each(
            field,
            "can have only the effects NoSchedule, PreferNoSchedule and NoExecute",
            &format!("!has(it.effect) || it.effect in {EFFECTS:?}"),
            |it| EFFECTS.contains(&text(it, "effect")),
        ),
    ]
}

fn spread_constraints() -> Rule {
    Rule::each(
        "spec.topologySpreadConstraints",
        "must each have a topologyKey, a maxSkew of at least 1, and whenUnsatisfiable DoNotSchedule or ScheduleAnyway",
        &format!("it.topologyKey != '' && it.maxSkew >= 1 && it.whenUnsatisfiable in {UNSATISFIABLE:?}"),
        |it| {
            !text(it, "topologyKey").is_empty()
                && it["maxSkew"].as_i64() >= Some(1)
                && UNSATISFIABLE.contains(&text(it, "whenUnsatisfiable"))
        },
    )
}
