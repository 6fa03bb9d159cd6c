//! What a Queue must meet.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use queuewright_model::{FIFO_SUFFIX, check_tag, is_queue_name, limits};
use serde::Deserialize;
use serde_json::Value;

use super::{BROKER_NAME, NAMESPACE, OBJECT_NAME};
use crate::queue::{DeduplicationScope, FifoThroughputLimit, Queue, QueueType, RedrivePermission};
use crate::units::{Amount, BYTES, TIME};

type Rule = super::Rule<Queue>;

pub(crate) static QUEUE: LazyLock<Vec<Rule>> =
    LazyLock::new(|| [names(), amounts(), fifo(), redrive(), tags()].into_iter().flatten().collect());

const GIVEN_NAME: &str = "(has(self.spec.queueName) ? self.spec.queueName : self.metadata.name)";
const HAS_FIFO_NAME: &str =
    "self.metadata.name.endsWith('.fifo') || (has(self.spec.queueName) && self.spec.queueName.endsWith('.fifo'))";
/// Leaves room for `-queue` in the name of its Secret.
const RESOURCE_NAME_CHARS: usize = 247;

fn is_fifo() -> String {
    format!("({HAS_FIFO_NAME} || self.spec.?type.orValue('') == 'FIFO')")
}

fn names() -> Vec<Rule> {
    let (chars, fifo_chars) = (limits::QUEUE_NAME_CHARS, limits::QUEUE_NAME_CHARS - FIFO_SUFFIX.len());
    let is_sqs_name = format!(
        "({} ? {GIVEN_NAME}.matches('^[A-Za-z0-9_-]{{1,{fifo_chars}}}([.]fifo)?$') \
         : {GIVEN_NAME}.matches('^[A-Za-z0-9_-]{{1,{chars}}}$'))",
        is_fifo()
    );
    let sqs_name = format!("an SQS name: up to {chars} letters, digits, hyphens and underscores, counting any .fifo");
    vec![
        Rule::built_in("metadata.name", &OBJECT_NAME),
        Rule::built_in("metadata.namespace", &NAMESPACE),
        Rule::on_resource(
            "metadata.name",
            format!("must be {sqs_name}, unless spec.queueName is set"),
            format!("has(self.spec.queueName) || {is_sqs_name}"),
            |queue| queue.spec.queue_name.is_some() || is_queue_name(&queue.sqs_name()),
        ),
        Rule::on_resource(
            "metadata.name",
            format!("must have at most {RESOURCE_NAME_CHARS} characters"),
            format!("size(self.metadata.name) <= {RESOURCE_NAME_CHARS}"),
            |queue| queue.name().len() <= RESOURCE_NAME_CHARS,
        ),
        Rule::on_resource(
            "spec.queueName",
            format!("must be {sqs_name}"),
            format!("!has(self.spec.queueName) || {is_sqs_name}"),
            |queue| queue.spec.queue_name.is_none() || is_queue_name(&queue.sqs_name()),
        ),
        Rule::immutable("spec.queueName", &format!("{GIVEN_NAME}.replace('.fifo', '')")),
        Rule::text("spec.brokerRef.name", &BROKER_NAME),
        Rule::text("spec.brokerRef.namespace", &NAMESPACE),
        Rule::immutable("spec.brokerRef", "has(self.spec.brokerRef) ? [self.spec.brokerRef] : []"),
    ]
}

fn amounts() -> Vec<Rule> {
    let message_bytes = u64::from(*limits::MESSAGE_BYTES.start())..=u64::from(*limits::MESSAGE_BYTES.end());
    vec![
        time("spec.visibilityTimeout", limits::VISIBILITY_SECS),
        time("spec.messageRetentionPeriod", limits::RETENTION_SECS),
        time("spec.deliveryDelay", limits::DELAY_SECS),
        time("spec.receiveMessageWaitTime", limits::RECEIVE_WAIT_SECS),
        bytes("spec.maximumMessageSize", "must be from 1Ki to 1Mi, in whole bytes, Ki or Mi", message_bytes),
        bytes("spec.limits.maxBytes", "must be at least 1, in whole bytes, Ki, Mi, Gi or Ti", 1..=i64::MAX as u64),
        Rule::on_field("spec.limits.maxMessages", "must be at least 1", "self >= 1", |count| count.as_i64() >= Some(1)),
    ]
}

fn time(field: &str, range: RangeInclusive<u32>) -> Rule {
    let (min, max) = range.into_inner();
    Rule::on_field(
        field,
        format!(
            "must be from {} to {}, as whole seconds (90), a duration (1m30s) or whole days (7d)",
            spell(min),
            spell(max)
        ),
        format!(
            "(type(self) == int || (self != '' && self.matches('{TIME}'))) && \
             [type(self) == int || self.matches('^[0-9]+$') ? int(self) \
             : self.endsWith('d') ? int(self.replace('d', '')) * {} : duration(self).getSeconds()]\
             .all(seconds, seconds >= {min} && seconds <= {max})",
            limits::DAY_SECS
        ),
        move |value| read(value, Amount::seconds).is_some_and(|seconds| (min.into()..=max.into()).contains(&seconds)),
    )
}

fn spell(seconds: u32) -> String {
    let units = [(limits::DAY_SECS, "d"), (3600, "h"), (60, "m")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= *size && seconds.is_multiple_of(*size)).unwrap_or((1, "s"));
    format!("{}{unit}", seconds / size)
}

