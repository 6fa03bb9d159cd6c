//! A Broker is initialised once. After that, volumes that are empty or hold other data mean that something was lost,
//! and carrying on would hide it.

use kube::ResourceExt;
use queuewright_crds::Broker;

use super::keys::Keys;
use super::pods::Replica;
use super::{annotate_command, backup};
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

/// Its value is the id of the data to give up, so one that stays in Git cannot excuse a later loss.
const START_AFRESH: &str = "queuewright.dev/start-afresh";

/// What one pod's volume holds.
#[derive(Clone, Copy)]
enum Volume<'a> {
    Unknown,
    Empty,
    Cluster(&'a str),
}

#[derive(Debug, PartialEq)]
enum Step<'a> {
    Keep(&'a str),
    Record(&'a str),
    Initialize,
    /// For the pod with this ordinal to answer.
    Wait(usize),
    Lost {
        recorded: &'a str,
        found: Option<&'a str>,
    },
}

/// Returns the id of the Broker's data, once that is on record.
pub async fn settle(
    context: &Context,
    broker: &Broker,
    keys: &mut Keys,
    replicas: &[Outcome<Replica>],
) -> Outcome<String> {
    let volumes: Vec<_> = replicas
        .iter()
        .map(|replica| match replica {
            Ok(replica) => replica.status.cluster_id.as_deref().map_or(Volume::Empty, Volume::Cluster),
            Err(_) => Volume::Unknown,
        })
        .collect();
    if let Some(Volume::Cluster(founded)) = keys.founder().and_then(|ordinal| volumes.get(ordinal))
        && keys.cluster_id() != Some(founded)
    {
        keys.record_cluster_id(context, founded).await?;
    }
    let (recorded, given_up) = (keys.cluster_id().map(str::to_owned), broker.annotations().get(START_AFRESH));
    let first = || replicas[0].as_ref().map_err(NotReady::clone);
    let step = decide(recorded.as_deref(), given_up.map(String::as_str), &volumes);
    let cluster_id = match (step, &broker.spec.restore_from) {
        (Step::Keep(cluster_id), _) => return Ok(cluster_id.to_owned()),
        (Step::Wait(ordinal), _) => {
            return Err(replicas[ordinal].as_ref().err().cloned().unwrap_or_else(NotReady::outdated));
        }
        (Step::Initialize | Step::Lost { found: None, .. }, Some(from)) => {
            keys.record_founder(context, Some(0)).await?;
            return Err(backup::restore(context, broker, from, &first()?.client).await?);
        }
        (Step::Lost { recorded, found }, _) => {
            keys.record_founder(context, None).await?;
            return Err(lost(broker, recorded, found));
        }
        (Step::Record(cluster_id), _) => cluster_id.to_owned(),
        (Step::Initialize, None) => first()?.client.initialize().await?.cluster_id.ok_or_else(NotReady::outdated)?,
    };
    // No queue is declared before this, so a crash in between loses nothing: the next run finds the id on the volume.
    keys.record_cluster_id(context, &cluster_id).await?;
    Ok(cluster_id)
}

fn decide<'a>(recorded: Option<&'a str>, given_up: Option<&str>, volumes: &[Volume<'a>]) -> Step<'a> {
    let clusters =
        || volumes.iter().filter_map(|volume| if let Volume::Cluster(id) = volume { Some(*id) } else { None });
    if let Some(cluster_id) = clusters().find(|id| Some(*id) == recorded) {
        return Step::Keep(cluster_id);
    }
    // A pod that has not answered may hold the data.
    if let Some(ordinal) = volumes.iter().position(|volume| matches!(volume, Volume::Unknown)) {
        return Step::Wait(ordinal);
    }
    match (recorded.filter(|id| Some(*id) != given_up), clusters().next()) {
        (Some(recorded), found) => Step::Lost { recorded, found },
        (None, Some(found)) => Step::Record(found),
        (None, None) => Step::Initialize,
    }
}

fn lost(broker: &Broker, recorded: &str, found: Option<&str>) -> NotReady {
    let (reason, state) = match found {
        None => ("VolumesEmpty", "are empty".to_owned()),
        Some(found) => ("VolumesReplaced", format!("hold the data of {found}")),
    };
    let command = annotate_command(broker, START_AFRESH, recorded);
    let restore = if found.is_some() { "empty them and set spec.restoreFrom" } else { "set spec.restoreFrom" };
    let advice = format!("Bring them back, {restore} or, to go on without the old messages, run: {command}");
    NotReady::stalled(reason, format!("The volumes held the data of {recorded}, and now {state}. {advice}"))
}

#[cfg(test)]
mod tests {
    use super::Volume::{Cluster, Empty, Unknown};
    use super::*;

    #[test]
    fn a_new_broker_is_initialised_only_when_every_volume_is_known_to_be_empty() {
        assert_eq!(decide(None, None, &[Empty]), Step::Initialize);
        assert_eq!(decide(None, None, &[Empty, Unknown, Empty]), Step::Wait(1));
        assert_eq!(decide(None, None, &[Empty, Cluster("a"), Empty]), Step::Record("a"));
    }

    #[test]
    fn one_volume_with_the_data_is_enough_whatever_the_annotation_says() {
        assert_eq!(decide(Some("a"), Some("a"), &[Empty, Unknown, Cluster("a")]), Step::Keep("a"));
    }

    #[test]
    fn lost_data_stalls_until_that_very_data_is_given_up() {
        for given_up in [None, Some("true"), Some("older")] {
            assert_eq!(decide(Some("a"), given_up, &[Empty]), Step::Lost { recorded: "a", found: None });
            assert_eq!(decide(Some("a"), given_up, &[Cluster("b")]), Step::Lost { recorded: "a", found: Some("b") });
        }
        assert_eq!(decide(Some("a"), Some("a"), &[Empty]), Step::Initialize);
        assert_eq!(decide(Some("a"), Some("a"), &[Cluster("b")]), Step::Record("b"));
    }
}
