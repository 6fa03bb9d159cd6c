//! What an Identity must meet.

use std::sync::LazyLock;

use serde_json::json;

use super::{ACCOUNT_ID, Form, ServerCheck, entries, on_a_broker};
use crate::identity::Identity;

type Rule = super::Rule<Identity>;

pub(crate) static IDENTITY: LazyLock<Vec<Rule>> =
    LazyLock::new(|| [on_a_broker(), queue_urls(), stand_ins()].into_iter().flatten().collect());

const VARIABLE: Form = Form {
    description: "keys of up to 128 letters, digits and underscores, which start with neither a digit nor AWS_",
    pattern: "^[A-Za-z_][A-Za-z0-9_]*$",
    max_chars: 128,
};
const QUEUE: Form = Form {
    description: "values that name a Queue, as name or namespace/name",
    pattern: "^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-.a-z0-9]*$",
    max_chars: 317,
};
const SERVICE: Form = Form {
    description: "a service principal, such as s3.amazonaws.com",
    pattern: "^[a-z0-9-]+([.][a-z0-9-]+)+$",
    max_chars: 253,
};
const ARN: Form = Form { description: "an ARN", pattern: "^arn:([^:]*:){4}.+$", max_chars: 1024 };

fn queue_urls() -> Vec<Rule> {
    let is_variable = VARIABLE.matcher();
    vec![
        Rule::on_field(
            "spec.queueUrls",
            format!("must have {}", VARIABLE.description),
            format!("self.all(key, {} && !key.startsWith('AWS_'))", VARIABLE.cel("key")),
            move |urls| entries(urls).all(|(key, _)| is_variable(&key.as_str().into()) && !key.starts_with("AWS_")),
        ),
        Rule::values("spec.queueUrls", &QUEUE),
    ]
}

fn stand_ins() -> Vec<Rule> {
    vec![
        Rule::text("spec.accountId", &ACCOUNT_ID),
        Rule::text("spec.service.name", &SERVICE),
        Rule::text("spec.service.sourceArn", &ARN),
        Rule::text("spec.service.sourceAccount", &ACCOUNT_ID),
        Rule::on_resource(
            "spec.service",
            "cannot be given with accountId",
            "!has(self.spec.service) || !has(self.spec.accountId)",
            |identity| identity.spec.service.is_none() || identity.spec.account_id.is_none(),
        ),
        // CEL cannot see `policy`, which has no type.
        Rule::on_value(
            "spec",
            "cannot have both service and policy",
            ServerCheck::Schema(json!({"not": {"required": ["service", "policy"]}})),
            |spec| spec["service"].is_null() || spec["policy"].is_null(),
        ),
    ]
}
