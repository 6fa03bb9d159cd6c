//! Access keys, and who holds them.

use std::sync::Arc;

use queuewright_model::DesiredIdentity;
use serde::{Deserialize, Serialize};

use crate::Management;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredKey {
    pub id: String,
    pub sealed_secret: Vec<u8>,
}

/// The key of this generation and, so that pods which still hold it go on working, of the one before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keys {
    generation: u32,
    pub current: StoredKey,
    pub previous: Option<StoredKey>,
}

impl Keys {
    /// `fresh` is used if there are no keys yet, or if the generation has risen.
    pub(crate) fn at(generation: u32, before: Option<&Self>, fresh: &StoredKey) -> Self {
        match before {
            Some(keys) if generation <= keys.generation => keys.clone(),
            _ => {
                let previous = before.filter(|keys| keys.generation + 1 == generation).map(|keys| keys.current.clone());
                Self { generation, current: fresh.clone(), previous }
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &StoredKey> {
        std::iter::once(&self.current).chain(&self.previous)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut StoredKey> {
        std::iter::once(&mut self.current).chain(&mut self.previous)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdentityInfo {
    pub desired: DesiredIdentity,
    pub keys: Keys,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyHolder {
    Queue(Arc<Management>),
    Identity(Arc<IdentityInfo>),
}

impl KeyHolder {
    pub fn keys(&self) -> &Keys {
        match self {
            Self::Queue(management) => &management.keys,
            Self::Identity(identity) => &identity.keys,
        }
    }
}
