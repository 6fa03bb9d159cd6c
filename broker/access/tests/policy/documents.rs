//! What is stored, and what is refused.

use proptest::prelude::*;
use proptest::sample::Index;
use queuewright_access::policy::{Action, Policy, PolicyError, authorize};
use serde_json::{Value, json};

use crate::{OTHER, QUEUE, alice, document, request, seeded};

/// A sound statement, with elements replaced, or removed by a null.
fn statement(changes: Value) -> Value {
    let mut statement = json!({"Effect": "Deny", "Principal": "*", "Action": "sqs:*", "Resource": QUEUE});
    let elements = statement.as_object_mut().unwrap();
    elements.extend(changes.as_object().unwrap().clone());
    elements.retain(|_, value| !value.is_null());
    statement
}

#[test]
fn the_text_is_compact_keeps_its_order_and_expands_account_ids() {
    let saved = "\u{feff}{\r\n \"Version\": \"2012-10-17\",\r\n\
                 \"Statement\": {\"Sid\": \"é 1\", \"Effect\": \"Allow\",\r\n\
                 \"Principal\": {\"AWS\": [\"111122223333\", 444455556666]},\r\n\
                 \"Action\": [\"SQS:*\"]}, \"Id\": \"x\"}\r\n";
    let stored = concat!(
        r#"{"Version":"2012-10-17","Statement":{"Sid":"é 1","Effect":"Allow","Principal":{"AWS":"#,
        r#"["arn:aws:iam::111122223333:root","arn:aws:iam::444455556666:root"]},"Action":["SQS:*"]},"Id":"x"}"#
    );
    assert_eq!(Policy::parse_resource(saved).unwrap().text(), stored);

    let in_china = document(statement(json!({"Principal": {"AWS": OTHER}, "Resource": "arn:aws-cn:sqs:*"})));
    assert!(Policy::parse_resource(&in_china).unwrap().text().contains("arn:aws-cn:iam::111122223333:root"));
}

