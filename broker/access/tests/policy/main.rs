//! Policies, through the public API.

mod conditions;
mod decisions;
mod documents;
mod permissions;

use proptest::test_runner::{Config, RngSeed};
use queuewright_access::policy::{Action, Caller, Context, Policy, Request};
use serde_json::{Value, json};

const OWNER: &str = "444455556666";
const OTHER: &str = "111122223333";
const QUEUE: &str = "arn:aws:sqs:us-east-2:444455556666:jobs";
const BUCKET: &str = "arn:aws:s3:::uploads";

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Config::default() }
}

fn document(statements: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

fn queue_policy(statements: Value) -> Policy {
    Policy::parse_resource(&document(statements)).unwrap()
}

fn request(action: Action, resource_policy: Option<&Policy>) -> Request<'_> {
    Request { action, resource_arn: QUEUE, resource_account_id: OWNER, resource_policy, context: Context::default() }
}

fn alice() -> Caller {
    Caller::user(OWNER, "aws", "alice", None)
}

fn s3() -> Caller {
    Caller::service("s3.amazonaws.com", Some(BUCKET), Some(OWNER))
}
