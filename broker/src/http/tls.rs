//! The HTTPS port's certificate, which is replaced without a restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

const READ_AGAIN_AFTER: Duration = Duration::from_secs(1);

#[derive(Debug)]
struct Reloading {
    directory: PathBuf,
    current: Mutex<(Instant, Arc<CertifiedKey>)>,
}

/// `directory` holds `tls.crt` and `tls.key`, as a Kubernetes TLS Secret does.
pub fn acceptor(directory: &Path) -> anyhow::Result<TlsAcceptor> {
    let certificate =
        Reloading { current: Mutex::new((Instant::now(), read(directory)?)), directory: directory.to_owned() };
    let config =
        ServerConfig::builder_with_provider(Arc::new(default_provider())).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_no_client_auth().with_cert_resolver(Arc::new(certificate))).into())
}

fn read(directory: &Path) -> anyhow::Result<Arc<CertifiedKey>> {
    let chain = CertificateDer::pem_file_iter(directory.join("tls.crt")).and_then(Iterator::collect).context("tls.crt");
    // The parser's own message may quote the key.
    let key =
        PrivateKeyDer::from_pem_file(directory.join("tls.key")).ok().context("tls.key is missing or holds no key");
    let pair = chain.and_then(|chain| Ok(CertifiedKey::from_der(chain, key?, &default_provider())?));
    Ok(Arc::new(pair.with_context(|| format!("cannot use the certificate in {}", directory.display()))?))
}

impl ResolvesServerCert for Reloading {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let (read_at, certificate) = &mut *self.current.lock();
        if read_at.elapsed() >= READ_AGAIN_AFTER {
            *read_at = Instant::now();
            match read(&self.directory) {
                Ok(newer) => *certificate = newer,
                Err(error) => tracing::warn!("{error:#}. The last good one stays in use"),
            }
        }
        Some(certificate.clone())
    }
}
