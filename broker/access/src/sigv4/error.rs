//! Why a signature was refused, in AWS's words. No message repeats a signature or a token.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignatureErrorKind {
    /// The signature is malformed: 400 IncompleteSignature.
    Incomplete,
    /// It is well formed, but wrong, stale or meant for elsewhere: 403 SignatureDoesNotMatch.
    Mismatch,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SignatureError {
    kind: SignatureErrorKind,
    message: String,
}

impl SignatureError {
    pub fn kind(&self) -> SignatureErrorKind {
        self.kind
    }

    pub(super) fn incomplete(message: impl Into<String>) -> Self {
        Self { kind: SignatureErrorKind::Incomplete, message: message.into() }
    }

    pub(super) fn mismatch(message: impl Into<String>) -> Self {
        Self { kind: SignatureErrorKind::Mismatch, message: message.into() }
    }
}
