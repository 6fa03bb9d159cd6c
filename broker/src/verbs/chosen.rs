//! Deleting or redriving just the messages that match. The search ends before anything changes, so that what the user
//! agreed to is what is done, and a redriven message that fails again is not taken a second time.

use std::collections::BTreeMap;
use std::fmt::Display;

use clap::{ArgGroup, value_parser};
use queuewright_model::limits;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::queue::QueueName;
use super::search::{Filter, Listing, Search, text};
use crate::client::{Purpose, Session, Target};
use crate::exit::Exit;
use crate::progress::Progress;
use crate::signals;
use crate::terminal::{self, Consent, Output, count};

const HANDLES_IN_A_CALL: usize = *limits::CHOSEN_MESSAGES.end() as usize;
const SAMPLES: usize = 10;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("choice").args(["id", "state", "body", "attribute"]).multiple(true).required(true))]
pub struct DeleteArgs {
    #[command(flatten)]
    choice: Choice,
}

/// What `delete` and `redrive` have in common.
#[derive(clap::Args)]
pub struct Choice {
    /// Its name, URL or ARN
    pub queue: QueueName,
    #[command(flatten)]
    pub consent: Consent,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    filter: Filter,
    /// Only the oldest N that match
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    pub target: Target,
}

pub enum Deed<'a> {
    Delete,
    Redrive { to: Option<&'a QueueName> },
}

struct Chosen {
    id: String,
    handle: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    #[serde(default)]
    failed: Vec<Refused>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Refused {
    #[serde(skip_serializing)]
    handle: String,
    #[serde(skip_deserializing)]
    message_id: String,
    code: String,
    #[serde(default)]
    message: String,
}

#[derive(Default)]
struct Tally {
    done: u64,
    failed: Vec<Refused>,
}

pub async fn delete(DeleteArgs { choice }: DeleteArgs) -> anyhow::Result<()> {
    let session = choice.target.open(Purpose::Queue(&choice.queue.name)).await?;
    choice.carry_out(&session, Deed::Delete).await
}

/// As in "from dead to jobs".
pub fn route(from: impl Display, to: Option<impl Display>) -> String {
    to.map_or(format!("from {from} back to the source queues"), |to| format!("from {from} to {to}"))
}

/// The same with each queue's owner, for the question. It refuses either end if the namespace cannot mean it.
pub async fn identify_route(session: &Session, from: &QueueName, to: Option<&QueueName>) -> anyhow::Result<String> {
    let from = from.identify(session).await?;
    Ok(match to {
        Some(to) => route(from, Some(to.identify(session).await?)),
        None => route(from, to),
    })
}

impl Choice {
    pub fn is_everything(&self) -> bool {
        self.filter.is_empty() && self.limit.is_none()
    }

    pub async fn carry_out(&self, session: &Session, deed: Deed<'_>) -> anyhow::Result<()> {
        let identified = match deed {
            Deed::Delete => format!("from {}", self.queue.identify(session).await?),
            Deed::Redrive { to } => identify_route(session, &self.queue, to).await?,
        };
        let (action, [verb, past, unit], route, to) = match deed {
            Deed::Delete => {
                ("RemoveMessages", ["delete", "Deleted", "messages deleted"], format!("from {}", self.queue), None)
            }
            Deed::Redrive { to } => {
                ("RedriveMessages", ["move", "Moved", "messages moved"], route(&self.queue, to), to)
            }
        };
        let mut request = json!({"QueueUrl": self.queue.path});
        if let Some(to) = to {
            request["DestinationArn"] = to.arn(session).await?.into();
        }
        let (chosen, every_id_found) = self.find(session).await?;
        let mut tally = Tally::default();
        if !chosen.is_empty() {
            self.consent.ask(&format!("{verb} {} {identified} on {session}", count(chosen.len() as u64, "message")))?;
        }
        let ended = tally.apply(session, action, request, &chosen, Progress::new(unit)).await;
        let document = json!({"Matched": chosen.len(), past: tally.done, "Failed": tally.failed});
        let sentence = match chosen.len() {
            0 => format!("No message in {} matches.", self.queue),
            _ => format!("{past} {} {route}.", count(tally.done, "message")),
        };
        let printed = self.output.result(document, &sentence);
        ended.and(tally.verdict()).and(every_id_found).and(printed)
    }

