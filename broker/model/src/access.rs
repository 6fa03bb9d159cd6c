//! Who may use a queue, as manifests say it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Account, Owner};

/// A Queue's `accessPolicy`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccessPolicy {
    pub grants: Vec<Grant>,
    /// An AWS queue policy, as `queuewright_access::policy::Policy::text` gives it.
    pub document: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub grantee: Grantee,
    /// Group names and SQS action names, each of which `queuewright_access::policy::GrantAction::named` knows.
    pub actions: Vec<String>,
}

/// A caller that a manifest stands behind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Grantee {
    ServiceAccount(Owner),
    Identity(Owner),
    /// A Queue's own key. No grant names one.
    Queue(Owner),
}

impl Grantee {
    /// Gives a test of whether a queue's grants or policy document name this caller of that Broker.
    pub fn is_named_by(&self, account: &Account) -> impl Fn(&[Grant], Option<&str>) -> bool {
        let quoted_arn = format!("\"arn:{}:iam::{}:user/{self}\"", account.partition(), account.id);
        move |grants, document| {
            grants.iter().any(|grant| grant.grantee == *self) || document.is_some_and(|text| text.contains(&quoted_arn))
        }
    }
}

/// Its name in an ARN: `arn:aws:iam::ACCOUNT:user/NAME`.
impl fmt::Display for Grantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ServiceAccount(owner) => write!(f, "serviceaccount/{owner}"),
            Self::Identity(owner) => write!(f, "identity/{owner}"),
            Self::Queue(owner) => write!(f, "queue/{owner}"),
        }
    }
}

/// A pure function of one Identity manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DesiredIdentity {
    pub owner: Owner,
    /// The resource's UID, or empty with no cluster. Under another UID it is another Identity, with another key.
    pub uid: String,
    /// As [`DesiredQueue::key_generation`](crate::DesiredQueue::key_generation).
    pub key_generation: u32,
    /// An AWS identity policy. The broker trusts its caller to allow this and `stands_for` only in its own namespace.
    pub policy: Option<String>,
    pub stands_for: Option<StandsFor>,
}

/// An Identity that a broker holds. It leaves the policy out, so that a list of them all stays small.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownIdentity {
    pub owner: Owner,
    pub uid: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StandsFor {
    /// With a policy, a user of that account. With none, its root. The Broker's own account counts as not set.
    Account(String),
    /// A service has no identity policy.
    Service { name: String, source_arn: Option<String>, source_account: Option<String> },
}

/// The audience that a ServiceAccount's token must have to log in to this Broker.
pub fn token_audience(broker: &Owner) -> String {
    format!("queuewright.dev/{broker}")
}

/// The way back from [`token_audience`].
pub fn broker_of_audience(audience: &str) -> Option<Owner> {
    let (namespace, name) = audience.strip_prefix("queuewright.dev/")?.split_once('/')?;
    Some(Owner { namespace: namespace.to_owned(), name: name.to_owned() })
}
