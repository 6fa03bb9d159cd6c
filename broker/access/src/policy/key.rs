//! Condition keys, and their values in a request.

use std::borrow::Cow;
use std::net::IpAddr;

use jiff::Timestamp;
use queuewright_model::Tags;

use super::Request;
use super::caller::{Caller, Kind};
use super::error::{PolicyError, malformed};

/// The caller chooses this text, so its length must not set the cost of matching.
const USER_AGENT_BYTES: usize = 1024;

/// AWS's keys for organisations, VPCs, MFA, federation and calls between services. No request here has any of those,
/// so the keys are absent, as they are from such a request on AWS.
const ABSENT_KEYS: &str = "assumedroot calledvia calledviaawsmcp calledviafirst calledvialast chatbotsourcearn \
    ec2instancesourceprivateipv4 ec2instancesourcevpc federatedprovider multifactorauthage multifactorauthpresent \
    principalorgid principalorgpaths resourceorgid resourceorgpaths sourceidentity sourceorgid sourceorgpaths \
    sourcevpc sourcevpcarn sourcevpce tokenage tokenissuetime vpceaccount vpceorgid vpceorgpaths vpcsourceip";

#[derive(Clone, Debug)]
pub enum Key {
    CurrentTime,
    EpochTime,
    PrincipalAccount,
    PrincipalArn,
    PrincipalIsService,
    PrincipalServiceName,
    PrincipalType,
    RequestedRegion,
    RequestTag(String),
    ResourceAccount,
    ResourceTag(String),
    SecureTransport,
    SourceAccount,
    SourceArn,
    SourceIp,
    TagKeys,
    UserAgent,
    UserId,
    UserName,
    ViaService,
    Absent,
}

impl Key {
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let unknown = || malformed(format!("the condition key {text:?} is not supported"));
        let lowercase = text.to_lowercase();
        let (service, name) = lowercase.split_once(':').ok_or_else(unknown)?;
        if service != "aws" {
            // Another service's key is never part of an SQS request.
            return Ok(Self::Absent);
        }
        Ok(match name {
            "currenttime" => Self::CurrentTime,
            "epochtime" => Self::EpochTime,
            "principalaccount" => Self::PrincipalAccount,
            "principalarn" => Self::PrincipalArn,
            "principalisawsservice" => Self::PrincipalIsService,
            "principalservicename" | "principalservicenameslist" => Self::PrincipalServiceName,
            "principaltype" => Self::PrincipalType,
            "requestedregion" => Self::RequestedRegion,
            "resourceaccount" => Self::ResourceAccount,
            "securetransport" => Self::SecureTransport,
            "sourceaccount" | "sourceowner" => Self::SourceAccount,
            "sourcearn" => Self::SourceArn,
            "sourceip" => Self::SourceIp,
            "tagkeys" => Self::TagKeys,
            "useragent" => Self::UserAgent,
            "userid" => Self::UserId,
            "username" => Self::UserName,
            "viaawsservice" => Self::ViaService,
            _ if ABSENT_KEYS.split(' ').any(|absent| absent == name) => Self::Absent,
            _ => match name.split_once('/') {
                Some(("requesttag", tag)) => Self::RequestTag(tag.to_owned()),
                Some(("resourcetag", tag)) => Self::ResourceTag(tag.to_owned()),
                Some(("principaltag", _)) => Self::Absent,
                _ => return Err(unknown()),
            },
        })
    }

    /// Only these can have several values.
    pub fn is_of_tags(&self) -> bool {
        matches!(self, Self::RequestTag(_) | Self::ResourceTag(_) | Self::TagKeys)
    }
}

/// One value of a key, kept in its own type so that the usual tests neither format nor parse.
#[derive(Clone, Copy)]
pub enum Fact<'a> {
    Text(&'a str),
    Date(u64),
    Number(u64),
    Address(IpAddr),
}

impl<'a> Fact<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Date(secs) => {
                let timestamp = secs.try_into().ok().and_then(|secs| Timestamp::from_second(secs).ok());
                timestamp.unwrap_or(Timestamp::MAX).to_string().into()
            }
            Self::Number(number) => number.to_string().into(),
            Self::Address(address) => address.to_string().into(),
        }
    }

    fn flag(value: bool) -> Self {
        Self::Text(if value { "true" } else { "false" })
    }
}

/// Everything that a statement can ask about.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub caller: &'a Caller,
    pub request: &'a Request<'a>,
}

impl<'a> Facts<'a> {
    /// Empty when the key is absent, or is not of tags.
    pub fn tag_values(self, key: &'a Key) -> impl Iterator<Item = Fact<'a>> {
        let context = &self.request.context;
        let (tags, removed): (Option<&Tags>, &[String]) = match key {
            Key::RequestTag(_) => (context.request_tags, &[]),
            Key::ResourceTag(_) => (context.resource_tags, &[]),
            Key::TagKeys => (context.request_tags, context.removed_tag_keys),
            _ => (None, &[]),
        };
        // Key names ignore case and tags do not, so one key can name several tags.
        let from_tags = tags.into_iter().flatten().filter_map(move |(name, value)| match key {
            Key::RequestTag(wanted) | Key::ResourceTag(wanted) => {
                name.chars().flat_map(char::to_lowercase).eq(wanted.chars()).then_some(value)
            }
            _ => Some(name),
        });
        from_tags.chain(removed).map(|text| Fact::Text(text))
    }

    /// `None` when the key is absent, or is of tags.
    pub fn single_value(self, key: &Key) -> Option<Fact<'a>> {
        let (caller, context) = (self.caller, &self.request.context);
        let text = match (key, &caller.kind) {
            (Key::CurrentTime, _) => return Some(Fact::Date(context.now_secs)),
            (Key::EpochTime, _) => return Some(Fact::Number(context.now_secs)),
            (Key::SecureTransport, _) => return Some(Fact::flag(context.secure_transport)),
            // A dual-stack listener reports an IPv4 peer as `::ffff:a.b.c.d`.
            (Key::SourceIp, _) => return context.source_ip.map(|address| Fact::Address(address.to_canonical())),
            (Key::UserAgent, _) => {
                context.user_agent.map(|text| &text[..text.floor_char_boundary(USER_AGENT_BYTES)])?
            }
            (Key::RequestedRegion, _) => self.request.resource_arn.split(':').nth(3)?,
            (Key::ResourceAccount, _) => self.request.resource_account_id,
            (Key::UserId, _) => caller.user_id(),
            (Key::ViaService, _) => "false",

            (Key::PrincipalAccount, Kind::Anonymous) => "anonymous",
            (Key::PrincipalAccount, _) => caller.account_id()?,
            (Key::PrincipalArn, Kind::Root { .. } | Kind::User { .. }) => caller.arn(),
            (Key::PrincipalIsService, Kind::Root { .. } | Kind::User { .. }) => "false",
            (Key::PrincipalIsService, Kind::Service { .. }) => "true",
            (Key::PrincipalServiceName, Kind::Service { .. }) => caller.arn(),
            (Key::PrincipalType, Kind::Root { .. }) => "Account",
            (Key::PrincipalType, Kind::User { .. }) => "User",
            (Key::PrincipalType, Kind::Anonymous) => "Anonymous",
            (Key::SourceAccount, Kind::Service { source_account, .. }) => source_account.as_deref()?,
            (Key::SourceArn, Kind::Service { source_arn, .. }) => source_arn.as_deref()?,
            (Key::UserName, Kind::User { name, .. }) => name,
            _ => return None,
        };
        Some(Fact::Text(text))
    }
}
