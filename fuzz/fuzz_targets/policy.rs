//! The input is a policy document. One that is accepted can be evaluated, and its stored text parses to itself.
#![no_main]

use queuewright_access::policy::{Action, Caller, Context, Policy, Request, authorize};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for parse in [Policy::parse_resource, Policy::parse_identity] {
        let Ok(policy) = parse(text) else { continue };
        assert_eq!(parse(policy.text()).expect("stored text parses").text(), policy.text());
        let request = Request {
            action: Action::SendMessage,
            resource_arn: "arn:aws:sqs:us-east-1:000000000000:jobs",
            resource_account_id: "000000000000",
            resource_policy: Some(&policy),
            context: Context { now_secs: 1_798_761_600, source_ip: Some([192, 0, 2, 1].into()), ..Context::default() },
        };
        let callers = [
            Caller::anonymous(),
            Caller::user("000000000000", "aws", "worker", Some(policy.clone().into())),
            Caller::service("s3.amazonaws.com", Some("arn:aws:s3:::bucket"), Some("111122223333")),
        ];
        std::hint::black_box(callers.map(|caller| authorize(&caller, &request).is_ok()));
    }
});
