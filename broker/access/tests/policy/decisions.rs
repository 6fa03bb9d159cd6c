//! Who is allowed, and what the others are told.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use queuewright_access::policy::Action::{self, *};
use queuewright_access::policy::{Caller, Policy, authorize};
use serde_json::{Value, json};

use crate::{OTHER, OWNER, QUEUE, alice, document, queue_policy, request, s3, seeded};

const ALICE: &str = "arn:aws:iam::444455556666:user/alice";

fn allowing(actions: &[&str], resource: &str) -> Option<Arc<Policy>> {
    let text = document(json!({"Effect": "Allow", "Action": actions, "Resource": resource}));
    Some(Arc::new(Policy::parse_identity(&text).unwrap()))
}

/// `admin` and `partner` have identity policies that allow everything, and `alice` and `guest` have none.
fn callers() -> [(&'static str, Caller); 8] {
    let everything = || allowing(&["sqs:*"], "*");
    [
        ("root", Caller::root(OWNER, "aws")),
        ("admin", Caller::user(OWNER, "aws", "admin", everything())),
        ("alice", alice()),
        ("other-root", Caller::root(OTHER, "aws")),
        ("partner", Caller::user(OTHER, "aws", "partner", everything())),
        ("guest", Caller::user(OTHER, "aws", "guest", None)),
        ("s3", s3()),
        ("anonymous", Caller::anonymous()),
    ]
}

fn allowed(action: Action, policy: &Policy) -> Vec<&'static str> {
    let request = request(action, Some(policy));
    callers().iter().filter(|(_, caller)| authorize(caller, &request).is_ok()).map(|(name, _)| *name).collect()
}

fn rule(effect: &str, element: &str, principal: Value) -> Value {
    json!({"Effect": effect, element: principal, "Action": "SQS:*", "Resource": QUEUE})
}

#[test]
fn principals_decide_who_may_send() {
    let allow = |principal| rule("Allow", "Principal", principal);
    let open_but = |element, principal| json!([allow(json!("*")), rule("Deny", element, principal)]);
    let cases = [
        (json!([]), "root admin"),
        (json!({"Effect": "Allow", "Action": "*"}), "root admin"),
        (allow(json!("*")), "root admin alice other-root partner s3 anonymous"),
        (allow(json!({"AWS": "*"})), "root admin alice other-root partner s3 anonymous"),
        (allow(json!({"AWS": OWNER})), "root admin"),
        (allow(json!({"AWS": ALICE})), "root admin alice"),
        (allow(json!({"AWS": [OTHER]})), "root admin other-root partner"),
        (allow(json!({"AWS": "arn:aws:iam::111122223333:user/partner"})), "root admin partner"),
        (allow(json!({"AWS": "arn:aws:iam::111122223333:user/guest"})), "root admin"),
        (allow(json!({"Service": "s3.amazonaws.com"})), "root admin s3"),
        (allow(json!({"Service": ["sns.amazonaws.com", ALICE], "Federated": "anonymous"})), "root admin"),
        (rule("Allow", "NotPrincipal", json!({"AWS": OTHER})), "root admin alice s3 anonymous"),
        (open_but("Principal", json!("*")), ""),
        (open_but("Principal", json!({"AWS": OWNER})), "other-root partner s3 anonymous"),
        (open_but("Principal", json!({"AWS": ALICE})), "root admin other-root partner s3 anonymous"),
        (open_but("NotPrincipal", json!({"AWS": OWNER})), "root"),
        (open_but("NotPrincipal", json!({"AWS": [OWNER, ALICE]})), "root alice"),
    ];
    for (statements, expected) in cases {
        assert_eq!(allowed(SendMessage, &queue_policy(statements.clone())).join(" "), expected, "{statements}");
    }
}

#[test]
fn owner_only_actions_never_leave_the_account() {
    let open = queue_policy(rule("Allow", "Principal", json!("*")));
    let owner_only: Vec<_> = Action::ALL.iter().filter(|action| action.owner_only()).collect();
    assert_eq!((Action::ALL.len(), owner_only.len()), (24, 16));
    for action in owner_only {
        assert_eq!(allowed(*action, &open), ["root", "admin", "alice"]);
    }
}

#[test]
fn only_the_owners_root_can_mend_a_policy_that_denies_everyone() {
    let locked = queue_policy(rule("Deny", "Principal", json!("*")));
    for action in Action::ALL {
        let mends = [GetQueueUrl, GetQueueAttributes, SetQueueAttributes, RemovePermission].contains(action);
        assert_eq!(allowed(*action, &locked), if mends { vec!["root"] } else { vec![] }, "{action:?}");
    }
}

#[test]
fn actions_and_resources_take_wildcards_and_not_forms() {
    let cases = [
        ("Action", "sQs:sendMESSAGE", "Resource", QUEUE, true),
        ("Action", "sqs:S?nd*", "Resource", "arn:aws:sqs:*:444455556666:j*", true),
        ("Action", "*", "Resource", "arn:aws:sqs:*", true),
        ("Action", "sqs:SendMessageBatch", "Resource", "*", false),
        ("Action", "sns:*", "Resource", "*", false),
        ("Action", "*", "Resource", "arn:aws:sqs:*:*:JOBS", false),
        ("Action", "*", "Resource", "arn:aws:sqs:*:*:job", false),
        ("Action", "*", "Resource", "arn:aws:sqs:*:${aws:PrincipalAccount}:*", true),
        ("Action", "*", "Resource", "arn:aws:sqs:*:*:${aws:username}*", false),
        ("Action", "*", "Resource", "arn:aws:sqs:*:*:${aws:SourceArn}*", false),
        ("NotAction", "sqs:Delete*", "NotResource", "*:other", true),
        ("NotAction", "sqs:*Message", "Resource", "*", false),
        ("Action", "*", "NotResource", QUEUE, false),
    ];
    for (actions, action, resources, resource, expected) in cases {
        let text = document(json!({"Effect": "Allow", actions: action, resources: resource}));
        let user = Caller::user(OWNER, "aws", "alice", Some(Arc::new(Policy::parse_identity(&text).unwrap())));
        assert_eq!(authorize(&user, &request(SendMessage, None)).is_ok(), expected, "{text}");
    }
}

