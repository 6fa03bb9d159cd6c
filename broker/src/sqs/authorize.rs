//! Whether the caller may do something to a queue.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use http::header;
use queuewright_access::policy::{self, Action as Permission, Context, Denial, GrantAction, Policy};
use queuewright_model::{Account, Grantee};
use queuewright_state::{QueueId, QueueInfo};
use queuewright_wire::{Error, ErrorKind};

use super::{Call, header_text};
use crate::access::{Cache, now_secs};
use crate::broker::Broker;

/// Each queue's policy and grants, compiled.
#[derive(Default)]
pub struct Rulebook(Cache<QueueId, Arc<Rules>>);

struct Rules {
    revision: u32,
    arn: String,
    policy: Option<Policy>,
    grants: HashMap<Grantee, Vec<GrantAction>>,
}

impl Rulebook {
    /// A retained queue allows nothing, so only root and identity policies reach it.
    fn of(&self, account: &Account, info: &QueueInfo) -> Result<Option<Arc<Rules>>, Error> {
        if info.policy.is_none() && info.management.is_none() {
            return Ok(None);
        }
        let revision = info.reference().revision;
        if let Some(rules) = self.0.get(&info.id).filter(|rules| rules.revision == revision) {
            return Ok(Some(rules));
        }
        let policy = info.policy.as_deref().map(Policy::parse_resource).transpose();
        let policy = policy.map_err(|_| ErrorKind::Internal.with("The queue's policy cannot be read."))?;
        let mut grants: HashMap<_, Vec<_>> = HashMap::new();
        if let Some(management) = info.management.as_ref().filter(|management| !management.retained) {
            grants.insert(Grantee::Queue(management.owner.clone()), vec![GrantAction::Send, GrantAction::Consume]);
            for grant in &management.grants {
                let actions = grant.actions.iter().filter_map(|name| GrantAction::named(name));
                grants.entry(grant.grantee.clone()).or_default().extend(actions);
            }
        }
        let policy = policy.map(|policy| if info.is_retained() { policy.only_denials() } else { policy });
        Ok(Some(self.0.put(info.id, Arc::new(Rules { revision, arn: account.queue_arn(&info.name), policy, grants }))))
    }
}

fn is_administrative(permission: Permission) -> bool {
    use Permission::*;
    matches!(
        permission,
        CreateQueue
            | DeleteQueue
            | PurgeQueue
            | SetQueueAttributes
            | AddPermission
            | RemovePermission
            | TagQueue
            | UntagQueue
            | StartMessageMoveTask
            | CancelMessageMoveTask
            | PeekMessages
            | RedriveMessages
            | RemoveMessages
    )
}

impl Call<'_> {
    /// `info` is absent for a queue that does not exist. `add` supplies the condition keys of one action.
    pub fn authorize<'c>(
        &'c self,
        permission: Permission,
        name: &str,
        info: Option<&'c QueueInfo>,
        add: impl FnOnce(&mut Context<'c>),
    ) -> Result<(), Error> {
        let (audit, caller) = (&self.broker.access.audit, self.principal.caller.arn());
        let exchange = self.http.exchange;
        exchange.note_queue(name);
        self.decide(permission, name, info, add, |denial| denial.to_string())
            .inspect_err(|error| audit.denied(exchange, caller, permission.name(), Some(name), error))?;
        if is_administrative(permission) {
            audit.allowed(Some(exchange), caller, permission.name(), Some(name));
        }
        Ok(())
    }

    /// For a question that the caller did not ask, so that "no" is neither worded nor logged.
    pub fn may(&self, permission: Permission, info: &QueueInfo) -> bool {
        self.allows(permission, &info.name, Some(info))
    }

    /// Whether the caller has this right whatever a queue is called, as root or by its own policy.
    pub fn may_everywhere(&self, permission: Permission) -> bool {
        self.allows(permission, "", None)
    }

    fn allows(&self, permission: Permission, name: &str, info: Option<&QueueInfo>) -> bool {
        self.decide(permission, name, info, |_| {}, |_| String::new()).is_ok()
    }

    /// `word` gives the message of a denial.
    fn decide<'c>(
        &'c self,
        permission: Permission,
        name: &str,
        info: Option<&'c QueueInfo>,
        add: impl FnOnce(&mut Context<'c>),
        word: impl FnOnce(Denial<'_>) -> String,
    ) -> Result<(), Error> {
        let Broker { account, rulebook, .. } = self.broker;
        let rules = info.map(|info| rulebook.of(account, info)).transpose()?.flatten();
        let rules = rules.as_deref();
        let mut context = Context {
            now_secs: now_secs(),
            source_ip: Some(self.http.connection.client.ip()),
            secure_transport: self.http.connection.secure,
            user_agent: header_text(self.http.parts, header::USER_AGENT),
            resource_tags: info.map(|info| &info.tags),
            granted: rules.is_some_and(|rules| self.grants(rules).iter().any(|grant| grant.covers(permission))),
            ..Context::default()
        };
        add(&mut context);
        let arn = rules.map_or_else(|| Cow::from(account.queue_arn(name)), |rules| Cow::from(&rules.arn));
        let request = policy::Request {
            action: permission,
            resource_arn: &arn,
            resource_account_id: &account.id,
            resource_policy: rules.and_then(|rules| rules.policy.as_ref()),
            context,
        };
        let caller = &self.principal.caller;
        policy::authorize(caller, &request).map_err(|denial| ErrorKind::AccessDenied.with(word(denial)))?;
        // As on AWS, "everyone" reaches unsigned callers only with SSE off. A manifest has no such switch to turn.
        let encrypted = |info: &QueueInfo| info.management.is_none() && (info.managed_sse || info.kms_key.is_some());
        if caller.is_anonymous() && info.is_some_and(encrypted) {
            return Err(ErrorKind::InvalidSecurity.with("All requests to this queue must use HTTPS and SigV4."));
        }
        Ok(())
    }

    pub fn has_grant(&self, info: &QueueInfo, action: GrantAction) -> Result<bool, Error> {
        let rules = self.broker.rulebook.of(&self.broker.account, info)?;
        Ok(rules.is_some_and(|rules| self.grants(&rules).contains(&action)))
    }

    /// For the actions that no queue's policy can open to everyone.
    pub fn require_credentials(&self) -> Result<(), Error> {
        if !self.principal.caller.is_anonymous() {
            return Ok(());
        }
        let error = ErrorKind::MissingAuthenticationToken.with("Request is missing Authentication Token");
        self.broker.access.audit.denied(
            self.http.exchange,
            self.principal.caller.arn(),
            self.action.name(),
            None,
            &error,
        );
        Err(error)
    }

    fn grants<'r>(&self, rules: &'r Rules) -> &'r [GrantAction] {
        self.principal.grantee.as_ref().and_then(|grantee| rules.grants.get(grantee)).map_or(&[], Vec::as_slice)
    }
}
