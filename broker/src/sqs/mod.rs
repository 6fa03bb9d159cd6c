//! The SQS actions. Each is written once, and knows nothing of the protocol that carried it.

mod access;
mod attributes;
mod batch;
mod call;
mod message_attributes;
mod moves;
mod permissions;
mod polls;
mod queues;
mod receive;
mod refusals;
mod send;
mod settle;
mod tags;

use std::sync::Arc;

use http::header;
use http::request::Parts;
use queuewright_wire::{Action, Codec, Encoded, Envelope, Error, Incoming, reply};
use tokio::time::Instant;

pub use self::access::Access;
use self::call::{Call, Failure};
pub use self::polls::Polls;
use crate::broker::Broker;
use crate::http::{Addresses, Budget};

#[derive(Clone, Copy)]
pub struct Http<'a> {
    pub parts: &'a Parts,
    pub body: &'a [u8],
    pub addresses: Addresses,
    pub budget: &'a Arc<Budget>,
}

fn header_text(parts: &Parts, name: impl header::AsHeaderName) -> Option<&str> {
    parts.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub fn incoming<'a>(parts: &'a Parts, body: &'a [u8]) -> Incoming<'a> {
    Incoming {
        target: header_text(parts, "x-amz-target"),
        content_type: header_text(parts, header::CONTENT_TYPE).unwrap_or_default(),
        accept: header_text(parts, header::ACCEPT).unwrap_or_default(),
        query: parts.uri.query().unwrap_or_default(),
        body,
    }
}

/// Calls on messages start from this replica's own state, which may lag by a moment. That is safe: the log refuses a
/// command whose queue has changed since, and a refusal from here is checked again against state that is current.
pub async fn answer(broker: &Broker, http: Http<'_>, codec: Codec<'_>) -> Result<Encoded, Error> {
    let started = Instant::now();
    let mut confirmed = false;
    loop {
        let envelope = Envelope::open(&incoming(http.parts, http.body))?;
        if !confirmed && (broker.node.is_alone() || !is_on_messages(envelope.action)) {
            broker.node.confirm().await.map_err(refusals::unavailable)?;
            confirmed = true;
        }
        match attempt(broker, http, codec, envelope, started).await {
            Ok(encoded) => return Ok(encoded),
            Err(Failure::Stale) => {}
            Err(Failure::Answer(error)) if !confirmed && error.kind.is_senders_fault() => {
                broker.node.confirm().await.map_err(refusals::unavailable)?;
                confirmed = true;
            }
            Err(Failure::Answer(error)) => return Err(error),
        }
    }
}

fn is_on_messages(action: Action) -> bool {
    use Action::*;
    matches!(
        action,
        SendMessage
            | SendMessageBatch
            | ReceiveMessage
            | DeleteMessage
            | DeleteMessageBatch
            | ChangeMessageVisibility
            | ChangeMessageVisibilityBatch
    )
}

async fn attempt(
    broker: &Broker,
    http: Http<'_>,
    codec: Codec<'_>,
    envelope: Envelope<'_>,
    started: Instant,
) -> call::Answer {
    let action = envelope.action;
    let caller = access::authenticate(broker, http, action)?;
    let parameters = envelope.into_parameters()?;
    let call = Call { broker, http, codec, action, caller: &caller, fields: parameters.fields()?, started };
    match action {
        Action::SendMessage => send::one(&call).await,
        Action::SendMessageBatch => send::batch(&call).await,
        Action::ReceiveMessage => receive::receive(&call).await,
        Action::DeleteMessage => settle::delete(&call).await,
        Action::DeleteMessageBatch => settle::delete_batch(&call).await,
        Action::ChangeMessageVisibility => settle::change_visibility(&call).await,
        Action::ChangeMessageVisibilityBatch => settle::change_visibility_batch(&call).await,
        Action::CreateQueue => queues::create(&call).await,
        Action::DeleteQueue => queues::delete(&call).await,
        Action::PurgeQueue => queues::purge(&call).await,
        Action::GetQueueUrl => queues::url(&call),
        Action::ListQueues => queues::list(&call),
        Action::ListDeadLetterSourceQueues => queues::list_sources(&call),
        Action::GetQueueAttributes => attributes::get(&call).await,
        Action::SetQueueAttributes => attributes::set(&call).await,
        Action::TagQueue => tags::add(&call).await,
        Action::UntagQueue => tags::remove(&call).await,
        Action::ListQueueTags => tags::list(&call),
        Action::AddPermission => permissions::add(&call).await,
        Action::RemovePermission => permissions::remove(&call).await,
        Action::StartMessageMoveTask => moves::start(&call).await,
        Action::CancelMessageMoveTask => moves::cancel(&call).await,
        Action::ListMessageMoveTasks => moves::list(&call),
        Action::GetCallerIdentity => {
            let account_id = caller.account_id().ok_or_else(access::no_credentials)?;
            call.reply(&reply::CallerIdentity { arn: caller.arn(), user_id: caller.user_id(), account_id })
        }
    }
}
