//! Runs a request through every parser. The fuzz targets share this file.

use queuewright_wire::request::*;
use queuewright_wire::{Codec, Envelope, Error, Fields, Incoming, Protocol};

pub fn json(body: &[u8]) -> Incoming<'_> {
    let target = Some("AmazonSQS.SendMessage");
    Incoming { target, content_type: "application/x-amz-json-1.0", body, ..Incoming::default() }
}

pub fn form(body: &[u8]) -> Incoming<'_> {
    let query = "Action=SendMessage";
    Incoming { query, content_type: "application/x-www-form-urlencoded", body, ..Incoming::default() }
}

/// The same parameters as each type of request, in debug form.
pub fn read_as_everything(incoming: &Incoming<'_>) -> Result<Vec<Result<String, Error>>, Error> {
    fn read<'a, R: Request<'a> + std::fmt::Debug>(fields: Fields<'a>) -> Result<String, Error> {
        R::read(fields).map(|request| format!("{request:?}"))
    }
    let parameters = Envelope::open(incoming)?.into_parameters()?;
    let fields = parameters.fields()?;
    macro_rules! each {
        ($($request:ty),*) => { vec![$(read::<$request>(fields)),*] };
    }
    Ok(each! {
        CreateQueue, GetQueueUrl, ListQueues, GetQueueAttributes, SetQueueAttributes, TagQueue, UntagQueue,
        AddPermission, RemovePermission, SendMessage, ReceiveMessage, DeleteMessage, ChangeMessageVisibility,
        StartMessageMoveTask, ListMessageMoveTasks, CancelMessageMoveTask, Batch<SendMessage>, Batch<DeleteMessage>,
        Batch<ChangeMessageVisibility>
    })
}

/// Whatever was sent, a refusal blames the sender, is short, and is well-formed in each protocol.
pub fn check_any(incoming: &Incoming<'_>) {
    let mut errors = match read_as_everything(incoming) {
        Ok(requests) => requests.into_iter().filter_map(Result::err).collect(),
        Err(error) => vec![error],
    };
    // These quote nothing but the names of parameters.
    errors.retain(|error| error.kind != queuewright_wire::ErrorKind::MissingParameter);
    for error in errors {
        assert!(error.kind.is_senders_fault() && error.message.len() < 5000, "{error:?}");
        let encode = |protocol| Codec { protocol, request_id: "id" }.error(&error);
        roxmltree::Document::parse(std::str::from_utf8(&encode(Protocol::Query).body).unwrap()).unwrap();
        for encoded in [encode(Protocol::Json), encode(Protocol::QueryAnsweredInJson)] {
            if encoded.content_type.is_some() {
                serde_json::from_slice::<serde_json::Value>(&encoded.body).unwrap();
            }
        }
    }
}
