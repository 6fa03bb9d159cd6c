//! The certificate of the HTTPS port: the user's own, or one from the CA in the Secret `N-broker-tls`.
//!
//! Running applications hold that CA, so it has no owner and keeps its key. Renewing the CA's own certificate under
//! the same key and name leaves every copy of the old one good.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use queuewright_control::{ca_params, leaf_params};
use queuewright_crds::Broker;
use rcgen::{ExtendedKeyUsagePurpose, Issuer, KeyPair};
use serde::{Deserialize, Serialize};

use super::certificates::{failed, now};
use super::metadata::{self, labelled};
use super::services;
use crate::children::{self, entry};
use crate::context::Context;
use crate::outcome::{NotReady, Outcome};

const SUFFIX: &str = "-tls";
pub const CA: &str = "ca.crt";
/// The entries that pods mount.
pub const FILES: [&str; 2] = ["tls.crt", "tls.key"];
const STATE: &str = "authority.json";

const DAY: Duration = Duration::from_hours(24);
const CA_LIFE: Life = Life { renew_after: DAY.saturating_mul(3650), valid_for: DAY.saturating_mul(7300) };
/// Apple's clients accept no more than 825 days.
const SERVER_LIFE: Life = Life { renew_after: DAY.saturating_mul(90), valid_for: DAY.saturating_mul(820) };

pub fn secret_name(broker: &Broker) -> String {
    broker.tls_secret().map_or_else(|| metadata::secret_name(broker, SUFFIX), str::to_owned)
}

/// Returns what clients should trust, in PEM.
pub async fn ensure(context: &Context, broker: &Broker) -> Outcome<String> {
    // Not from the cache: taking a new Secret for a missing one would replace the CA.
    let name = secret_name(broker);
    let stored = context.api::<Secret>(broker.namespace()).get_opt(&name).await?;
    let read = |key| entry(stored.as_ref()?, key);
    if broker.tls_secret().is_some() {
        let [Some(chain), Some(_)] = FILES.map(read) else {
            // Not a stall, since cert-manager may be about to issue it.
            let message = format!("Waiting for Secret {name} to hold tls.crt and tls.key");
            return Err(NotReady::retrying("TlsSecretMissing", message));
        };
        return Ok(certificates_only(read(CA).unwrap_or(chain)));
    }
    let known = read(STATE).and_then(|state| serde_json::from_str(state).ok());
    let hosts = services::host_names(broker, &context.options.cluster_domain);
    let authority = Authority::at(known, hosts, now()).map_err(failed)?;
    let state = serde_json::to_string(&authority).map_err(failed)?;
    let Authority { ca, server, .. } = authority;
    let entries = FILES.into_iter().zip([server.certificate, server.key]);
    let entries = entries.chain([(CA, ca.certificate.clone()), (STATE, state)]);
    let secret = children::secret(labelled(broker, children::unowned(broker, name)), entries);
    children::ensure_over(context, stored, secret).await?;
    Ok(ca.certificate)
}

/// This text is published, and people put keys in the same file.
fn certificates_only(pem: &str) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let bodies = pem.split(BEGIN).skip(1).filter_map(|rest| rest.split_once(END));
    bodies.map(|(body, _)| format!("{BEGIN}{body}{END}\n")).collect()
}

struct Life {
    renew_after: Duration,
    valid_for: Duration,
}

impl Life {
    fn is_fresh(&self, issued: &Issued, now: Duration) -> bool {
        now.as_secs().abs_diff(issued.at) < self.renew_after.as_secs()
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Authority {
    ca: Issued,
    server: Issued,
    hosts: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Issued {
    /// Seconds since 1970.
    at: u64,
    certificate: String,
    key: String,
}

impl Authority {
    fn at(stored: Option<Self>, hosts: Vec<String>, now: Duration) -> Result<Self, rcgen::Error> {
        let ca_key = stored.as_ref().map_or_else(KeyPair::generate, |stored| KeyPair::from_pem(&stored.ca.key))?;
        let ca_params = ca_params("Queuewright client CA", &ca_key, now, CA_LIFE.valid_for)?;
        let issued = |certificate: rcgen::Certificate, key: &KeyPair| Issued {
            at: now.as_secs(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        };

        let ca = match stored.as_ref().filter(|stored| CA_LIFE.is_fresh(&stored.ca, now)) {
            Some(stored) => stored.ca.clone(),
            None => issued(ca_params.self_signed(&ca_key)?, &ca_key),
        };
        let server = match stored.filter(|stored| SERVER_LIFE.is_fresh(&stored.server, now) && stored.hosts == hosts) {
            Some(stored) => stored.server,
            None => {
                let mut params = leaf_params("Queuewright broker", hosts.clone(), now, SERVER_LIFE.valid_for)?;
                params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
                // Python 3.13 and later refuse a certificate without it.
                params.use_authority_key_identifier_extension = true;
                let key = KeyPair::generate()?;
                issued(params.signed_by(&key, &Issuer::new(ca_params, ca_key))?, &key)
            }
        };
        Ok(Self { ca, server, hosts })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::client::WebPkiServerVerifier;
    use rustls::client::danger::ServerCertVerifier;
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, UnixTime};

    use super::*;

    fn trusts(client: &Authority, server: &Authority, now: Duration) -> bool {
        let read = |issued: &Issued| CertificateDer::from_pem_slice(issued.certificate.as_bytes()).unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(read(&client.ca)).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build().unwrap();
        let (name, now) = ("a.b.svc".try_into().unwrap(), UnixTime::since_unix_epoch(now));
        verifier.verify_server_cert(&read(&server.server), &[], &name, &[], now).is_ok()
    }

    #[test]
    fn a_client_with_the_first_ca_trusts_every_renewal() {
        let at = |stored: Option<&Authority>, now| Authority::at(stored.cloned(), vec!["a.b.svc".into()], now).unwrap();
        let (start, first) = (now(), at(None, now()));
        assert!(at(Some(&first), start + DAY * 89) == first);
        for (days, is_ca_renewed) in [(91, false), (3651, true)] {
            let renewed = at(Some(&first), start + DAY * days);
            assert!(renewed.server.key != first.server.key && (renewed.ca != first.ca) == is_ca_renewed);
            assert!(trusts(&first, &renewed, start + DAY * (days + 800)));
        }
        assert!(!trusts(&first, &at(None, start), start));
    }

    #[test]
    fn a_key_in_the_users_certificate_file_is_not_published() {
        let Issued { certificate, key, .. } = Authority::at(None, Vec::new(), now()).unwrap().ca;
        assert_eq!(certificates_only(&[&*key, &certificate, &key, &certificate].concat()), certificate.repeat(2));
    }
}
