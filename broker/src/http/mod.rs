//! A port that SQS clients call, on a broker or a sidecar: connections and their limits, TLS, and health checks.

mod body;
mod exchange;
mod listen;
mod response;
pub mod tls;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::request::Parts;
use http::{HeaderName, Request, Response, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use queuewright_wire::{Codec, Error, ErrorKind};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::body::Budget;
pub use self::exchange::{Exchange, REQUEST_ID, REQUEST_LOG};
pub use self::listen::{accept, listen, url_of};
pub use self::response::{Body, encoded, identified, plain, streamed, whole};
use crate::log_allowance::LogAllowance;
use crate::metrics::Requests;

/// A request line and headers must fit in this.
const MAX_HEAD_BYTES: usize = 96 << 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Client connections beyond this many get a 503
    #[arg(long, env = "QUEUEWRIGHT_MAX_CONNECTIONS", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: u32,
    /// While requests and responses in memory take more than this, large requests and receives get a 503
    #[arg(long, env = "QUEUEWRIGHT_MAX_BUFFERED_MIB", default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..))]
    max_buffered_mib: u32,
    /// How long a client may take to send a request or to read a response, and a connection may lie idle
    #[arg(long, env = "QUEUEWRIGHT_REQUEST_TIMEOUT", default_value_t = 75, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    request_timeout: u32,
}

impl Limits {
    pub const FOR_CONSOLE: Self = Self { max_connections: 1024, max_buffered_mib: 128, request_timeout: 75 };
    pub const FOR_METRICS: Self = Self { max_connections: 256, max_buffered_mib: 64, request_timeout: 75 };
}

/// What answers the requests.
pub trait Handler: Send + Sync + 'static {
    fn is_ready(&self) -> bool;

    fn handle(&self, http: Http<'_>, codec: Codec<'_>) -> impl Future<Output = Result<Response<Body>, Error>> + Send;
}

#[derive(Clone)]
pub enum Port {
    Http,
    Https(TlsAcceptor),
    /// Plain HTTP where TLS is required. The kubelet's probes still come this way.
    HealthOnly,
}

#[derive(Clone, Copy)]
pub struct Connection {
    pub client: SocketAddr,
    pub local: SocketAddr,
    pub secure: bool,
}

/// One request, read whole.
#[derive(Clone, Copy)]
pub struct Http<'a> {
    pub parts: &'a Parts,
    pub body: &'a [u8],
    pub connection: Connection,
    pub budget: &'a Arc<Budget>,
    pub exchange: &'a Exchange,
}

