//! AddPermission and RemovePermission.

use queuewright_access::policy::{
    Action, Caller, PermissionError, Policy, add_permission, authorize, remove_permission,
};

use crate::{OTHER, OWNER, QUEUE, request};

fn add(current: Option<&str>, label: &str, accounts: &[&str], actions: &[&str]) -> Result<String, PermissionError> {
    let owned = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect::<Vec<_>>();
    add_permission(current, QUEUE, label, &owned(accounts), &owned(actions))
}

#[test]
fn permissions_start_a_default_policy_and_the_last_removal_ends_it() {
    let first = add(None, "read", &[OTHER], &["ReceiveMessage"]).unwrap();
    let expected = concat!(
        r#"{"Version":"2008-10-17","Id":"QUEUE/SQSDefaultPolicy","Statement":[{"Sid":"read","Effect":"Allow","#,
        r#""Principal":{"AWS":"arn:aws:iam::111122223333:root"},"Action":"SQS:ReceiveMessage","Resource":"QUEUE"}]}"#
    );
    assert_eq!(first, expected.replace("QUEUE", QUEUE));

    let second = add(Some(&first), "write", &[OTHER, OWNER], &["SendMessage", "*"]).unwrap();
    assert!(second.contains(r#":root","arn:aws:iam::444455556666:root"]},"Action":["SQS:SendMessage","SQS:*"]"#));
    for (text, may_send) in [(&first, false), (&second, true)] {
        let policy = Policy::parse_resource(text).unwrap();
        assert_eq!(
            authorize(&Caller::root(OTHER, "aws"), &request(Action::SendMessage, Some(&policy))).is_ok(),
            may_send
        );
    }

    assert_eq!(remove_permission(Some(&second), "write"), Ok(Some(first.clone())));
    assert_eq!(remove_permission(Some(&first), "read"), Ok(None));
}

#[test]
fn a_statement_that_stood_alone_is_kept() {
    let lone = r#"{"Effect":"Deny","Principal":"*","Action":"*"}"#;
    let added = add(Some(&format!(r#"{{"Statement":{lone},"Id":"x"}}"#)), "new", &[OTHER], &["*"]).unwrap();
    assert_eq!(remove_permission(Some(&added), "new"), Ok(Some(format!(r#"{{"Statement":[{lone}],"Id":"x"}}"#))));
}

#[test]
fn refusals_have_sqs_messages_and_codes() {
    let full =
        (0..20).fold("{}".to_owned(), |text, label| add(Some(&text), &format!("l{label}"), &[OTHER], &["*"]).unwrap());
    let cases = [
        (
            add(Some(&full), "l0", &[OTHER], &["*"]).err(),
            "Value l0 for parameter Label is invalid. Reason: Already exists.",
            false,
        ),
        (
            remove_permission(Some(&full), "x").err(),
            "Value x for parameter Label is invalid. Reason: can't find label.",
            false,
        ),
        (remove_permission(None, "x").err(), "can't find label.", false),
        (add(None, "a b", &[OTHER], &["*"]).err(), "parameter Label", false),
        (add(None, &"a".repeat(81), &[OTHER], &["*"]).err(), "parameter Label", false),
        (add(None, "x", &[], &["*"]).err(), "Value [] for parameter PrincipalId", false),
        (add(None, "x", &["*"], &["*"]).err(), "Value [*] for parameter PrincipalId", false),
        (add(None, "x", &[OTHER], &[]).err(), "parameter Actions", false),
        (add(None, "x", &[OTHER], &["DeleteQueue"]).err(), "Only the queue owner", false),
        (add(None, "x", &[OTHER], &["Send*"]).err(), "list of valid actions", false),
        (add(None, "x", &[OTHER], &["*"; 8]).err(), "8 Actions were found, maximum allowed is 7.", true),
        (add(None, "x", &[OTHER; 51], &["*"]).err(), "51 principals", true),
        (add(Some(&full), "x", &[OTHER], &["*"]).err(), "21 statements", true),
    ];
    for (error, message, is_over_limit) in cases {
        let error = error.expect(message);
        assert!(error.to_string().contains(message) && error.is_over_limit() == is_over_limit, "{message}: {error}");
    }
}
