//! Sending a message for each line, in batches. The first failure stops it, and it says just which lines are left.

use std::path::Path;

use anyhow::{Context, anyhow};
use futures::StreamExt;
use futures::stream::FuturesOrdered;
use queuewright_model::limits;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;

use super::envelope::{Entry, Envelope};
use super::input::{Body, Input};
use crate::client::Session;
use crate::exit::Exit;
use crate::progress::Progress;
use crate::signals;
use crate::terminal::{self, Output, count};
use crate::verbs::queue::QueueName;

/// Each may be a mebibyte long.
const LINES_READ_AHEAD: usize = 256;
const LINES_NAMED: usize = 30;

pub struct Lines<'a> {
    pub session: &'a Session,
    pub queue: &'a QueueName,
    pub envelope: &'a Envelope,
    pub concurrency: usize,
    pub output: &'a Output,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Request<'a> {
    queue_url: &'a str,
    entries: Vec<Entry<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Reply {
    successful: Vec<Outcome>,
    failed: Vec<Outcome>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Outcome {
    id: String,
    message_id: String,
    sequence_number: String,
    message: String,
}

#[derive(Default)]
struct Tally {
    sent: u64,
    ids: Vec<String>,
    /// The last line that a call has been made for.
    reached: u64,
    /// Those up to it that were refused, or got no answer.
    unsent: Vec<u64>,
    repeated: u64,
    duplicates: u64,
    highest_sequence_number: String,
    failure: Option<anyhow::Error>,
}

/// Lines as they are read, on a thread of their own since a pipe may keep it waiting.
struct Batches {
    lines: mpsc::Receiver<anyhow::Result<Body>>,
    held_over: Option<anyhow::Result<Body>>,
    envelope_bytes: usize,
}

impl Lines<'_> {
    pub async fn send(&self, path: Option<&Path>, max_bytes: usize) -> anyhow::Result<()> {
        // A file can be read twice, so none of it is sent unless all of it is sound.
        let total = path.filter(|path| path.is_file()).map(|path| {
            let mut input = Input::open(Some(path), max_bytes)?;
            std::iter::from_fn(|| input.next_line().transpose()).try_fold(0, |lines, line| line.map(|_| lines + 1))
        });
        let total: Option<u64> = total.transpose().context("nothing was sent")?;
        let mut batches = Batches::read(Input::open(path, max_bytes)?, self.envelope.bytes());
        let (mut tally, told_to_stop) = (Tally::default(), signals::told_to_stop()?);
        let progress =
            if total.is_some() { Progress::new("messages sent") } else { Progress::counting("messages sent") };
        if let Some(total) = total {
            progress.set(0, total);
        }

        let (mut calls, mut taken, mut has_more) = (FuturesOrdered::new(), 0, true);
        loop {
            let goes_on = has_more && tally.failure.is_none();
            // Connections take a moment to make, and a mistake in the flags shows in the first answer.
            let room = if tally.sent == 0 { 1 } else { self.concurrency };
            tokio::select! {
                biased;
                () = told_to_stop.cancelled(), if goes_on => tally.fail(Exit::Interrupted.because("interrupted")),
                Some((lines, answer)) = calls.next() => {
                    tally.add(lines, answer, self.output.is_json());
                    // A count would be in the way of someone who is typing.
                    if tally.sent > 100 {
                        progress.reach(tally.sent);
                    }
                }
                batch = batches.next(), if goes_on && calls.len() < room => match batch {
                    Ok(batch) if batch.is_empty() => has_more = false,
                    Ok(batch) => {
                        let (lines, first, stop): (Vec<u64>, _, _) = (batch.iter().map(|body| body.line).collect(), taken + 1, &told_to_stop);
                        taken += batch.len() as u64;
                        calls.push_back(async move { (lines, signals::with_grace(stop, self.call(batch, first)).await) });
                    }
                    Err(error) => tally.fail(error),
                },
                else => break,
            }
        }
        drop(progress);
        self.report(tally)
    }

    async fn call(&self, batch: Vec<Body>, first_ordinal: u64) -> (anyhow::Result<Reply>, bool) {
        let entries = batch
            .iter()
            .zip(first_ordinal..)
            .map(|(body, ordinal)| self.envelope.entry(body.line, &body.text, Some(ordinal)));
        let request = Request { queue_url: &self.queue.path, entries: entries.collect() };
        self.session.call_noting_repeats("SendMessageBatch", request).await
    }

    fn report(&self, tally: Tally) -> anyhow::Result<()> {
        let Tally { sent, ids, reached, unsent, repeated, duplicates, failure, .. } = tally;
        if repeated > 0 && !self.queue.is_fifo() {
            terminal::note(&format!(
                "{} had to be tried again, so the queue may hold some twice.",
                count(repeated, "message")
            ));
        }
        if duplicates > 0 {
            terminal::note(&format!(
                "The queue dropped {}, having had the same body or deduplication id just before.",
                count(duplicates, "duplicate")
            ));
        }
        let mut document = json!({"Sent": sent, "MessageIds": ids});
        if failure.is_some() {
            document["UnsentLines"] = json!(unsent);
            document["LastLineTried"] = reached.into();
        }
        let printed = self.output.result(document, &format!("Sent {} to {}.", count(sent, "message"), self.queue));
        let Some(failure) = failure else { return printed };
        if sent == 0 {
            return Err(failure);
        }
        let mut named: Vec<_> = unsent.iter().take(LINES_NAMED).map(u64::to_string).collect();
        named.extend((unsent.len() > LINES_NAMED).then(|| format!("{} more", unsent.len() - LINES_NAMED)));
        let besides =
            if named.is_empty() { String::new() } else { format!(", and these lines failed: {}", named.join(", ")) };
        let exit = if Exit::of(&failure) == Exit::Interrupted { Exit::Interrupted } else { Exit::Partial };
        Err(exit.because(format!("{failure:#}\nNothing after line {reached} was sent{besides}")))
    }
}

impl Tally {
    fn fail(&mut self, error: anyhow::Error) {
        self.failure.get_or_insert(error);
    }

    fn add(&mut self, lines: Vec<u64>, answer: Option<(anyhow::Result<Reply>, bool)>, keeps_ids: bool) {
        let (reply, is_repeat) = answer.unwrap_or_else(|| (Err(Exit::Interrupted.because("interrupted")), true));
        self.reached = lines.last().copied().unwrap_or(self.reached);
        self.repeated += if is_repeat { lines.len() as u64 } else { 0 };
        let Reply { successful, failed } = match reply {
            Ok(reply) => reply,
            Err(error) => {
                self.unsent.extend(lines);
                return self.fail(error);
            }
        };
        for Outcome { id, message, .. } in failed {
            self.unsent.extend(id.parse::<u64>().ok());
            self.fail(anyhow!("the broker refused line {id}: {message}"));
        }
        for Outcome { message_id, sequence_number, .. } in successful {
            self.sent += 1;
            // A duplicate is answered with the number of the original. All have twenty digits, so they sort as text.
            if sequence_number > self.highest_sequence_number {
                self.highest_sequence_number = sequence_number;
            } else if !sequence_number.is_empty() {
                self.duplicates += 1;
            }
            self.ids.extend(keeps_ids.then_some(message_id));
        }
    }
}

impl Batches {
    fn read(mut input: Input, envelope_bytes: usize) -> Self {
        let (sender, lines) = mpsc::channel(LINES_READ_AHEAD);
        std::thread::spawn(move || {
            while let Some(line) = input.next_line().transpose() {
                let is_last = line.is_err();
                if sender.blocking_send(line).is_err() || is_last {
                    break;
                }
            }
        });
        Self { lines, held_over: None, envelope_bytes }
    }

    /// Waits for one line but not for more, so that `tail -f` is sent as it comes. Empty at the end.
    async fn next(&mut self) -> anyhow::Result<Vec<Body>> {
        let mut next = match self.held_over.take() {
            Some(line) => Some(line),
            None => self.lines.recv().await,
        };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(line) = next {
            bytes += line.as_ref().map_or(limits::BATCH_BYTES, |body| body.text.len() + self.envelope_bytes);
            if !batch.is_empty() && (batch.len() == limits::BATCH_ENTRIES || bytes > limits::BATCH_BYTES) {
                self.held_over = Some(line);
                break;
            }
            batch.push(line?);
            next = self.lines.try_recv().ok();
        }
        Ok(batch)
    }
}
