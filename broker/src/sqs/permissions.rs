//! AddPermission and RemovePermission, which edit a queue's Policy.

use queuewright_access::policy::{Action as Permission, PermissionError, add_permission, remove_permission};
use queuewright_state::{Command, QueueInfo};
use queuewright_wire::request::{AddPermission, RemovePermission};
use queuewright_wire::{Error, ErrorKind};

use super::call::{Answer, Call};

pub async fn add(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::AddPermission)?;
    let AddPermission { label, account_ids, actions } = call.request()?;
    let owned = |texts: Vec<&str>| texts.into_iter().map(str::to_owned).collect::<Vec<_>>();
    let arn = call.broker.account.queue_arn(&info.name);
    replace(
        call,
        &info,
        add_permission(info.policy.as_deref(), &arn, label, &owned(account_ids), &owned(actions)).map(Some),
    )
    .await
}

pub async fn remove(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::RemovePermission)?;
    let RemovePermission { label } = call.request()?;
    replace(call, &info, remove_permission(info.policy.as_deref(), label)).await
}

async fn replace(call: &Call<'_>, info: &QueueInfo, edited: Result<Option<String>, PermissionError>) -> Answer {
    let policy = edited.map_err(|error| match error.is_over_limit() {
        true => ErrorKind::OverLimit.with(error.to_string()),
        false => Error::invalid(error.to_string()),
    })?;
    call.submit(Command::ReplacePolicy {
        queue: info.id,
        expected: info.policy.clone(),
        policy: policy.map(Into::into),
    })
    .await?;
    call.reply(&())
}
