//! Finding messages without receiving them, and showing them.

use std::collections::BTreeSet;

use clap::builder::NonEmptyStringValueParser as NonEmpty;
use queuewright_model::limits;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::queue::QueueName;
use crate::access::now_secs;
use crate::client::Session;
use crate::exit::{Exit, if_allowed};
use crate::progress::Progress;
use crate::terminal::{self, Column, Table, age, excerpt};

const PAGE: u64 = *limits::CHOSEN_MESSAGES.end() as u64;
/// What the columns before the body take.
const FIXED_WIDTH: usize = 67;

/// A message must match all that are given. None may be empty, which an unset shell variable would make it.
#[derive(clap::Args)]
#[command(next_help_heading = "Choosing messages")]
pub struct Filter {
    /// Only the messages with these ids
    #[arg(long, value_delimiter = ',', value_parser = message_id)]
    pub id: Vec<String>,
    /// Only those in this state
    #[arg(long, ignore_case = true)]
    state: Option<State>,
    /// Only those whose body contains this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmpty::new())]
    body: Option<String>,
    /// Only those with this attribute, whose value contains TEXT if that is given. `=TEXT` looks in every attribute
    #[arg(short, long, value_name = "NAME[=TEXT]", value_parser = attribute)]
    attribute: Option<(Option<String>, Option<String>)>,
}

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
enum State {
    Available,
    #[value(alias = "inflight")]
    InFlight,
    Delayed,
}

fn message_id(text: &str) -> Result<String, &'static str> {
    let id = uuid::Uuid::try_parse(text.trim()).map_err(|_| "a message's id is a UUID, as `peek` shows it");
    Ok(id?.to_string())
}

fn attribute(text: &str) -> Result<(Option<String>, Option<String>), &'static str> {
    match text.split_once('=') {
        None if !text.is_empty() => Ok((Some(text.into()), None)),
        Some((name, value)) if !value.is_empty() => Ok(((!name.is_empty()).then(|| name.into()), Some(value.into()))),
        _ => Err("give NAME, NAME=TEXT or =TEXT"),
    }
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.id.is_empty() && self.state.is_none() && self.body.is_none() && self.attribute.is_none()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    messages: Vec<Value>,
    scanned: u64,
    next_token: Option<String>,
}

/// One pass through a queue, oldest first, or one for each id.
pub struct Search<'a> {
    session: &'a Session,
    queue: &'a QueueName,
    filter: &'a Filter,
    /// The passes still to make, the present one last.
    passes: Vec<Option<&'a str>>,
    unmatched_ids: BTreeSet<&'a str>,
    wanted: u64,
    stored: Option<u64>,
    pub progress: Progress,
    pub scanned: u64,
    /// Where to go on from, once the limit has been reached.
    pub next_token: Option<String>,
}

impl<'a> Search<'a> {
    pub async fn new(
        session: &'a Session,
        queue: &'a QueueName,
        filter: &'a Filter,
        limit: Option<u64>,
    ) -> anyhow::Result<Self> {
        let stored = if_allowed(queue.attributes(session).await)?.map(|attributes| attributes.messages());
        let mut ids = BTreeSet::new();
        let mut passes: Vec<_> = filter.id.iter().map(String::as_str).filter(|id| ids.insert(*id)).map(Some).collect();
        passes.reverse();
        let stored = stored.filter(|_| passes.len() <= 1);
        let unit = "messages searched";
        Ok(Self {
            session,
            queue,
            filter,
            passes: if passes.is_empty() { vec![None] } else { passes },
            unmatched_ids: ids,
            wanted: limit.unwrap_or(u64::MAX),
            stored,
            progress: if stored.is_some() { Progress::new(unit) } else { Progress::counting(unit) },
            scanned: 0,
            next_token: None,
        })
    }

    /// The next matches, of which there may be none in a long stretch.
    pub async fn next(&mut self) -> anyhow::Result<Option<Vec<Value>>> {
        let Some(&id) = self.passes.last().filter(|_| self.wanted > 0) else { return Ok(None) };
        let (name, value) = self.filter.attribute.clone().unwrap_or_default();
        let request = json!({
            "State": self.filter.state,
            "MessageId": id,
            "BodyContains": self.filter.body,
            "AttributeName": name,
            "AttributeValue": value,
            "MaxResults": if id.is_some() { 1 } else { self.wanted.min(PAGE) },
            "NextToken": self.next_token,
        });
        let Page { messages, scanned, next_token } = self.queue.call(self.session, "PeekMessages", request).await?;
        let is_found = !messages.is_empty() && id.is_some_and(|id| self.unmatched_ids.remove(id));
        self.next_token = next_token.filter(|_| !is_found);
        if self.next_token.is_none() {
            self.passes.pop();
        }
        self.wanted = self.wanted.saturating_sub(messages.len() as u64);
        self.scanned += scanned;
        match self.stored {
            Some(stored) => self.progress.set(self.scanned, stored.max(self.scanned)),
            None => self.progress.reach(self.scanned),
        }
        Ok(Some(messages))
    }

    /// Fails if an id was looked for and not found.
    pub fn finish(self) -> anyhow::Result<()> {
        let missing: Vec<_> = self.unmatched_ids.into_iter().filter(|id| !self.passes.contains(&Some(id))).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let filters = [self.filter.state.is_some(), self.filter.body.is_some(), self.filter.attribute.is_some()];
        let matching = if filters.contains(&true) { " matching" } else { "" };
        Err(Exit::NotFound.because(format!("{} holds no{matching} message {}", self.queue, missing.join(" or "))))
    }
}

/// A line for each message.
pub struct Listing<'a> {
    table: Table,
    sought: Option<&'a str>,
    shows_group: bool,
    body_width: usize,
}

impl<'a> Listing<'a> {
    pub fn new(queue: &QueueName, filter: &'a Filter) -> Self {
        use Column::{Number, Text};
        let (shows_group, columns) = (queue.is_fifo(), [Text("ID"), Text("STATE"), Number("AGE"), Number("RECEIVES")]);
        let columns = columns.into_iter().chain(shows_group.then_some(Text("GROUP"))).chain([Text("BODY")]);
        let taken = FIXED_WIDTH + if shows_group { 14 } else { 0 };
        let body_width = terminal::width().map_or(100, |width| width.saturating_sub(taken).max(30));
        Self { table: Table::new(columns), sought: filter.body.as_deref(), shows_group, body_width }
    }

    pub fn rows(&mut self, messages: &[Value]) -> String {
        self.table.rows(messages.iter().map(|message| {
            let attribute = |name| text(&message["Attributes"][name]);
            let sent_at_secs = attribute("SentTimestamp").parse::<u64>().unwrap_or(0) / 1000;
            let mut row = vec![
                text(&message["MessageId"]).to_owned(),
                text(&message["State"]).to_owned(),
                age(now_secs().saturating_sub(sent_at_secs)),
                attribute("ApproximateReceiveCount").to_owned(),
            ];
            row.extend(self.shows_group.then(|| attribute("MessageGroupId").to_owned()));
            row.push(excerpt(text(&message["Body"]), self.sought, self.body_width));
            row
        }))
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
