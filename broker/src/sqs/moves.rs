//! Move tasks: starting, cancelling and listing them. The state machine does the moving.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use queuewright_access::policy::{Action as Permission, GrantAction};
use queuewright_model::{QueueArn, limits};
use queuewright_state::{Command, Identity, MoveStatus, MoveTask, Outcome, QueueInfo, Refusal};
use queuewright_wire::request::{CancelMessageMoveTask, ListMessageMoveTasks, StartMessageMoveTask};
use queuewright_wire::{Error, ErrorKind, reply};
use serde::{Deserialize, Serialize};

use super::call::{Answer, Call, within};
use super::refusals::{self, no_such_resource};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Handle {
    task_id: String,
    source_arn: String,
}

pub async fn start(call: &Call<'_>) -> Answer {
    let StartMessageMoveTask { source_arn, destination_arn, per_second } = call.request()?;
    let per_second = within(per_second, limits::MOVES_PER_SECOND, |_| {
        Error::invalid(
            "Value for parameter MaxNumberOfMessagesPerSecond is invalid. Reason: You must enter a number that's between 1 and 500.",
        )
    })?;
    let info = source(call, source_arn, Permission::StartMessageMoveTask)?;
    // As on AWS, each of these must be allowed too. The Redrive grant stands for them all.
    let may_redrive = call.has_grant(&info, GrantAction::Redrive)?;
    for &permission in Permission::StartMessageMoveTask.involves() {
        call.authorize(permission, &info.name, Some(&info), |context| context.granted |= may_redrive)?;
    }
    let destination = destination_arn.map(|arn| local_name(call, arn, "DestinationArn")).transpose()?;
    let targets: BTreeSet<Arc<str>> = match destination {
        Some(name) => [name.into()].into(),
        None => call.read(|state| {
            let past = state.queue(info.id).into_iter().flat_map(|queue| queue.past_sources());
            state.dead_letter_sources(&info.name, Bound::Unbounded).chain(past).cloned().collect()
        }),
    };
    for name in targets {
        authorize_destination(call, &info, &name, destination.is_none())?;
    }
    let command = Command::StartMove { source: info.id, destination: destination.map(str::to_owned), per_second };
    let Outcome::MoveStarted(id) = call.submit(command).await? else { unreachable!("a start gives its task") };
    call.reply(&reply::MoveStarted(handle(call, &info, call.read(|state| state.timeline().identity(id)))))
}

/// A move must give no way into a queue that the caller could not send to. With `returning`, messages go back to
/// their source, for which a Redrive grant is enough. Gives the destination, if it exists.
pub fn authorize_destination(
    call: &Call<'_>,
    from: &QueueInfo,
    name: &str,
    returning: bool,
) -> Result<Option<Arc<QueueInfo>>, Error> {
    let target = call.find(name);
    let is_foreign = target.as_ref().is_some_and(|target| target.namespace() != from.namespace());
    // A Queue's dead letters stay in its namespace, so a source's name has passed to another tenant since. That
    // tenant could let anyone send, and would then be handed these messages.
    if returning && is_foreign && target.as_ref().is_some_and(|target| target.namespace().is_some()) {
        let why =
            format!("The name of the source queue {name} now belongs to another namespace. Give a DestinationArn.");
        return Err(Error::invalid(why));
    }
    let granted = returning && !is_foreign && call.has_grant(from, GrantAction::Redrive)?;
    call.authorize(Permission::SendMessage, name, target.as_deref(), |context| context.granted |= granted)?;
    Ok(target)
}

