//! AWS's own signer signs, and we verify.

use std::time::{Duration, UNIX_EPOCH};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{PayloadChecksumKind, SignableBody, SignableRequest, SignatureLocation, SigningSettings};
use aws_sigv4::sign::v4::SigningParams;
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use queuewright_access::sigv4::SignatureErrorKind::{Incomplete, Mismatch};
use queuewright_access::sigv4::{Claim, Scope, Secret, SignatureError, Signer};

const KEY: &str = "team/worker";
const SECRET: &str = "correct horse";
const SCOPE: Scope = Scope { region: "eu-west-1", service: "sqs" };
/// 2027-01-15T08:00:00Z
const NOW: u64 = 1_800_000_000;

#[derive(Clone, Debug)]
struct Message {
    parts: Parts,
    body: Vec<u8>,
}

impl Message {
    fn new(path_and_query: &str, body: &[u8]) -> Self {
        let request = http::Request::post(path_and_query).header("host", "broker:9324").body(()).unwrap();
        Self { parts: request.into_parts().0, body: body.into() }
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.parts.headers.insert(name, value.parse().unwrap());
        self
    }

    fn without(mut self, name: &str) -> Self {
        self.parts.headers.remove(name).unwrap();
        self
    }

    /// Replaces text in the URI and in every header.
    fn edited(&self, from: &str, to: &str) -> Self {
        let mut edited = self.clone();
        edited.parts.uri = self.parts.uri.to_string().replace(from, to).parse().unwrap();
        for value in edited.parts.headers.values_mut() {
            *value = value.to_str().unwrap().replace(from, to).parse().unwrap();
        }
        edited
    }

    fn signed_by_aws(self, settings: SigningSettings, token: Option<&str>, at_secs: u64) -> Self {
        let identity = Credentials::new(KEY, SECRET, token.map(Into::into), None, "test").into();
        let params = SigningParams::builder().identity(&identity).region(SCOPE.region).name(SCOPE.service);
        let params = params.time(UNIX_EPOCH + Duration::from_secs(at_secs)).settings(settings).build().unwrap();
        let headers = self.parts.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
        let (method, uri) = (self.parts.method.as_str(), self.parts.uri.to_string());
        let signable = SignableRequest::new(method, uri, headers, SignableBody::Bytes(&self.body)).unwrap();
        let (instructions, _) = aws_sigv4::http_request::sign(signable, &params.into()).unwrap().into_parts();
        let mut request = http::Request::from_parts(self.parts, ());
        instructions.apply_to_request_http1x(&mut request);
        Self { parts: request.into_parts().0, body: self.body }
    }

    fn signed(self) -> Self {
        self.signed_by_aws(SigningSettings::default(), None, NOW)
    }

    fn presigned(self, expires_secs: u64) -> Self {
        self.signed_by_aws(presigning(expires_secs), None, NOW)
    }

    fn verify(&self, now_secs: u64) -> Result<(), SignatureError> {
        let claim = Claim::parse(&self.parts)?.expect("the request is signed");
        claim.verify(&self.parts, &self.body, &Secret::new(SECRET), SCOPE, now_secs)
    }
}

fn presigning(expires_secs: u64) -> SigningSettings {
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(Duration::from_secs(expires_secs));
    settings
}

