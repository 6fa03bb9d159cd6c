//! The SQS port: connections and their limits, health checks, and the way in to [`sqs`](crate::sqs).

mod body;
mod response;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use queuewright_wire::{Codec, Encoded, ErrorKind};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SetOnce};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::body::Budget;
use self::response::whole;
pub use self::response::{Body, plain, streamed};
use crate::broker::Broker;
use crate::secrecy::uuid_from;
use crate::sqs;

/// A request line and headers must fit in this.
const MAX_HEAD_BYTES: usize = 96 << 10;

/// Outside the names that a queue's path can have.
pub const BACKUP_PATH: &str = "/queuewright/backup";

pub struct Front {
    /// Empty until the broker is ready.
    pub broker: Arc<SetOnce<Broker>>,
    pub connections: Arc<Semaphore>,
    pub budget: Arc<Budget>,
    /// For a request's head, for its body, for an idle connection, and for a client that does not read its answer.
    pub timeout: Duration,
    pub stopping: CancellationToken,
}

#[derive(Clone, Copy)]
pub struct Addresses {
    pub client: SocketAddr,
    pub local: SocketAddr,
}

/// Waits out a failure, such as a want of file descriptors, rather than spin on it.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

impl Front {
    /// Returns once it has been told to stop and every request under way has been answered.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let tasks = TaskTracker::new();
        while let Some((mut stream, client)) = self.stopping.run_until_cancelled(accept(&listener)).await {
            let Ok(place) = self.connections.clone().try_acquire_owned() else {
                let _ = stream.write_all(too_many_connections().as_bytes()).await;
                continue;
            };
            let front = self.clone();
            tasks.spawn(async move {
                if let Err(error) = front.connection(stream, client).await {
                    tracing::debug!(%client, %error, "a connection failed");
                }
                drop(place);
            });
        }
        drop(listener);
        tasks.close();
        tasks.wait().await;
    }

    async fn connection(&self, stream: TcpStream, client: SocketAddr) -> anyhow::Result<()> {
        stream.set_nodelay(true)?;
        #[cfg(target_os = "linux")]
        rustix::net::sockopt::set_tcp_user_timeout(&stream, self.timeout.as_millis().try_into()?)?;
        let addresses = Addresses { client, local: stream.local_addr()? };
        let service = service_fn(|request| async move { Ok::<_, Infallible>(self.respond(request, addresses).await) });
        // hyper drops a request's future when its client leaves, which is how a long poll comes to take nothing.
        let mut connection = std::pin::pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.timeout)
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        // A child token has its own lock, which every wake-up of this task takes.
        if let Some(result) = self.stopping.child_token().run_until_cancelled(connection.as_mut()).await {
            return Ok(result?);
        }
        connection.as_mut().graceful_shutdown();
        Ok(connection.await?)
    }

    async fn respond(&self, request: Request<Incoming>, addresses: Addresses) -> Response<Body> {
        match (request.uri().path(), self.broker.get()) {
            ("/healthz", _) | ("/readyz", Some(_)) => return plain(StatusCode::OK, "ok\n"),
            (BACKUP_PATH, Some(broker)) => return backup(broker, request).await,
            ("/readyz", None) => return plain(StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
            _ => {}
        }
        let (parts, body) = request.into_parts();
        let request_id = uuid_from(rand::random());
        let codec = Codec { protocol: sqs::incoming(&parts, &[]).protocol(), request_id: request_id.as_str() };
        let answer = async {
            let body = body::read(body, &self.budget, self.timeout).await?;
            let broker =
                self.broker.get().ok_or_else(|| ErrorKind::ServiceUnavailable.with("The broker is starting."))?;
            sqs::answer(
                broker,
                sqs::Http { parts: &parts, body: body.as_ref(), addresses, budget: &self.budget },
                codec,
            )
            .await
        };
        let Encoded { status, content_type, query_error, body } = answer.await.unwrap_or_else(|error| {
            tracing::debug!(request_id = codec.request_id, code = error.kind.code(), "refused a request");
            codec.error(&error)
        });
        let mut response = Response::builder().status(status).header("x-amzn-requestid", codec.request_id);
        if let Some(content_type) = content_type {
            response = response.header(header::CONTENT_TYPE, header::HeaderValue::from_static(content_type));
        }
        if let Some(query_error) = query_error {
            response = response.header("x-amzn-query-error", query_error);
        }
        response.body(whole(self.budget.hold(body))).expect("the status and headers are our own")
    }
}

async fn backup(broker: &Broker, request: Request<Incoming>) -> Response<Body> {
    if let Err(error) = broker.access.require_root(&request.into_parts().0, &broker.account) {
        return plain(StatusCode::FORBIDDEN, error.message);
    }
    broker.node.backup().await.map_or_else(|error| plain(StatusCode::SERVICE_UNAVAILABLE, error.to_string()), streamed)
}

/// Written before any request is read, so it can be in neither protocol. SDKs retry on the status alone.
fn too_many_connections() -> String {
    format!(
        "HTTP/1.1 503 Service Unavailable\r\nx-amzn-requestid: {}\r\nx-amzn-query-error: ServiceUnavailable;Receiver\r\n\
         connection: close\r\ncontent-length: 0\r\n\r\n",
        uuid_from(rand::random()).as_str()
    )
}
