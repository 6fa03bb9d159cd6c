//! The operator's one port: `/healthz`, `/readyz` and `/metrics`.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::{Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::context::Context;

const MAX_CONNECTIONS: usize = 256;
/// A connection carries one request.
const CONNECTION_TIME: Duration = Duration::from_secs(5);
const TEXT: &str = "text/plain; charset=utf-8";

#[derive(Clone, PartialEq)]
pub enum Phase {
    Starting,
    Blocked(String),
    StandingBy,
    Listing,
    Leading,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Starting => "starting",
            Self::Blocked(why) => why,
            Self::StandingBy => "standing by, while another operator holds the Lease",
            Self::Listing => "holding the Lease, and listing the resources",
            Self::Leading => "leading",
        })
    }
}

pub struct Probes {
    context: Arc<Context>,
    phase: Mutex<Phase>,
}

impl Probes {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, phase: Mutex::new(Phase::Starting) }
    }

    pub fn enter(&self, phase: Phase) {
        if std::mem::replace(&mut *self.phase.lock(), phase.clone()) == phase {
            return;
        }
        match phase {
            Phase::Blocked(why) => tracing::warn!("{why}"),
            _ => tracing::info!(version = env!("CARGO_PKG_VERSION"), "{phase}"),
        }
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let place = places.clone().acquire_owned().await;
            let Ok((stream, _)) = listener.accept().await else {
                // Such as a want of file descriptors, which is not worth spinning on.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let probes = self.clone();
            tokio::spawn(async move {
                let service = service_fn(|request| std::future::ready(Ok::<_, !>(probes.answer(request.uri().path()))));
                let connection =
                    http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
                let _ = timeout(CONNECTION_TIME, connection).await;
                drop(place);
            });
        }
    }

    fn answer(&self, path: &str) -> Response<String> {
        let (status, content_type, body) = match path {
            "/healthz" => (StatusCode::OK, TEXT, "alive\n".to_owned()),
            // A standby is ready, or a rolling update would wait for ever on the leader that it is to replace.
            "/readyz" => match &*self.phase.lock() {
                phase @ (Phase::StandingBy | Phase::Leading) => (StatusCode::OK, TEXT, format!("{phase}\n")),
                phase => (StatusCode::SERVICE_UNAVAILABLE, TEXT, format!("{phase}\n")),
            },
            "/metrics" => match self.context.metrics.render(&self.context.cache) {
                Ok(text) => (StatusCode::OK, prometheus::TEXT_FORMAT, text),
                Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, TEXT, format!("{error}\n")),
            },
            _ => (StatusCode::NOT_FOUND, TEXT, "this port has /metrics, /healthz and /readyz\n".to_owned()),
        };
        let response = Response::builder().status(status).header(header::CONTENT_TYPE, content_type).body(body);
        response.expect("the status and header are constants")
    }
}
