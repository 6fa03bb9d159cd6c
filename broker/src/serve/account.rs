//! The account and region, which are in every ARN.

use std::ops::Bound;
use std::path::Path;

use anyhow::bail;
use queuewright_crds::manifests::Manifests;
use queuewright_model::Account;
use queuewright_replication::Node;

use super::Args;
use crate::data_dir;

/// A flag and a Broker manifest may each state the account and region, but they may not disagree.
pub fn choose(args: &Args, manifests: Option<&Manifests>) -> anyhow::Result<Account> {
    let choose = |flag: &str, given: &Option<String>, stated: Option<&String>, default: &str| match (given, stated) {
        (Some(given), Some(stated)) if given != stated => {
            bail!("{flag} is {given}, but a Broker manifest says {stated}")
        }
        _ => Ok(given.as_ref().or(stated).map_or(default, String::as_str).to_owned()),
    };
    Ok(Account {
        id: choose(
            "--account-id",
            &args.account_id,
            manifests.and_then(|all| all.account_id.as_ref()),
            Account::DEFAULT_ID,
        )?,
        region: choose(
            "--region",
            &args.region,
            manifests.and_then(|all| all.region.as_ref()),
            Account::DEFAULT_REGION,
        )?,
    })
}

/// A stored policy names its queue by ARN. Under another account or region it would match nothing, and its Deny
/// statements would stop without a word. Manifests bring their own policies, so only queues without one count.
pub fn check_unchanged(account: &Account, node: &Node, data_dir: &Path) -> anyhow::Result<()> {
    let (path, now) = (data_dir::shard(data_dir).join(data_dir::ACCOUNT), account.in_arn());
    if let Some(before) = data_dir::read_if_there(&path)?.filter(|before| *before != now) {
        // Each is looked for alone, since a wildcard may stand for the other.
        let (region, id) = before.split_once(':').unwrap_or_default();
        let names_the_old = |policy: &str| {
            id != account.id && policy.contains(id)
                || region != account.region && policy.contains(&format!(":sqs:{region}:"))
        };
        let stranded = node.read(|state| {
            let all = state.queues_from(Bound::Unbounded).map(|queue| queue.info());
            let mut unmanaged = all.filter(|info| info.management.is_none() || info.is_retained());
            unmanaged.find(|info| info.policy.as_deref().is_some_and(names_the_old)).cloned()
        });
        if let Some(info) = stranded {
            bail!(
                "the region and account were {before} and are now {now}, so the Policy of queue {} would no longer apply. Start as before, and change or remove that Policy first",
                info.name
            );
        }
    }
    data_dir::write(&path, &now)
}
