//! Leader election on a Lease. Every write names the version that it read, and every wait is timed on this process's
//! own clock, so the nodes' clocks need not agree.

use std::time::Duration;

use anyhow::anyhow;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::probes::Phase;
use crate::context::OPERATOR;

/// A standby takes over a Lease that has not changed for this long.
const TERM: Duration = Duration::from_secs(15);
/// A leader that could not renew for this long stops, well before another starts.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_secs(2);

pub struct Election {
    leases: Api<Lease>,
    candidate: String,
}

/// The last version that was seen of another's Lease, and since when.
#[derive(Default)]
struct Sighting(Option<(Option<String>, Instant)>);

impl Sighting {
    fn may_take(&mut self, lease: Option<&Lease>, candidate: &str, now: Instant) -> bool {
        match (lease, &mut self.0) {
            (Some(lease), _) if holder(lease).is_none_or(|holder| holder == candidate) => true,
            (None, None) => true,
            // It was deleted under its holder, who has yet to notice.
            (None, Some((_, since))) => now >= *since + TERM,
            (Some(lease), Some((version, since))) if *version == lease.metadata.resource_version => {
                now >= *since + TERM
            }
            (Some(lease), seen) => {
                *seen = Some((lease.metadata.resource_version.clone(), now));
                false
            }
        }
    }
}

impl Election {
    /// The Lease is in the client's own namespace.
    pub fn new(client: Client, pod_name: Option<String>) -> Self {
        let candidate = pod_name.unwrap_or_else(|| format!("{OPERATOR}-{:016x}", rand::random::<u64>()));
        Self { leases: Api::default_namespaced(client), candidate }
    }

    /// Returns the time from which the Lease counts.
    pub async fn win(&self, report: impl Fn(Phase)) -> Instant {
        let mut sighting = Sighting::default();
        loop {
            let started = Instant::now();
            report(match timeout(RENEW_DEADLINE, self.claim(&mut sighting)).await {
                Ok(Ok(true)) => return started,
                Ok(Ok(false)) => Phase::StandingBy,
                Ok(Err(kube::Error::Api(race))) if race.is_conflict() || race.is_already_exists() => Phase::StandingBy,
                Ok(Err(error)) => Phase::Blocked(format!("cannot take the Lease {OPERATOR}: {error}")),
                Err(_) => Phase::Blocked(format!("cannot take the Lease {OPERATOR}: no answer in time")),
            });
            sleep(INTERVAL).await;
        }
    }

    /// Renews the Lease, and returns once this process must no longer act as the leader.
    pub async fn keep(&self, mut renewed: Instant) -> anyhow::Error {
        loop {
            let renewal = async {
                loop {
                    sleep(INTERVAL).await;
                    let started = Instant::now();
                    match self.claim(&mut Sighting::default()).await {
                        Ok(is_ours) => return is_ours.then_some(started),
                        Err(error) => tracing::warn!(%error, "cannot renew the Lease; trying again"),
                    }
                }
            };
            match timeout_at(renewed + RENEW_DEADLINE, renewal).await {
                Ok(Some(started)) => renewed = started,
                Ok(None) => return anyhow!("lost the Lease {OPERATOR} to another operator"),
                Err(_) => return anyhow!("lost the Lease {OPERATOR}: it was not renewed for {RENEW_DEADLINE:?}"),
            }
        }
    }

    /// Spares a standby the wait. If it fails, the Lease runs out by itself.
    pub async fn resign(&self) {
        let release = async {
            let is_ours = |lease: &Lease| holder(lease) == Some(&self.candidate);
            while let Some(mut lease) = self.leases.get_opt(OPERATOR).await?.filter(is_ours) {
                lease.spec.get_or_insert_default().holder_identity = None;
                match self.leases.replace(OPERATOR, &PostParams::default(), &lease).await {
                    // Our last renewal may have been on its way.
                    Err(kube::Error::Api(race)) if race.is_conflict() => {}
                    result => return result.map(drop),
                }
            }
            kube::Result::Ok(())
        };
        if !matches!(timeout(INTERVAL, release).await, Ok(Result::<_, kube::Error>::Ok(()))) {
            tracing::warn!("cannot give up the Lease, so the next leader waits for it to run out");
        }
    }

    /// Takes or renews the Lease, unless another holds it.
    async fn claim(&self, sighting: &mut Sighting) -> kube::Result<bool> {
        let found = self.leases.get_opt(OPERATOR).await?;
        if !sighting.may_take(found.as_ref(), &self.candidate, Instant::now()) {
            return Ok(false);
        }
        match found {
            Some(lease) => self.leases.replace(OPERATOR, &PostParams::default(), &self.signed(lease)).await?,
            None => {
                let metadata = ObjectMeta { name: Some(OPERATOR.into()), ..ObjectMeta::default() };
                self.leases.create(&PostParams::default(), &self.signed(Lease { metadata, spec: None })).await?
            }
        };
        Ok(true)
    }

    fn signed(&self, lease: Lease) -> Lease {
        let now = Some(MicroTime(Timestamp::now()));
        let mut spec: LeaseSpec = lease.spec.unwrap_or_default();
        if spec.holder_identity.as_ref() != Some(&self.candidate) {
            spec.holder_identity = Some(self.candidate.clone());
            spec.acquire_time = now.clone();
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(TERM.as_secs() as i32);
        Lease { spec: Some(spec), ..lease }
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether `me` may take the Lease at each step: a second, and the holder and version that it then finds.
    fn verdicts<const N: usize>(steps: [(u64, Option<(&str, &str)>); N]) -> [bool; N] {
        let (mut sighting, start) = (Sighting::default(), Instant::now());
        steps.map(|(second, found)| {
            let lease: Option<Lease> = found.map(|(holder, version)| {
                let lease = json!({"metadata": {"resourceVersion": version}, "spec": {"holderIdentity": holder}});
                serde_json::from_value(lease).unwrap()
            });
            sighting.may_take(lease.as_ref(), "me", start + Duration::from_secs(second))
        })
    }

    #[test]
    fn a_new_a_released_or_ones_own_lease_is_taken_at_once() {
        assert_eq!(verdicts([(0, None), (0, Some(("", "1"))), (0, Some(("me", "2")))]), [true; 3]);
    }

    #[test]
    fn anothers_lease_is_taken_only_after_a_whole_term_without_change() {
        let (first, second) = (Some(("other", "1")), Some(("other", "2")));
        assert_eq!(verdicts([(0, first), (20, second), (34, second), (35, second)]), [false, false, false, true]);
    }

    #[test]
    fn deleting_the_lease_does_not_cut_its_holders_term_short() {
        assert_eq!(verdicts([(0, Some(("other", "1"))), (14, None), (15, None)]), [false, false, true]);
    }
}
