//! RemoveMessages and RedriveMessages, which act on messages that a peek has shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use queuewright_access::policy::Action as Permission;
use queuewright_model::limits;
use queuewright_state::{Command, QueueInfo, QueueRef, Refusal, Serial};
use queuewright_wire::reply::{Chosen, Miss};
use queuewright_wire::request::{RedriveMessages, RemoveMessages};
use queuewright_wire::{Error, ErrorKind};

use super::call::{Answer, Call};
use super::moves::{authorize_destination, local_name};
use super::refusals::no_such_resource;

pub async fn remove(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::RemoveMessages)?;
    let RemoveMessages { handles } = call.request()?;
    let serials = serials(call, &info, &handles)?;
    submit(call, &handles, serials, |messages| Command::Remove { queue: info.reference(), messages }).await
}

pub async fn redrive(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::RedriveMessages)?;
    let RedriveMessages { handles, destination_arn } = call.request()?;
    let serials = serials(call, &info, &handles)?;
    let destination = match destination_arn {
        Some(arn) => {
            let target = authorize_destination(call, &info, local_name(call, arn, "DestinationArn")?, false)?;
            Some(target.ok_or_else(|| no_such_resource("DestinationArn"))?.reference())
        }
        None => None,
    };
    let mut ways_back = BTreeMap::new();
    let mut route = |serial: Serial| match destination {
        Some(target) => Ok((serial, target)),
        None => {
            let name = own_source(call, &info, serial)?;
            let target = ways_back.entry(name).or_insert_with_key(|name| way_back(call, &info, name));
            Ok((serial, target.clone()?))
        }
    };
    let routes = serials.into_iter().map(|serial| route(serial?)).collect();
    submit(call, &handles, routes, |messages| Command::Redrive { source: info.reference(), messages }).await
}

fn serials(call: &Call<'_>, info: &QueueInfo, handles: &[&str]) -> Result<Vec<Result<Serial, Miss>>, Error> {
    let (most, sent) = (*limits::CHOSEN_MESSAGES.end() as usize, handles.len());
    if sent > most {
        return Err(
            ErrorKind::TooManyEntries.with(format!("A call takes at most {most} handles. You have sent {sent}."))
        );
    }
    let invalid = || ("InvalidHandle", "This is not a handle that PeekMessages gave for this queue.".to_owned());
    Ok(handles.iter().map(|handle| call.broker.tokens.read_bookmark(info.id, handle).ok_or_else(invalid)).collect())
}

fn own_source(call: &Call<'_>, info: &QueueInfo, serial: Serial) -> Result<Arc<str>, Miss> {
    let stored = call.read(|state| state.queue(info.id)?.stored_from(serial, state.timeline()).next());
    let message = stored.map(|stored| stored.message).filter(|message| message.receipt.serial == serial);
    let unknown =
        || ("SourceUnknown", "The message was sent straight to this queue. Give a DestinationArn.".to_owned());
    message.ok_or_else(|| explain(Refusal::MessageGone))?.dead_letter_source.ok_or_else(unknown)
}

fn way_back(call: &Call<'_>, info: &QueueInfo, name: &str) -> Result<QueueRef, Miss> {
    match authorize_destination(call, info, name, true) {
        Ok(Some(target)) => Ok(target.reference()),
        Ok(None) => Err(("DestinationMissing", format!("The source queue {name} is gone. Give a DestinationArn."))),
        Err(error) => Err(("AccessDenied", error.message.to_string())),
    }
}

async fn submit<T: Copy>(
    call: &Call<'_>,
    handles: &[&str],
    entries: Vec<Result<T, Miss>>,
    command: impl FnOnce(Vec<T>) -> Command,
) -> Answer {
    let results = call.submit_sound(entries, command, |_, refusal| explain(refusal)).await?;
    call.reply(&Chosen(handles.iter().copied().zip(results).collect()))
}

fn explain(refusal: Refusal) -> Miss {
    match refusal {
        Refusal::MessageInFlight => ("MessageInFlight", "A receiver holds the message. Try again later.".to_owned()),
        _ => ("MessageGone", "The message is no longer in this queue.".to_owned()),
    }
}
