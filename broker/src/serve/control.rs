//! The control port's server. Only holders of a certificate from the Broker's CA get past the handshake.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use futures::FutureExt;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use queuewright_control::{
    Credentials, NotUnderstood, PEER_PROTOCOL, Release, Restore, RestoreProgress, Status, path, read_whole,
};
use queuewright_keyring::Keyring;
use queuewright_replication::{Dialer, Duplex, Node};
use serde_json::{from_slice, json, to_vec};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SetOnce};

use super::rebirth::Rebirth;
use crate::backup;
use crate::broker::Broker;
use crate::http::{Body, accept, plain, streamed};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Anyone who can reach the port can start a handshake.
const MAX_HANDSHAKES: usize = 256;
const MAX_BODY_BYTES: usize = 1 << 20;

pub struct Control {
    pub node: Node,
    pub broker: Arc<SetOnce<Broker>>,
    pub tls_dir: PathBuf,
    pub data_dir: PathBuf,
    pub keyring: Keyring,
    pub restoring: Mutex<Option<RestoreProgress>>,
    /// Set when the process should stop, change its files and start again.
    pub rebirth: SetOnce<Rebirth>,
}

pub fn dialer(tls_dir: PathBuf) -> Dialer {
    Arc::new(move |address| {
        let credentials = Credentials::from_directory(&tls_dir).map_err(io::Error::other);
        async move { Ok(Box::new(credentials?.connect(&address, PEER_PROTOCOL).await?) as Box<dyn Duplex>) }.boxed()
    })
}

fn failed(error: anyhow::Error) -> Response<Body> {
    match error.downcast_ref::<NotUnderstood>() {
        Some(what) => plain(StatusCode::UNPROCESSABLE_ENTITY, json!(what).to_string()),
        None => plain(StatusCode::SERVICE_UNAVAILABLE, format!("{error:#}")),
    }
}

impl Control {
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
        loop {
            let (stream, from) = accept(&listener).await;
            let (control, handshakes) = (self.clone(), handshakes.clone());
            tokio::spawn(async move {
                if let Err(error) = control.connection(stream, &handshakes).await {
                    tracing::debug!(%from, %error, "a control connection ended");
                }
            });
        }
    }

    async fn connection(self: &Arc<Self>, stream: TcpStream, handshakes: &Semaphore) -> anyhow::Result<()> {
        let place = handshakes.try_acquire()?;
        // Otherwise a connection from a pod that vanished would be kept for ever.
        rustix::net::sockopt::set_socket_keepalive(&stream, true)?;
        let credentials = Credentials::from_directory(&self.tls_dir)?;
        let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, credentials.accept(stream)).await??;
        drop(place);
        if stream.get_ref().1.alpn_protocol() == Some(PEER_PROTOCOL) {
            return Ok(self.node.serve_peer(stream).await?);
        }
        let service = service_fn(|request| async { Ok::<_, !>(self.answer(request).await.unwrap_or_else(failed)) });
        Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?)
    }

    async fn answer(self: &Arc<Self>, request: Request<Incoming>) -> anyhow::Result<Response<Body>> {
        let (parts, body) = request.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|error| anyhow!(error))?.to_bytes();
        let broker = || self.broker.get().context("the broker is not ready");
        let json = match parts.uri.path() {
            path::STATUS => to_vec(&self.status()),
            path::INITIALIZE => {
                ensure!(!self.is_restoring(), "a restore is running");
                self.node.initialize().await?;
                to_vec(&self.status())
            }
            path::SET_ROSTER => to_vec(&broker()?.node.set_roster(from_slice(&body)?).await?),
            path::RECOVER => to_vec(&self.recover(from_slice(&body)?)?),
            path::BACKUP => return Ok(streamed(self.node.backup(broker()?.account.in_arn()).await?)),
            path::RESTORE => {
                to_vec(&self.restore(from_slice(&body).ok().context("the order is not in this version's format")?))
            }
            path::DECLARE_QUEUE => to_vec(&broker()?.declare(&read_whole(&body)?).await?),
            path::RELEASE_QUEUE => {
                let Release { owner, destroy } = from_slice(&body)?;
                to_vec(&broker()?.release(owner, destroy.as_deref()).await?)
            }
            path::LIST_QUEUES => to_vec(&broker()?.managed_queues().await?),
            path::DECLARE_IDENTITY => to_vec(&broker()?.declare_identity(&read_whole(&body)?).await?),
            path::DELETE_IDENTITY => {
                let (owner, uid) = from_slice(&body)?;
                to_vec(&broker()?.delete_identity(owner, uid).await?)
            }
            path::LIST_IDENTITIES => to_vec(&broker()?.identities().await?),
            _ => bail!("this broker does not know that call"),
        };
        Ok(plain(StatusCode::OK, json?))
    }

    fn status(&self) -> Status {
        Status { ready: self.broker.initialized(), ..self.node.status() }
    }

    fn recover(&self, cluster_id: &str) -> anyhow::Result<()> {
        if self.status().cluster_id.as_deref() == Some(cluster_id) {
            ensure!(!self.node.in_touch(), "this replica has only just started, or is in touch with a majority");
            let _ = self.rebirth.set(Rebirth::Recover);
        }
        Ok(())
    }

    fn is_restoring(&self) -> bool {
        matches!(*self.restoring.lock(), Some(RestoreProgress::Running { .. } | RestoreProgress::NotEmpty))
    }

    fn restore(self: &Arc<Self>, order: Restore) -> RestoreProgress {
        let mut restoring = self.restoring.lock();
        if self.node.cluster_id().is_some() {
            return RestoreProgress::NotEmpty;
        }
        if let Some(progress) =
            restoring.take_if(|progress| matches!(progress, RestoreProgress::Failed(_))).or(restoring.clone())
        {
            return progress;
        }
        let (control, watcher) = (self.clone(), self.clone());
        tokio::spawn(async move {
            let progress = move |done_bytes, total_bytes| {
                *watcher.restoring.lock() = Some(RestoreProgress::Running { done_bytes, total_bytes })
            };
            let result = backup::unpack(&order, &control.data_dir, control.keyring.clone(), progress).await;
            *control.restoring.lock() = Some(match result {
                Ok(()) => RestoreProgress::NotEmpty,
                Err(ref error) => RestoreProgress::Failed(format!("{error:#}")),
            });
            if result.is_ok() {
                let _ = control.rebirth.set(Rebirth::Restored);
            }
        });
        restoring.insert(RestoreProgress::Running { done_bytes: 0, total_bytes: 0 }).clone()
    }
}
