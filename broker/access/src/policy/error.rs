//! Why a policy was refused.

/// Its text names the cause. SQS's own reply is only `Invalid value for the parameter Policy.`
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PolicyError {
    #[error("{0}")]
    Malformed(String),
    #[error("{found} {what} were found, maximum allowed is {limit}")]
    OverLimit { what: &'static str, found: usize, limit: usize },
}

pub fn malformed(cause: impl Into<String>) -> PolicyError {
    PolicyError::Malformed(cause.into())
}

pub fn check_limit(what: &'static str, found: usize, limit: usize) -> Result<(), PolicyError> {
    if found > limit { Err(PolicyError::OverLimit { what, found, limit }) } else { Ok(()) }
}