#[test]
fn an_identity_policy_allows_just_its_actions_on_just_its_resource() {
    for (arn, is_this_queue) in [(QUEUE, true), ("arn:aws:sqs:us-east-2:444455556666:jobs2", false)] {
        let user = Caller::user(OWNER, "aws", "key", allowing(&["sqs:SendMessage", "sqs:ReceiveMessage"], arn));
        for action in Action::ALL {
            let expected = is_this_queue && matches!(action, SendMessage | ReceiveMessage);
            assert_eq!(authorize(&user, &request(*action, None)).is_ok(), expected);
        }
    }
}

#[test]
fn a_denial_says_which_side_refused() {
    let denial = |caller: &Caller, policy| authorize(caller, &request(SendMessage, policy)).unwrap_err().to_string();
    assert_eq!(
        denial(&alice(), None),
        format!(
            "User: {ALICE} is not authorized to perform: sqs:sendmessage on resource: {QUEUE} because no \
             identity-based policy allows the sqs:sendmessage action"
        )
    );
    assert!(denial(&s3(), None).ends_with("because no resource-based policy allows the sqs:sendmessage action"));

    let [open, closed] = ["Allow", "Deny"].map(|effect| queue_policy(rule(effect, "Principal", json!("*"))));
    assert!(denial(&alice(), Some(&closed)).ends_with("with an explicit deny in a resource-based policy"));
    let barred = Policy::parse_identity(&document(json!({"Effect": "Deny", "Action": "*", "Resource": "*"}))).unwrap();
    let barred = Caller::user(OWNER, "aws", "barred", Some(Arc::new(barred)));
    assert!(denial(&barred, Some(&open)).ends_with("with an explicit deny in an identity-based policy"));
}

#[test]
fn a_deny_also_refuses_the_calls_that_do_its_actions_work() {
    let cases = [
        (ReceiveMessage, vec![ReceiveMessage, StartMessageMoveTask, PeekMessages, RedriveMessages]),
        (DeleteMessage, vec![DeleteMessage, StartMessageMoveTask, RedriveMessages, RemoveMessages]),
        (GetQueueAttributes, vec![GetQueueAttributes, StartMessageMoveTask]),
        (PeekMessages, vec![PeekMessages]),
    ];
    let admin = Caller::user(OWNER, "aws", "admin", allowing(&["sqs:*"], "*"));
    for (denied, expected) in cases {
        let name = format!("sqs:{}", denied.name().to_lowercase());
        let policy = queue_policy(json!({"Effect": "Deny", "Principal": "*", "Action": name}));
        for action in Action::ALL {
            let denial = authorize(&admin, &request(*action, Some(&policy))).err();
            let names_it = denial.map(|denial| denial.to_string().contains(&name));
            assert_eq!(names_it, expected.contains(action).then_some(true), "{action:?} under a Deny of {name}");
        }
    }
    let inspector = Caller::user(OWNER, "aws", "inspector", allowing(&["sqs:PeekMessages"], "*"));
    assert!(authorize(&inspector, &request(PeekMessages, None)).is_ok(), "it needs no Allow to receive");
}

#[test]
fn sender_ids_are_stable() {
    assert_eq!(Caller::root(OWNER, "aws").user_id(), OWNER);
    assert_eq!(alice().user_id(), "AIDAXSRCIXEJFQWSKDYG2");
    assert_ne!(Caller::user(OTHER, "aws", "alice", None).user_id(), alice().user_id());
}

prop_compose! {
    fn statements()(
        effect in select(&["Allow", "Allow", "Deny"]),
        principals in "(Not)?Principal",
        principal in select(&["*", OWNER, OTHER, ALICE]),
        actions in "(Not)?Action",
        action in select(&["*", "sqs:Send*", "sqs:*Queue", "sqs:ReceiveMessage"]),
        resources in "(Not)?Resource",
        resource in select(&["*", QUEUE, "other"]),
    ) -> Value {
        json!({"Effect": effect, principals: {"AWS": principal}, actions: action, resources: resource})
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn order_is_irrelevant_a_deny_only_takes_and_an_allow_only_gives(
        mut list in vec(statements(), 0..6),
        added in statements(),
        action in select(&[SendMessage, ReceiveMessage, DeleteQueue, SetQueueAttributes]),
    ) {
        let before = allowed(action, &queue_policy(json!(list)));
        let denies = added["Effect"] == "Deny";
        list.push(added);
        let after = allowed(action, &queue_policy(json!(list)));
        let (fewer, more) = if denies { (&after, &before) } else { (&before, &after) };
        prop_assert!(fewer.iter().all(|name| more.contains(name)));
        list.reverse();
        prop_assert_eq!(allowed(action, &queue_policy(json!(list))), after);
    }
}
