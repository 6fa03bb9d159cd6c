//! The attributes of CreateQueue and SetQueueAttributes, from text to checked values.

use std::ops::RangeInclusive;

use queuewright_access::policy::{Action as Permission, Policy};
use queuewright_model::{DeduplicationScope, FifoThroughputLimit, limits};
use queuewright_state::{Attribute, Refusal};
use queuewright_wire::request::Pairs;
use queuewright_wire::{Error, ErrorKind};

use super::{FIFO_ONLY, redrive, unknown};
use crate::sqs::call::Call;

const MAX_KMS_KEY_BYTES: usize = 2048;

pub struct Changes<'a> {
    pub attributes: Vec<Attribute>,
    /// The name of each.
    pub names: Vec<&'a str>,
    redrive_text: &'a str,
}

fn bad_value(name: &str, reason: &str) -> Error {
    let reason = if reason.is_empty() { String::new() } else { format!(" Reason: {reason}") };
    ErrorKind::InvalidAttributeValue.with(format!("Invalid value for the parameter {name}.{reason}"))
}

impl<'a> Changes<'a> {
    pub fn parse(call: &Call<'_>, fifo: bool, pairs: &Pairs<'a>) -> Result<Self, Error> {
        let mut changes = Self { attributes: Vec::new(), names: Vec::new(), redrive_text: "" };
        // Of a repeated name, the last counts.
        for &(name, text) in pairs.iter().rev() {
            if changes.names.contains(&name) {
                continue;
            }
            let Some(attribute) = parse_one(call, fifo, name, text)? else { continue };
            if let Attribute::Redrive(Some(policy)) = &attribute {
                // A redrive policy must give no way into a queue that the caller could not send to.
                call.queue_named(&policy.target, Permission::SendMessage)?;
                changes.redrive_text = text;
            }
            changes.attributes.insert(0, attribute);
            changes.names.insert(0, name);
        }
        let has_key = changes.attributes.iter().any(|attribute| matches!(attribute, Attribute::KmsKey(Some(_))));
        if has_key && changes.attributes.contains(&Attribute::ManagedSse(true)) {
            return Err(ErrorKind::InvalidAttributeName.with(
                "You can use one type of server-side encryption (SSE) at one time. You can either enable KMS SSE or SQS SSE.",
            ));
        }
        Ok(changes)
    }

    pub fn explain(&self, refusal: &Refusal) -> Option<Error> {
        let Refusal::DeadLetterTarget(why) = refusal else { return None };
        Some(redrive::explain(self.redrive_text, *why))
    }
}

/// `FifoQueue` gives nothing, since a queue's type is in its name.
fn parse_one(call: &Call<'_>, fifo: bool, name: &str, text: &str) -> Result<Option<Attribute>, Error> {
    let bad = || bad_value(name, "");
    let number = |range: RangeInclusive<u32>| text.parse().ok().filter(|value| range.contains(value)).ok_or_else(bad);
    let boolean = || text.to_ascii_lowercase().parse::<bool>().map_err(|_| bad());
    let unless_empty = Some(text).filter(|text| !text.is_empty());
    let account = &call.broker.account;
    Ok(Some(match name {
        "DelaySeconds" => Attribute::DelaySecs(number(limits::DELAY_SECS)?),
        "MaximumMessageSize" => Attribute::MaxMessageBytes(number(limits::MESSAGE_BYTES)?),
        "MessageRetentionPeriod" => Attribute::RetentionSecs(number(limits::RETENTION_SECS)?),
        "ReceiveMessageWaitTimeSeconds" => Attribute::ReceiveWaitSecs(number(limits::RECEIVE_WAIT_SECS)?),
        "VisibilityTimeout" => Attribute::VisibilitySecs(number(limits::VISIBILITY_SECS)?),
        "SqsManagedSseEnabled" => Attribute::ManagedSse(boolean()?),
        "KmsMasterKeyId" if text.len() > MAX_KMS_KEY_BYTES || text.contains(char::is_control) => return Err(bad()),
        "KmsMasterKeyId" => Attribute::KmsKey(unless_empty.map(str::to_owned)),
        "KmsDataKeyReusePeriodSeconds" => Attribute::KmsReuseSecs(number(limits::KMS_REUSE_SECS)?),
        "Policy" => Attribute::Policy(
            unless_empty.map(|text| policy(call, text)).transpose()?.map(|policy| policy.text().into()),
        ),
        "RedrivePolicy" => {
            Attribute::Redrive(unless_empty.map(|text| redrive::parse_policy(account, text)).transpose()?)
        }
        "RedriveAllowPolicy" => {
            Attribute::RedriveAllow(unless_empty.map(|text| redrive::parse_allow_policy(account, text)).transpose()?)
        }
        _ if !fifo && FIFO_ONLY.contains(&name) => return Err(unknown(name)),
        "DeduplicationScope" | "FifoThroughputLimit" if !fifo => {
            return Err(ErrorKind::InvalidAttributeName
                .with(format!("You can specify the {name} only when FifoQueue is set to true.")));
        }
        "FifoQueue" if boolean()? => return Ok(None),
        "FifoQueue" => return Err(bad_value(name, "Modifying queue type is not supported.")),
        "ContentBasedDeduplication" => Attribute::ContentBasedDeduplication(boolean()?),
        "DeduplicationScope" => Attribute::DeduplicationScope(DeduplicationScope::named(text).ok_or_else(bad)?),
        "FifoThroughputLimit" => Attribute::FifoThroughputLimit(FifoThroughputLimit::named(text).ok_or_else(bad)?),
        _ => return Err(unknown(name)),
    }))
}

fn policy(call: &Call<'_>, text: &str) -> Result<Policy, Error> {
    Policy::parse_resource(text).map_err(|error| match error.is_over_limit() {
        true => ErrorKind::OverLimit.with(error.to_string()),
        false => {
            // SQS's answer names no cause, so the log does.
            tracing::info!(cause = error.to_string(), request_id = call.http.exchange.id(), "refused a queue policy");
            bad_value("Policy", "")
        }
    })
}
