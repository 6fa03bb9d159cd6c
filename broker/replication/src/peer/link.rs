//! The calling end of a connection to one peer.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};

use super::{Hello, Request, Response, SHARD, read_frame, write_frame};
use crate::Node;
use crate::node::{Core, Leader};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

pub trait Duplex: AsyncRead + AsyncWrite + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Duplex for T {}

/// Opens an authenticated connection to an address, whose other end reaches [`Node::serve_peer`].
pub type Dialer = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Box<dyn Duplex>>> + Send + Sync>;

/// Connects when needed. A call that fails or is dropped takes the connection with it, so answers never get mixed up.
pub(crate) struct Link {
    pub core: Arc<Core>,
    pub to: Option<u64>,
    address: String,
    stream: Option<Box<dyn Duplex>>,
    /// For a link to the leader, the term in which it was made.
    term: u64,
}

impl Link {
    pub fn new(core: &Arc<Core>, to: Option<u64>, address: &str) -> Self {
        Self { core: core.clone(), to, address: address.to_owned(), stream: None, term: 0 }
    }

    /// The link in `slot`, replaced if the leader has changed or been elected again, perhaps after a restart.
    pub fn to_leader<'a>(slot: &'a mut Option<Self>, node: &Node, leader: &Leader) -> &'a mut Self {
        slot.take_if(|link| (link.to, link.term, &link.address) != (Some(leader.id), leader.term, &leader.address));
        slot.get_or_insert_with(|| Self {
            term: leader.term,
            ..Self::new(&node.core, Some(leader.id), &leader.address)
        })
    }

    pub fn disconnect(&mut self) {
        self.stream = None;
    }

    pub async fn send(&mut self, request: Request) -> io::Result<()> {
        let mut stream = self.take_stream().await?;
        write_frame(&mut stream, &request).await?;
        self.stream = Some(stream);
        Ok(())
    }

    pub async fn call(&mut self, request: Request) -> io::Result<Response> {
        let mut stream = self.take_stream().await?;
        write_frame(&mut stream, &request).await?;
        drop(request);
        let response = read_frame(&mut stream).await?;
        self.stream = Some(stream);
        Ok(response)
    }

    async fn take_stream(&mut self) -> io::Result<Box<dyn Duplex>> {
        if let Some(stream) = self.stream.take() {
            return Ok(stream);
        }
        let dialer = self.core.dialer.as_ref().ok_or_else(|| io::Error::other("this broker has no control port"))?;
        let mut stream = tokio::time::timeout(CONNECT_TIMEOUT, dialer(self.address.clone())).await??;
        let hello = Hello { shard: SHARD, cluster_id: self.core.note().cluster_id, from: self.core.id, to: self.to };
        write_frame(&mut stream, &hello).await?;
        Ok(stream)
    }
}
