//! Both protocols say the same things, and neither parser can be made to panic or to grow.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use queuewright_wire::request::{Batch, Request, SendMessage};
use queuewright_wire::{Envelope, ErrorKind, Incoming, MAX_DEPTH, MAX_VALUES};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};

use crate::exercise::{check_any, form, json, read_as_everything};
use crate::legal_text;

const TEXTS: &str = "QueueName QueueOwnerAWSAccountId NextToken QueueNamePrefix Label MessageBody MessageGroupId \
    MessageDeduplicationId ReceiveRequestAttemptId ReceiptHandle SourceArn DestinationArn TaskHandle";
const INTEGERS: &str =
    "MaxResults DelaySeconds MaxNumberOfMessages VisibilityTimeout WaitTimeSeconds MaxNumberOfMessagesPerSecond";
const LISTS: &str = "AttributeNames MessageSystemAttributeNames MessageAttributeNames TagKeys AWSAccountIds Actions";

/// Parameters of every action at once, since each action reads only its own.
fn random_parameters(rng: &mut SmallRng) -> Value {
    fn some_of(rng: &mut SmallRng, names: &str, value: impl Fn(&mut SmallRng) -> Value) -> Map<String, Value> {
        let chosen: Vec<&str> = names.split(' ').filter(|_| rng.random_bool(0.6)).collect();
        chosen.into_iter().map(|name| (name.to_owned(), value(rng))).collect()
    }
    // Past nine items, the order of indexes differs from their order as text.
    fn list(rng: &mut SmallRng) -> Value {
        (0..rng.random_range(0..13)).map(|_| legal_text(rng)).collect()
    }
    fn map(rng: &mut SmallRng, value: fn(&mut SmallRng) -> Value) -> Value {
        (0..rng.random_range(0..4)).map(|_| (legal_text(rng), value(rng))).collect()
    }
    let attribute = |rng: &mut SmallRng| match rng.random() {
        true => json!({"DataType": "String", "StringValue": legal_text(rng)}),
        false => json!({"DataType": "Binary", "BinaryValue": BASE64_STANDARD.encode(rng.random::<[u8; 7]>())}),
    };
    let flat = |rng: &mut SmallRng| {
        let mut members = some_of(rng, TEXTS, |rng| legal_text(rng).into());
        members.extend(some_of(rng, INTEGERS, |rng| rng.random::<i32>().into()));
        members.extend(some_of(rng, "MessageAttributes MessageSystemAttributes", |rng| map(rng, attribute)));
        members.insert("Id".into(), legal_text(rng).into());
        members
    };
    let mut members = flat(rng);
    members.extend(some_of(rng, LISTS, list));
    members.extend(some_of(rng, "Attributes", |rng| map(rng, |rng| legal_text(rng).into())));
    let tags = map(rng, |rng| legal_text(rng).into());
    members.extend([("Tags".into(), tags.clone()), ("tags".into(), tags)]);
    members.insert("Entries".into(), (0..rng.random_range(0..3)).map(|_| flat(rng)).collect());
    members.into()
}

/// Query's spelling of a JSON value.
fn flatten(key: &str, value: &Value, pairs: &mut Vec<String>) {
    let child = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
    let members = match value {
        Value::Object(members) => members,
        Value::String(text) => return pairs.push(format!("{key}={}", utf8_percent_encode(text, NON_ALPHANUMERIC))),
        number => return pairs.push(format!("{key}={number}")),
    };
    for (name, value) in members.iter().filter(|(name, _)| *name != "tags") {
        let item_names = match name.as_str() {
            "Entries" => ["SendMessage", "DeleteMessage", "ChangeMessageVisibility"]
                .map(|action| format!("{action}BatchRequestEntry"))
                .to_vec(),
            "Actions" => vec!["ActionName".to_owned()],
            plural => vec![plural.trim_end_matches('s').to_owned()],
        };
        let key_name = if name == "Tags" { "Key" } else { "Name" };
        let items = match value {
            Value::Array(items) => items.clone(),
            Value::Object(map) if name != "Value" => {
                map.iter().map(|(key, value)| json!({key_name: key, "Value": value})).collect()
            }
            _ => {
                flatten(&child(name), value, pairs);
                continue;
            }
        };
        for (item, index) in items.iter().zip(1..) {
            item_names.iter().for_each(|name| flatten(&child(&format!("{name}.{index}")), item, pairs));
        }
    }
}

fn as_form(parameters: &Value, rng: &mut SmallRng) -> String {
    let mut pairs = Vec::new();
    flatten("", parameters, &mut pairs);
    pairs.shuffle(rng);
    pairs.join("&").replace("%20", if rng.random() { "+" } else { "%20" })
}

