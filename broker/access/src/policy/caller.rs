//! Who is making a request.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::Policy;

/// Build one for each access key and keep it: making it allocates, and using it does not.
#[derive(Clone, Debug)]
pub struct Caller {
    arn: String,
    user_id: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Root { account_id: String },
    User { account_id: String, name: String, policy: Option<Arc<Policy>> },
    Service { source_arn: Option<String>, source_account: Option<String> },
    Anonymous,
}

impl Caller {
    pub fn root(account_id: &str, partition: &str) -> Self {
        let kind = Kind::Root { account_id: account_id.into() };
        Self { arn: root_arn(partition, account_id), user_id: account_id.into(), kind }
    }

    /// The ARN is `arn:<partition>:iam::<account id>:user/<name>`. A name may begin with a path, as in `shop/billing`;
    /// `aws:username` is the whole of it, so that equal names under two paths stay apart.
    pub fn user(account_id: &str, partition: &str, name: &str, identity_policy: Option<Arc<Policy>>) -> Self {
        let arn = format!("arn:{partition}:iam::{account_id}:user/{name}");
        let kind = Kind::User { account_id: account_id.into(), name: name.into(), policy: identity_policy };
        Self { user_id: unique_id(&arn), arn, kind }
    }

    /// A service such as `s3.amazonaws.com`, acting for the resource and the account given.
    pub fn service(name: &str, source_arn: Option<&str>, source_account: Option<&str>) -> Self {
        let kind =
            Kind::Service { source_arn: source_arn.map(Into::into), source_account: source_account.map(Into::into) };
        Self { arn: name.into(), user_id: unique_id(name), kind }
    }

    pub fn anonymous() -> Self {
        Self { arn: "anonymous".into(), user_id: "anonymous".into(), kind: Kind::Anonymous }
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self.kind, Kind::Anonymous)
    }

    /// A service has no ARN and gives its name. An unsigned caller gives `anonymous`.
    pub fn arn(&self) -> &str {
        &self.arn
    }

    /// A service and an unsigned caller belong to no account.
    pub fn account_id(&self) -> Option<&str> {
        match &self.kind {
            Kind::Root { account_id } | Kind::User { account_id, .. } => Some(account_id),
            Kind::Service { .. } | Kind::Anonymous => None,
        }
    }

    /// The `SenderId` of this caller's messages.
    pub fn user_id(&self) -> &str {
        &self.user_id
    }
}

pub fn root_arn(partition: &str, account_id: &str) -> String {
    format!("arn:{partition}:iam::{account_id}:root")
}

/// Shaped like IAM's ids. Stored messages and users' policies hold these, so the derivation must never change.
fn unique_id(name: &str) -> String {
    const ALPHABET: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
    let letters = Sha256::digest(name).into_iter().take(17).map(|byte| char::from(ALPHABET[usize::from(byte % 32)]));
    "AIDA".chars().chain(letters).collect()
}
