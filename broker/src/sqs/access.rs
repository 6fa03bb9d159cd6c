//! Which caller a signature proves, and whether that caller may do something.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use http::header;
use parking_lot::RwLock;
use queuewright_access::policy::{self, Action as Permission, Caller, Context, Policy};
use queuewright_access::sigv4::{Claim, Scope, Secret, SignatureError, SignatureErrorKind};
use queuewright_model::{AccessKey, Account, limits};
use queuewright_state::{QueueId, QueueInfo};
use queuewright_wire::{Action, Error, ErrorKind};

use super::{Call, Http, header_text};
use crate::broker::Broker;

/// What a Queue's own key may do on that queue: Send and Consume.
const OWN_KEY_PERMISSIONS: [Permission; 6] = [
    Permission::SendMessage,
    Permission::ReceiveMessage,
    Permission::DeleteMessage,
    Permission::ChangeMessageVisibility,
    Permission::GetQueueUrl,
    Permission::GetQueueAttributes,
];

struct Key {
    secret: Secret,
    caller: Arc<Caller>,
}

pub struct Access {
    root: Arc<Caller>,
    /// With none, every request counts as root's.
    root_key: Option<(String, Arc<Key>)>,
    /// These two are caches. The state decides whether a key is valid, and which policy a queue has.
    queue_keys: RwLock<HashMap<QueueId, Arc<Key>>>,
    policies: RwLock<HashMap<QueueId, (Arc<str>, Arc<Policy>)>>,
}

impl Access {
    pub fn new(account: &Account, root_key: Option<&AccessKey>) -> Self {
        let root = Arc::new(Caller::root(&account.id, account.partition()));
        let root_key = root_key
            .map(|key| (key.id.clone(), Arc::new(Key { secret: Secret::new(&key.secret), caller: root.clone() })));
        Self { root, root_key, queue_keys: RwLock::default(), policies: RwLock::default() }
    }

    /// For calls of our own that have no body, and concern the whole broker.
    pub fn require_root(&self, parts: &http::request::Parts, account: &Account) -> Result<(), Error> {
        let Some((root_id, key)) = &self.root_key else { return Ok(()) };
        let claim = Claim::parse(parts).map_err(bad_signature)?.filter(|claim| claim.access_key_id() == root_id);
        let claim = claim.ok_or_else(|| ErrorKind::AccessDenied.with("Only the root key may do this."))?;
        claim
            .verify(parts, &[], &key.secret, Scope { region: &account.region, service: "sqs" }, now_secs())
            .map_err(bad_signature)
    }

    fn policy_of(&self, info: &QueueInfo) -> Result<Option<Arc<Policy>>, Error> {
        let Some(text) = &info.policy else { return Ok(None) };
        if let Some((_, policy)) = self.policies.read().get(&info.id).filter(|(cached, _)| Arc::ptr_eq(cached, text)) {
            return Ok(Some(policy.clone()));
        }
        let policy =
            Policy::parse_resource(text).map_err(|_| ErrorKind::Internal.with("The queue's policy cannot be read."))?;
        Ok(Some(remember(&self.policies, info.id, (text.clone(), Arc::new(policy))).1))
    }
}

fn remember<T: Clone>(cache: &RwLock<HashMap<QueueId, T>>, id: QueueId, value: T) -> T {
    let mut cache = cache.write();
    if cache.len() >= limits::QUEUES {
        cache.clear();
    }
    cache.insert(id, value.clone());
    value
}

fn now_secs() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

pub fn no_credentials() -> Error {
    ErrorKind::MissingAuthenticationToken.with("Request is missing Authentication Token")
}

fn bad_signature(error: SignatureError) -> Error {
    match error.kind() {
        SignatureErrorKind::Incomplete => ErrorKind::IncompleteSignature.with(error.to_string()),
        SignatureErrorKind::Mismatch => ErrorKind::SignatureDoesNotMatch.with(error.to_string()),
    }
}

pub fn authenticate(broker: &Broker, http: Http<'_>, action: Action) -> Result<Arc<Caller>, Error> {
    let Some((root_id, root_key)) = &broker.access.root_key else { return Ok(broker.access.root.clone()) };
    let Some(claim) = Claim::parse(http.parts).map_err(bad_signature)? else {
        return Ok(Arc::new(Caller::anonymous()));
    };
    let key = match claim.access_key_id() {
        // No key that we issue comes with a token.
        _ if claim.session_token().is_some_and(|token| !token.is_empty()) => None,
        id if id == root_id => Some(root_key.clone()),
        id => queue_key(broker, id),
    };
    let key = key.ok_or_else(|| {
        ErrorKind::InvalidClientTokenId.with("The security token included in the request is invalid.")
    })?;
    let scope = match action {
        // SDKs may sign for STS's global endpoint, whatever their own region.
        Action::GetCallerIdentity => Scope { region: claim.region(), service: "sts" },
        _ => Scope { region: &broker.account.region, service: "sqs" },
    };
    claim.verify(http.parts, http.body, &key.secret, scope, now_secs()).map_err(bad_signature)?;
    Ok(key.caller.clone())
}

fn queue_key(broker: &Broker, id: &str) -> Option<Arc<Key>> {
    let info = broker.node.read(|state| state.queue_with_access_key(id).map(|queue| queue.info().clone()))?;
    let management = info.management.as_ref().filter(|management| !management.retained)?;
    if let Some(key) = broker.access.queue_keys.read().get(&info.id) {
        return Some(key.clone());
    }
    let account = &broker.account;
    let policy = Arc::new(Policy::allowing(&OWN_KEY_PERMISSIONS, &account.queue_arn(&info.name)));
    let caller = Caller::user(&account.id, account.partition(), &format!("queue/{}", management.owner), Some(policy));
    let key = Key { secret: Secret::new(&broker.open_key(&management.key)?.secret), caller: Arc::new(caller) };
    Some(remember(&broker.access.queue_keys, info.id, Arc::new(key)))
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
        let resource_policy = info.map(|info| self.broker.access.policy_of(info)).transpose()?.flatten();
        let mut context = Context {
            now_secs: now_secs(),
            source_ip: Some(self.http.addresses.client.ip().to_canonical()),
            user_agent: header_text(self.http.parts, header::USER_AGENT),
            resource_tags: info.map(|info| &info.tags),
            ..Context::default()
        };
        add(&mut context);
        let request = policy::Request {
            action: permission,
            resource_arn: &self.broker.account.queue_arn(name),
            resource_account_id: &self.broker.account.id,
            resource_policy: resource_policy.as_deref(),
            context,
        };
        policy::authorize(self.caller, &request).map_err(|denial| ErrorKind::AccessDenied.with(denial.to_string()))?;
        // As on AWS, inviting everyone is not enough: the queue's encryption attributes must be off too.
        if self.caller.arn() == "anonymous" && info.is_some_and(|info| info.managed_sse || info.kms_key.is_some()) {
            return Err(ErrorKind::InvalidSecurity.with("All requests to this queue must use HTTPS and SigV4."));
        }
        Ok(())
    }

    /// For the actions that no queue's policy can open to everyone.
    pub fn require_credentials(&self) -> Result<(), Error> {
        self.caller.account_id().map(drop).ok_or_else(no_credentials)
    }
}
