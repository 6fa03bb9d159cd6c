//! Mutual TLS between holders of certificates from one CA.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{VerifierBuilderError, WebPkiClientVerifier};
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

/// The DNS name in every certificate. The CA is what tells one Broker from another, so addresses can change freely.
pub const CERTIFICATE_NAME: &str = "control.queuewright.internal";

/// The port serves two protocols, which TLS tells apart: calls, and the traffic between replicas.
pub const HTTP_PROTOCOL: &[u8] = b"http/1.1";
pub const PEER_PROTOCOL: &[u8] = b"queuewright-peer/1";

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error("a certificate or key is not valid PEM: {0}")]
    Pem(#[from] pem::Error),
    #[error("the CA cannot be used: {0}")]
    Authority(#[from] VerifierBuilderError),
    #[error("the certificate or key cannot be used: {0}")]
    Certificate(#[from] rustls::Error),
}

/// One certificate, good for both ends of a connection, and the CA that the other end must come from.
#[derive(Clone)]
pub struct Credentials {
    client: Arc<ClientConfig>,
    acceptor: TlsAcceptor,
}

impl Credentials {
    /// `ca` may hold several certificates, so that a CA can be replaced with an overlap.
    pub fn from_pem(ca: &[u8], certificate: &[u8], key: &[u8]) -> Result<Self, TlsError> {
        let mut roots = RootCertStore::empty();
        for root in CertificateDer::pem_slice_iter(ca) {
            roots.add(root?)?;
        }
        let roots = Arc::new(roots);
        let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<Vec<_>, _>>()?;
        let key = PrivateKeyDer::from_pem_slice(key)?;
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build()?;
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain.clone(), key.clone_key())?;
        server.alpn_protocols = vec![PEER_PROTOCOL.to_vec(), HTTP_PROTOCOL.to_vec()];
        let client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key)?;
        Ok(Self { client: Arc::new(client), acceptor: Arc::new(server).into() })
    }

    /// Reads `ca.crt`, `tls.crt` and `tls.key`, the layout of a Kubernetes TLS Secret.
    pub fn from_directory(directory: &Path) -> Result<Self, TlsError> {
        let read = |name| {
            let path = directory.join(name);
            std::fs::read(&path).map_err(|error| TlsError::Read(path, error))
        };
        Self::from_pem(&read("ca.crt")?, &read("tls.crt")?, &read("tls.key")?)
    }

    pub async fn connect(&self, address: &str, protocol: &[u8]) -> io::Result<client::TlsStream<TcpStream>> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let mut config = ClientConfig::clone(&self.client);
        config.alpn_protocols = vec![protocol.to_vec()];
        TlsConnector::from(Arc::new(config))
            .connect(ServerName::try_from(CERTIFICATE_NAME).map_err(io::Error::other)?, stream)
            .await
    }

    pub async fn accept(&self, stream: TcpStream) -> io::Result<server::TlsStream<TcpStream>> {
        stream.set_nodelay(true)?;
        self.acceptor.accept(stream).await
    }
}
