//! The input is a URI, and then one `name:value` header a line.
#![no_main]

use http::{HeaderName, HeaderValue, Request};
use queuewright_access::sigv4::{Claim, Scope, Secret};

/// The time in the seeds, so that their mutations get past the check for age.
const NOW_SECS: u64 = 1_798_761_600;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split(|byte| *byte == b'\n');
    let Ok(request) = Request::post(lines.next().unwrap_or_default()).body(()) else { return };
    let (mut parts, ()) = request.into_parts();
    for line in lines {
        let Some(colon) = line.iter().position(|byte| *byte == b':') else { continue };
        if let (Ok(name), Ok(value)) =
            (HeaderName::from_bytes(&line[..colon]), HeaderValue::from_bytes(&line[colon + 1..]))
        {
            parts.headers.append(name, value);
        }
    }
    if let Ok(Some(claim)) = Claim::parse(&parts) {
        std::hint::black_box((claim.access_key_id(), claim.region(), claim.service(), claim.session_token()));
        let scope = Scope { region: "us-east-1", service: "sqs" };
        let verdict = claim.verify(&parts, b"", &Secret::new("a secret that signed nothing"), scope, NOW_SECS);
        assert!(verdict.is_err(), "a request was accepted without its secret");
    }
});
