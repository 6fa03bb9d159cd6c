//! Calls to one broker process.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Incoming};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use queuewright_model::{
    AccessKey, DesiredIdentity, DesiredQueue, KnownIdentity, ManagedQueue, Owner, QueueReport, Rejection,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{Credentials, HTTP_PROTOCOL, NotUnderstood, Release, Restore, RestoreProgress, Status, fields, path};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_CONNECTIONS: usize = 16;
/// A pod runs an image of its tenant's choosing, and must not be able to fill the operator's memory.
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Room for the most queues or Identities that a broker can have.
const MAX_LIST_BYTES: usize = 48 << 20;

/// Every call is idempotent, so each of these may be retried.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot connect: {0}")]
    Connect(#[from] io::Error),
    #[error("the connection failed: {0}")]
    Http(#[from] hyper::Error),
    #[error("cannot read the answer: {0}")]
    Answer(Box<dyn std::error::Error + Send + Sync>),
    #[error("no answer in time")]
    Timeout(#[from] tokio::time::error::Elapsed),
    #[error("{0}")]
    Refused(String),
    /// This one will last until the broker's image is changed.
    #[error(transparent)]
    NotUnderstood(#[from] NotUnderstood),
    // serde's text could quote an access secret.
    #[error("the answer is not in this version's format")]
    Format(serde_json::Error),
}

/// Keeps its connections open between calls, which may run concurrently.
pub struct Client {
    address: String,
    credentials: Credentials,
    idle: Mutex<Vec<SendRequest<Full<Bytes>>>>,
}

impl Client {
    /// `address` is the `host:port` of a control port.
    pub fn new(address: String, credentials: Credentials) -> Self {
        Self { address, credentials, idle: Mutex::default() }
    }

    pub async fn status(&self) -> Result<Status, Error> {
        self.call(path::STATUS, &()).await
    }

    /// Makes an empty process the only voter of a new cluster. One that has a cluster is left alone.
    pub async fn initialize(&self) -> Result<Status, Error> {
        self.call(path::INITIALIZE, &()).await
    }

    /// States which control ports, as `host:port`, should be the voters. It returns once the cluster has recorded that.
    /// The leader then brings it about, and keeps it so: an empty volume at one of them joins as a new member.
    pub async fn set_roster(&self, addresses: &[String]) -> Result<(), Error> {
        self.call(path::SET_ROSTER, &addresses).await
    }

    /// After the majority's volumes are lost for good: makes this replica the only voter of a new cluster, with all
    /// that it holds. It starts again by itself. Refused while it is in touch with a majority, and passed over unless
    /// it still belongs to `cluster_id`, so a repeat does no harm.
    pub async fn recover(&self, cluster_id: &str) -> Result<(), Error> {
        self.call(path::RECOVER, &cluster_id).await
    }

    /// Starts a restore unless one is running, and says how it stands. Use it in place of `initialize`.
    pub async fn restore(&self, restore: &Restore) -> Result<RestoreProgress, Error> {
        self.call(path::RESTORE, restore).await
    }

    /// The frames of a backup, as a body that streams.
    pub async fn backup(&self) -> Result<Incoming, Error> {
        let mut connection = self.connection().await?;
        tokio::time::timeout(CALL_TIMEOUT, send(&mut connection, path::BACKUP, &())).await?
    }

    /// Makes the queue match, creating it or taking it back from retention. A repeat writes nothing.
    pub async fn declare_queue(&self, desired: &DesiredQueue) -> Result<Result<QueueReport, Rejection>, Error> {
        self.declare(path::DECLARE_QUEUE, json!(desired), fields::blank_queue).await
    }

    pub async fn release_queue(&self, release: &Release) -> Result<(), Error> {
        self.call(path::RELEASE_QUEUE, release).await
    }

    pub async fn list_queues(&self) -> Result<Vec<ManagedQueue>, Error> {
        self.call(path::LIST_QUEUES, &()).await
    }

    /// Makes the identity match, and gives its current key. A repeat writes nothing.
    pub async fn declare_identity(&self, desired: &DesiredIdentity) -> Result<AccessKey, Error> {
        self.declare(path::DECLARE_IDENTITY, json!(desired), fields::blank_identity).await
    }

    /// Ends its keys for good, unless the broker knows it under another UID, or not at all.
    pub async fn delete_identity(&self, owner: &Owner, uid: &str) -> Result<(), Error> {
        self.call(path::DELETE_IDENTITY, &(owner, uid)).await
    }

    pub async fn list_identities(&self) -> Result<Vec<KnownIdentity>, Error> {
        self.call(path::LIST_IDENTITIES, &()).await
    }

    async fn declare<T: DeserializeOwned>(&self, path: &str, order: Value, blank: fn() -> Value) -> Result<T, Error> {
        fields::negotiate(order, blank, |order| async move { self.call(path, &order).await }).await
    }

    async fn call<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Error> {
        let mut connection = self.connection().await?;
        let is_list = [path::LIST_QUEUES, path::LIST_IDENTITIES].contains(&path);
        let limit = if is_list { MAX_LIST_BYTES } else { MAX_ANSWER_BYTES };
        let exchange = async { read(send(&mut connection, path, body).await?, limit).await };
        let answer = tokio::time::timeout(CALL_TIMEOUT, exchange).await??;
        let mut idle = self.idle.lock().await;
        if idle.len() < IDLE_CONNECTIONS {
            idle.push(connection);
        }
        serde_json::from_slice(&answer).map_err(Error::Format)
    }

    async fn connection(&self) -> Result<SendRequest<Full<Bytes>>, Error> {
        loop {
            let Some(mut connection) = self.idle.lock().await.pop() else { break };
            if connection.ready().await.is_ok() {
                return Ok(connection);
            }
        }
        let stream =
            tokio::time::timeout(CONNECT_TIMEOUT, self.credentials.connect(&self.address, HTTP_PROTOCOL)).await??;
        let (connection, driver) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(driver);
        Ok(connection)
    }
}

async fn read(body: impl Body<Error = hyper::Error>, limit: usize) -> Result<Bytes, Error> {
    Ok(Limited::new(body, limit).collect().await.map_err(Error::Answer)?.to_bytes())
}

async fn send(connection: &mut SendRequest<Full<Bytes>>, path: &str, body: &impl Serialize) -> Result<Incoming, Error> {
    let request = Request::post(path)
        .header(header::HOST, crate::tls::CERTIFICATE_NAME)
        .body(Full::from(serde_json::to_vec(body).map_err(Error::Format)?))
        .expect("the path and header are constants");
    let response = connection.send_request(request).await?;
    match response.status() {
        StatusCode::OK => Ok(response.into_body()),
        StatusCode::UNPROCESSABLE_ENTITY => {
            let body = read(response, MAX_ANSWER_BYTES).await?;
            Err(Error::NotUnderstood(serde_json::from_slice(&body).map_err(Error::Format)?))
        }
        _ => Err(Error::Refused(String::from_utf8_lossy(&read(response, MAX_ANSWER_BYTES).await?).into_owned())),
    }
}
