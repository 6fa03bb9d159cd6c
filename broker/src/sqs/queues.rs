//! Creating, finding, listing, purging and deleting queues.

use std::iter;
use std::ops::Bound;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use queuewright_access::policy::Action as Permission;
use queuewright_model::{is_fifo_name, is_queue_name, limits};
use queuewright_state::{Command, QueueInfo, Refusal};
use queuewright_wire::reply::{QueueUrl, QueueUrls};
use queuewright_wire::request::{CreateQueue, GetQueueUrl, ListQueues, Page};
use queuewright_wire::{Action, Error, ErrorKind};

use super::attributes::Changes;
use super::call::{Answer, Call, within};
use super::{refusals, tags};
use crate::metrics::Walk;

pub async fn create(call: &Call<'_>) -> Answer {
    call.refuse_on_queue_path()?;
    call.require_credentials()?;
    let CreateQueue { name, attributes, tags } = call.request()?;
    let fifo = attributes.iter().any(|(name, value)| *name == "FifoQueue" && value.eq_ignore_ascii_case("true"));
    if !is_queue_name(name) || is_fifo_name(name) != fifo {
        return Err(Error::invalid(match fifo {
            true => "The name of a FIFO queue can only include alphanumeric characters, hyphens, or underscores, must end with .fifo suffix and be 1 to 80 in length.",
            false => "Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length",
        }).into());
    }
    let (existing, tags) = (call.find(name), tags::check(&tags)?);
    let permissions = [Permission::CreateQueue].into_iter().chain((!tags.is_empty()).then_some(Permission::TagQueue));
    for permission in permissions {
        call.authorize(permission, name, existing.as_deref(), |context| context.request_tags = Some(&tags))?;
    }
    let changes = Changes::parse(call, fifo, &attributes)?;
    let cooldown = call.broker.cooldowns;
    let command = Command::CreateQueue {
        name: name.to_owned(),
        attributes: changes.attributes.clone(),
        tags: tags.clone(),
        cooldown,
    };
    let explain = |refusal: &Refusal| {
        let Refusal::Differs(position) = refusal else { return changes.explain(refusal) };
        let managed = existing.as_ref().and_then(|info| info.management.as_ref());
        Some(ErrorKind::QueueNameExists.with(format!(
            "A queue already exists with the same name and a different value for attribute {}{}",
            changes.names[*position],
            managed.map(|management| format!(". {}", refusals::managed_by(&management.owner))).unwrap_or_default()
        )))
    };
    call.submit_explaining(command, Vec::new(), explain).await?;
    call.reply(&QueueUrl(call.broker.account.queue_url(&call.endpoint(), name)))
}

pub async fn delete(call: &Call<'_>) -> Answer {
    call.submit(Command::DeleteQueue { queue: call.queue(Permission::DeleteQueue)?.id }).await?;
    call.reply(&())
}

pub async fn purge(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::PurgeQueue)?;
    let too_soon = || format!("Only one PurgeQueue operation on {} is allowed every 60 seconds.", info.name);
    let explain = |refusal: &Refusal| {
        (*refusal == Refusal::PurgedRecently).then(|| ErrorKind::PurgeQueueInProgress.with(too_soon()))
    };
    call.submit_explaining(Command::Purge { queue: info.id, cooldown: call.broker.cooldowns }, Vec::new(), explain)
        .await?;
    call.reply(&())
}

pub fn url(call: &Call<'_>) -> Answer {
    let GetQueueUrl { name, owner } = call.request()?;
    let account = &call.broker.account;
    let found = call.queue_named(name, Permission::GetQueueUrl)?;
    found
        .filter(|_| owner.is_none_or(|owner| owner.is_empty() || owner == account.id))
        .ok_or_else(Error::no_such_queue)?;
    call.reply(&QueueUrl(account.queue_url(&call.endpoint(), name)))
}

/// Any key may list, unless it is of this account and its policy denies that.
pub fn authorize_listing(call: &Call<'_>) -> Result<(), Error> {
    call.refuse_on_queue_path()?;
    call.require_credentials()?;
    if call.principal.caller.account_id() == Some(&call.broker.account.id) {
        call.authorize(Permission::ListQueues, "", None, |context| context.granted = true)?;
    }
    Ok(())
}

/// A key sees the queues that it may use.
pub fn list(call: &Call<'_>) -> Answer {
    authorize_listing(call)?;
    let ListQueues { prefix, page } = call.request()?;
    reply_with_page(call, &page, |after| {
        let mut walk = Walk::over(prefix, after);
        let matching = iter::from_fn(move || call.read(|state| walk.step(state, |queue| queue.info().clone())));
        let usable = |info: &Arc<QueueInfo>| {
            let uses = [Permission::GetQueueUrl, Permission::SendMessage, Permission::ReceiveMessage];
            uses.into_iter().any(|permission| call.may(permission, info))
        };
        matching.flatten().filter(usable).map(|info| info.name.clone())
    })
}

pub fn list_sources(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::ListDeadLetterSourceQueues)?;
    reply_with_page(call, &call.request()?, |after| {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        call.read(|state| state.dead_letter_sources(&info.name, start).cloned().collect::<Vec<_>>()).into_iter()
    })
}

/// A token is the last name of its page, so queues that come and go between pages upset nothing.
pub fn token_of(name: &str) -> String {
    BASE64_STANDARD.encode(name)
}

pub fn name_in_token(page: &Page<'_>) -> Result<Option<String>, Error> {
    let decode = |token| String::from_utf8(BASE64_STANDARD.decode(token).ok()?).ok().filter(|name| is_queue_name(name));
    let token = page.next_token.filter(|token| !token.is_empty());
    token.map(|token| decode(token).ok_or_else(|| Error::invalid("Invalid NextToken value."))).transpose()
}

fn reply_with_page<I: Iterator<Item = Arc<str>>>(
    call: &Call<'_>,
    page: &Page<'_>,
    names_after: impl FnOnce(Option<&str>) -> I,
) -> Answer {
    let refuse = |size| Error::invalid_value(size, "MaxResults", "MaxResults must be an integer between 1 and 1000.");
    let size = within(page.max_results, limits::PAGE_SIZE, refuse)?;
    let after = name_in_token(page)?;
    let mut rest = names_after(after.as_deref());
    let names: Vec<_> = rest.by_ref().take(size.unwrap_or(*limits::PAGE_SIZE.end()) as usize).collect();
    let endpoint = call.endpoint();
    call.reply(&QueueUrls {
        urls: names.iter().map(|name| call.broker.account.queue_url(&endpoint, name)).collect(),
        next_token: names.last().filter(|_| size.is_some() && rest.next().is_some()).map(|name| token_of(name)),
        of_sources: call.action == Action::ListDeadLetterSourceQueues,
    })
}
