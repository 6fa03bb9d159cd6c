//! The network between replicas: a proxy in front of each, which knows a caller by its certificate.

use std::collections::BTreeSet;
use std::sync::Arc;

use queuewright_control::Credentials;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub struct Links {
    pub credentials: Credentials,
    /// Each replica's, by slot.
    pub certificates: Vec<CertificateDer<'static>>,
    /// Nothing flows from the first slot to the second. As with TCP, what was held up arrives once the link is back.
    pub cut: watch::Sender<BTreeSet<(usize, usize)>>,
}

impl Links {
    pub async fn proxy(self: Arc<Self>, listener: TcpListener, to: usize, target: String) {
        while let Ok((stream, _)) = listener.accept().await {
            let (links, target) = (self.clone(), target.clone());
            tokio::spawn(async move { links.carry(stream, to, &target).await });
        }
    }

    async fn carry(&self, stream: TcpStream, to: usize, target: &str) -> std::io::Result<()> {
        let caller = self.credentials.accept(stream).await?;
        let tls = caller.get_ref().1;
        let certificate = &tls.peer_certificates().unwrap()[0];
        let from = self.certificates.iter().position(|known| known == certificate).unwrap_or(usize::MAX);
        let callee = self.credentials.connect(target, tls.alpn_protocol().unwrap()).await?;
        let ((from_caller, to_caller), (from_callee, to_callee)) = (tokio::io::split(caller), tokio::io::split(callee));
        tokio::select! {
            ended = self.pump(from_caller, to_callee, (from, to)) => ended,
            ended = self.pump(from_callee, to_caller, (to, from)) => ended,
        }
    }

    async fn pump(
        &self,
        mut input: impl AsyncRead + Unpin,
        mut output: impl AsyncWrite + Unpin,
        link: (usize, usize),
    ) -> std::io::Result<()> {
        let (mut buffer, mut cut) = (vec![0; 64 << 10], self.cut.subscribe());
        loop {
            let read = input.read(&mut buffer).await;
            drop(cut.wait_for(|cut| !cut.contains(&link)).await);
            match read? {
                0 => return Ok(()),
                count => output.write_all(&buffer[..count]).await.and(output.flush().await)?,
            }
        }
    }
}
