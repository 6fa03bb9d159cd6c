//! `queuewright relay`: moves messages from a queue at one SQS endpoint to a queue at another.
//!
//! ```text
//! dispatch -> many trips at once, each: receive -> lease (kept hidden) -> send, in waves -> delete
//! ```
//!
//! The relay stores nothing. A message is in the source until the destination has acknowledged it, so a kill loses none.

mod args;
mod dispatch;
mod ends;
mod lease;
mod outbound;
mod trip;
mod trouble;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Context;
use tokio_util::sync::CancellationToken;

pub use self::args::Args;
use self::ends::End;
use self::trouble::Trouble;
use crate::signals::told_to_stop;
use crate::terminal;

/// What every trip shares.
struct Relay {
    source: End,
    destination: End,
    visibility_secs: u32,
    drains: bool,
    /// No receive and no retry begins once this is cancelled.
    stopping: CancellationToken,
    /// Messages that are acknowledged by the destination and deleted from the source.
    moved: AtomicU64,
    /// Messages that are hidden in the source by this process.
    held: AtomicU64,
    receiving: Trouble,
    sending: Trouble,
    deleting: Trouble,
    hiding: Trouble,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (from, to) = (args.from.resolve()?, args.to.resolve()?);
    let (source, destination) = tokio::join!(End::open(from), End::open(to));
    let source = source.context("cannot use the source")?;
    let destination = destination.context("cannot use the destination")?;
    ends::check(&source, &destination).await?;

    let route = format!("from {source} to {destination}");
    let relay = Arc::new(Relay {
        source,
        destination,
        visibility_secs: args.visibility_timeout,
        drains: args.drain,
        stopping: told_to_stop()?,
        moved: AtomicU64::new(0),
        held: AtomicU64::new(0),
        receiving: Trouble::with("receive from the source"),
        sending: Trouble::with("send to the destination"),
        deleting: Trouble::with("delete from the source"),
        hiding: Trouble::with("keep messages hidden in the source"),
    });
    tracing::info!("relaying {route}");
    let result = dispatch::run(&relay, args.concurrency.into()).await;
    let moved = terminal::count(relay.moved.load(Relaxed), "message");
    result.and(terminal::say(&format!("Relayed {moved} {route}")))
}
