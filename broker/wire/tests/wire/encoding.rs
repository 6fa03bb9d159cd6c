//! What the encoders write, other people's parsers read back unchanged.

use std::collections::BTreeMap;

use queuewright_wire::reply::{Ascii, Attributes, Message, MessageAttribute, Received, Tags};
use queuewright_wire::{Action, Codec, Encoded, Error, Protocol, Reply};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use serde_json::{Value, json};

use crate::legal_text;

fn encode(protocol: Protocol, action: Action, reply: &impl Reply) -> Encoded {
    Codec { protocol, request_id: "id" }.reply(action, reply)
}

fn parsed_json(encoded: Encoded) -> Value {
    serde_json::from_slice(&encoded.body).unwrap()
}

/// The text of each element with this name.
fn xml_texts(encoded: &Encoded, name: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(std::str::from_utf8(&encoded.body).unwrap()).unwrap();
    let elements = document.descendants().filter(|node| node.tag_name().name() == name);
    elements.map(|node| node.text().unwrap_or_default().to_owned()).collect()
}

#[test]
fn any_legal_message_survives_each_encoder() {
    for seed in 0..1000 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let texts = [(); 2].map(|()| legal_text(&mut rng));
        let message = |body, value| Message {
            message_id: Ascii([b'i'; 36]),
            handle: Ascii([b'h'; 40]),
            body_md5: Ascii([b'0'; 32]),
            body,
            system_attributes: Attributes(Vec::new()),
            attributes_md5: None,
            attributes: vec![MessageAttribute { name: "k", data_type: "String", value: Ok(value) }],
        };
        let [first, second] = texts.each_ref().map(String::as_str);
        let reply = Received(vec![message(first, second), message(second, first)]);
        let encoded = |protocol| encode(protocol, Action::ReceiveMessage, &reply);

        assert_eq!(xml_texts(&encoded(Protocol::Query), "Body"), [first, second]);
        assert_eq!(xml_texts(&encoded(Protocol::Query), "StringValue"), [second, first]);
        let last = &parsed_json(encoded(Protocol::Json))["Messages"][1];
        assert_eq!([&last["Body"], &last["MessageAttributes"]["k"]["StringValue"]], [second, first]);
        let answer = parsed_json(encoded(Protocol::QueryAnsweredInJson));
        let last = &answer["ReceiveMessageResponse"]["ReceiveMessageResult"]["messages"][1];
        assert_eq!([&last["Body"], &last["MessageAttributes"][0]["Value"]["StringValue"]], [second, first]);
    }
}

#[test]
fn map_keys_are_escaped_like_values() {
    for seed in 0..300 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let tags: BTreeMap<_, _> = (0..3).map(|_| (legal_text(&mut rng), legal_text(&mut rng))).collect();
        let encoded = |protocol| encode(protocol, Action::ListQueueTags, &Tags(&tags));
        assert_eq!(parsed_json(encoded(Protocol::Json)), json!({"Tags": tags}));
        let xml = encoded(Protocol::Query);
        assert_eq!(xml_texts(&xml, "Key").into_iter().zip(xml_texts(&xml, "Value")).collect::<BTreeMap<_, _>>(), tags);
    }
}

#[test]
fn an_error_that_quotes_illegal_or_huge_text_is_still_short_and_well_formed() {
    let illegal: String = ('\0'..' ').chain(['\u{FFFE}', '\u{FFFF}']).collect();
    for quoted in [illegal.clone(), illegal.repeat(10_000), "€".repeat(100_000)] {
        let error = Error::invalid_value(quoted, "Label", "It is wrong.");
        let encoded = |protocol| Codec { protocol, request_id: "id" }.error(&error);
        assert!(error.message.len() < 5000);
        assert_eq!(parsed_json(encoded(Protocol::Json))["message"], error.message);
        assert!(xml_texts(&encoded(Protocol::Query), "Message")[0].ends_with("Reason: It is wrong."));
    }
}
