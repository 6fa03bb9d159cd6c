//! The Secret `N-broker-control`: mutual TLS between the operator and a Broker's pods.
//!
//! It trusts the previous, current and next generations of certificate. A renewal moves on by one, so a pod that has
//! not seen it yet and one that has still accept each other.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use k8s_openapi::api::core::v1::Secret;
use queuewright_control::{Credentials, Generation};
use queuewright_crds::Broker;
use serde::{Deserialize, Serialize};

use super::metadata::{secret_child, secret_name};
use crate::children::{self, entry};
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

pub const SUFFIX: &str = "-control";
/// The entries that pods mount.
pub const FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];
const STATE: &str = "generations.json";

const RENEW_AFTER: Duration = Duration::from_hours(90 * 24);

pub async fn ensure(context: &Context, broker: &Broker) -> Outcome<Credentials> {
    // Not from the cache: taking a new Secret for a missing one would replace the CA under a running pod.
    let stored = context.api::<Secret>(broker.namespace()).get_opt(&secret_name(broker, SUFFIX)).await?;
    let known = stored.as_ref().and_then(|secret| serde_json::from_str(entry(secret, STATE)?).ok());
    let generations = Generations::at(known, now())?;
    let state = serde_json::to_string(&generations).map_err(failed)?;
    let entries = FILES.into_iter().zip(generations.files()).chain([(STATE, state)]);
    children::ensure_over(context, stored, children::secret(secret_child(broker, SUFFIX), entries)).await?;
    generations.credentials()
}

/// The time since 1970.
pub fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub fn failed(error: impl std::fmt::Display) -> NotReady {
    NotReady::retrying("CertificateError", format!("Cannot issue a certificate: {error}"))
}

#[derive(Clone, Serialize, Deserialize)]
struct Generations {
    /// Seconds since 1970.
    renewed_at: u64,
    previous_ca: String,
    current: Generation,
    next: Generation,
}

impl Generations {
    fn at(stored: Option<Self>, now: Duration) -> Outcome<Self> {
        let issue = || Generation::issue(now).map_err(failed);
        let (previous_ca, current) = match stored.filter(|stored| stored.credentials().is_ok()) {
            Some(stored) if now.as_secs().abs_diff(stored.renewed_at) < RENEW_AFTER.as_secs() => return Ok(stored),
            Some(stored) => (stored.current.ca, stored.next),
            None => (String::new(), issue()?),
        };
        Ok(Self { renewed_at: now.as_secs(), previous_ca, current, next: issue()? })
    }

    /// In the order of [`FILES`].
    fn files(&self) -> [String; 3] {
        let trusted = [&*self.previous_ca, &self.current.ca, &self.next.ca].concat();
        [trusted, self.current.certificate.clone(), self.current.key.clone()]
    }

    fn credentials(&self) -> Outcome<Credentials> {
        let [ca, certificate, key] = self.files();
        Credentials::from_pem(ca.as_bytes(), certificate.as_bytes(), key.as_bytes()).map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    async fn can_connect(client: &Generations, server: &Generations) -> bool {
        let (client, server) = (client.credentials().unwrap(), server.credentials().unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let accept = async { server.accept(listener.accept().await.unwrap().0).await };
        let (connected, accepted) = tokio::join!(client.connect(&address, queuewright_control::HTTP_PROTOCOL), accept);
        connected.is_ok() && accepted.is_ok()
    }

    #[tokio::test]
    async fn a_renewal_overlaps_with_the_generation_before_it_and_no_other() {
        let start = now() - RENEW_AFTER * 2;
        let first = Generations::at(None, start).unwrap();
        assert!(Generations::at(Some(first.clone()), start + RENEW_AFTER / 2).unwrap().files() == first.files());
        let second = Generations::at(Some(first.clone()), start + RENEW_AFTER).unwrap();
        let third = Generations::at(Some(second.clone()), start + RENEW_AFTER * 2).unwrap();
        assert_ne!(first.current.certificate, second.current.certificate);
        for (one, other) in
            [(&first, &first), (&first, &second), (&second, &first), (&second, &third), (&third, &second)]
        {
            assert!(can_connect(one, other).await);
        }
        assert!(!can_connect(&first, &third).await);
        assert!(!can_connect(&Generations::at(None, start).unwrap(), &first).await);
    }
}
