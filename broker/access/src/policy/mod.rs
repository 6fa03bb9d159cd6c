//! AWS's policy language, for queue policies and identity policies alike.
//!
//! | Caller | Is allowed when no Deny matches and |
//! |---|---|
//! | The root of the queue's account | always |
//! | A user of that account | its identity policy allows, or the queue's policy allows it by name or by `*` |
//! | Another account's root | the queue's policy allows |
//! | Another account's user | its identity policy allows, and the queue's policy allows it or its account |
//! | A service, or an unsigned caller | the queue's policy allows |
//!
//! A manifest's [grant](GrantAction) counts as an Allow on both sides.
//! The last three never get an [owner-only](Action::owner_only) action. A Deny binds the queue's root too, except in
//! the calls that it needs to find, read and mend the policy. It also refuses the calls that do the denied action's
//! work, as a peek does a receive's.

mod action;
mod authorize;
mod caller;
mod condition;
mod document;
mod error;
mod grant;
mod json;
mod key;
mod pattern;
mod permission;
mod principal;
mod statement;

pub use action::Action;
pub use authorize::{Context, Denial, Request, authorize};
pub use caller::Caller;
pub use document::Policy;
pub use error::PolicyError;
pub use grant::GrantAction;
pub use permission::{PermissionError, add_permission, remove_permission};
