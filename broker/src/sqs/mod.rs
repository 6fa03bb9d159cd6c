//! The SQS actions. Each is written once, and knows nothing of the protocol that carried it.

mod attributes;
mod authorize;
mod batch;
mod call;
mod caller;
mod chosen;
mod contents;
mod describe;
mod manifest;
mod message_attributes;
mod moves;
mod peek;
mod permissions;
mod polls;
mod queues;
mod receive;
mod refusals;
mod send;
mod settle;
mod tags;

use http::Response;
use queuewright_wire::{Action, Codec, Encoded, Envelope, Error, ErrorKind, reply, request::Request};
use tokio::sync::SetOnce;
use tokio::time::Instant;

pub use self::attributes::{CLUSTER_ID, redrive};
pub use self::authorize::Rulebook;
use self::call::{Call, Failure};
pub use self::message_attributes::{SOURCE_MESSAGE_ID, illegal_character};
pub use self::polls::Polls;
use crate::access;
use crate::broker::Broker;
use crate::http::{Body, Handler, Http, encoded, header_text, identified, incoming, streamed};

/// Outside the names that a queue's path can have.
pub const BACKUP_PATH: &str = "/queuewright/backup";

/// The broker is there once it is ready.
impl Handler for SetOnce<Broker> {
    fn is_ready(&self) -> bool {
        self.initialized()
    }

    async fn handle(&self, http: Http<'_>, codec: Codec<'_>) -> Result<Response<Body>, Error> {
        let broker = self.get().ok_or_else(|| ErrorKind::ServiceUnavailable.with("The broker is starting."))?;
        if let Some(response) = crate::console::respond(broker, http.parts) {
            return Ok(response);
        }
        if http.parts.uri.path() != BACKUP_PATH {
            return Ok(encoded(answer(broker, http, codec).await?, codec, http.budget));
        }
        // Only the root key gets through this.
        broker.authenticate(http, None)?;
        let chunks = broker.node.backup(broker.account.in_arn()).await;
        chunks.map(|chunks| identified(streamed(chunks), codec)).map_err(refusals::unavailable)
    }
}

/// Calls on messages start from this replica's own state, which may lag by a moment. That is safe: the log refuses a
/// command whose queue has changed since, and a refusal from here is checked again against state that is current.
async fn answer(broker: &Broker, http: Http<'_>, codec: Codec<'_>) -> Result<Encoded, Error> {
    let started = Instant::now();
    let mut confirmed = false;
    loop {
        let envelope = Envelope::open(&incoming(http.parts, http.body))?;
        http.exchange.note_action(envelope.action);
        if !confirmed && (broker.node.is_alone() || !is_on_messages(envelope.action)) {
            let current = broker.node.confirm().await;
            // DescribeBroker is needed most when there is no majority, and the console signs in with DescribeCaller.
            if !matches!(envelope.action, Action::DescribeBroker | Action::DescribeCaller) {
                current.map_err(refusals::unavailable)?;
            }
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
    if action == Action::AssumeRoleWithWebIdentity {
        // The token is the proof, so the request is not signed.
        let parameters = envelope.into_parameters()?;
        let session = Box::pin(access::log_in(broker, Request::read(parameters.fields()?)?, http)).await?;
        return Ok(codec.reply(action, &session));
    }
    let principal = broker.authenticate(http, Some(action))?;
    let parameters = envelope.into_parameters()?;
    let call = Call { broker, http, codec, action, principal: &principal, fields: parameters.fields()?, started };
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
        Action::GetQueueManifest => manifest::get(&call),
        Action::SetQueueAttributes => attributes::set(&call).await,
        Action::TagQueue => tags::add(&call).await,
        Action::UntagQueue => tags::remove(&call).await,
        Action::ListQueueTags => tags::list(&call),
        Action::AddPermission => permissions::add(&call).await,
        Action::RemovePermission => permissions::remove(&call).await,
        Action::StartMessageMoveTask => moves::start(&call).await,
        Action::CancelMessageMoveTask => moves::cancel(&call).await,
        Action::ListMessageMoveTasks => moves::list(&call),
        Action::DescribeQueues => describe::queues(&call).await,
        Action::GetQueueHistory => describe::history(&call),
        Action::DescribeBroker => Box::pin(describe::broker(&call)).await,
        Action::PeekMessages => Box::pin(peek::peek(&call)).await,
        Action::RemoveMessages => chosen::remove(&call).await,
        Action::RedriveMessages => Box::pin(chosen::redrive(&call)).await,
        Action::AssumeRoleWithWebIdentity => unreachable!("it was answered above"),
        Action::DescribeCaller => caller::describe(&call),
        Action::GetCallerIdentity => {
            call.require_credentials()?;
            let caller = &principal.caller;
            let account_id = caller.account_id().unwrap_or(&broker.account.id);
            call.reply(&reply::CallerIdentity { arn: caller.arn(), user_id: caller.user_id(), account_id })
        }
    }
}
