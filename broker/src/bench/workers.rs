//! One producer, and one consumer. Requests are written by hand, since the bodies need no escaping.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::ledger::{Label, Ledger};
use super::report::{Latencies, Step};
use super::{Args, GIVE_UP_AFTER};
use crate::client::{Connection, is_passing};

pub struct Run<'a> {
    pub args: &'a Args,
    /// As a JSON string.
    pub url: String,
    pub ledger: RefCell<Ledger>,
    pub latencies: RefCell<Latencies>,
    pub retries: Cell<u64>,
    pub started: Instant,
    pub last_progress: Cell<Instant>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Reply<'a> {
    #[serde(borrow)]
    messages: Vec<Message<'a>>,
    failed: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Message<'a> {
    #[serde(borrow)]
    body: Cow<'a, str>,
    #[serde(borrow)]
    receipt_handle: Cow<'a, str>,
}

fn parse(json: &[u8]) -> anyhow::Result<Reply<'_>> {
    let reply: Reply =
        if json.is_empty() { Reply::default() } else { serde_json::from_str(std::str::from_utf8(json)?)? };
    match reply.failed.first() {
        Some(failure) => bail!("an entry of a batch failed: {failure}"),
        None => Ok(reply),
    }
}

impl Run<'_> {
    pub async fn produce(&self, producer: u32, mut connection: Connection) -> anyhow::Result<()> {
        let Args { batch, messages, seconds, size, .. } = *self.args;
        // Deduplication ids must not meet those of an earlier run on the same queue.
        let run_id = rand::random::<u32>();
        while messages.is_some() || self.started.elapsed().as_secs() < seconds {
            let labels = self.ledger.borrow_mut().issue(producer, batch, messages);
            if labels.is_empty() {
                break;
            }
            let write_message = |label: &Label, out: &mut Vec<u8>| {
                let ledger = self.ledger.borrow();
                out.extend_from_slice(br#""MessageBody":""#);
                ledger.write_body(*label, out);
                out.push(b'"');
                ledger.group(*label).map_or(Ok(()), |group| {
                    write!(
                        out,
                        r#","MessageGroupId":"{group}","MessageDeduplicationId":"{run_id:x}-{producer}-{}""#,
                        label.1
                    )
                })
            };
            let action = if batch == 1 { "SendMessage" } else { "SendMessageBatch" };
            parse(
                &self
                    .call(&mut connection, Step::Send, action, || self.request(&labels, size as usize, write_message))
                    .await?,
            )?;
            labels.into_iter().for_each(|label| self.ledger.borrow_mut().acknowledge(label));
            self.last_progress.set(Instant::now());
        }
        Ok(())
    }

    /// In a drain, this returns at the first receive that finds nothing.
    pub async fn consume(&self, mut connection: Connection) -> anyhow::Result<()> {
        let receive =
            format!(r#"{{"QueueUrl":{},"MaxNumberOfMessages":{},"WaitTimeSeconds":1}}"#, self.url, self.args.batch);
        let action = if self.args.batch == 1 { "DeleteMessage" } else { "DeleteMessageBatch" };
        loop {
            let received =
                self.call(&mut connection, Step::Receive, "ReceiveMessage", || Ok(receive.clone().into())).await?;
            let messages = parse(&received)?.messages;
            match (messages.len(), self.args.producers) {
                (0, 0) => return Ok(()),
                (0, _) => continue,
                _ => {}
            }
            let labels: Vec<_> =
                messages.iter().map(|message| self.ledger.borrow_mut().receive(&message.body)).collect();
            let write_handle = |message: &Message<'_>, out: &mut Vec<u8>| {
                out.extend_from_slice(br#""ReceiptHandle":"#);
                Ok(serde_json::to_writer(out, &message.receipt_handle)?)
            };
            parse(
                &self.call(&mut connection, Step::Delete, action, || self.request(&messages, 0, write_handle)).await?,
            )?;
            labels.into_iter().for_each(|label| self.ledger.borrow_mut().delete(label));
            self.last_progress.set(Instant::now());
        }
    }

    /// A single call's request or a batch's, whose members `write` supplies.
    fn request<T>(
        &self,
        items: &[T],
        item_bytes: usize,
        write: impl Fn(&T, &mut Vec<u8>) -> std::io::Result<()>,
    ) -> std::io::Result<Vec<u8>> {
        let mut out = Vec::with_capacity(256 + items.len() * (item_bytes + 128));
        write!(out, r#"{{"QueueUrl":{},"#, self.url)?;
        if self.args.batch == 1 {
            write(&items[0], &mut out)?;
        } else {
            out.extend_from_slice(br#""Entries":"#);
            for (id, item) in items.iter().enumerate() {
                write!(out, r#"{}{{"Id":"{id}","#, if id == 0 { '[' } else { ',' })?;
                write(item, &mut out)?;
                out.push(b'}');
            }
            out.push(b']');
        }
        out.push(b'}');
        Ok(out)
    }

    /// Tries again as an SDK would, so that a run can go on through a failover.
    async fn call(
        &self,
        connection: &mut Connection,
        step: Step,
        action: &str,
        request: impl Fn() -> std::io::Result<Vec<u8>>,
    ) -> anyhow::Result<Bytes> {
        let started = Instant::now();
        loop {
            match connection.call_raw(action, request()?).await {
                Ok(reply) => {
                    self.latencies.borrow_mut().record(step, started.elapsed());
                    return Ok(reply);
                }
                Err(error) if is_passing(&error) && started.elapsed() < GIVE_UP_AFTER => {
                    self.retries.update(|retries| retries + 1)
                }
                Err(error) => return Err(error).with_context(|| format!("{action} failed")),
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
