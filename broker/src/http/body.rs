//! Bodies in memory, and the cap on all of them together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use queuewright_wire::{Error, ErrorKind};

/// A 1 MiB message can take six times that when every character is escaped.
const MAX_BODY_BYTES: usize = 8 << 20;
/// Bodies this small are bounded well enough by the cap on connections. Leaving them out means that large sends
/// cannot keep deletes from getting through.
const FREE_BYTES: usize = 4 << 10;

/// Counts the request and response bodies that are in memory.
pub struct Budget {
    used: AtomicUsize,
    limit: usize,
}

pub struct Held {
    bytes: Bytes,
    counted: usize,
    budget: Arc<Budget>,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), limit })
    }

    pub fn check(&self) -> Result<(), Error> {
        match self.used.load(Ordering::Relaxed) <= self.limit {
            true => Ok(()),
            false => {
                Err(ErrorKind::ServiceUnavailable.with("The broker is holding too many request bytes. Try again."))
            }
        }
    }

    /// Counts `bytes` until the result is dropped.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Held {
        let mut held = Held { bytes: Bytes::new(), counted: 0, budget: self.clone() };
        held.count(bytes);
        held
    }

    /// Counts a response until it has been written.
    pub fn hold(self: &Arc<Self>, response: Vec<u8>) -> Bytes {
        if response.len() <= FREE_BYTES {
            return response.into();
        }
        let mut held = self.reserve(response.capacity());
        held.bytes = response.into();
        Bytes::from_owner(held)
    }
}

impl Held {
    fn count(&mut self, bytes: usize) {
        let more = if bytes > FREE_BYTES { bytes.saturating_sub(self.counted) } else { 0 };
        if more > 0 {
            self.budget.used.fetch_add(more, Ordering::Relaxed);
            self.counted += more;
        }
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.counted > 0 {
            self.budget.used.fetch_sub(self.counted, Ordering::Relaxed);
        }
    }
}

/// Bytes count as they arrive, so a client cannot reserve room just by promising to send.
pub async fn read(mut body: Incoming, budget: &Arc<Budget>, timeout: Duration) -> Result<Held, Error> {
    let too_large =
        || ErrorKind::RequestTooLarge.with(format!("A request cannot be longer than {MAX_BODY_BYTES} bytes."));
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let collect = async {
        let (mut held, mut joined) = (budget.reserve(0), Vec::new());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| ErrorKind::Malformed.with("The request's body is incomplete."))?;
            let Ok(chunk) = frame.into_data() else { continue };
            let total = joined.len() + chunk.len();
            if total > MAX_BODY_BYTES {
                return Err(too_large());
            }
            held.count(total);
            if held.counted > 0 {
                budget.check()?;
            }
            if joined.is_empty() && body.is_end_stream() {
                held.bytes = chunk;
                return Ok(held);
            }
            joined.extend_from_slice(&chunk);
        }
        held.bytes = joined.into();
        Ok(held)
    };
    let too_slow = |_| ErrorKind::RequestTimeout.with("The request's body did not arrive in time.");
    tokio::time::timeout(timeout, collect).await.map_err(too_slow)?
}
