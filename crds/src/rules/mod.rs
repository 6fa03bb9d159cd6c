//! Validation. A rule holds its CEL for the API server beside its Rust for everything else, under one message.
//! `tests/rules.yaml` has examples that keep the two in step.

mod broker;
mod identity;
mod network;
mod pods;
mod queue;

use std::ops::RangeInclusive;

use serde::Serialize;
use serde_json::Value;

pub(crate) use broker::BROKER;
pub(crate) use identity::IDENTITY;
pub(crate) use queue::QUEUE;

use crate::units::compile;

/// The first rule that a resource breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {message}")]
pub struct Invalid {
    /// A dotted path, such as `spec.redrivePolicy.maxReceiveCount`.
    pub field: String,
    pub message: String,
}

pub(crate) struct Rule<R> {
    pub field: String,
    pub message: String,
    pub check: ServerCheck,
    holds: Box<Predicate<R>>,
}

/// Given the resource, and the field's value or null.
type Predicate<R> = dyn Fn(&R, &Value) -> bool + Send + Sync;

pub(crate) enum ServerCheck {
    /// CEL in which `self` is the field. It runs only when the field is present.
    OnField(String),
    /// CEL in which `self` is the whole resource.
    OnResource(String),
    /// OpenAPI keywords, for a field that CEL cannot see.
    Schema(Value),
    /// The API server checks this for every kind.
    BuiltIn,
}

impl<R> Rule<R> {
    fn on_value(
        field: &str,
        message: impl Into<String>,
        check: ServerCheck,
        holds: impl Fn(&Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        let holds = Box::new(move |_: &R, value: &Value| value.is_null() || holds(value));
        Self { field: field.to_owned(), message: message.into(), check, holds }
    }

    fn on_field(
        field: &str,
        message: impl Into<String>,
        cel: impl Into<String>,
        holds: impl Fn(&Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::on_value(field, message, ServerCheck::OnField(cel.into()), holds)
    }

    fn on_resource(
        field: &str,
        message: impl Into<String>,
        cel: impl Into<String>,
        holds: impl Fn(&R) -> bool + Send + Sync + 'static,
    ) -> Self {
        let holds = Box::new(move |resource: &R, _: &Value| holds(resource));
        Self { field: field.to_owned(), message: message.into(), check: ServerCheck::OnResource(cel.into()), holds }
    }

    /// `value` is CEL over `self` that fills in the default, so that spelling a default out is not a change.
    fn immutable(field: &str, value: &str) -> Self {
        Self::on_change(field, "cannot be changed", value, |new, old| format!("({new}) == ({old})"))
    }

    fn on_change(field: &str, message: &str, value: &str, is_allowed: fn(&str, &str) -> String) -> Self {
        let cel = is_allowed(value, &value.replace("self.", "oldSelf."));
        // A manifest on its own has no earlier version to differ from.
        Self::on_resource(field, message, cel, |_| true)
    }

    fn text(field: &str, form: &Form) -> Self {
        Self::on_field(field, format!("must be {}", form.description), form.cel("self"), form.matcher())
    }

    /// `cel` and `holds` are about one item of a list, which in CEL is `it`.
    fn each(field: &str, message: &str, cel: &str, holds: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Self {
        Self::on_field(field, message, format!("self.all(it, {cel})"), move |list| {
            list.as_array().is_some_and(|items| items.iter().all(&holds))
        })
    }

    fn keys(field: &str, form: &Form) -> Self {
        let (cel, is_key) = (format!("self.all(key, {})", form.cel("key")), form.matcher());
        Self::on_field(field, format!("must have {}", form.description), cel, move |map| {
            entries(map).all(|(key, _)| is_key(&key.as_str().into()))
        })
    }

    fn values(field: &str, form: &Form) -> Self {
        let (cel, is_value) = (format!("self.all(key, {})", form.cel("self[key]")), form.matcher());
        Self::on_field(field, format!("must have {}", form.description), cel, move |map| {
            entries(map).all(|(_, value)| is_value(value))
        })
    }

    fn range(field: &str, range: RangeInclusive<i64>) -> Self {
        let (min, max) = (*range.start(), *range.end());
        let (message, cel) =
            (format!("must be from {min} to {max}"), format!("int(self) >= {min} && int(self) <= {max}"));
        Self::on_field(field, message, cel, move |number| number.as_i64().is_some_and(|number| range.contains(&number)))
    }

    fn built_in(field: &str, form: &Form) -> Self {
        Self::on_value(field, format!("must be {}", form.description), ServerCheck::BuiltIn, form.matcher())
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// For a resource that lives on a Broker, and has an access key.
fn on_a_broker<R>() -> Vec<Rule<R>> {
    vec![
        Rule::built_in("metadata.name", &OBJECT_NAME),
        Rule::built_in("metadata.namespace", &NAMESPACE),
        Rule::text("spec.brokerRef.name", &OBJECT_NAME),
        Rule::text("spec.brokerRef.namespace", &NAMESPACE),
        Rule::immutable("spec.brokerRef", "has(self.spec.brokerRef) ? [self.spec.brokerRef] : []"),
        Rule::range("spec.keyGeneration", 1..=u32::MAX.into()),
    ]
}

pub(crate) fn check<R: Serialize>(rules: &[Rule<R>], resource: &R) -> Result<(), Invalid> {
    let document = serde_json::to_value(resource).expect("a resource is plain data");
    let value = |field: &str| field.split('.').fold(&document, |value, key| &value[key]);
    match rules.iter().find(|rule| !(rule.holds)(resource, value(&rule.field))) {
        Some(rule) => Err(Invalid { field: rule.field.clone(), message: rule.message.clone() }),
        None => Ok(()),
    }
}

pub fn is_namespace(name: &str) -> bool {
    NAMESPACE.matcher()(&name.into())
}

/// A kind of name.
struct Form {
    description: &'static str,
    pattern: &'static str,
    max_chars: usize,
}

impl Form {
    fn cel(&self, value: &str) -> String {
        format!("size({value}) <= {} && {value}.matches('{}')", self.max_chars, self.pattern)
    }

    fn matcher(&self) -> impl Fn(&Value) -> bool + Send + Sync + use<> {
        let (pattern, max_chars) = (compile(self.pattern), self.max_chars);
        move |value| value.as_str().is_some_and(|text| text.len() <= max_chars && pattern.is_match(text))
    }
}

const ACCOUNT_ID: Form = Form { description: "12 digits, in quotes", pattern: "^[0-9]{12}$", max_chars: 12 };

const OBJECT_NAME: Form = Form {
    description: "a Kubernetes name: up to 253 lower-case letters, digits, hyphens and dots",
    pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$",
    max_chars: 253,
};

const NAMESPACE: Form = Form {
    description: "a namespace: up to 63 lower-case letters, digits and hyphens",
    pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
    max_chars: 63,
};