fn bytes(field: &str, message: &str, range: RangeInclusive<u64>) -> Rule {
    let cel = format!(
        "(type(self) == int || self.matches('{BYTES}')) && \
         [quantity(string(self))]\
         .all(bytes, !bytes.isLessThan(quantity('{}')) && !bytes.isGreaterThan(quantity('{}')))",
        range.start(),
        range.end()
    );
    Rule::on_field(field, message, cel, move |value| read(value, Amount::bytes).is_some_and(|n| range.contains(&n)))
}

fn read(value: &Value, unit: fn(&Amount) -> Option<u64>) -> Option<u64> {
    unit(&Amount::deserialize(value).ok()?)
}

fn fifo() -> Vec<Rule> {
    let fifo_only = |field: &str, is_set: fn(&Queue) -> bool| {
        let cel = format!("!has(self.{field}) || {}", is_fifo());
        Rule::on_resource(field, "is only for FIFO queues", cel, move |queue| !is_set(queue) || queue.is_fifo())
    };
    vec![
        Rule::on_resource(
            "spec.type",
            "cannot be Standard for a name that ends in .fifo",
            format!("self.spec.?type.orValue('') != 'Standard' || !({HAS_FIFO_NAME})"),
            |queue| queue.spec.r#type != Some(QueueType::Standard) || !queue.has_fifo_name(),
        ),
        Rule::immutable("spec.type", &is_fifo()),
        fifo_only("spec.contentBasedDeduplication", |queue| queue.spec.content_based_deduplication.is_some()),
        fifo_only("spec.deduplicationScope", |queue| queue.spec.deduplication_scope.is_some()),
        fifo_only("spec.fifoThroughputLimit", |queue| queue.spec.fifo_throughput_limit.is_some()),
        Rule::on_resource(
            "spec.fifoThroughputLimit",
            "can be perMessageGroupId only with deduplicationScope messageGroup",
            "self.spec.?fifoThroughputLimit.orValue('') != 'perMessageGroupId' \
             || self.spec.?deduplicationScope.orValue('') == 'messageGroup'",
            |queue| {
                queue.spec.fifo_throughput_limit != Some(FifoThroughputLimit::PerMessageGroupId)
                    || queue.spec.deduplication_scope == Some(DeduplicationScope::MessageGroup)
            },
        ),
    ]
}

fn redrive() -> Vec<Rule> {
    let (min, max) = limits::MAX_RECEIVE_COUNT.into_inner();
    let (sources, is_name) = (limits::REDRIVE_SOURCES, OBJECT_NAME.matcher());
    vec![
        Rule::text("spec.redrivePolicy.deadLetterQueue", &OBJECT_NAME),
        Rule::on_resource(
            "spec.redrivePolicy.deadLetterQueue",
            "cannot be the Queue itself",
            "!has(self.spec.redrivePolicy) || self.spec.redrivePolicy.deadLetterQueue != self.metadata.name",
            |queue| queue.dead_letter_queue() != Some(queue.name()),
        ),
        Rule::range("spec.redrivePolicy.maxReceiveCount", min.into()..=max.into()),
        Rule::on_resource(
            "spec.redriveAllowPolicy.sourceQueues",
            "must be given with redrivePermission byQueue, and only then",
            "!has(self.spec.redriveAllowPolicy) || has(self.spec.redriveAllowPolicy.sourceQueues) \
             == (self.spec.redriveAllowPolicy.redrivePermission == 'byQueue')",
            |queue| {
                queue.spec.redrive_allow_policy.as_ref().is_none_or(|policy| {
                    policy.source_queues.is_some() == (policy.redrive_permission == RedrivePermission::ByQueue)
                })
            },
        ),
        Rule::on_field(
            "spec.redriveAllowPolicy.sourceQueues",
            format!("must be 1 to {sources} names of Queue resources"),
            format!("size(self) >= 1 && size(self) <= {sources} && self.all(name, {})", OBJECT_NAME.cel("name")),
            move |names| {
                names.as_array().is_some_and(|names| (1..=sources).contains(&names.len()) && names.iter().all(&is_name))
            },
        ),
    ]
}

fn tags() -> Vec<Rule> {
    // CEL has no class for Unicode's "alphabetic", so this lets all combining marks by. The operator reports the rest.
    const TEXT: &str = r"r'^[\pL\pN\pM\pZ\s\v\x{85}_.:/=+@-]*$'";
    const CHARACTERS: &str = "letters, digits, spaces and _ . : / = + - @";
    let (count, key_chars, value_chars) = (limits::TAGS, limits::TAG_KEY_CHARS, limits::TAG_VALUE_CHARS);
    vec![
        Rule::on_field(
            "spec.tags",
            format!("must be at most {count} tags"),
            format!("size(self) <= {count}"),
            move |tags| tags.as_object().is_some_and(|tags| tags.len() <= count),
        ),
        Rule::on_field(
            "spec.tags",
            format!("must have keys of 1 to {key_chars} {CHARACTERS} that do not start with aws:"),
            format!(
                "self.all(key, size(key) >= 1 && size(key) <= {key_chars} && key.matches({TEXT}) \
                 && !key.lowerAscii().startsWith('aws:'))"
            ),
            |tags| tags.as_object().is_some_and(|tags| tags.keys().all(|key| check_tag(key, "").is_ok())),
        ),
        Rule::on_field(
            "spec.tags",
            format!("must have values of up to {value_chars} {CHARACTERS}"),
            format!("self.all(key, size(self[key]) <= {value_chars} && self[key].matches({TEXT}))"),
            |tags| {
                let is_legal = |value: &Value| value.as_str().is_some_and(|value| check_tag("key", value).is_ok());
                tags.as_object().is_some_and(|tags| tags.values().all(is_legal))
            },
        ),
    ]
}
