//! A small SQS client: the JSON protocol, signed, on one connection, with no retries of its own.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use http::uri::{Authority, Scheme};
use http::{HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use queuewright_access::sigv4::Signer;
use queuewright_model::AccessKey;
use queuewright_replication::Duplex;
use rustls::ClientConfig;
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

pub const DEFAULT_ENDPOINT: &str = "http://127.0.0.1:9324";

pub struct Endpoint {
    authority: Authority,
    host: HeaderValue,
    tls: Option<TlsConnector>,
    signer: Signer,
}

impl Endpoint {
    pub fn new(url: &str, key: &AccessKey, session_token: Option<&str>, region: &str) -> anyhow::Result<Arc<Self>> {
        let parts = url.parse::<Uri>().map(Uri::into_parts).unwrap_or_default();
        let (scheme, authority) =
            parts.scheme.zip(parts.authority).with_context(|| format!("{url} is not an http:// or https:// URL"))?;
        let tls = match scheme {
            scheme if scheme == Scheme::HTTP => None,
            scheme if scheme == Scheme::HTTPS => {
                let config =
                    ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
                Some(
                    Arc::new(
                        config.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth(),
                    )
                    .into(),
                )
            }
            _ => bail!("{url} is not an http:// or https:// URL"),
        };
        let signer = Signer::new(&key.id, &key.secret, region, "sqs");
        let signer = session_token.into_iter().fold(signer, Signer::with_session_token);
        Ok(Arc::new(Self { host: authority.as_str().parse()?, authority, tls, signer }))
    }

    async fn connect(&self) -> anyhow::Result<SendRequest<Full<Bytes>>> {
        let host = self.authority.host().trim_matches(['[', ']']);
        let port = self.authority.port_u16().unwrap_or(if self.tls.is_some() { 443 } else { 80 });
        let stream =
            TcpStream::connect((host, port)).await.with_context(|| format!("cannot connect to {}", self.authority))?;
        stream.set_nodelay(true)?;
        let stream: Box<dyn Duplex> = match &self.tls {
            Some(tls) => Box::new(tls.connect(host.to_owned().try_into()?, stream).await?),
            None => Box::new(stream),
        };
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(driver);
        Ok(sender)
    }
}

/// The server answered, with an error.
#[derive(Debug)]
pub struct Refused {
    pub status: StatusCode,
    pub body: String,
}

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.status, self.body)
    }
}

impl std::error::Error for Refused {}

/// Whether an SDK would try again after this error.
pub fn is_passing(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refused>().is_none_or(|refused| refused.status.is_server_error())
}

/// Connects when needed. A call that fails or is dropped takes the connection with it.
pub struct Connection {
    endpoint: Arc<Endpoint>,
    sender: Option<SendRequest<Full<Bytes>>>,
}

impl Connection {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        Self { endpoint, sender: None }
    }

    pub async fn call(&mut self, action: &str, request: Value) -> anyhow::Result<Value> {
        match &self.call_raw(action, serde_json::to_vec(&request)?).await?[..] {
            [] => Ok(Value::Null),
            json => Ok(serde_json::from_slice(json)?),
        }
    }

    pub async fn call_raw(&mut self, action: &str, json: Vec<u8>) -> anyhow::Result<Bytes> {
        let request = Request::post("/")
            .header(header::CONTENT_TYPE, HeaderValue::from_static("application/x-amz-json-1.0"))
            .header("x-amz-target", ["AmazonSQS.", action].concat());
        let (sender, body) = self.send(request.body(json)?).await?;
        let body = body.collect().await?.to_bytes();
        self.sender = Some(sender);
        Ok(body)
    }

    /// A call of our own, whose answer streams.
    pub async fn stream(mut self, path: &str) -> anyhow::Result<Incoming> {
        Ok(self.send(Request::post(path).body(Vec::new())?).await?.1)
    }

    async fn send(&mut self, request: Request<Vec<u8>>) -> anyhow::Result<(SendRequest<Full<Bytes>>, Incoming)> {
        let (mut parts, body) = request.into_parts();
        parts.headers.insert(header::HOST, self.endpoint.host.clone());
        self.endpoint.signer.sign(&mut parts, &body, SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs());
        let open = match self.sender.take() {
            Some(mut sender) => sender.ready().await.ok().map(|()| sender),
            None => None,
        };
        let mut sender = match open {
            Some(sender) => sender,
            None => self.endpoint.connect().await?,
        };
        let response: Response<Incoming> = sender.send_request(Request::from_parts(parts, Full::from(body))).await?;
        match response.status() {
            StatusCode::OK => Ok((sender, response.into_body())),
            status => Err(anyhow!(Refused {
                status,
                body: String::from_utf8_lossy(&response.collect().await?.to_bytes()).into_owned()
            })),
        }
    }
}
