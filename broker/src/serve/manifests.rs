//! `serve --queues`: what the operator does in a cluster, done once at the start.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{anyhow, bail};
use futures::future::try_join_all;
use queuewright_crds::manifests::{ManifestIdentity, Manifests};
use queuewright_model::{Account, DeletionPolicy, DesiredQueue, Rejection};
use queuewright_state::StoredKey;

use super::Args;
use crate::broker::Broker;
use crate::data_dir;

/// A flag and a Broker manifest may each state the account and region, but they may not disagree.
pub fn account(args: &Args, manifests: Option<&Manifests>) -> anyhow::Result<Account> {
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

pub async fn apply(broker: &Broker, manifests: &Manifests, data_dir: &Path, endpoint: &str) -> anyhow::Result<()> {
    apply_queues(broker, &manifests.queues, data_dir, endpoint).await?;
    apply_identities(broker, &manifests.identities, data_dir, endpoint).await
}

async fn apply_identities(
    broker: &Broker,
    identities: &[ManifestIdentity],
    data_dir: &Path,
    endpoint: &str,
) -> anyhow::Result<()> {
    for ManifestIdentity { desired, queue_names } in identities {
        let mut variables = broker.declare_identity(desired).await?.environment(endpoint, &broker.account.region);
        variables.extend(
            queue_names.iter().map(|(variable, name)| (variable.as_str(), broker.account.queue_url(endpoint, name))),
        );
        let path = data_dir::env_path(data_dir, &desired.owner, "identity");
        data_dir::write_env(&path, &variables)?;
        tracing::info!("Identity {} is ready, and its key is in {}", desired.owner, path.display());
    }
    let declared: BTreeSet<_> = identities.iter().map(|identity| &identity.desired.owner).collect();
    for gone in broker.identities().await?.into_iter().filter(|stored| !declared.contains(&stored.owner)) {
        tracing::info!("Identity {} has no manifest, so its key is ended", gone.owner);
        let _ = std::fs::remove_file(data_dir::env_path(data_dir, &gone.owner, "identity"));
        broker.delete_identity(gone.owner, gone.uid).await?;
    }
    Ok(())
}

async fn apply_queues(broker: &Broker, queues: &[DesiredQueue], data_dir: &Path, endpoint: &str) -> anyhow::Result<()> {
    let refuse = |desired: &DesiredQueue, rejection: Rejection| {
        anyhow!("Queue {} cannot be applied as {}: {rejection}", desired.owner, desired.name)
    };
    // Look for conflicts with what is stored before changing anything.
    let no_key = StoredKey { id: String::new(), sealed_secret: Vec::new() };
    for desired in queues {
        if let Some(Err(rejection)) = broker.node.read(|state| state.already_declared(desired, &no_key)) {
            return Err(refuse(desired, rejection));
        }
    }
    // The first round makes every queue, so that the second can make every dead-letter link.
    let declare_all = || try_join_all(queues.iter().map(|desired| broker.declare(desired)));
    declare_all().await?;
    for (desired, report) in queues.iter().zip(declare_all().await?) {
        let report = report.map_err(|rejection| refuse(desired, rejection))?;
        if let Some(waiting) = report.waiting {
            bail!("Queue {} cannot be applied: {waiting}", desired.owner);
        }
        let mut variables = report.access_key.environment(endpoint, &broker.account.region);
        variables.push(("QUEUE_URL", broker.account.queue_url(endpoint, &desired.name)));
        let path = data_dir::env_path(data_dir, &desired.owner, "queue");
        data_dir::write_env(&path, &variables)?;
        tracing::info!("queue {} is ready, and its key is in {}", desired.name, path.display());
    }

    if queues.is_empty() {
        tracing::warn!("--queues holds no Queue. That may be a wrong path or a cut file, so no queue is deleted");
    }
    let declared: BTreeSet<_> = queues.iter().map(|desired| &desired.owner).collect();
    for gone in broker.managed_queues().await?.into_iter().filter(|queue| !declared.contains(&queue.owner)) {
        let destroy = gone.deletion_policy == DeletionPolicy::Delete && !queues.is_empty();
        tracing::info!(
            "Queue {} has no manifest, so {} is {}",
            gone.owner,
            gone.name,
            if destroy { "deleted" } else { "retained" }
        );
        let _ = std::fs::remove_file(data_dir::env_path(data_dir, &gone.owner, "queue"));
        broker.release(gone.owner, destroy).await?;
    }
    Ok(())
}
