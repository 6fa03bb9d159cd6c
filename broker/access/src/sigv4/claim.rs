//! Reads the signature out of a request's headers or query.

use std::borrow::Cow;

use http::header::{AUTHORIZATION, DATE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue};

use super::canonical::{decode, query_pairs};
use super::time::SigningTime;
use super::{ALGORITHM, SIGNATURE_PARAMETER, SignatureError, X_AMZ_DATE, X_AMZ_SECURITY_TOKEN};

const MAX_EXPIRES_SECS: u64 = 7 * 86_400;

/// What a request says about who signed it. Nothing in it is proven until [`Claim::verify`] succeeds.
pub struct Claim<'a> {
    pub(super) credential: Credential<'a>,
    pub(super) signed_headers: Cow<'a, str>,
    pub(super) signature: Cow<'a, str>,
    pub(super) time: SigningTime,
    /// How long a presigned request says that it lasts.
    pub(super) expires_secs: Option<u64>,
    session_token: Option<Cow<'a, str>>,
}

impl<'a> Claim<'a> {
    /// `None` means that the request is unsigned.
    pub fn parse(parts: &'a Parts) -> Result<Option<Self>, SignatureError> {
        let is_presigned = |query: &&str| {
            query_pairs(query)
                .any(|(name, _)| matches!(name, "X-Amz-Algorithm" | "X-Amz-Credential" | SIGNATURE_PARAMETER))
        };
        match (parts.headers.get(AUTHORIZATION), parts.uri.query().filter(is_presigned)) {
            (None, None) => Ok(None),
            (Some(authorization), None) => Self::from_headers(authorization, &parts.headers).map(Some),
            (None, Some(query)) => Self::from_query(query, &parts.headers).map(Some),
            (Some(_), Some(_)) => Err(SignatureError::incomplete(
                "Found both 'X-Amz-Algorithm' as a query-string param and 'Authorization' as HTTP header.",
            )),
        }
    }

    pub fn access_key_id(&self) -> &str {
        self.credential.access_key_id()
    }

    pub fn region(&self) -> &str {
        self.credential.scope_part(1)
    }

    pub fn service(&self) -> &str {
        self.credential.scope_part(2)
    }

    /// The signature need not cover the token, so check that it was issued with this access key.
    pub fn session_token(&self) -> Option<&str> {
        self.session_token.as_deref()
    }

    fn from_headers(authorization: &'a HeaderValue, headers: &'a HeaderMap) -> Result<Self, SignatureError> {
        let authorization = header_text("Authorization", authorization)?;
        let (algorithm, fields) = authorization.split_once(' ').unwrap_or((authorization, ""));
        check_algorithm(algorithm)?;

        let (mut credential, mut signed_headers, mut signature) = (None, None, None);
        for field in fields.split(',') {
            match field.trim_ascii().split_once('=') {
                Some(("Credential", value)) => credential = Some(value),
                Some(("SignedHeaders", value)) => signed_headers = Some(value),
                Some(("Signature", value)) => signature = Some(value),
                _ => {}
            }
        }
        let required = |name: &str, value: Option<&'a str>| {
            let missing = || SignatureError::incomplete(format!("Authorization header requires '{name}' parameter."));
            value.map(Cow::Borrowed).ok_or_else(missing)
        };
        Ok(Self {
            credential: Credential::parse(required("Credential", credential)?)?,
            signed_headers: required("SignedHeaders", signed_headers)?,
            signature: required("Signature", signature)?,
            time: header_time(headers)?,
            expires_secs: None,
            session_token: header_token(headers)?,
        })
    }

    fn from_query(query: &'a str, headers: &'a HeaderMap) -> Result<Self, SignatureError> {
        let required = |name: &str| {
            parameter(query, name)?.ok_or_else(|| {
                SignatureError::incomplete(format!("AWS query-string parameters must include '{name}'."))
            })
        };
        check_algorithm(&required("X-Amz-Algorithm")?)?;
        Ok(Self {
            credential: Credential::parse(required("X-Amz-Credential")?)?,
            signed_headers: required("X-Amz-SignedHeaders")?,
            signature: required(SIGNATURE_PARAMETER)?,
            time: parse_time(required("X-Amz-Date")?.as_bytes(), SigningTime::parse)?,
            expires_secs: parameter(query, "X-Amz-Expires")?.as_deref().map(parse_expires).transpose()?,
            session_token: parameter(query, "X-Amz-Security-Token")?.or(header_token(headers)?),
        })
    }
}

