//! A statement's `Condition` block.

use std::cmp::Ordering;
use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;
use jiff::Timestamp;

use super::error::{PolicyError, malformed};
use super::json::Json;
use super::key::{Fact, Facts, Key};
use super::pattern::{Syntax, Template};

/// One key under one operator.
#[derive(Clone, Debug)]
pub struct Condition {
    key: Key,
    operator: Operator,
    /// A value passes if it matches any of these.
    operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug)]
struct Operator {
    family: Family,
    negated: bool,
    /// Whether every value of the key must pass, or only one.
    for_all: bool,
    if_exists: bool,
}

type Comparison = fn(Ordering) -> bool;

#[derive(Clone, Copy, Debug)]
enum Family {
    Equals,
    EqualsIgnoreCase,
    Like,
    Arn,
    Numeric(Comparison),
    Date(Comparison),
    Bool,
    Binary,
    Address,
    Null,
}

#[derive(Clone, Debug)]
enum Operand {
    Text(Template),
    TextIgnoringCase(Template),
    Arn(Template),
    Number(Comparison, f64),
    Date(Comparison, f64),
    Bool(bool),
    Bytes(Vec<u8>),
    Network(IpNet),
    IsAbsent(bool),
}

impl Condition {
    pub fn parse_block(block: &Json, variables: bool) -> Result<Vec<Self>, PolicyError> {
        let mut conditions = Vec::new();
        for (name, keys) in block.fields("Condition")? {
            let operator =
                Operator::parse(name).ok_or_else(|| malformed(format!("{name:?} is not a condition operator")))?;
            for (key, values) in keys.fields(name)? {
                let operands = values.parse_each("a condition's value", |text| {
                    Operand::parse(operator.family, text, variables)?
                        .ok_or_else(|| malformed(format!("{text:?} is not a value for {name}")))
                })?;
                conditions.push(Self { key: Key::parse(key)?, operator, operands });
            }
        }
        Ok(conditions)
    }

    pub fn holds(&self, facts: Facts<'_>) -> bool {
        let passes = |value| self.operands.iter().any(|operand| operand.matches(value, facts)) != self.operator.negated;
        let verdict = if self.key.is_of_tags() {
            let combine = |one, other| if self.operator.for_all { one && other } else { one || other };
            facts.tag_values(&self.key).map(passes).reduce(combine)
        } else {
            facts.single_value(&self.key).map(passes)
        };
        verdict.unwrap_or_else(|| self.holds_with_no_value())
    }

    fn holds_with_no_value(&self) -> bool {
        match self.operator {
            Operator { family: Family::Null, .. } => {
                self.operands.iter().any(|operand| matches!(operand, Operand::IsAbsent(true)))
            }
            Operator { if_exists, for_all, .. } => if_exists || for_all,
        }
    }
}

impl Operator {
    fn parse(text: &str) -> Option<Self> {
        let (for_all, name) = match text.split_once(':') {
            None => (None, text),
            Some(("ForAllValues", name)) => (Some(true), name),
            Some(("ForAnyValue", name)) => (Some(false), name),
            Some(_) => return None,
        };
        let (name, if_exists) = name.strip_suffix("IfExists").map_or((name, false), |name| (name, true));
        let (family, negated) = match name {
            "StringEquals" => (Family::Equals, false),
            "StringNotEquals" => (Family::Equals, true),
            "StringEqualsIgnoreCase" => (Family::EqualsIgnoreCase, false),
            "StringNotEqualsIgnoreCase" => (Family::EqualsIgnoreCase, true),
            "StringLike" => (Family::Like, false),
            "StringNotLike" => (Family::Like, true),
            "ArnEquals" | "ArnLike" => (Family::Arn, false),
            "ArnNotEquals" | "ArnNotLike" => (Family::Arn, true),
            "IpAddress" => (Family::Address, false),
            "NotIpAddress" => (Family::Address, true),
            "Bool" => (Family::Bool, false),
            "BinaryEquals" => (Family::Binary, false),
            "Null" if !if_exists => (Family::Null, false),
            _ => match name.strip_prefix("Numeric") {
                Some(relation) => (Family::Numeric(comparison(relation)?), relation == "NotEquals"),
                None => (Family::Date(comparison(name.strip_prefix("Date")?)?), name == "DateNotEquals"),
            },
        };
        // With no prefix, a negated test means "no value matches", which an absent key passes.
        Some(Self { family, negated, for_all: for_all.unwrap_or(negated), if_exists })
    }
}

