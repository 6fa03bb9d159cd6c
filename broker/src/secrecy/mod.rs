//! What only this broker's keys can make or read: sealed messages, and the ids and handles given to callers.

mod payload;
mod rotation;
mod tokens;

pub use payload::{Payload, StoredAttribute};
pub use rotation::{SealedSecrets, follow_keyring, open_secret, unlock};
pub use tokens::{Tokens, uuid_from};