pub fn header_text(parts: &Parts, name: impl header::AsHeaderName) -> Option<&str> {
    parts.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub fn incoming<'a>(parts: &'a Parts, body: &'a [u8]) -> queuewright_wire::Incoming<'a> {
    static TARGET: HeaderName = HeaderName::from_static("x-amz-target");
    queuewright_wire::Incoming {
        target: header_text(parts, &TARGET),
        content_type: header_text(parts, header::CONTENT_TYPE).unwrap_or_default(),
        accept: header_text(parts, header::ACCEPT).unwrap_or_default(),
        query: parts.uri.query().unwrap_or_default(),
        body,
    }
}

pub struct Front<H> {
    pub handler: Arc<H>,
    /// Cancelled when the front begins to stop.
    pub stopping: CancellationToken,
    pub requests: Requests,
    failures: LogAllowance,
    connections: Arc<Semaphore>,
    max_connections: u32,
    budget: Arc<Budget>,
    timeout: Duration,
    tasks: TaskTracker,
}

impl<H: Handler> Front<H> {
    pub fn new(handler: Arc<H>, limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            handler,
            stopping: CancellationToken::new(),
            connections: Arc::new(Semaphore::new(limits.max_connections as usize)),
            max_connections: limits.max_connections,
            requests: Requests::default(),
            failures: LogAllowance::default(),
            budget: Budget::new((limits.max_buffered_mib as usize) << 20),
            timeout: Duration::from_secs(limits.request_timeout.into()),
            tasks: TaskTracker::new(),
        })
    }

    pub fn open(self: &Arc<Self>, listener: TcpListener, port: Port) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(self.clone().accept_all(listener, port)));
    }

    /// How many are open, and how many may be.
    pub fn connections(&self) -> (u32, u32) {
        (self.max_connections - self.connections.available_permits() as u32, self.max_connections)
    }

    /// Accepts no more, and gives the requests under way a moment to be answered.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(Duration::from_secs(3), self.tasks.wait()).await;
    }

    async fn accept_all(self: Arc<Self>, listener: TcpListener, port: Port) {
        loop {
            let (mut stream, client) = accept(&listener).await;
            let Ok(place) = self.connections.clone().try_acquire_owned() else {
                let exchange = Exchange::begin();
                let error =
                    ErrorKind::ServiceUnavailable.with("There are as many connections as --max-connections allows.");
                self.record(&exchange, client, &plain(StatusCode::SERVICE_UNAVAILABLE, ""), Some(&error));
                if !matches!(port, Port::Https(_)) {
                    let _ = stream.write_all(too_many_connections(exchange.id()).as_bytes()).await;
                }
                continue;
            };
            let (front, port) = (self.clone(), port.clone());
            self.tasks.spawn(async move {
                if let Err(error) = front.connect(stream, client, &port).await {
                    tracing::debug!(%client, %error, "a connection failed");
                }
                drop(place);
            });
        }
    }

    async fn connect(&self, stream: TcpStream, client: SocketAddr, port: &Port) -> anyhow::Result<()> {
        stream.set_nodelay(true)?;
        #[cfg(target_os = "linux")]
        rustix::net::sockopt::set_tcp_user_timeout(&stream, self.timeout.as_millis().try_into()?)?;
        let connection = Connection { client, local: stream.local_addr()?, secure: matches!(port, Port::Https(_)) };
        match port {
            // Boxed, so that a plain connection does not carry the room for a TLS one.
            Port::Https(tls) => {
                Box::pin(async {
                    let stream = tokio::time::timeout(self.timeout, tls.accept(stream)).await??;
                    self.converse(stream, connection, port).await
                })
                .await
            }
            _ => self.converse(stream, connection, port).await,
        }
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        connection: Connection,
        port: &Port,
    ) -> anyhow::Result<()> {
        let service = service_fn(|request| async move { Ok::<_, !>(self.respond(request, connection, port).await) });
        // hyper drops a request's future when its client leaves, which is how a long poll comes to take nothing.
        let mut conversation = std::pin::pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.timeout)
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        // A child token has its own lock, which every wake-up of this task takes.
        if let Some(result) = self.stopping.child_token().run_until_cancelled(conversation.as_mut()).await {
            return Ok(result?);
        }
        conversation.as_mut().graceful_shutdown();
        Ok(conversation.await?)
    }

    async fn respond(&self, request: Request<Incoming>, connection: Connection, port: &Port) -> Response<Body> {
        match request.uri().path() {
            "/readyz" if !self.handler.is_ready() => return plain(StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
            "/healthz" | "/readyz" => return plain(StatusCode::OK, "ok\n"),
            _ => {}
        }
        let (parts, body) = request.into_parts();
        let exchange = &Exchange::begin();
        let codec = Codec { protocol: incoming(&parts, &[]).protocol(), request_id: exchange.id() };
        let answer = async {
            let body = body::read(body, &self.budget, self.timeout).await?;
            if let Port::HealthOnly = port {
                return Err(ErrorKind::InvalidSecurity.with("This broker accepts requests only over HTTPS."));
            }
            self.handler
                .handle(Http { parts: &parts, body: body.as_ref(), connection, budget: &self.budget, exchange }, codec)
                .await
        };
        let (response, error) = match answer.await {
            Ok(response) => (response, None),
            Err(error) => (encoded(codec.error(&error), codec, &self.budget), Some(error)),
        };
        self.record(exchange, connection.client, &response, error.as_ref());
        response
    }

    fn record(&self, exchange: &Exchange, client: SocketAddr, response: &Response<Body>, error: Option<&Error>) {
        self.requests.record(exchange.action(), error.map(|error| error.kind), exchange.elapsed());
        exchange.log(client, response, error, &self.failures);
    }
}

/// Written before any request is read, so it can be in neither protocol. SDKs retry on the status alone.
fn too_many_connections(request_id: &str) -> String {
    format!(
        "HTTP/1.1 503 Service Unavailable\r\n{REQUEST_ID}: {request_id}\r\nx-amzn-query-error: ServiceUnavailable;Receiver\r\n\
         connection: close\r\ncontent-length: 0\r\n\r\n"
    )
}
