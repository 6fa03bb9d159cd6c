//! The sidecar's connections to the broker: one for each request under way, and a few kept for the next.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use queuewright_wire::{Error, ErrorKind};

use crate::client::{Origin, Sender};

const IDLE_CONNECTIONS: usize = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The longest poll, a failover, and some to spare.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(45);

pub struct Upstream {
    pub origin: Origin,
    idle: Mutex<Vec<Sender>>,
}

impl Upstream {
    pub fn new(origin: Origin) -> Self {
        Self { origin, idle: Mutex::default() }
    }

    /// Dropping this closes its connection, so the broker sees that the application has left a long poll.
    /// A request that may have been sent is never sent again from here: that is for the application's SDK to decide.
    pub async fn exchange(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        let exchange = async {
            let mut sender = self.sender().await?;
            let (parts, body) = sender.send_request(request.map(Full::new)).await?.into_parts();
            let body = body.collect().await?.to_bytes();
            let mut idle = self.idle.lock();
            if idle.len() < IDLE_CONNECTIONS {
                idle.push(sender);
            }
            anyhow::Ok(Response::from_parts(parts, body))
        };
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, exchange).await.unwrap_or_else(|late| Err(late.into()));
        answer.map_err(|error| {
            ErrorKind::ServiceUnavailable.with(format!("The sidecar cannot reach the broker: {error:#}."))
        })
    }

    async fn sender(&self) -> anyhow::Result<Sender> {
        loop {
            let Some(mut sender) = self.idle.lock().pop() else { break };
            if sender.ready().await.is_ok() {
                return Ok(sender);
            }
        }
        tokio::time::timeout(CONNECT_TIMEOUT, self.origin.connect()).await?
    }
}
