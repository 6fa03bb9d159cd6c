//! Taking the application's own credentials out of a query string or a form.

use percent_encoding::percent_decode;

/// Where SigV4's presigned form and SigV2 put a key id, a signature or a session token. No SQS parameter starts so.
const PREFIXES: [&str; 4] = ["X-Amz-", "AWSAccessKeyId", "SecurityToken", "Signature"];

pub fn without_credentials(form: &[u8]) -> Vec<u8> {
    let is_credential = |pair: &[u8]| {
        PREFIXES.iter().any(|prefix| {
            let start = percent_decode(pair).take(prefix.len()).map(|byte| byte.to_ascii_lowercase());
            start.eq(prefix.bytes().map(|byte| byte.to_ascii_lowercase()))
        })
    };
    form.split(|byte| *byte == b'&').filter(|pair| !is_credential(pair)).collect::<Vec<_>>().join(&b'&')
}
