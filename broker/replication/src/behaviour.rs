//! Upgrades and rollbacks. The leader raises the behaviour version once every member has said that it can follow.
//! Until then any replica can go back to an older build. After that, an older build stops before it writes anything.

use std::time::Duration;

use futures::future::join_all;
use openraft::EntryPayload;
use openraft::async_runtime::WatchReceiver;
use queuewright_state::{State, newest_behaviour};
use queuewright_storage::{self as storage, Recovered};

use crate::formats::{self, Action};
use crate::peer::{Link, Request, Response};
use crate::{Entry, Node};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const ASK_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) fn check(place: &str, version: u16) -> storage::Result<()> {
    let newest = newest_behaviour();
    if version <= newest {
        return Ok(());
    }
    let what = format!("it has behaviour version {version}, and this build follows up to {newest}");
    Err(storage::Error::too_new(place, what))
}

/// A member can go back to an older build between its answer and the entry that raises the version.
pub(crate) fn check_incoming(entries: &[Entry]) -> storage::Result<()> {
    entries.iter().try_for_each(|entry| match &entry.payload {
        EntryPayload::Normal(proposal) => check("the leader's log", proposal.brings_in),
        _ => Ok(()),
    })
}

/// Waits for the disk. The replay would find the same, but only after the start had written to the directory.
pub(crate) fn check_unsaved(recovered: &Recovered) -> storage::Result<()> {
    for entry in recovered.unsaved_entries() {
        if let EntryPayload::Normal(proposal) = formats::load_entry(entry?)?.payload {
            check("the log", proposal.brings_in)?;
            proposal.decode_actions().try_for_each(|action| action.map(drop))?;
        }
    }
    Ok(())
}

pub(crate) async fn run(node: Node) {
    let newest = newest_behaviour();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let current = node.read(State::behaviour_version);
        if current == newest {
            return;
        }
        if current > 0
            && node.raft.is_leader()
            && node.is_ready()
            && let Some(common) = followed_by_all(&node).await.filter(|common| *common > current)
            && node.core.proposer.submit(Action::RaiseBehaviour(common), Vec::new()).await.is_ok()
        {
            tracing::info!(from = current, to = common, "raised the behaviour version: older builds can no longer run");
        }
    }
}

/// `None` while any member is silent, since it may come back as an older build.
async fn followed_by_all(node: &Node) -> Option<u16> {
    let members = || node.raft.server_metrics().borrow_watched().membership_config.clone();
    let asked = members();
    let ask = |(id, peer): (&u64, &openraft::BasicNode)| {
        let mut link = Link::new(&node.core, Some(*id), &peer.addr);
        async move {
            match tokio::time::timeout(ASK_TIMEOUT, link.call(Request::NewestBehaviour)).await {
                Ok(Ok(Response::NewestBehaviour(version))) => Some(version),
                _ => None,
            }
        }
    };
    let answers = join_all(asked.nodes().filter(|(id, _)| **id != node.core.id).map(ask)).await;
    let common = answers.into_iter().try_fold(newest_behaviour(), |common, answer| Some(common.min(answer?)));
    common.filter(|_| members() == asked)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;
    use std::path::{Path, PathBuf};
    use std::sync::Arc;

    use openraft::impls::leader_id_adv::LeaderId;
    use queuewright_storage::{Directory, Options};

    use super::*;
    use crate::formats::{Proposal, Sequence};
    use crate::{Config, Fault, LogId};

    const STORAGE: Options = Options { segment_bytes: 16 << 10, spare_segments: 0, cache_bytes: 0 };

    fn open(path: &Path) -> Recovered {
        Recovered::open(Arc::new(Directory::lock(path).unwrap())).unwrap()
    }

    fn files(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(path).unwrap().map(|file| file.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    #[tokio::test]
    async fn an_unknown_command_in_the_tail_is_not_taken_for_damage_and_changes_no_file() {
        let (written, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let store = open(written.path()).start(STORAGE).unwrap();
        // A known action, and then a queue command with a number that no variant has.
        let actions = [formats::encode(&Action::SetRoster(Vec::new())), vec![0, 127]].concat().into();
        let (sequence, bodies) = (Sequence::default(), Default::default());
        let proposal = Proposal { brings_in: 0, origin: 1, sequence, time: 0, wall_offset: 0, actions, bodies };
        let log_id = LogId::new(LeaderId { term: 1, node_id: 1 }, 0);
        store.append(vec![formats::store_entry(Entry { log_id, payload: EntryPayload::Normal(proposal) })], drop);
        store.close().unwrap();
        // The writer's thread may hold its lock a moment longer.
        for (path, bytes) in files(written.path()) {
            fs::write(copy.path().join(path.file_name().unwrap()), bytes).unwrap();
        }

        let before = files(copy.path());
        let config = Config { storage: STORAGE, dialer: None, memory_limit: None, on_receivable: Box::new(|_| {}) };
        let refusal = Node::start(open(copy.path()), config).await.err();
        std::assert_matches!(refusal, Some(Fault::Storage(storage::Error::TooNew { .. })));
        assert!(files(copy.path()) == before);
    }
}