    async fn find(&self, session: &Session) -> anyhow::Result<(Vec<Chosen>, anyhow::Result<()>)> {
        let mut search = Search::new(session, &self.queue, &self.filter, self.limit).await?;
        let (mut chosen, mut samples) = (Vec::new(), Vec::new());
        while let Some(messages) = search.next().await? {
            let field = |message: &Value, name| text(&message[name]).to_owned();
            chosen.extend(messages.iter().map(|it| Chosen { id: field(it, "MessageId"), handle: field(it, "Handle") }));
            samples.extend(messages.into_iter().take(SAMPLES - samples.len()));
        }
        let every_id_found = search.finish();
        if !self.consent.is_given() && !samples.is_empty() {
            let more = if chosen.len() > SAMPLES { "..." } else { "" };
            terminal::note(&(Listing::new(&self.queue, &self.filter).rows(&samples) + more));
        }
        Ok((chosen, every_id_found))
    }
}

impl Tally {
    /// One call at a time, which keeps the order of a FIFO group.
    async fn apply(
        &mut self,
        session: &Session,
        action: &str,
        mut request: Value,
        chosen: &[Chosen],
        progress: Progress,
    ) -> anyhow::Result<()> {
        let told_to_stop = signals::told_to_stop()?;
        for batch in chosen.chunks(HANDLES_IN_A_CALL) {
            if told_to_stop.is_cancelled() {
                return Err(Exit::Interrupted.because("interrupted. The other messages are where they were"));
            }
            request["Handles"] = batch.iter().map(|chosen| chosen.handle.as_str()).collect();
            let call = signals::with_grace(&told_to_stop, session.call_noting_repeats::<Reply>(action, &request));
            let unknown = || Exit::Interrupted.because("interrupted, with no answer to the last call");
            let (reply, is_repeat) = call.await.ok_or_else(unknown)?;
            let mut failed = reply?.failed;
            // It was the earlier try that took them.
            failed.retain(|refused| !(is_repeat && refused.code == "MessageGone"));
            for refused in &mut failed {
                let message = batch.iter().find(|chosen| chosen.handle == refused.handle);
                refused.message_id = message.map(|chosen| chosen.id.clone()).unwrap_or_default();
            }
            self.done += batch.len().saturating_sub(failed.len()) as u64;
            self.failed.extend(failed);
            progress.set(self.done + self.failed.len() as u64, chosen.len() as u64);
        }
        Ok(())
    }

    fn verdict(&self) -> anyhow::Result<()> {
        let mut by_code: BTreeMap<&str, Vec<&Refused>> = BTreeMap::new();
        self.failed.iter().for_each(|refused| by_code.entry(&refused.code).or_default().push(refused));
        let exit = match by_code.keys().collect::<Vec<_>>()[..] {
            [] => return Ok(()),
            _ if self.done > 0 => Exit::Partial,
            [&"AccessDenied"] => Exit::Denied,
            _ => Exit::Failed,
        };
        let reasons = by_code.iter().map(|(code, refused)| {
            let advice = if *code == "SourceUnknown" { " Name a queue with --to." } else { "" };
            let Refused { message_id, message, .. } = refused[0];
            let others = if refused.len() > 1 { format!(" and {} more", refused.len() - 1) } else { String::new() };
            format!("\n  {message_id}{others}: {message}{advice}")
        });
        let how_many = count(self.failed.len() as u64, "message");
        Err(exit.because(format!("{how_many} failed:{}", reasons.collect::<String>())))
    }
}