pub async fn cancel(call: &Call<'_>) -> Answer {
    let CancelMessageMoveTask { handle } = call.request()?;
    let handle = BASE64_STANDARD.decode(handle).ok().and_then(|json| serde_json::from_slice::<Handle>(&json).ok());
    let handle = handle.ok_or_else(|| Error::invalid("Value for parameter TaskHandle is invalid."))?;
    let info = source(call, &handle.source_arn, Permission::CancelMessageMoveTask)?;
    let task = tasks(call, &info)
        .into_iter()
        .find(|(identity, _)| call.broker.tokens.uuid(*identity).as_str() == handle.task_id);
    let (_, task) = task.ok_or_else(|| refusals::explain(&Refusal::NoSuchMove))?;
    let Outcome::MoveCancelled { moved } = call.submit(Command::CancelMove { source: info.id, task: task.id }).await?
    else {
        unreachable!("a cancellation gives its count")
    };
    call.reply(&reply::MoveCancelled(moved))
}

pub fn list(call: &Call<'_>) -> Answer {
    let ListMessageMoveTasks { source_arn, max_results } = call.request()?;
    let refuse = |most| Error::invalid_value(most, "MaxResults", "MaxResults must be an integer between 1 and 10.");
    let most = within(max_results, 1..=limits::LISTED_MOVE_TASKS as u32, refuse)?.unwrap_or(1);
    let info = source(call, source_arn, Permission::ListMessageMoveTasks)?;
    let account = &call.broker.account;
    let describe = |(identity, task): (Identity, MoveTask)| {
        let (status, failure_reason) = match task.status {
            MoveStatus::Running => ("RUNNING", None),
            MoveStatus::Completed => ("COMPLETED", None),
            MoveStatus::Cancelling => ("CANCELLING", None),
            MoveStatus::Cancelled => ("CANCELLED", None),
            MoveStatus::DestinationMissing => ("FAILED", Some(ErrorKind::QueueDoesNotExist.code())),
            MoveStatus::SourceUnknown => ("FAILED", Some("CouldNotDetermineMessageSource")),
            MoveStatus::TimedOut => ("FAILED", Some("TaskTimedOut")),
        };
        reply::MoveTask {
            handle: (task.status == MoveStatus::Running).then(|| handle(call, &info, identity)),
            status,
            source_arn: account.queue_arn(&info.name),
            destination_arn: task.destination.map(|name| account.queue_arn(&name)),
            per_second: task.per_second,
            moved: task.moved,
            to_move: task.to_move,
            failure_reason,
            started_at: identity.sent_at,
        }
    };
    call.reply(&reply::MoveTasks(tasks(call, &info).into_iter().take(most as usize).map(describe).collect()))
}

fn tasks(call: &Call<'_>, info: &QueueInfo) -> Vec<(Identity, MoveTask)> {
    call.read(|state| {
        let tasks = state.queue(info.id).into_iter().flat_map(|queue| queue.move_tasks());
        tasks.map(|task| (state.timeline().identity(task.id), task.clone())).collect()
    })
}

fn handle(call: &Call<'_>, source: &QueueInfo, task: Identity) -> String {
    let task_id = call.broker.tokens.uuid(task).as_str().to_owned();
    let handle = Handle { task_id, source_arn: call.broker.account.queue_arn(&source.name) };
    BASE64_STANDARD.encode(serde_json::to_vec(&handle).expect("two strings always encode"))
}

fn source(call: &Call<'_>, arn: &str, permission: Permission) -> Result<Arc<QueueInfo>, Error> {
    call.require_credentials()?;
    call.queue_named(local_name(call, arn, "SourceArn")?, permission)?.ok_or_else(|| no_such_resource("SourceArn"))
}

pub fn local_name<'a>(call: &Call<'_>, arn: &'a str, parameter: &str) -> Result<&'a str, Error> {
    let arn = QueueArn::parse(arn).ok_or_else(|| Error::invalid(format!("You must use this format to specify the {parameter}: arn:<partition>:<service>:<region>:<account-id>:<resource-id>")))?;
    let is_ours = call.broker.account.owns(&arn) && queuewright_model::is_queue_name(arn.name);
    if is_ours { Ok(arn.name) } else { Err(no_such_resource(parameter)) }
}
