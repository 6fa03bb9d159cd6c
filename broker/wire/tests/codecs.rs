//! Seeded properties of the two codecs: they agree, they keep text exact, and no input makes them panic.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use queuewright_wire::request::{Batch, CreateQueue, ReceiveMessage, Request, SendMessage};
use queuewright_wire::{Action, Codec, Envelope, Error, ErrorKind, Incoming, Parameters, Protocol, reply};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

fn parse(protocol: Protocol, body: &[u8]) -> Result<Parameters<'_>, Error> {
    let (target, content_type) = match protocol {
        Protocol::Json => (Some("AmazonSQS.SendMessageBatch"), "application/x-amz-json-1.0"),
        _ => (None, "application/x-www-form-urlencoded"),
    };
    Envelope::open(&Incoming { target, content_type, body, ..Incoming::default() })?.into_parameters()
}

/// Made of what means something to JSON, XML or a form.
fn awkward_text(rng: &mut SmallRng) -> String {
    let pieces = ["a", "1", " ", "+", "%", "%20", "&", "=", ".", "\"", "\\", "\\u0041", "<", "\r", "\n", "é", "😀"];
    (0..rng.random_range(1..8)).map(|_| *pieces.choose(rng).unwrap()).collect()
}

/// One SendMessageBatch as JSON and as a form, with the bodies that it holds.
fn random_batch(rng: &mut SmallRng) -> (String, String, Vec<String>) {
    let (mut entries, mut bodies) = (Vec::new(), Vec::new());
    let mut pairs = vec!["Action=SendMessageBatch".to_owned()];
    for number in 1..=rng.random_range(1..=12) {
        let [id, body, name, text] = [(); 4].map(|()| awkward_text(rng));
        let (delay, binary) = (rng.random_range(-5..1000), BASE64_STANDARD.encode(rng.random::<[u8; 5]>()));
        let value = json!({"DataType": "String", "StringValue": text, "BinaryValue": binary});
        entries
            .push(json!({"Id": id, "MessageBody": body, "DelaySeconds": delay, "MessageAttributes": {&name: value}}));
        for (key, value) in [
            ("Id", id.as_str()),
            ("MessageBody", &body),
            ("DelaySeconds", &delay.to_string()),
            ("MessageAttribute.1.Name", &name),
            ("MessageAttribute.1.Value.DataType", "String"),
            ("MessageAttribute.1.Value.StringValue", &text),
            ("MessageAttribute.1.Value.BinaryValue", &binary),
        ] {
            let value = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
            let value = if rng.random() { value.replace("%20", "+") } else { value };
            pairs.push(format!("SendMessageBatchRequestEntry.{number}.{key}={value}"));
        }
        bodies.push(body);
    }
    pairs.shuffle(rng);
    (json!({"Entries": entries}).to_string(), pairs.join("&"), bodies)
}

#[test]
fn json_and_a_form_in_any_order_give_the_same_request() {
    let mut rng = SmallRng::seed_from_u64(1);
    for _ in 0..500 {
        let (json, form, bodies) = random_batch(&mut rng);
        let json = parse(Protocol::Json, json.as_bytes()).unwrap();
        let form = parse(Protocol::Query, form.as_bytes()).unwrap();
        let batch = Batch::<SendMessage>::read(json.fields().unwrap()).unwrap();
        assert_eq!(batch.entries.iter().map(|entry| entry.body).collect::<Vec<_>>(), bodies);
        assert_eq!(Batch::read(form.fields().unwrap()), Ok(batch));
    }
}

#[test]
fn a_mangled_request_is_read_or_blamed_on_its_sender() {
    let mut rng = SmallRng::seed_from_u64(2);
    let splinters = ["", "\"", "\\", "{", "]", ":", ",", ".", ".1", "&", "=", "%", "%ff", "-", "null", "99999999999"];
    let mut outcomes = BTreeMap::new();
    for _ in 0..3000 {
        let (json, form, _) = random_batch(&mut rng);
        for (protocol, mut body) in [(Protocol::Json, json.into_bytes()), (Protocol::Query, form.into_bytes())] {
            for _ in 0..rng.random_range(1..5) {
                let start = rng.random_range(0..body.len());
                let end = body.len().min(start + rng.random_range(0..4));
                body.splice(start..end, splinters.choose(&mut rng).unwrap().bytes());
            }
            let read = parse(protocol, &body).and_then(|parameters| {
                let fields = parameters.fields()?;
                let _ = (CreateQueue::read(fields), ReceiveMessage::read(fields));
                Batch::<SendMessage>::read(fields).map(drop)
            });
            assert!(read.as_ref().err().is_none_or(|error| error.kind.is_senders_fault()), "{read:?}");
            *outcomes.entry((protocol == Protocol::Json, read.is_ok())).or_insert(0) += 1;
        }
    }
    assert!(outcomes.len() == 4 && outcomes.values().all(|count| *count > 100), "{outcomes:?}");
}

#[test]
fn json_replies_keep_text_exact() {
    let mut rng = SmallRng::seed_from_u64(3);
    let codec = Codec { protocol: Protocol::Json, request_id: "id" };
    for _ in 0..2000 {
        let tags = (0..3).map(|_| (awkward_text(&mut rng), awkward_text(&mut rng))).collect();
        let body = codec.reply(Action::ListQueueTags, &reply::Tags(&tags)).body;
        assert_eq!(serde_json::from_slice::<Value>(&body).unwrap(), json!({"Tags": tags}));
    }
}

#[test]
fn an_error_does_not_grow_with_what_it_quotes() {
    for piece in ["a", "é", "語", "😀"] {
        let error = ErrorKind::InvalidParameterValue.with(format!("Value {} is invalid.", piece.repeat(100_000)));
        assert!(error.message.len() < 5000 && error.message.ends_with(" is invalid."));
    }
}
