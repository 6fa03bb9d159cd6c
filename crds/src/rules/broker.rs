//! What a Broker must meet.

use std::sync::LazyLock;

use queuewright_model::Account;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ACCOUNT_ID, Form, NAMESPACE, OBJECT_NAME, ServerCheck, network, pods};
use crate::broker::{Amounts, Broker, DEFAULT_STORAGE};
use crate::units::{Amount, QUANTITY};

type Rule = super::Rule<Broker>;

pub(crate) static BROKER: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    [identity(), adoptions(), containers(), pods::rules(), network::rules(), storage(), backups()]
        .into_iter()
        .flatten()
        .collect()
});

const REPLICAS: [i64; 3] = [1, 3, 5];

const REGION: Form =
    Form { description: "up to 32 lower-case letters, digits and hyphens", pattern: "^[a-z0-9-]+$", max_chars: 32 };
const IMAGE: Form = Form {
    description: "an image reference of up to 512 characters",
    pattern: "^[A-Za-z0-9][A-Za-z0-9._/:@-]*$",
    max_chars: 512,
};

const SCHEDULE: Form = Form {
    description: "five cron fields, such as \"0 * * * *\", or one of @hourly, @daily, @weekly and @monthly",
    pattern: "^(@(hourly|daily|weekly|monthly)|[0-9A-Za-z*?/,-]+( +[0-9A-Za-z*?/,-]+){4})$",
    max_chars: 256,
};
const S3_LOCATION: Form = Form {
    description: "s3://bucket or s3://bucket/path, with no spaces",
    pattern: "^s3://[A-Za-z0-9][A-Za-z0-9._-]*(/[!-.0-~]+)*/?$",
    max_chars: 512,
};
const MAX_KEPT_BACKUPS: i64 = 100_000;

fn identity() -> Vec<Rule> {
    vec![
        Rule::built_in("metadata.namespace", &NAMESPACE),
        Rule::built_in("metadata.name", &OBJECT_NAME),
        Rule::text("spec.accountId", &ACCOUNT_ID),
        Rule::immutable("spec.accountId", &or_default("spec.accountId", Account::DEFAULT_ID)),
        Rule::text("spec.region", &REGION),
        Rule::immutable("spec.region", &or_default("spec.region", Account::DEFAULT_REGION)),
        allowed_namespaces(),
    ]
}

/// CEL's own `orValue` hides a string's greatest length from the API server's estimate of cost.
fn or_default(field: &str, default: &str) -> String {
    format!("self.{}.hasValue() ? self.{field} : '{default}'", field.replace('.', ".?"))
}

fn allowed_namespaces() -> Rule {
    let item = format!("^[*]$|{}", NAMESPACE.pattern);
    // The field has no type. Each keyword binds only values of its own type, and bounds that cross rule a type out.
    let schema = json!({
        "pattern": "^[*]$",
        "items": {"type": "string", "maxLength": NAMESPACE.max_chars, "pattern": item},
        "minimum": 1, "maximum": 0,
        "minProperties": 1, "maxProperties": 0,
        "not": {"enum": [true, false]},
    });
    let is_namespace = NAMESPACE.matcher();
    let holds = move |value: &Value| match value {
        Value::Array(names) => names.iter().all(|name| name == "*" || is_namespace(name)),
        other => other == "*",
    };
    Rule::on_value(
        "spec.allowedNamespaces",
        "must be a list of namespaces, or \"*\"",
        ServerCheck::Schema(schema),
        holds,
    )
}

fn adoptions() -> Vec<Rule> {
    const SQS_NAME: Form = Form {
        description: "keys that are SQS names: up to 80 letters, digits, hyphens and underscores, counting any .fifo",
        pattern: "^[A-Za-z0-9_-]+([.]fifo)?$",
        max_chars: queuewright_model::limits::QUEUE_NAME_CHARS,
    };
    const QUEUE: Form = Form {
        description: "values that name a Queue and whom it takes from, as in shop/new from shop/old, or shop/new \
                      from CreateQueue",
        pattern: "^[-a-z0-9]+/[-a-z0-9.]+ from ([-a-z0-9]+/[-a-z0-9.]+|CreateQueue)$",
        max_chars: 2 * (NAMESPACE.max_chars + 1 + OBJECT_NAME.max_chars) + " from ".len(),
    };
    vec![Rule::keys("spec.adoptions", &SQS_NAME), Rule::values("spec.adoptions", &QUEUE)]
}

