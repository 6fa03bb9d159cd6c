//! The answer of GetQueueAttributes, from text to values.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow};
use queuewright_crds::export::Found;
use queuewright_model::{Account, DeduplicationScope, FifoThroughputLimit, QueueArn, RedrivePolicy};

use crate::sqs::redrive;

const UNKNOWN: &str = "SQS has no such value";

pub fn read(name: &str, mut attributes: BTreeMap<String, String>) -> anyhow::Result<(Account, Found)> {
    let arn = attributes.remove("QueueArn").unwrap_or_default();
    let arn = QueueArn::parse(&arn).with_context(|| format!("its QueueArn is {arn:?}"))?;
    let account = Account { id: arn.account_id.to_owned(), region: arn.region.to_owned() };
    let mut queue = Found::new(name);
    for (attribute, text) in attributes.iter().filter(|(_, text)| !text.is_empty()) {
        set(&mut queue, &account, attribute, text).with_context(|| format!("its {attribute} is {text:?}"))?;
    }
    Ok((account, queue))
}

fn set(queue: &mut Found, account: &Account, attribute: &str, text: &str) -> anyhow::Result<()> {
    let settings = &mut queue.settings;
    let boolean = || text.to_ascii_lowercase().parse::<bool>();
    match attribute {
        "DelaySeconds" => settings.delay_secs = text.parse()?,
        "MaximumMessageSize" => settings.max_message_bytes = text.parse()?,
        "MessageRetentionPeriod" => queue.retention_secs = text.parse()?,
        "ReceiveMessageWaitTimeSeconds" => settings.receive_wait_secs = text.parse()?,
        "VisibilityTimeout" => settings.visibility_secs = text.parse()?,
        "ContentBasedDeduplication" => settings.content_based_deduplication = boolean()?,
        "DeduplicationScope" => settings.deduplication_scope = DeduplicationScope::named(text).context(UNKNOWN)?,
        "FifoThroughputLimit" => {
            settings.fifo_throughput_limit = FifoThroughputLimit::named(text).context(UNKNOWN)?;
        }
        "SqsManagedSseEnabled" => queue.managed_sse = boolean()?,
        "KmsMasterKeyId" => queue.kms_key = Some(text.to_owned()),
        "Policy" => queue.policy = Some(text.to_owned()),
        "RedrivePolicy" => {
            let (arn, max_receive_count) = redrive::read_policy(text).map_err(|reason| anyhow!(reason))?;
            let parsed = QueueArn::parse(&arn).context("its target is not the ARN of a queue")?;
            let target = if account.owns(&parsed) { parsed.name } else { &arn }.to_owned();
            queue.redrive = Some(RedrivePolicy { target, max_receive_count });
        }
        "RedriveAllowPolicy" => {
            let policy = redrive::parse_allow_policy(account, text);
            queue.redrive_allow = Some(policy.ok().context("it is not a policy that SQS defines")?);
        }
        // The type is in the name, the note on the KMS key covers its period, and the rest are not settings.
        "FifoQueue" | "KmsDataKeyReusePeriodSeconds" | "CreatedTimestamp" | "LastModifiedTimestamp" => {}
        _ if attribute.starts_with("Approximate") => {}
        _ => queue.notes.push(format!("the attribute {attribute:?} is left out: a Queue has no field for it")),
    }
    Ok(())
}
