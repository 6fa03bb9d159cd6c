//! AWS Signature Version 4, as SQS and STS use it. A header-signed request with no query is verified without
//! allocating.
//!
//! A signature always covers the body, the host, and `X-Amz-Target` when that is sent. It need not cover
//! `Content-Type`, which some SDKs leave out, and it covers the path only after `.` and `..` are resolved. So a server
//! must let `X-Amz-Target` alone choose the protocol, and must not find a queue in a path with such segments.

mod canonical;
mod claim;
mod error;
mod secret;
mod signer;
mod time;
mod verify;

pub use claim::Claim;
pub use error::{SignatureError, SignatureErrorKind};
pub use secret::Secret;
pub use signer::Signer;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const TERMINATOR: &str = "aws4_request";
const SIGNATURE_PARAMETER: &str = "X-Amz-Signature";

static X_AMZ_CONTENT_SHA256: http::HeaderName = http::HeaderName::from_static("x-amz-content-sha256");
static X_AMZ_DATE: http::HeaderName = http::HeaderName::from_static("x-amz-date");
static X_AMZ_SECURITY_TOKEN: http::HeaderName = http::HeaderName::from_static("x-amz-security-token");
static X_AMZ_TARGET: http::HeaderName = http::HeaderName::from_static("x-amz-target");

/// Where a signature is good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope<'a> {
    pub region: &'a str,
    pub service: &'a str,
}
