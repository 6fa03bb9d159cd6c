//! Makes a CA and the one certificate that it ever signs. The CA's key is thrown away, so it cannot be stolen.

use std::time::Duration;

use crate::CERTIFICATE_NAME;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};

const DAY: Duration = Duration::from_secs(86_400);
/// Renewal is what retires a certificate. It is valid far longer, so that pods do not depend on a running operator.
const VALID_FOR: Duration = DAY.saturating_mul(3650);

/// In PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct Generation {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

impl Generation {
    /// `now` is the time since 1970.
    pub fn issue(now: Duration) -> Result<Self, rcgen::Error> {
        let params = |common_name: String, names: Vec<String>| {
            let mut params = CertificateParams::new(names)?;
            params.distinguished_name.push(DnType::CommonName, common_name);
            // A node's clock may be behind ours.
            params.not_before = rcgen::date_time_ymd(1970, 1, 1) + now.saturating_sub(DAY);
            params.not_after = params.not_before + VALID_FOR;
            Ok::<_, rcgen::Error>(params)
        };
        let ca_key = KeyPair::generate()?;
        let mut ca = params(format!("Queuewright CA {}", hex::encode(&ca_key.public_key_raw()[1..9])), vec![])?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, ca_key)?;

        let mut leaf = params(CERTIFICATE_NAME.into(), vec![CERTIFICATE_NAME.into()])?;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let key = KeyPair::generate()?;
        Ok(Self { ca: ca.pem(), certificate: leaf.signed_by(&key, &ca)?.pem(), key: key.serialize_pem() })
    }
}