fn json_call() -> Message {
    Message::new("/", br#"{"QueueUrl":"q"}"#).with("x-amz-target", "AmazonSQS.GetQueueAttributes")
}

fn query_call() -> Message {
    Message::new("/000000000000/jobs?Action=SendMessage&MessageBody=1%2B1", b"")
}

prop_compose! {
    fn messages()(
        path in "(/([a-c~._:@=!*,;$+-]{1,4}|%20|%C3%A9|%2F|\\.|\\.\\.|)){1,4}",
        query in vec(("[ab.é-]{1,3}", "[ -~é]{0,6}"), 0..4),
        headers in vec(("x-amz-[ab]|x-other|content-type", " {0,2}[!-~]{1,4}( {1,3}[!-~]{1,3})? ?"), 0..5),
        body in vec(any::<u8>(), 0..80),
    ) -> Message {
        let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string().replacen("%20", "+", 1);
        let pairs: Vec<_> = query.iter().map(|(name, value)| format!("{}={}", encode(name), encode(value))).collect();
        let uri = if pairs.is_empty() { path } else { format!("{path}?{}", pairs.join("&")) };
        let mut message = Message::new(&uri, &body);
        for (name, value) in headers {
            message.parts.headers.append(HeaderName::try_from(name).unwrap(), value.parse().unwrap());
        }
        message
    }
}

prop_compose! {
    fn signed_messages()(
        message in messages(), form in 0..3, token in any::<bool>(),
    ) -> (Message, Option<&'static str>) {
        let mut settings = if form == 0 { presigning(60) } else { SigningSettings::default() };
        if form == 1 {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        let token = token.then_some("a+b/c=");
        (message.signed_by_aws(settings, token, NOW), token)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn what_aws_signs_is_accepted((message, token) in signed_messages()) {
        prop_assert_eq!(message.verify(NOW), Ok(()));
        let claim = Claim::parse(&message.parts).unwrap().unwrap();
        let stated = (claim.access_key_id(), claim.region(), claim.service(), claim.session_token());
        prop_assert_eq!(stated, (KEY, SCOPE.region, SCOPE.service, token));
    }

    #[test]
    fn any_alteration_is_refused((message, _) in signed_messages()) {
        let altered = |alter: &dyn Fn(&mut Message)| {
            let mut altered = message.clone();
            alter(&mut altered);
            altered.verify(NOW)
        };
        let (path, query) = (message.parts.uri.path(), message.parts.uri.query().unwrap_or(""));
        prop_assert!(altered(&|it| it.body.push(0)).is_err());
        prop_assert!(altered(&|it| it.parts.method = Method::GET).is_err());
        for uri in [format!("{path}/x?{query}"), format!("{path}?{query}&a=")] {
            prop_assert!(altered(&|it| it.parts.uri = uri.parse().unwrap()).is_err());
        }
        for name in message.parts.headers.keys().filter(|name| *name != "authorization") {
            let value = HeaderValue::from_static("altered");
            prop_assert!(altered(&|it| _ = it.parts.headers.insert(name, value.clone())).is_err());
            prop_assert!(altered(&|it| _ = it.parts.headers.append(name, value.clone())).is_err());
            prop_assert!(altered(&|it| _ = it.parts.headers.remove(name)).is_err());
        }
        let claim = Claim::parse(&message.parts).unwrap().unwrap();
        prop_assert!(claim.verify(&message.parts, &message.body, &Secret::new("other"), SCOPE, NOW).is_err());
    }

    #[test]
    fn our_signer_writes_what_aws_writes(
        mut message in messages(), at_secs in 0..4_000_000_000_u64, token in any::<bool>(),
    ) {
        message.parts.headers.remove("x-other");
        let token = token.then_some("token");
        let expected = message.clone().signed_by_aws(SigningSettings::default(), token, at_secs);
        // An earlier signature, and its token, must leave no trace.
        Signer::new("old", "old", "old", "old").with_session_token("old").sign(&mut message.parts, b"", 0);
        let signer = Signer::new(KEY, SECRET, SCOPE.region, SCOPE.service);
        let signer = token.into_iter().fold(signer, Signer::with_session_token);
        signer.sign(&mut message.parts, &message.body, at_secs);
        prop_assert_eq!(&message.parts.headers, &expected.parts.headers);
        prop_assert_eq!(message.verify(at_secs), Ok(()));
    }

    #[test]
    fn garbage_never_panics_and_never_passes_for_another_body(
        (message, _) in signed_messages(),
        splices in vec((any::<Index>(), 0..9_usize, "[/,;=&%+ 09TZé]{0,3}|%FF"), 12),
        now_secs in prop_oneof![Just(NOW), any::<u64>(), Just(0), Just(u64::MAX)],
    ) {
        for (at, cut, garbage) in splices {
            let splice = |text: &[u8]| {
                let at = at.index(text.len());
                [&text[..at], garbage.as_bytes(), &text[text.len().min(at + cut)..]].concat()
            };
            let mut damaged = vec![message.parts.clone()];
            if let Ok(uri) = splice(message.parts.uri.to_string().as_bytes()).try_into() {
                damaged[0].uri = uri;
            }
            for (name, value) in &message.parts.headers {
                let mut parts = message.parts.clone();
                parts.headers.insert(name, splice(value.as_bytes()).try_into().unwrap());
                damaged.push(parts);
            }
            for parts in &damaged {
                if let Ok(Some(claim)) = Claim::parse(parts) {
                    prop_assert!(claim.verify(parts, b"another", &Secret::new(SECRET), SCOPE, now_secs).is_err());
                }
            }
        }
    }
}

#[test]
fn an_unsigned_request_has_no_claim() {
    assert!(matches!(Claim::parse(&query_call().parts), Ok(None)));
}

#[test]
fn a_signature_lasts_fifteen_minutes_either_way() {
    let message = json_call().signed();
    assert_eq!((message.verify(NOW - 900), message.verify(NOW + 900)), (Ok(()), Ok(())));
    assert_eq!(
        message.verify(NOW + 901).unwrap_err().to_string(),
        "Signature expired: 20270115T080000Z is now earlier than 20270115T080001Z (20270115T081501Z - 15 min.)"
    );
    assert_eq!(
        message.verify(NOW - 901).unwrap_err().to_string(),
        "Signature not yet current: 20270115T080000Z is still later than 20270115T075959Z (20270115T074459Z + 15 min.)"
    );
}

#[test]
fn a_presigned_request_lasts_as_long_as_it_says() {
    for expires_secs in [1, 3600, 604_800] {
        let message = query_call().presigned(expires_secs);
        assert_eq!(message.verify(NOW + expires_secs), Ok(()));
        assert_eq!(message.verify(NOW + expires_secs + 1).unwrap_err().kind(), Mismatch);
        assert_eq!(message.verify(NOW - 901).unwrap_err().kind(), Mismatch);
    }
}

#[test]
fn the_host_may_come_from_the_uri() {
    let mut message = json_call().signed().without("host");
    message.parts.uri = "https://broker:9324/".parse().unwrap();
    assert_eq!(message.verify(NOW), Ok(()));
}

#[test]
fn a_date_header_stands_in_for_x_amz_date() {
    let mut settings = SigningSettings::default();
    settings.excluded_headers = Some(vec!["x-amz-date".into()]);
    for date in ["Fri, 15 Jan 2027 08:00:00 GMT", "Fri, 15 Jan 2027 08:00:00 -0000", "20270115T080000Z"] {
        let message = json_call().with("date", date).signed_by_aws(settings.clone(), None, NOW).without("x-amz-date");
        assert_eq!(message.verify(NOW), Ok(()), "{date}");
    }
}

#[test]
fn each_refusal_names_its_cause() {
    let (signed, presigned) = (json_call().signed(), query_call().presigned(60));
    let cases = [
        (signed.edited("eu-west-1", "eu-west-2"), Mismatch, "Credential should be scoped to a valid region"),
        (signed.edited("/sqs/", "/sns/"), Mismatch, "correct service: 'sqs'"),
        (signed.edited("aws4_request", "aws5_request"), Mismatch, "valid terminator"),
        (signed.edited("/20270115/", "/20270114/"), Mismatch, "Date in Credential scope"),
        (signed.edited("host;", ""), Mismatch, "'Host' or ':authority' must be"),
        (signed.edited("GetQueueAttributes", "DeleteQueue"), Mismatch, "signature we calculated"),
        (signed.clone().without("x-amz-target"), Mismatch, "'x-amz-target' is named as a 'SignedHeader'"),
        (query_call().signed().with("x-amz-target", "AmazonSQS.DeleteQueue"), Mismatch, "'X-Amz-Target' must be"),
        (presigned.clone().with("x-amz-target", "AmazonSQS.DeleteQueue"), Mismatch, "'X-Amz-Target' must be"),
        (json_call().with("x-amz-content-sha256", "UNSIGNED-PAYLOAD").signed(), Mismatch, "x-amz-content-sha256"),
        (json_call().with("x-amz-content-sha256", &"0".repeat(64)).signed(), Mismatch, "x-amz-content-sha256"),
        (Message { body: b"Action=PurgeQueue".into(), ..presigned.clone() }, Mismatch, "signature we calculated"),
        (presigned.edited("1%2B1", "1+1"), Mismatch, "signature we calculated"),
        (presigned.edited("Expires=60", "Expires=61"), Mismatch, "signature we calculated"),
        (query_call().presigned(604_801), Incomplete, "X-Amz-Expires"),
        (presigned.edited("X-Amz-Date", "Date"), Incomplete, "must include 'X-Amz-Date'"),
        (presigned.edited("Action=", "X-Amz-Signature="), Incomplete, "only once"),
        (presigned.clone().signed(), Incomplete, "Found both"),
        (signed.edited("host;", "host;host;"), Incomplete, "distinct"),
        (signed.edited("Signature=", "Sig="), Incomplete, "requires 'Signature' parameter"),
        (signed.edited("team/worker/20270115/", ""), Incomplete, "5 slash-delimited elements"),
        (signed.edited("0115T", "0230T"), Incomplete, "ISO-8601"),
        (signed.clone().without("x-amz-date"), Incomplete, "either a 'X-Amz-Date' or a 'Date'"),
        (json_call().with("authorization", SECRET), Incomplete, "Unsupported AWS 'algorithm'"),
    ];
    for (message, kind, cause) in cases {
        let error = message.verify(NOW).expect_err(cause);
        assert!(error.kind() == kind && error.to_string().contains(cause), "{cause}: {error:?}");
        assert!(!error.to_string().contains(SECRET));
    }
}

#[test]
fn a_signer_shows_no_secret_and_survives_a_stray_line_end() {
    let signer = Signer::new("key\r\n", SECRET, SCOPE.region, SCOPE.service).with_session_token("ticket");
    let shown = format!("{signer:?}");
    assert!(!shown.contains(SECRET) && !shown.contains("ticket"), "{shown}");
    let mut message = json_call();
    signer.sign(&mut message.parts, &message.body, NOW);
    assert_eq!(Claim::parse(&message.parts).unwrap().unwrap().access_key_id(), "key??");
}
