//! Signs requests, for our own clients.

use hmac::Mac;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{HeaderName, HeaderValue};

use super::canonical::{CanonicalRequest, body_hash};
use super::time::SigningTime;
use super::{ALGORITHM, Scope, Secret, TERMINATOR, X_AMZ_DATE, X_AMZ_SECURITY_TOKEN};

#[derive(Debug)]
pub struct Signer {
    access_key_id: String,
    secret: Secret,
    region: String,
    service: String,
    session_token: Option<HeaderValue>,
}

impl Signer {
    pub fn new(access_key_id: &str, secret: &str, region: &str, service: &str) -> Self {
        Self {
            access_key_id: printable(access_key_id),
            secret: Secret::new(secret),
            region: printable(region),
            service: printable(service),
            session_token: None,
        }
    }

    pub fn with_session_token(self, token: &str) -> Self {
        Self { session_token: Some(sensitive(printable(token))), ..self }
    }

    /// Sets `Authorization`, `X-Amz-Date` and the session token, in place of any earlier ones. The signature covers
    /// the host (the `Host` header, or else the URI's), `Content-Type` and every `X-Amz-` header.
    pub fn sign(&self, parts: &mut Parts, body: &[u8], now_secs: u64) {
        let time = SigningTime::at(now_secs);
        parts.headers.insert(&X_AMZ_DATE, HeaderValue::from_str(time.as_str()).expect("digits, T and Z"));
        match &self.session_token {
            Some(token) => parts.headers.insert(&X_AMZ_SECURITY_TOKEN, token.clone()),
            None => parts.headers.remove(&X_AMZ_SECURITY_TOKEN),
        };

        let sent = parts.headers.keys().map(HeaderName::as_str);
        let mut names: Vec<_> =
            sent.filter(|name| *name == "content-type" || name.starts_with("x-amz-")).chain(["host"]).collect();
        names.sort_unstable();
        let signed_headers = &names.join(";");

        let Self { access_key_id, secret, region, service, .. } = self;
        let request = CanonicalRequest { parts, signed_headers, body_hash: &body_hash(body) };
        let signature = hex::encode(request.mac(secret, &time, Scope { region, service }).finalize().into_bytes());
        let authorization = format!(
            "{ALGORITHM} Credential={access_key_id}/{}/{region}/{service}/{TERMINATOR}, \
             SignedHeaders={signed_headers}, Signature={signature}",
            time.day()
        );
        parts.headers.insert(AUTHORIZATION, sensitive(authorization));
    }
}

/// A header cannot hold a control character. With a stand-in, the server says which credential it does not know.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

fn sensitive(printable: String) -> HeaderValue {
    let mut value = HeaderValue::try_from(printable).expect("no control characters");
    value.set_sensitive(true);
    value
}
