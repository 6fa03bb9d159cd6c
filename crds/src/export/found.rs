//! A queue that no manifest owns, and what of it a manifest can state.

use std::time::{SystemTime, UNIX_EPOCH};

use queuewright_access::policy::{self, Action, Caller, Context, GrantAction, Policy};
use queuewright_model::{
    AccessPolicy, Account, DeadLetterRef, DeletionPolicy, DesiredQueue, Grantee, Owner, RedriveAllowPolicy,
    RedrivePolicy, Settings, Tags, check_tag, is_queue_name, limits,
};

use super::{Manifest, ResourceNames};
use crate::BrokerRef;

/// Other queues go by their SQS names here, or by their ARNs if they are in another account or region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub name: String,
    pub settings: Settings,
    pub retention_secs: u32,
    pub is_dead_letter_queue: bool,
    pub redrive: Option<RedrivePolicy>,
    pub redrive_allow: Option<RedriveAllowPolicy>,
    pub policy: Option<String>,
    pub tags: Tags,
    pub managed_sse: bool,
    pub kms_key: Option<String>,
    /// What has been left out or changed so far.
    pub notes: Vec<String>,
}

impl Found {
    /// With SQS's defaults.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            settings: Settings::default(),
            retention_secs: limits::DEFAULT_RETENTION_SECS,
            is_dead_letter_queue: false,
            redrive: None,
            redrive_allow: None,
            policy: None,
            tags: Tags::new(),
            managed_sse: true,
            kms_key: None,
            notes: Vec::new(),
        }
    }

    /// `namespace` may be empty.
    pub fn manifest(
        mut self,
        account: &Account,
        names: &ResourceNames,
        namespace: &str,
        broker: Option<BrokerRef>,
    ) -> Manifest {
        self.note_encryption();
        // A dead-letter queue's default is longer, and lasts only as long as something links to it.
        let has_default_retention = self.retention_secs == limits::DEFAULT_RETENTION_SECS && !self.is_dead_letter_queue;
        let owner = Owner { namespace: namespace.to_owned(), name: names.of(&self.name) };
        let desired = DesiredQueue {
            retention_secs: (!has_default_retention).then_some(self.retention_secs),
            dead_letter: self.dead_letter(names),
            redrive_allow: self.redrive_allow(names),
            access: AccessPolicy { grants: Vec::new(), document: self.policy(account, &owner) },
            tags: self.legal_tags(),
            key_generation: 1,
            deletion_policy: DeletionPolicy::Retain,
            adopts: None,
            owner,
            name: self.name,
            settings: self.settings,
        };
        Manifest { notes: self.notes, ..Manifest::of(&desired, broker) }
    }

    fn note_encryption(&mut self) {
        let setting = match &self.kms_key {
            Some(key) => format!("KmsMasterKeyId {key:?}"),
            None if !self.managed_sse => "SqsManagedSseEnabled=false".to_owned(),
            None => return,
        };
        self.notes.push(format!("{setting} is left out: a Broker encrypts every message with its own keyring"));
    }

    fn dead_letter(&mut self, names: &ResourceNames) -> Option<DeadLetterRef> {
        let RedrivePolicy { target, max_receive_count } = self.redrive.take()?;
        let why = match &target {
            target if !is_queue_name(target) => format!("{target} is in another account or region"),
            target if *target == self.name => "a Queue cannot be its own dead-letter queue".to_owned(),
            target => return Some(DeadLetterRef { queue: names.of(target), max_receive_count }),
        };
        self.notes.push(format!("RedrivePolicy is left out: {why}"));
        None
    }

    fn redrive_allow(&mut self, names: &ResourceNames) -> Option<RedriveAllowPolicy> {
        let Some(RedriveAllowPolicy::ByQueue(sources)) = &self.redrive_allow else { return self.redrive_allow.clone() };
        let (ours, foreign): (Vec<_>, Vec<_>) = sources.iter().partition(|source| is_queue_name(source));
        let note = |arn| format!("{arn} is left out of RedriveAllowPolicy: it is in another account or region");
        self.notes.extend(foreign.into_iter().map(note));
        Some(match ours.is_empty() {
            true => RedriveAllowPolicy::DenyAll,
            false => RedriveAllowPolicy::ByQueue(ours.into_iter().map(|source| names.of(source)).collect()),
        })
    }

    /// Part of a policy could allow more than the whole, so one that cannot be evaluated is left out altogether.
    fn policy(&mut self, account: &Account, owner: &Owner) -> Option<String> {
        let policy = Policy::parse_resource(self.policy.as_deref()?)
            .inspect_err(|cause| self.notes.push(format!("Policy is left out, so it allows nobody: {cause}")))
            .ok()?;
        let now_secs = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        let allows = |caller: &Caller, action, secure_transport| {
            let request = policy::Request {
                action,
                resource_arn: &account.queue_arn(&self.name),
                resource_account_id: &account.id,
                resource_policy: Some(&policy),
                context: Context {
                    now_secs,
                    secure_transport,
                    granted: !caller.is_anonymous(),
                    resource_tags: Some(&self.tags),
                    ..Context::default()
                },
            };
            policy::authorize(caller, &request).is_ok()
        };
        let on_messages = [Action::SendMessage, Action::ReceiveMessage, Action::DeleteMessage, Action::PurgeQueue];
        if on_messages.into_iter().any(|action| allows(&Caller::anonymous(), action, true)) {
            self.notes.push("Policy allows everyone, which under a manifest includes callers with no key".to_owned());
        }
        let own_key = Caller::user(&account.id, account.partition(), &Grantee::Queue(owner.clone()).to_string(), None);
        self.notes.extend(lockout(|action, is_https| allows(&own_key, action, is_https)));
        Some(policy.text().to_owned())
    }

    fn legal_tags(&mut self) -> Tags {
        let mut legal = Tags::new();
        for (key, value) in std::mem::take(&mut self.tags) {
            match check_tag(&key, &value) {
                Ok(()) => drop(legal.insert(key, value)),
                Err(why) => self.notes.push(format!("the tag {key:?} is left out: {why}")),
            }
        }
        legal
    }
}

/// A Deny binds the Queue's own key too, and one that was written for AWS seldom spares it.
fn lockout(allows: impl Fn(Action, bool) -> bool) -> Option<String> {
    let denied = |is_https| {
        let is_granted = |action| GrantAction::Send.covers(action) || GrantAction::Consume.covers(action);
        let denied = Action::ALL.iter().filter(|action| is_granted(**action) && !allows(**action, is_https));
        Some(Vec::from_iter(denied.map(|action| action.name())).join(", ")).filter(|names| !names.is_empty())
    };
    match (denied(false), denied(true)) {
        (_, Some(actions)) => Some(format!(
            "Policy denies the Queue's own key {actions}, even over HTTPS. Edit or remove its Deny: here no caller \
             has an AWS role, VPC or endpoint"
        )),
        (Some(actions), None) => Some(format!(
            "Policy denies the Queue's own key {actions} over HTTP, which its Secret names. Set tls.required on the \
             Broker and have the pods trust its CA, or remove that Deny"
        )),
        (None, None) => None,
    }
}
