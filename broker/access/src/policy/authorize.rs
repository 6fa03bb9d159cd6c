//! The decision: may this caller do this?

use std::fmt;
use std::net::IpAddr;

use queuewright_model::Tags;

use super::caller::{Caller, Kind};
use super::key::Facts;
use super::principal::Reach;
use super::{Action, Policy};

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub action: Action,
    pub resource_arn: &'a str,
    pub resource_account_id: &'a str,
    pub resource_policy: Option<&'a Policy>,
    pub context: Context<'a>,
}

/// What a decision can rest on, besides the caller and the queue's ARN.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    pub now_secs: u64,
    pub source_ip: Option<IpAddr>,
    pub secure_transport: bool,
    /// Conditions see its first 1,024 bytes.
    pub user_agent: Option<&'a str>,
    /// The tags that CreateQueue or TagQueue would set.
    pub request_tags: Option<&'a Tags>,
    /// The keys that UntagQueue would remove.
    pub removed_tag_keys: &'a [String],
    pub resource_tags: Option<&'a Tags>,
    /// A grant in the queue's manifest names this caller and covers this action.
    pub granted: bool,
}

/// Its text is the message of SQS's AccessDenied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Denial<'a> {
    caller_arn: &'a str,
    action: Action,
    resource_arn: &'a str,
    reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reason {
    IdentityDenies,
    ResourceDenies,
    NoIdentityAllow,
    NoResourceAllow,
}

pub fn authorize<'a>(caller: &'a Caller, request: &Request<'a>) -> Result<(), Denial<'a>> {
    let judge = |request: &Request<'a>| {
        let Request { action, resource_arn, .. } = *request;
        let denial = |reason| Denial { caller_arn: caller.arn(), action, resource_arn, reason };
        decide(Facts { caller, request }).map_err(denial)
    };
    judge(request)?;
    request.action.involves().iter().try_for_each(|&action| {
        // Taken as granted, so that only a Deny can refuse it.
        judge(&Request { action, context: Context { granted: true, ..request.context }, ..*request })
    })
}

fn decide(facts: Facts<'_>) -> Result<(), Reason> {
    let Facts { caller, request } = facts;
    let same_account = caller.account_id() == Some(request.resource_account_id);
    let identity_allows = match &caller.kind {
        Kind::Root { .. } if same_account && mends_policy(request.action) => return Ok(()),
        Kind::User { policy, .. } => allowance(policy.as_deref(), facts).ok_or(Reason::IdentityDenies)? != Reach::None,
        // These have no identity policy to hold them back.
        Kind::Root { .. } | Kind::Service { .. } | Kind::Anonymous => true,
    };
    let resource_allows = allowance(request.resource_policy, facts).ok_or(Reason::ResourceDenies)?;

    let (identity_allows, resource_allows) =
        if request.context.granted { (true, Reach::Caller) } else { (identity_allows, resource_allows) };

    match (same_account, identity_allows, resource_allows) {
        (true, true, _) | (true, _, Reach::Caller) => Ok(()),
        (_, false, _) => Err(Reason::NoIdentityAllow),
        (false, true, reach) if reach == Reach::None || request.action.owner_only() => Err(Reason::NoResourceAllow),
        (false, true, _) => Ok(()),
    }
}

/// The owner's root keeps these whatever the policy says, so that no policy can lock everyone out for good.
fn mends_policy(action: Action) -> bool {
    matches!(
        action,
        Action::GetQueueUrl | Action::GetQueueAttributes | Action::SetQueueAttributes | Action::RemovePermission
    )
}

/// The closest reach of any Allow, or `None` if a Deny applies.
fn allowance(policy: Option<&Policy>, facts: Facts<'_>) -> Option<Reach> {
    let mut allowed = Reach::None;
    for statement in policy.map_or(&[][..], |policy| &policy.statements) {
        if statement.denies {
            if statement.reach(facts) != Reach::None {
                return None;
            }
        } else if allowed != Reach::Caller {
            allowed = allowed.max(statement.reach(facts));
        }
    }
    Some(allowed)
}

impl fmt::Display for Denial<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { caller_arn, resource_arn, .. } = self;
        let action = self.action.qualified_lowercase();
        write!(out, "User: {caller_arn} is not authorized to perform: {action} on resource: {resource_arn} ")?;
        match self.reason {
            Reason::IdentityDenies => write!(out, "with an explicit deny in an identity-based policy"),
            Reason::ResourceDenies => write!(out, "with an explicit deny in a resource-based policy"),
            Reason::NoIdentityAllow => write!(out, "because no identity-based policy allows the {action} action"),
            Reason::NoResourceAllow => write!(out, "because no resource-based policy allows the {action} action"),
        }
    }
}