fn comparison(relation: &str) -> Option<Comparison> {
    Some(match relation {
        "Equals" | "NotEquals" => Ordering::is_eq,
        "LessThan" => Ordering::is_lt,
        "LessThanEquals" => Ordering::is_le,
        "GreaterThan" => Ordering::is_gt,
        "GreaterThanEquals" => Ordering::is_ge,
        _ => return None,
    })
}

impl Operand {
    /// `None` if the text is not of the family's type.
    fn parse(family: Family, text: &str, variables: bool) -> Result<Option<Self>, PolicyError> {
        let template = |wildcards| Template::parse(text, Syntax { wildcards, variables });
        Ok(match family {
            Family::Equals => Some(Self::Text(template(false)?)),
            Family::EqualsIgnoreCase => Some(Self::TextIgnoringCase(template(false)?)),
            Family::Like => Some(Self::Text(template(true)?)),
            Family::Arn => Some(Self::Arn(template(true)?)),
            Family::Numeric(comparison) => parse_number(text).map(|number| Self::Number(comparison, number)),
            Family::Date(comparison) => parse_date(text).map(|secs| Self::Date(comparison, secs)),
            Family::Bool => parse_bool(text).map(Self::Bool),
            Family::Binary => STANDARD.decode(text).ok().map(Self::Bytes),
            Family::Address => {
                text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok().map(Self::Network)
            }
            Family::Null => parse_bool(text).map(Self::IsAbsent),
        })
    }

    fn matches(&self, value: Fact<'_>, facts: Facts<'_>) -> bool {
        let compare = |parse: fn(&str) -> Option<f64>, bound: &f64| match value {
            Fact::Date(number) | Fact::Number(number) => (number as f64).partial_cmp(bound),
            _ => parse(&value.text())?.partial_cmp(bound),
        };
        match self {
            Self::Text(template) => template.passes(facts, |pattern| pattern.matches(&value.text())),
            Self::TextIgnoringCase(template) => {
                template.passes(facts, |pattern| pattern.equals_ignoring_case(&value.text()))
            }
            Self::Arn(template) => template.passes(facts, |pattern| pattern.matches_arn(&value.text())),
            Self::Number(comparison, bound) => compare(parse_number, bound).is_some_and(comparison),
            Self::Date(comparison, bound) => compare(parse_date, bound).is_some_and(comparison),
            Self::Bool(wanted) => parse_bool(&value.text()) == Some(*wanted),
            Self::Bytes(wanted) => value.text().as_bytes() == wanted,
            Self::Network(network) => match value {
                Fact::Address(address) => network.contains(&address),
                _ => value.text().parse::<IpAddr>().is_ok_and(|address| network.contains(&address)),
            },
            Self::IsAbsent(wanted) => !wanted,
        }
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case("true");
    (is_true || text.eq_ignore_ascii_case("false")).then_some(is_true)
}

fn parse_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Epoch seconds, or ISO 8601 down to any part from the month on. Without an offset the time is UTC.
fn parse_date(text: &str) -> Option<f64> {
    parse_number(text).or_else(|| {
        let completions = ["", "Z", "T00:00Z", "-01T00:00Z"];
        let timestamp = completions.into_iter().find_map(|rest| [text, rest].concat().parse::<Timestamp>().ok())?;
        Some(timestamp.as_duration().as_secs_f64())
    })
}
