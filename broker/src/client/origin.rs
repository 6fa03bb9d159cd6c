//! Connecting to an HTTP or HTTPS server.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use bytes::Bytes;
use http::uri::{Authority, Scheme};
use http::{HeaderValue, Uri};
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use queuewright_replication::Duplex;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

pub type Sender = SendRequest<Full<Bytes>>;

pub struct Origin {
    authority: Authority,
    host: HeaderValue,
    trust: Trust,
}

enum Trust {
    PlainHttp,
    System(Arc<ClientConfig>),
    /// Read for each connection, so that a CA can be replaced under a running process.
    File(PathBuf),
}

fn builder() -> anyhow::Result<rustls::ConfigBuilder<ClientConfig, rustls::WantsVerifier>> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    Ok(ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?)
}

impl Origin {
    /// Over HTTPS, it trusts `ca_file` if there is one, and otherwise the system's CAs.
    pub fn new(url: &str, ca_file: Option<PathBuf>) -> anyhow::Result<Self> {
        let parts = url.parse::<Uri>().map(Uri::into_parts).unwrap_or_default();
        let known = parts.scheme.filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme)).zip(parts.authority);
        let (scheme, authority) = known.with_context(|| format!("{url} is not an http:// or https:// URL"))?;
        let trust = match ca_file {
            _ if scheme == Scheme::HTTP => Trust::PlainHttp,
            Some(file) => Trust::File(file),
            None => Trust::System(Arc::new(builder()?.with_platform_verifier()?.with_no_client_auth())),
        };
        Ok(Self { host: authority.as_str().parse()?, authority, trust })
    }

    /// For a server that tokens are sent to, which must never be over plain HTTP.
    pub fn trusting(url: &str, ca_file: PathBuf) -> anyhow::Result<Self> {
        let origin = Self::new(url, Some(ca_file))?;
        ensure!(!matches!(origin.trust, Trust::PlainHttp), "{url} must be an https:// URL");
        Ok(origin)
    }

    /// The value of the `Host` header.
    pub fn host(&self) -> HeaderValue {
        self.host.clone()
    }

    pub async fn connect(&self) -> anyhow::Result<Sender> {
        let (tls, host) = (self.tls()?, self.authority.host().trim_matches(['[', ']']));
        let port = self.authority.port_u16().unwrap_or(if tls.is_some() { 443 } else { 80 });
        let connect = async {
            let stream = TcpStream::connect((host, port)).await?;
            stream.set_nodelay(true)?;
            anyhow::Ok::<Box<dyn Duplex>>(match tls {
                Some(tls) => Box::new(TlsConnector::from(tls).connect(host.to_owned().try_into()?, stream).await?),
                None => Box::new(stream),
            })
        };
        let stream = connect.await.with_context(|| format!("cannot connect to {}", self.authority))?;
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(driver);
        Ok(sender)
    }

    fn tls(&self) -> anyhow::Result<Option<Arc<ClientConfig>>> {
        Ok(match &self.trust {
            Trust::PlainHttp => None,
            Trust::System(config) => Some(config.clone()),
            Trust::File(path) => {
                let certificates =
                    CertificateDer::pem_file_iter(path).with_context(|| format!("cannot read {}", path.display()))?;
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates.flatten());
                ensure!(!roots.is_empty(), "{} holds no certificate", path.display());
                Some(Arc::new(builder()?.with_root_certificates(roots).with_no_client_auth()))
            }
        })
    }
}
