//! `queuewright probe`. The kubelet cannot reach a pod's loopback, and the image has no other program that could.

use std::net::SocketAddr;

use anyhow::ensure;
use http::{Request, header};
use http_body_util::Full;

use crate::client::Origin;
use crate::http::url_of;

#[derive(clap::Args)]
pub struct Args {
    /// Where the broker or sidecar listens
    #[arg(long, env = "QUEUEWRIGHT_LISTEN", default_value = "127.0.0.1:9324", value_name = "IP:PORT")]
    listen: SocketAddr,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let origin = Origin::new(&url_of("http", args.listen), None)?;
    let request = Request::get("/readyz").header(header::HOST, origin.host()).body(Full::default())?;
    ensure!(
        origin.connect().await?.send_request(request).await?.status().is_success(),
        "it is not ready. Its log says why"
    );
    Ok(())
}