/// `<access key id>/<day>/<region>/<service>/<terminator>`
pub(super) struct Credential<'a> {
    text: Cow<'a, str>,
    /// Where the last four slashes are, and the end. The key id may hold slashes of its own.
    bounds: [usize; 5],
}

impl<'a> Credential<'a> {
    fn parse(text: Cow<'a, str>) -> Result<Self, SignatureError> {
        let mut bounds = [text.len(); 5];
        for index in (0..4).rev() {
            bounds[index] = text[..bounds[index + 1]].rfind('/').ok_or_else(|| {
                SignatureError::incomplete(
                    "Credential must have exactly 5 slash-delimited elements, e.g. keyid/date/region/service/term.",
                )
            })?;
        }
        Ok(Self { text, bounds })
    }

    fn access_key_id(&self) -> &str {
        &self.text[..self.bounds[0]]
    }

    pub fn day(&self) -> &str {
        self.scope_part(0)
    }

    pub fn terminator(&self) -> &str {
        self.scope_part(3)
    }

    fn scope_part(&self, index: usize) -> &str {
        &self.text[self.bounds[index] + 1..self.bounds[index + 1]]
    }
}

fn check_algorithm(algorithm: &str) -> Result<(), SignatureError> {
    // The text is not repeated: in a header of another scheme it may be a secret.
    let unsupported = || SignatureError::incomplete(format!("Unsupported AWS 'algorithm': use '{ALGORITHM}'."));
    (algorithm == ALGORITHM).then_some(()).ok_or_else(unsupported)
}

fn header_time(headers: &HeaderMap) -> Result<SigningTime, SignatureError> {
    if let Some(time) = headers.get(&X_AMZ_DATE) {
        parse_time(time.as_bytes(), SigningTime::parse)
    } else if let Some(time) = headers.get(DATE) {
        parse_time(time.as_bytes(), SigningTime::parse_date_header)
    } else {
        Err(SignatureError::incomplete(
            "Authorization header requires existence of either a 'X-Amz-Date' or a 'Date' header.",
        ))
    }
}

fn parse_time(text: &[u8], parse: fn(&[u8]) -> Option<SigningTime>) -> Result<SigningTime, SignatureError> {
    parse(text).ok_or_else(|| {
        let text = String::from_utf8_lossy(text);
        SignatureError::incomplete(format!("Date must be in ISO-8601 'basic format'. Got {text:?}."))
    })
}

fn parse_expires(text: &str) -> Result<u64, SignatureError> {
    text.parse().ok().filter(|secs| *secs <= MAX_EXPIRES_SECS).ok_or_else(|| {
        SignatureError::incomplete(format!("X-Amz-Expires must be a number of seconds from 0 to {MAX_EXPIRES_SECS}."))
    })
}

fn header_token(headers: &HeaderMap) -> Result<Option<Cow<'_, str>>, SignatureError> {
    let token = headers.get(&X_AMZ_SECURITY_TOKEN).filter(|token| !token.is_empty());
    token.map(|token| header_text("X-Amz-Security-Token", token).map(Cow::Borrowed)).transpose()
}

fn header_text<'a>(name: &str, value: &'a HeaderValue) -> Result<&'a str, SignatureError> {
    str::from_utf8(value.as_bytes()).map_err(|_| not_text(name))
}

fn parameter<'a>(query: &'a str, name: &str) -> Result<Option<Cow<'a, str>>, SignatureError> {
    let mut values = query_pairs(query).filter(|pair| pair.0 == name).map(|(_, value)| decode(value));
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => Ok(Some(String::from_utf8(value.into_owned()).map_err(|_| not_text(name))?.into())),
        (Some(_), Some(_)) => Err(SignatureError::incomplete(format!("'{name}' must be given only once."))),
    }
}

fn not_text(name: &str) -> SignatureError {
    SignatureError::incomplete(format!("'{name}' must be UTF-8 text."))
}
