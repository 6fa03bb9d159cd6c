//! Identities, and ending what a key may do.

use std::sync::Arc;

use queuewright_model::{DesiredIdentity, Owner, limits};

use super::State;
use crate::{IdentityInfo, KeyHolder, Keys, Refusal, StoredKey};

impl State {
    pub fn identity(&self, owner: &Owner) -> Option<&Arc<IdentityInfo>> {
        self.identities.get(owner)
    }

    pub fn identities(&self) -> impl Iterator<Item = &Arc<IdentityInfo>> {
        self.identities.values()
    }

    /// Nobody holds the keys of a retained queue, until its manifest is back.
    pub fn key_holder(&self, access_key_id: &str) -> Option<KeyHolder> {
        self.index.by_access_key.get(access_key_id).cloned()
    }

    pub(super) fn declare_identity(&mut self, desired: &DesiredIdentity, fresh: &StoredKey) -> Result<(), Refusal> {
        let before = self.identity(&desired.owner).cloned();
        if before.is_none() && self.identities.len() >= limits::IDENTITIES {
            return Err(Refusal::TooManyIdentities);
        }
        let kept = before.as_ref().filter(|before| before.desired.uid == desired.uid).map(|before| &before.keys);
        let identity = IdentityInfo { desired: desired.clone(), keys: Keys::at(desired.key_generation, kept, fresh) };
        if let Some(before) = before {
            self.delete_identity(&desired.owner, &before.desired.uid);
        }
        self.add_identity(Arc::new(identity));
        Ok(())
    }

    pub(super) fn delete_identity(&mut self, owner: &Owner, uid: &str) {
        if let Some(identity) = self.identity(owner).filter(|identity| identity.desired.uid == uid).cloned() {
            self.identities.remove(owner);
            self.index.remove_keys(&identity.keys);
            self.recheck_all_requests();
        }
    }

    pub(crate) fn add_identity(&mut self, identity: Arc<IdentityInfo>) {
        self.index.add_keys(KeyHolder::Identity(identity.clone()));
        self.identities.insert(identity.desired.owner.clone(), identity);
    }

    /// A key may be in use on any queue. With every revision raised, the log refuses each command that was authorised
    /// before this point, on any replica, and each long poll wakes to be authorised again.
    pub(super) fn recheck_all_requests(&mut self) {
        for (id, queue) in &mut self.queues {
            let info = Arc::make_mut(&mut queue.info);
            info.revision = info.revision.wrapping_add(1);
            self.receivable.push(*id);
        }
    }
}
