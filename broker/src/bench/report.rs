//! The figures of a run.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

use super::workers::Run;

#[derive(Clone, Copy)]
pub enum Step {
    Send,
    Receive,
    Delete,
}

/// In microseconds, for each step.
pub struct Latencies([Histogram<u64>; 3]);

impl Latencies {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| Histogram::new_with_max(3_600_000_000, 3).expect("the bounds are valid")))
    }

    pub fn record(&mut self, step: Step, took: Duration) {
        self.0[step as usize].saturating_record(took.as_micros() as u64);
    }
}

#[derive(Serialize)]
struct Percentiles {
    p50_ms: f64,
    p99_ms: f64,
    max_ms: f64,
}

#[derive(Serialize)]
pub struct Report {
    /// Deleted, or with no consumers sent, from the start until the last of them.
    messages_per_second: u64,
    seconds: f64,
    sent: u64,
    deleted: u64,
    lost: u64,
    duplicates: u64,
    altered: u64,
    out_of_order: u64,
    retries: u64,
    send: Percentiles,
    receive: Percentiles,
    delete: Percentiles,
}

impl Report {
    pub fn of(run: &Run<'_>) -> Self {
        let (ledger, fill) = (run.ledger.borrow(), run.args.consumers == 0);
        let seconds = (run.last_progress.get() - run.started).as_secs_f64();
        let [send, receive, delete] = run.latencies.borrow().0.each_ref().map(|all| {
            let at = |quantile| all.value_at_quantile(quantile) as f64 / 1000.0;
            Percentiles { p50_ms: at(0.5), p99_ms: at(0.99), max_ms: at(1.0) }
        });
        Self {
            messages_per_second: (if fill { ledger.sent } else { ledger.deleted } as f64 / seconds) as u64,
            seconds,
            sent: ledger.sent,
            deleted: ledger.deleted,
            lost: if fill { 0 } else { ledger.lost() },
            duplicates: ledger.duplicates,
            altered: ledger.altered,
            out_of_order: ledger.out_of_order,
            retries: run.retries.get(),
            send,
            receive,
            delete,
        }
    }

    /// SQS allows duplicates.
    pub fn is_sound(&self) -> bool {
        self.lost + self.altered + self.out_of_order == 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            messages_per_second, seconds, sent, deleted, lost, duplicates, altered, out_of_order, retries, ..
        } = self;
        writeln!(f, "{messages_per_second} messages a second over {seconds:.1} s")?;
        writeln!(
            f,
            "sent {sent}, deleted {deleted}, lost {lost}, duplicates {duplicates}, altered {altered}, out of order {out_of_order}, retries {retries}"
        )?;
        writeln!(f, "\n{:8}{:>10}{:>10}{:>10}", "ms", "p50", "p99", "max")?;
        for (name, Percentiles { p50_ms, p99_ms, max_ms }) in
            [("send", &self.send), ("receive", &self.receive), ("delete", &self.delete)]
        {
            writeln!(f, "{name:8}{p50_ms:10.2}{p99_ms:10.2}{max_ms:10.2}")?;
        }
        Ok(())
    }
}