fn containers() -> Vec<Rule> {
    let mut rules = vec![
        Rule::on_field("spec.replicas", "must be 1, 3 or 5", format!("int(self) in {REPLICAS:?}"), |count| {
            REPLICAS.iter().any(|allowed| count == allowed)
        }),
        Rule::text("spec.image", &IMAGE),
        Rule::text("spec.tls.secretName", &OBJECT_NAME),
    ];
    for side in ["requests", "limits"] {
        rules.push(quantity(&format!("spec.resources.{side}.cpu"), "1m", "500m or 2"));
        rules.push(quantity(&format!("spec.resources.{side}.memory"), "16Mi", "512Mi or 2Gi"));
    }
    rules.push(within_limit("cpu", |amounts| &amounts.cpu));
    rules.push(within_limit("memory", |amounts| &amounts.memory));
    rules
}

fn storage() -> Vec<Rule> {
    let size = format!("quantity(string({}))", or_default("spec.storage.size", DEFAULT_STORAGE));
    vec![
        quantity("spec.storage.size", "256Mi", "10Gi"),
        Rule::on_change("spec.storage.size", "cannot be lowered", &size, |new, old| {
            format!("!{new}.isLessThan({old})")
        }),
        Rule::text("spec.storage.storageClassName", &OBJECT_NAME),
        Rule::immutable("spec.storage.storageClassName", &or_default("spec.storage.storageClassName", "")),
        Rule::text("spec.encryption.secretName", &OBJECT_NAME),
    ]
}

fn backups() -> Vec<Rule> {
    vec![
        Rule::text("spec.backup.schedule", &SCHEDULE),
        Rule::text("spec.backup.destination", &S3_LOCATION),
        Rule::on_field("spec.backup.destination", "must be a folder", "!self.endsWith('.qwbackup')", |place| {
            place.as_str().is_some_and(|place| !place.ends_with(".qwbackup"))
        }),
        Rule::text("spec.backup.secretName", &OBJECT_NAME),
        Rule::range("spec.backup.keep", 1..=MAX_KEPT_BACKUPS),
        Rule::text("spec.restoreFrom.source", &S3_LOCATION),
        Rule::text("spec.restoreFrom.secretName", &OBJECT_NAME),
    ]
}

fn quantity(field: &str, least: &str, examples: &str) -> Rule {
    let floor = Amount::from(least).quantity();
    Rule::on_field(
        field,
        format!("must be a quantity of at least {least}, such as {examples}"),
        format!("string(self).matches('{QUANTITY}') && !quantity(string(self)).isLessThan(quantity('{least}'))"),
        move |value| Amount::deserialize(value).is_ok_and(|amount| amount.quantity() >= floor),
    )
}

fn within_limit(resource: &str, amount: fn(&Amounts) -> &Option<Amount>) -> Rule {
    let cel = format!(
        "!self.spec.?resources.?requests.?{resource}.hasValue() \
         || !self.spec.?resources.?limits.?{resource}.hasValue() \
         || !quantity(string(self.spec.resources.requests.{resource}))\
         .isGreaterThan(quantity(string(self.spec.resources.limits.{resource})))"
    );
    Rule::on_resource(&format!("spec.resources.requests.{resource}"), "cannot exceed its limit", cel, move |broker| {
        let read = |side: &Option<Amounts>| amount(side.as_ref()?).as_ref()?.quantity();
        let resources = broker.spec.resources.clone().unwrap_or_default();
        read(&resources.requests).zip(read(&resources.limits)).is_none_or(|(request, limit)| request <= limit)
    })
}