fn refusal(incoming: &Incoming<'_>) -> Option<ErrorKind> {
    read_as_everything(incoming).err().map(|error| error.kind)
}

#[test]
fn a_request_reads_the_same_from_json_a_form_and_a_query_string() {
    for seed in 0..150 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let parameters = random_parameters(&mut rng);
        let (json_text, form_text) = (parameters.to_string(), as_form(&parameters, &mut rng));
        let expected = read_as_everything(&json(json_text.as_bytes())).unwrap();
        assert!(expected.iter().all(|read| read.as_ref().err().is_none_or(|e| e.kind == ErrorKind::MissingParameter)));
        assert_eq!(read_as_everything(&form(form_text.as_bytes())).unwrap(), expected, "seed {seed}");
        let query = format!("Action=SendMessage&{form_text}");
        assert_eq!(read_as_everything(&Incoming { query: &query, ..Incoming::default() }).unwrap(), expected);

        // Agreement alone would also hold if both lost the same thing.
        let opened = Envelope::open(&form(form_text.as_bytes())).unwrap().into_parameters().unwrap();
        let batch = Batch::<SendMessage>::read(opened.fields().unwrap()).unwrap();
        let sent = parameters["Entries"].as_array().unwrap();
        assert_eq!(batch.entries.len(), sent.len());
        for (read, sent) in batch.entries.iter().zip(sent) {
            assert_eq!(read.body, sent["MessageBody"].as_str().unwrap_or_default());
            assert_eq!(read.delay_secs, sent["DelaySeconds"].as_i64());
            assert_eq!(read.attributes.len(), sent["MessageAttributes"].as_object().map_or(0, Map::len));
            for (name, value) in &read.attributes {
                assert_eq!(value.text, sent["MessageAttributes"][name]["StringValue"].as_str().unwrap_or_default());
            }
        }
    }
}

#[test]
fn mangled_requests_and_noise_get_a_short_well_formed_refusal_or_none() {
    let splices: Vec<&str> =
        r#"{ } [ ] " \ , : null 1e999 \ud800 & = . .. % %FF %00 .0 .-1 .99999999999 &Action=%01<"#.split(' ').collect();
    for seed in 0..100 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let parameters = random_parameters(&mut rng);
        let noise = (0..200).map(|_| rng.random()).collect();
        for mut body in [parameters.to_string().into_bytes(), as_form(&parameters, &mut rng).into_bytes(), noise] {
            for _ in 0..4 {
                let at = rng.random_range(0..body.len());
                let end = body.len().min(at + rng.random_range(0..8));
                body.splice(at..end, splices.choose(&mut rng).unwrap().bytes());
                check_any(&json(&body));
                check_any(&form(&body));
            }
        }
    }
}

#[test]
fn depth_is_limited() {
    let nested_json = |depth: usize| format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    let nested_form = |depth: usize| vec!["a"; depth].join(".") + "=x";
    for (depth, expected) in
        [MAX_DEPTH, MAX_DEPTH + 1, 500_000].map(|n| (n, (n > MAX_DEPTH).then_some(ErrorKind::Malformed)))
    {
        assert_eq!(refusal(&json(nested_json(depth).as_bytes())), expected);
        assert_eq!(refusal(&form(nested_form(depth).as_bytes())), expected);
    }
}

#[test]
fn the_number_of_values_is_limited() {
    for (count, expected) in [(MAX_VALUES - 10, None), (MAX_VALUES + 1, Some(ErrorKind::Malformed))] {
        assert_eq!(refusal(&json(json!({"a": vec![0; count]}).to_string().as_bytes())), expected);
        assert_eq!(refusal(&form("a=1&".repeat(count).as_bytes())), expected);
    }
}

#[test]
fn an_index_only_orders_items_and_one_past_32_bits_is_refused() {
    let keys = |body: &str| {
        let parameters = Envelope::open(&form(body.as_bytes()))?.into_parameters()?;
        queuewright_wire::request::UntagQueue::read(parameters.fields()?).map(|request| request.keys.join(" "))
    };
    assert_eq!(keys("TagKey.4294967295=c&TagKey.10=b&TagKey.9=a").unwrap(), "a b c");
    for index in ["4294967296", "-1", "1x", &"9".repeat(100)] {
        assert_eq!(keys(&format!("TagKey.{index}=a")).unwrap_err().kind, ErrorKind::Malformed);
    }
}

#[test]
fn text_that_is_not_unicode_is_refused_and_never_replaced() {
    let bodies = [json(b"{\"a\":\"\xFF\"}"), json(br#"{"a":"\ud800"}"#), form(b"a=%FF"), form(b"a=%ED%A0%80")];
    bodies.iter().for_each(|incoming| assert_eq!(refusal(incoming), Some(ErrorKind::Malformed)));
}
