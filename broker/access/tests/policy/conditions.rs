//! Every operator family and key, against one request.

use queuewright_access::policy::{Action, Caller, Context, Policy, Request, authorize};
use queuewright_model::Tags;
use serde_json::{Value, json};

use crate::{BUCKET, OTHER, OWNER, alice, document, request, s3};

fn conditional(condition: &Value) -> String {
    document(json!({"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "*", "Condition": condition}))
}

fn allows(caller: &Caller, policy: &str) -> bool {
    let tags = |pairs: &[(&str, &str)]| pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect::<Tags>();
    let context = Context {
        granted: false,
        now_secs: 1_800_000_000,
        source_ip: "::ffff:192.0.2.7".parse().ok(),
        secure_transport: false,
        user_agent: Some("Boto3/1.40"),
        request_tags: Some(&tags(&[("Team", "shop"), ("size", "2.5")])),
        removed_tag_keys: &["old".into()],
        resource_tags: Some(&tags(&[("owner", "alice"), ("glob", "*"), ("city", "Zürich")])),
    };
    let policy = Policy::parse_resource(policy).unwrap();
    authorize(caller, &Request { context, ..request(Action::SendMessage, Some(&policy)) }).is_ok()
}

/// Each line is an operator, a key, values that make it hold, and values that do not. `|` joins a list of values.
const CASES: &str = "
    StringEquals                 AWS:UserName           bob|alice                    Alice|a*
    StringNotEquals              aws:username           bob|carol                    bob|alice
    StringEqualsIgnoreCase       aws:username           ALICE                        A*
    StringNotEqualsIgnoreCase    aws:ResourceTag/city   Zurich                       ZÜRICH
    StringLike                   aws:UserAgent          Boto?/*                      boto*
    StringNotLike                aws:userid             AROA*                        AIDA*
    StringEqualsIfExists         aws:RequestTag/team    shop                         mail
    StringEquals                 aws:PrincipalType      User                         Account
    StringEquals                 aws:RequestedRegion    us-east-2                    us-east-1
    StringEquals                 aws:PrincipalAccount   ${aws:ResourceAccount}       111122223333
    StringEquals                 aws:ResourceTag/owner  ${aws:username}              ${aws:SourceArn}alice
    StringEquals                 aws:username           ${aws:SourceArn,'alice'}     ${aws:userid,'alice'}
    StringLike                   aws:username           ${aws:username}*             ${aws:ResourceTag/glob}|${*}
    StringLike                   aws:ResourceTag/glob   ${*}                         ${?}|${$}
    NumericEquals                aws:RequestTag/size    2.50                         2
    NumericNotEquals             aws:RequestTag/size    2|3                          2|2.5
    NumericLessThan              aws:EpochTime          1800000001                   1800000000
    NumericLessThanEquals        aws:EpochTime          1800000000                   1799999999
    NumericGreaterThan           aws:EpochTime          1799999999                   1800000000
    NumericGreaterThanEquals     aws:EpochTime          1800000000                   1800000001
    DateEquals                   aws:CurrentTime        2027-01-15T09:00:00+01:00    2027-01-15
    DateNotEquals                aws:CurrentTime        2027-01                      1800000000
    DateLessThan                 aws:CurrentTime        2027-01-15T08:00:00.5Z       2027-01-15T08:00Z
    DateGreaterThanEquals        aws:EpochTime          2027-01-15T08:00:00          2027-01-16
    Bool                         aws:SecureTransport    False                        true
    Bool                         aws:ViaAWSService      false                        true
    Bool                         aws:PrincipalIsAWSService  false                    true
    BinaryEquals                 aws:username           YWxpY2U=                     Ym9i
    IpAddress                    aws:SourceIp           192.0.2.99/24                192.0.3.0/24|2001:db8::/32
    NotIpAddress                 aws:SourceIp           192.0.2.8                    10.0.0.0/8|192.0.2.7
    ArnEquals                    aws:PrincipalArn       arn:*:iam::*:user/a*         arn:*:iam:*:user/alice:*
    ArnNotLike                   aws:PrincipalArn       arn:aws:iam::*:root          *
    Null                         aws:SourceVpce         true                         false
    Null                         aws:TagKeys            false                        true
    ForAllValues:StringEquals    aws:TagKeys            Team|size|old|more           Team|size
    ForAnyValue:StringEquals     aws:TagKeys            size|more                    team
    ForAllValues:StringNotLike   aws:TagKeys            x*                           s*
    ForAnyValue:StringNotEquals  aws:TagKeys            Team|size                    Team|size|old";

#[test]
fn each_operator_holds_for_some_values_and_not_for_others() {
    for line in CASES.trim().lines() {
        let [operator, key, holding, failing] = line.split_whitespace().collect::<Vec<_>>().try_into().unwrap();
        for (values, expected) in [(holding, true), (failing, false)] {
            let condition = json!({operator: {key: values.split('|').collect::<Vec<_>>()}});
            assert_eq!(allows(&alice(), &conditional(&condition)), expected, "{condition}");
        }
    }
}

#[test]
fn an_absent_key_fails_a_positive_test_and_passes_a_negated_one() {
    let holding = "StringNotEquals NumericNotEquals ArnNotLike StringLikeIfExists ForAllValues:StringEquals \
                   ForAnyValue:StringEqualsIfExists";
    let failing = "StringEquals NumericLessThan ArnLike ForAnyValue:StringEquals ForAnyValue:StringNotEquals";
    for (operators, expected) in [(holding, true), (failing, false)] {
        for operator in operators.split(' ') {
            for key in ["aws:PrincipalOrgID", "aws:SourceArn", "aws:RequestTag/none", "kms:ViaService"] {
                let condition = json!({operator: {key: 1}});
                assert_eq!(allows(&alice(), &conditional(&condition)), expected, "{condition}");
            }
        }
    }
}

#[test]
fn a_service_must_meet_every_condition_on_its_source() {
    let policy = conditional(&json!({
        "StringEquals": {"aws:SourceAccount": OWNER, "aws:PrincipalServiceName": "s3.amazonaws.com"},
        "ArnLike": {"aws:SourceArn": "arn:aws:s3:*:*:uploads"},
    }));
    assert!(allows(&s3(), &policy));
    for stranger in [
        Caller::service("s3.amazonaws.com", Some(BUCKET), Some(OTHER)),
        Caller::service("s3.amazonaws.com", Some("arn:aws:s3:::evil:uploads"), Some(OWNER)),
        Caller::service("s3.amazonaws.com", None, None),
        Caller::service("sns.amazonaws.com", Some(BUCKET), Some(OWNER)),
        Caller::anonymous(),
    ] {
        assert!(!allows(&stranger, &policy), "{stranger:?}");
    }
}

#[test]
fn the_first_version_has_no_variables() {
    let policy = conditional(&json!({"StringEquals": {"aws:username": "${aws:username}"}}));
    assert!(allows(&alice(), &policy));
    assert!(!allows(&alice(), &policy.replace("2012-10-17", "2008-10-17")));
}
