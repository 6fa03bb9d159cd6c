//! GetQueueAttributes and SetQueueAttributes.

mod changes;
pub mod redrive;

use std::borrow::Cow;

use queuewright_access::policy::Action as Permission;
use queuewright_model::Account;
use queuewright_state::{Command, Queue, State};
use queuewright_wire::request::{GetQueueAttributes, SetQueueAttributes};
use queuewright_wire::{Error, ErrorKind, reply};

pub use self::changes::Changes;
use super::call::{Answer, Call, Failure};

/// An attribute of our own, which `All` leaves out. With the ARN, it tells a queue from its copy on another broker.
pub const CLUSTER_ID: &str = "QueuewrightClusterId";

const FIFO_ONLY: [&str; 2] = ["FifoQueue", "ContentBasedDeduplication"];

fn unknown(name: &str) -> Error {
    ErrorKind::InvalidAttributeName.with(format!("Unknown Attribute {name}."))
}

pub async fn set(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::SetQueueAttributes)?;
    let SetQueueAttributes { attributes } = call.request()?;
    let changes = Changes::parse(call, info.is_fifo(), &attributes)?;
    let command = Command::SetAttributes { queue: info.id, attributes: changes.attributes.clone() };
    call.submit_explaining(command, Vec::new(), |refusal| changes.explain(refusal)).await?;
    call.reply(&())
}

pub async fn get(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::GetQueueAttributes)?;
    let GetQueueAttributes { names } = call.request()?;
    let asked_at = call.broker.node.now();
    // Counts are exact only once the log has passed every deadline before now.
    let all = loop {
        let current = call.read(|state| {
            let queue = state.queue(info.id).ok_or(Failure::Stale)?;
            let due = queue.deadline().is_some_and(|deadline| deadline <= asked_at.max(state.now()));
            Ok::<_, Failure>((!due).then(|| describe(&call.broker.account, state, queue)))
        });
        match current? {
            Some(all) => break all,
            None => call.submit(Command::Tick).await?,
        };
    };
    let is_known =
        |name: &str| all.iter().any(|(known, _)| *known == name) && (info.is_fifo() || !FIFO_ONLY.contains(&name));
    if let Some(name) = names.iter().find(|name| !["All", CLUSTER_ID].contains(name) && !is_known(name)) {
        return Err(unknown(name).into());
    }
    let wanted = all.into_iter().filter(|(name, _)| names.contains(name) || names.contains(&"All"));
    let own = names.contains(&CLUSTER_ID).then(|| call.broker.node.cluster_id().map(|id| format!("{id:032x}")));
    let wanted = wanted.chain([(CLUSTER_ID, own.flatten())]);
    call.reply(&reply::Attributes(wanted.filter_map(|(name, value)| Some((name, Cow::from(value?)))).collect()))
}

/// Every attribute, with no value where it is unset.
fn describe(account: &Account, state: &State, queue: &Queue) -> [(&'static str, Option<String>); 21] {
    let (info, counts) = (queue.info(), queue.counts());
    let settings = &info.settings;
    let text = |value: &dyn ToString| Some(value.to_string());
    let if_fifo = |value: &dyn ToString| text(value).filter(|_| info.is_fifo());
    let seconds = |time| text(&(state.timeline().wall_time(time) / 1000));
    [
        ("QueueArn", Some(account.queue_arn(&info.name))),
        ("ApproximateNumberOfMessages", text(&counts.available)),
        ("ApproximateNumberOfMessagesNotVisible", text(&counts.in_flight)),
        ("ApproximateNumberOfMessagesDelayed", text(&counts.delayed)),
        ("CreatedTimestamp", seconds(info.created_at)),
        ("LastModifiedTimestamp", seconds(info.modified_at)),
        ("VisibilityTimeout", text(&settings.visibility_secs)),
        ("MaximumMessageSize", text(&settings.max_message_bytes)),
        ("MessageRetentionPeriod", text(&info.retention_secs)),
        ("DelaySeconds", text(&settings.delay_secs)),
        ("ReceiveMessageWaitTimeSeconds", text(&settings.receive_wait_secs)),
        ("Policy", info.policy.as_deref().map(str::to_owned)),
        ("RedrivePolicy", info.redrive.as_ref().map(|policy| redrive::policy_text(account, policy))),
        ("RedriveAllowPolicy", state.redrive_allow(info).map(|policy| redrive::allow_policy_text(account, &policy))),
        ("SqsManagedSseEnabled", text(&info.managed_sse)),
        ("KmsMasterKeyId", info.kms_key.clone()),
        ("KmsDataKeyReusePeriodSeconds", info.kms_key.as_ref().and(text(&info.kms_reuse_secs))),
        ("FifoQueue", if_fifo(&true)),
        ("ContentBasedDeduplication", if_fifo(&settings.content_based_deduplication)),
        ("DeduplicationScope", if_fifo(&settings.deduplication_scope.name())),
        ("FifoThroughputLimit", if_fifo(&settings.fifo_throughput_limit.name())),
    ]
}
