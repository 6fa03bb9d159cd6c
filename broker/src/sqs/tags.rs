//! TagQueue, UntagQueue and ListQueueTags.

use queuewright_access::policy::Action as Permission;
use queuewright_model::{Tags, check_tag, limits};
use queuewright_state::{Command, Refusal};
use queuewright_wire::request::{Pairs, TagQueue, UntagQueue};
use queuewright_wire::{Error, reply};

use super::call::{Answer, Call};
use super::refusals;

pub fn check(pairs: &Pairs<'_>) -> Result<Tags, Error> {
    if pairs.len() > limits::TAGS {
        return Err(refusals::explain(&Refusal::TooManyTags));
    }
    let check = |&(key, value): &(&str, &str)| {
        check_tag(key, value).map_err(Error::invalid)?;
        Ok((key.to_owned(), value.to_owned()))
    };
    pairs.iter().map(check).collect()
}

pub async fn add(call: &Call<'_>) -> Answer {
    let TagQueue { tags } = call.request()?;
    edit(call, Permission::TagQueue, check(&tags)?, Vec::new()).await
}

pub async fn remove(call: &Call<'_>) -> Answer {
    let UntagQueue { keys } = call.request()?;
    if keys.len() > limits::TAGS {
        return Err(Error::invalid(format!("At most {} tags can be removed at once.", limits::TAGS)).into());
    }
    // No queue has an illegal key, so removing one changes nothing.
    let keys = keys.into_iter().filter(|key| check_tag(key, "").is_ok()).map(str::to_owned);
    edit(call, Permission::UntagQueue, Tags::new(), keys.collect()).await
}

pub fn list(call: &Call<'_>) -> Answer {
    call.reply(&reply::Tags(&call.queue(Permission::ListQueueTags)?.tags))
}

async fn edit(call: &Call<'_>, permission: Permission, set: Tags, remove: Vec<String>) -> Answer {
    let name = call.queue_name()?;
    let info = call.find(name);
    call.authorize(permission, name, info.as_deref(), |context| {
        (context.request_tags, context.removed_tag_keys) = (Some(&set), &remove)
    })?;
    call.submit(Command::EditTags { queue: info.ok_or_else(Error::no_such_queue)?.id, set, remove }).await?;
    call.reply(&())
}
