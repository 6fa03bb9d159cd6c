//! Why a policy was refused.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PolicyError {
    /// The text names the cause. SQS's own reply is InvalidAttributeValue, `Invalid value for the parameter Policy.`
    #[error("{0}")]
    Malformed(String),
    /// SQS's reply is OverLimit.
    #[error("{found} {what} were found in the submitted policy, max allowed is {limit}")]
    OverLimit { what: &'static str, found: usize, limit: usize },
}

impl PolicyError {
    pub fn is_over_limit(&self) -> bool {
        matches!(self, Self::OverLimit { .. })
    }
}

pub fn malformed(cause: impl Into<String>) -> PolicyError {
    PolicyError::Malformed(cause.into())
}

pub fn check_limit(what: &'static str, found: usize, limit: usize) -> Result<(), PolicyError> {
    if found > limit { Err(PolicyError::OverLimit { what, found, limit }) } else { Ok(()) }
}