#[test]
fn loose_but_evaluable_documents_are_stored_unchanged() {
    let changes = [
        json!({"Resource": null}),
        json!({"Resource": "'$queue'", "Condition": {"ArnEquals": {"aws:SourceArn": "'$topic'"}}}),
        json!({"Sid": "", "Condition": {}}),
        json!({"Action": ["sqs:DeleteMessageBatch", "kms:Decrypt"]}),
        json!({"Principal": {"AWS": "arn:aws:sts::111122223333:assumed-role/a/b", "CanonicalUser": "79a5"}}),
        json!({"Condition": {"Bool": {"aws:SecureTransport": false}, "StringEquals": {"AWS:SourceOwner": 1}}}),
    ];
    let empty = ["{}", r#"{"Version":"2012-10-17","Id":"x"}"#, r#"{"Statement":[]}"#].map(String::from);
    for text in changes.map(statement).map(document).into_iter().chain(empty) {
        assert_eq!(Policy::parse_resource(&text).expect(&text).text(), text);
    }
}

#[test]
fn what_cannot_be_evaluated_is_refused_with_its_cause() {
    let when = |operator: &str, key: &str, value: Value| json!({"Condition": {operator: {key: value}}});
    let statements = [
        (json!({"Effect": "deny"}), "statement 1: Effect must be"),
        (json!({"Conditions": {}}), "no element \"Conditions\""),
        (json!({"Action": null}), "Action is missing"),
        (json!({"Action": []}), "list of actions is empty"),
        (json!({"Action": "SendMessage"}), "needs a prefix"),
        (json!({"Action": "sqs:SendMesage"}), "not an SQS action"),
        (json!({"NotAction": "*"}), "cannot both be given"),
        (json!({"Principal": null}), "needs a Principal"),
        (json!({"Principal": OTHER}), "must be an object"),
        (json!({"Principal": {"AWS": []}}), "list of principals is empty"),
        (json!({"Principal": {"AWS": "alice"}}), "neither a 12-digit account id nor an IAM ARN"),
        (json!({"Principal": {"AWS": "arn:aws:iam::111122223333:user/*"}}), "has a wildcard"),
        (json!({"Principal": {"User": "alice"}}), "not a kind of principal"),
        (json!({"Resource": [["*"]]}), "must be a string"),
        (json!({"Resource": "${aws:username"}), "not closed"),
        (json!({"Resource": "${queue.arn}"}), "not supported"),
        (json!({"Resource": "${aws:TagKeys}"}), "several values"),
        (when("StringEqual", "aws:userid", json!("a")), "not a condition operator"),
        (when("NullIfExists", "aws:userid", json!(true)), "not a condition operator"),
        (when("StringEquals", "aws:SorceArn", json!("a")), "not supported"),
        (when("IpAddress", "aws:SourceIp", json!("10.0.0.0/33")), "not a value for IpAddress"),
        (when("DateLessThan", "aws:CurrentTime", json!("soon")), "not a value for DateLessThan"),
        (when("NumericEquals", "aws:EpochTime", json!("NaN")), "not a value for NumericEquals"),
        (when("Bool", "aws:SecureTransport", json!("no")), "not a value for Bool"),
    ];
    let texts = [
        (String::new(), "invalid JSON"),
        ("{} {}".into(), "invalid JSON"),
        ("[]".into(), "must be an object"),
        (r#"{"Version":"2020-01-01"}"#.into(), "Version must be"),
        (r#"{"Statement":[],"Statement":[]}"#.into(), "is repeated"),
        ("[".repeat(60_000), "nested more than 8 deep"),
        (" ".repeat(70_000), "bytes of input"),
    ];
    for (text, cause) in
        statements.map(|(changes, cause)| (document(statement(changes)), cause)).into_iter().chain(texts)
    {
        let error = Policy::parse_resource(&text).expect_err(cause).to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn an_identity_policy_needs_a_resource_and_no_principal() {
    let parse = |changes| Policy::parse_identity(&document(statement(changes)));
    let names: Vec<_> = Action::ALL.iter().map(|action| format!("sqs:{}", action.name())).collect();
    assert!(parse(json!({"Principal": null, "Action": names})).is_ok());
    assert!(parse(json!({})).unwrap_err().to_string().contains("cannot have a Principal"));
    assert!(
        parse(json!({"Principal": null, "Resource": null})).unwrap_err().to_string().contains("Resource is missing")
    );
}

#[test]
fn each_limit_is_reached_but_not_passed() {
    let check = |what, limit: usize, of_size: &dyn Fn(usize) -> String| {
        assert!(Policy::parse_resource(&of_size(limit)).is_ok(), "{what}");
        let error = Policy::parse_resource(&of_size(limit + 1)).unwrap_err();
        assert!(error.is_over_limit());
        assert_eq!(error, PolicyError::OverLimit { what, found: limit + 1, limit });
    };
    check("bytes", 8192, &|size| format!(r#"{{ "Id": "{}" }}"#, "x".repeat(size - 9)));
    check("statements", 20, &|size| document(json!(vec![statement(json!({})); size])));
    check("actions in a statement", 7, &|size| document(statement(json!({"Action": vec!["sqs:*"; size]}))));
    check("principals in a statement", 50, &|size| {
        document(statement(json!({"Principal": {"AWS": vec![OTHER; size]}})))
    });
    check("conditions in a statement", 10, &|size| {
        let keys: Value = (0..size).map(|tag| (format!("aws:RequestTag/{tag}"), true)).collect();
        document(statement(json!({"Condition": {"Null": keys}})))
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn a_damaged_document_is_refused_or_else_stored_stably(
        at in any::<Index>(), cut in 0..6_usize, garbage in "[\\[\\]{}$*?:,'\"\\\\é0 ]{0,3}",
    ) {
        let mut text = document(json!([statement(json!({
            "Principal": {"AWS": [OTHER, "*"]},
            "Condition": {
                "ArnNotLike": {"aws:PrincipalArn": "arn:*:iam::${aws:SourceAccount, 'x'}:?*"},
                "DateGreaterThan": {"aws:CurrentTime": "1960-01-01T00:00Z"},
                "IpAddressIfExists": {"aws:SourceIp": "10.0.0.0/8"},
            },
        }))]));
        let at = at.index(text.len());
        text.replace_range(at..text.len().min(at + cut), &garbage);
        if let Ok(policy) = Policy::parse_resource(&text) {
            let again = Policy::parse_resource(policy.text()).unwrap();
            prop_assert_eq!(again.text(), policy.text());
            let decide = |policy| authorize(&alice(), &request(Action::SendMessage, Some(policy))).map_err(|denial| denial.to_string());
            prop_assert_eq!(decide(&again), decide(&policy));
        }
    }
}
