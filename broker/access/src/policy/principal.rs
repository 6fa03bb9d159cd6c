//! The callers that a statement names.

use queuewright_model::is_account_id;

use super::caller::{Caller, Kind, root_arn};
use super::error::{PolicyError, malformed};
use super::json::Json;

#[derive(Clone, Debug)]
pub enum Principal {
    Everyone,
    Account(String),
    Arn(String),
    Service(String),
    /// A federated or canonical user, which no caller here is.
    Foreign,
}

/// How closely a principal names a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    None,
    /// Only through the caller's account, which leaves the decision to the caller's identity policy.
    Account,
    Caller,
}

impl Principal {
    pub fn parse_all(element: &Json) -> Result<Vec<Self>, PolicyError> {
        if matches!(element, Json::Text(text) if text == "*") {
            return Ok(vec![Self::Everyone]);
        }
        let mut principals = Vec::new();
        for (kind, names) in element.fields("a principal other than \"*\"")? {
            principals.extend(names.parse_each("a principal", |name| Self::parse(kind, name))?);
        }
        if principals.is_empty() {
            return Err(malformed("the list of principals is empty"));
        }
        Ok(principals)
    }

    fn parse(kind: &str, name: &str) -> Result<Self, PolicyError> {
        match kind {
            "AWS" if name == "*" => Ok(Self::Everyone),
            _ if name.contains(['*', '?']) => Err(malformed(format!("the {kind} principal {name:?} has a wildcard"))),
            "AWS" => match name.splitn(6, ':').collect::<Vec<_>>()[..] {
                ["arn", _, "iam", "", account_id, "root"] if is_account_id(account_id) => {
                    Ok(Self::Account(account_id.into()))
                }
                ["arn", _, "iam" | "sts", "", _, resource] if resource.contains('/') => Ok(Self::Arn(name.into())),
                _ => Err(malformed(format!("the principal {name:?} is neither a 12-digit account id nor an IAM ARN"))),
            },
            "Service" => Ok(Self::Service(name.into())),
            "Federated" | "CanonicalUser" => Ok(Self::Foreign),
            _ => Err(malformed(format!("{kind:?} is not a kind of principal"))),
        }
    }

    pub fn reach(&self, caller: &Caller) -> Reach {
        match (self, &caller.kind) {
            (Self::Everyone, _) => Reach::Caller,
            (Self::Account(id), Kind::Root { account_id }) if id == account_id => Reach::Caller,
            (Self::Account(id), Kind::User { account_id, .. }) if id == account_id => Reach::Account,
            (Self::Arn(name), Kind::User { .. }) | (Self::Service(name), Kind::Service { .. })
                if name == caller.arn() =>
            {
                Reach::Caller
            }
            _ => Reach::None,
        }
    }
}

/// SQS stores a bare account id as the ARN of that account's root. The partition is taken from the statement's
/// resource, as the document says nothing else about it.
pub fn expand_account_ids(statement: &mut Json) {
    let resources = statement.get("Resource").map_or(&[][..], Json::items);
    let names = |partition: &&str| {
        resources.iter().any(|arn| matches!(arn, Json::Text(arn) if arn.split(':').nth(1) == Some(partition)))
    };
    let partition = ["aws-cn", "aws-us-gov"].into_iter().find(names).unwrap_or("aws");
    for element in ["Principal", "NotPrincipal"] {
        let names = statement.get_mut(element).and_then(|principal| principal.get_mut("AWS"));
        for name in names.into_iter().flat_map(Json::items_mut) {
            if let Some(account_id) = name.text(element).ok().filter(|text| is_account_id(text)) {
                *name = Json::Text(root_arn(partition, &account_id));
            }
        }
    }
}
