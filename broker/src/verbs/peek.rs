//! `queuewright peek`. It prints each page as it comes, so a queue of any size takes little memory.

use clap::builder::BoolishValueParser as Boolish;
use clap::value_parser;
use jiff::Timestamp;
use serde_json::Value;

use super::queue::QueueName;
use super::search::{Filter, Listing, Search, text};
use crate::client::{Purpose, Target};
use crate::terminal::{self, Output, count, json, line, lines, print};

const DEFAULT_LIMIT: u64 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Its name, URL or ARN
    queue: QueueName,
    /// How many messages to show [default: 20]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Show every one that matches
    #[arg(long, value_parser = Boolish::new(), conflicts_with = "limit")]
    all: bool,
    /// Go on from where an earlier page ended
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true, conflicts_with = "id")]
    after: Option<String>,
    /// Show whole bodies and every attribute, as --id does
    #[arg(long, value_parser = Boolish::new())]
    full: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { queue, limit, all, after, full, output, filter, target }: Args) -> anyhow::Result<()> {
    let session = target.open(Purpose::Queue(&queue.name)).await?;
    queue.check_scope(&session).await?;
    let limit = limit.or((!all && filter.id.is_empty()).then_some(DEFAULT_LIMIT));
    let mut search = Search::new(&session, &queue, &filter, limit).await?;
    search.next_token = after;
    let (mut listing, mut shown) = (Listing::new(&queue, &filter), 0);
    let searched = loop {
        let messages = match search.next().await {
            Ok(Some(messages)) => messages,
            // A document that has begun must be ended, and its token says where to go on.
            Err(error) if !(output.is_json() && shown > 0) => return Err(error),
            end => break end.map(drop),
        };
        let numbered = messages.iter().zip(shown..);
        let page: String = if output.is_json() {
            let before = |number| if number == 0 { "{\"Messages\":[\n" } else { ",\n" };
            numbered.map(|(message, number)| [before(number), &json(message)].concat()).collect()
        } else if full || !filter.id.is_empty() {
            numbered
                .map(|(message, number)| [if number == 0 { "" } else { "\n" }, &in_full(message)].concat())
                .collect()
        } else {
            listing.rows(&messages)
        };
        if !messages.is_empty() {
            search.progress.around(|| print(&page))?;
            shown += messages.len();
        }
    };
    let (scanned, next_token) = (search.scanned, search.next_token.take());
    let finished = searched.and(search.finish());
    if output.is_json() {
        let opening = if shown == 0 { "{\"Messages\":[" } else { "\n" };
        let next = next_token.map(|token| format!(",\"NextToken\":{}", json(token))).unwrap_or_default();
        print(&format!("{opening}],\"Scanned\":{scanned}{next}}}\n"))?;
    } else if let Some(token) = next_token {
        terminal::note(&format!("For more, add --all or --after {token}"));
    } else if shown == 0 && filter.is_empty() {
        terminal::note(&format!("{queue} has no message to show."));
    } else if shown == 0 && finished.is_ok() {
        terminal::note(&format!("Searched {} of {queue}, and none matches.", count(scanned, "message")));
    }
    finished
}

fn in_full(message: &Value) -> String {
    let entries = |key| message[key].as_object().into_iter().flatten();
    let time = |millis: Option<i64>| Some(Timestamp::from_millisecond(millis?).ok()?.to_string());
    let mut fields = Vec::from(["MessageId", "State"].map(|name| (name.to_owned(), text(&message[name]).to_owned())));
    for name in ["VisibleAt", "ExpiresAt"] {
        fields.extend(time(message[name].as_i64()).map(|time| (name.to_owned(), time)));
    }
    for (name, value) in entries("Attributes") {
        let as_time = time(text(value).parse().ok().filter(|_| name.ends_with("Timestamp")));
        fields.push((name.clone(), as_time.unwrap_or(text(value).to_owned())));
    }
    for (name, value) in entries("MessageAttributes") {
        let shown = value["StringValue"].as_str().unwrap_or(text(&value["BinaryValue"]));
        fields.push((format!("Attribute {name} ({})", text(&value["DataType"])), shown.to_owned()));
    }
    let width = fields.iter().map(|(name, _)| name.len() + 1).max().unwrap_or(0);
    let fields = fields.iter().map(|(name, value)| line(&format!("{:width$} {value}", format!("{name}:"))) + "\n");
    // Indented, so that no body can pass for another message.
    let body = lines(text(&message["Body"])).replace('\n', "\n  ");
    format!("{}Body:\n  {body}\n", fields.collect::<String>())
}
