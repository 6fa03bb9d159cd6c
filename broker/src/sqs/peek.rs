//! PeekMessages: page through or search a queue's messages, without receiving any.
//!
//! A call works in short steps, and lets other requests run between them. It stops at a fixed amount of work, and
//! says where to go on.

use memchr::memmem::Finder;
use queuewright_access::policy::Action as Permission;
use queuewright_model::limits;
use queuewright_state::{QueueInfo, Serial, Status, Stored};
use queuewright_wire::Error;
use queuewright_wire::reply::{Peeked, PeekedMessage};
use queuewright_wire::request::PeekMessages;
use tokio::sync::Mutex;

use super::call::{Answer, Call, Failure, within};
use super::contents::{self, Wanted};
use crate::secrecy::{Payload, StoredAttribute};

const STEP: Work = Work { messages: 256, bytes: 128 << 10 };
const CALL: Work = Work { messages: 100_000, bytes: 64 << 20 };
/// A page ends with the message that takes it past this.
const PAGE_BYTES: u64 = 4 << 20;
const DEFAULT_PAGE_SIZE: u32 = 10;
const MAX_FILTER_BYTES: usize = 4096;

const STATES: [(&str, Status); 3] =
    [("Available", Status::Available), ("InFlight", Status::InFlight), ("Delayed", Status::Delayed)];

/// Scans take turns at their steps and answers, so that any number of them uses one core at most.
static TURN: Mutex<()> = Mutex::const_new(());

/// Messages looked at in the index, and bytes of their bodies read.
#[derive(Clone, Copy, Default)]
struct Work {
    messages: u64,
    bytes: u64,
}

impl Work {
    fn is_within(self, limit: Self) -> bool {
        self.messages < limit.messages && self.bytes < limit.bytes
    }
}

struct Filter<'a> {
    status: Option<Status>,
    message_id: Option<&'a str>,
    body: Option<Finder<'a>>,
    attribute_name: Option<&'a str>,
    attribute_value: Option<Finder<'a>>,
}

impl<'a> Filter<'a> {
    /// An empty filter is the same as none.
    fn read(request: &PeekMessages<'a>) -> Result<Self, Error> {
        let text = |parameter: &str, text: Option<&'a str>| match text {
            Some(text) if text.len() > MAX_FILTER_BYTES => {
                Err(Error::invalid(format!("{parameter} cannot be longer than {MAX_FILTER_BYTES} bytes.")))
            }
            text => Ok(text.filter(|text| !text.is_empty())),
        };
        let status = |state: &str| {
            let known = STATES.iter().find(|(name, _)| name.eq_ignore_ascii_case(state)).map(|(_, status)| *status);
            known.ok_or_else(|| Error::invalid_value(state, "State", "Must be Available, InFlight or Delayed."))
        };
        Ok(Self {
            status: text("State", request.state)?.map(status).transpose()?,
            message_id: text("MessageId", request.message_id.map(str::trim))?,
            body: text("BodyContains", request.body_contains)?.map(Finder::new),
            attribute_name: text("AttributeName", request.attribute_name)?,
            attribute_value: text("AttributeValue", request.attribute_value)?.map(Finder::new),
        })
    }

    fn is_empty(&self) -> bool {
        self.status.is_none() && self.message_id.is_none() && !self.needs_contents()
    }

    fn needs_contents(&self) -> bool {
        self.body.is_some() || self.needs_attribute()
    }

    fn needs_attribute(&self) -> bool {
        self.attribute_name.is_some() || self.attribute_value.is_some()
    }

    fn passes_index(&self, call: &Call<'_>, stored: &Stored) -> bool {
        let has_id = |id: &str| call.broker.tokens.uuid(stored.message.identity).as_str().eq_ignore_ascii_case(id);
        self.status.is_none_or(|status| status == stored.status) && self.message_id.is_none_or(has_id)
    }

    fn passes_contents(&self, payload: &Payload<'_>) -> bool {
        let passes = |attribute: &StoredAttribute<'_>| {
            let has_value = |text: &Finder<'_>| !attribute.is_binary() && text.find(attribute.value).is_some();
            self.attribute_name.is_none_or(|name| name == attribute.name)
                && self.attribute_value.as_ref().is_none_or(has_value)
        };
        self.body.as_ref().is_none_or(|text| text.find(payload.body.as_bytes()).is_some())
            && (!self.needs_attribute() || payload.attributes.iter().any(passes))
    }
}

struct Scan<'a> {
    call: &'a Call<'a>,
    info: &'a QueueInfo,
    filter: Filter<'a>,
    page_size: usize,
    /// The first message not yet looked at, unless the queue has no more.
    next: Option<Serial>,
    done: Work,
    found: Vec<Stored>,
    found_bytes: u64,
}

pub async fn peek(call: &Call<'_>) -> Answer {
    let info = call.queue(Permission::PeekMessages)?;
    let request: PeekMessages = call.request()?;
    let page_size = within(request.page.max_results, limits::CHOSEN_MESSAGES, |size| {
        Error::invalid_value(size, "MaxResults", "Must be between 1 and 100, if provided.")
    })?;
    let start = request.page.next_token.map(|token| {
        call.broker.tokens.read_bookmark(info.id, token).ok_or_else(|| Error::invalid("Invalid NextToken value."))
    });
    let mut scan = Scan {
        call,
        info: &info,
        filter: Filter::read(&request)?,
        page_size: page_size.unwrap_or(DEFAULT_PAGE_SIZE) as usize,
        next: Some(start.transpose()?.unwrap_or_default()),
        done: Work::default(),
        found: Vec::new(),
        found_bytes: 0,
    };
    while let Some(start) = scan.next.filter(|_| scan.done.is_within(CALL) && !scan.page_is_full()) {
        let _turn = TURN.lock().await;
        scan.step(start).await?;
        tokio::task::yield_now().await;
    }
    scan.answer().await
}

impl Scan<'_> {
    fn page_is_full(&self) -> bool {
        self.found.len() == self.page_size || self.found_bytes >= PAGE_BYTES
    }

    async fn step(&mut self, start: Serial) -> Result<(), Failure> {
        let most = if self.filter.is_empty() { self.page_size - self.found.len() } else { STEP.messages as usize };
        // One more than a step takes, which shows whether the queue goes on.
        let ahead: Vec<Stored> = self.call.read(|state| {
            let queue = state.queue_as_seen(self.info.reference()).ok_or(Failure::Stale)?;
            let stored = queue.stored_from(start, state.timeline());
            Ok::<_, Failure>(stored.take(most + 1).collect())
        })?;
        let (mut work, mut candidates) = (Work::default(), Vec::new());
        for (position, stored) in ahead.iter().enumerate() {
            if !work.is_within(STEP) {
                break;
            }
            work.messages += 1;
            if self.filter.passes_index(self.call, stored) {
                work.bytes += if self.filter.needs_contents() { stored.message.body.len.into() } else { 0 };
                candidates.push(position);
            }
        }
        if self.filter.needs_contents() {
            candidates = self.with_matching_contents(&ahead, &candidates).await?;
        }
        for position in candidates {
            self.found_bytes += u64::from(ahead[position].message.body.len);
            self.found.push(ahead[position].clone());
            if self.page_is_full() {
                work.messages = position as u64 + 1;
                break;
            }
        }
        self.next = ahead.get(work.messages as usize).map(|stored| stored.message.receipt.serial);
        self.done = Work { messages: self.done.messages + work.messages, bytes: self.done.bytes + work.bytes };
        Ok(())
    }

    async fn with_matching_contents(&self, ahead: &[Stored], candidates: &[usize]) -> Result<Vec<usize>, Error> {
        let messages: Vec<_> = candidates.iter().map(|position| &ahead[*position].message).collect();
        let mut bodies = contents::fetch(self.call.broker, messages.iter().copied()).await?;
        let mut matching = Vec::new();
        for opened in contents::open(self.call.broker, messages.iter().copied(), &mut bodies) {
            let (position, payload) = opened?;
            matching.extend(self.filter.passes_contents(&payload).then_some(candidates[position]));
        }
        Ok(matching)
    }

    async fn answer(self) -> Answer {
        let _turn = TURN.lock().await;
        let (broker, budget) = (self.call.broker, self.call.http.budget);
        budget.check()?;
        let _held = budget.reserve(self.found_bytes as usize);
        let found: Vec<_> = self.found.iter().map(|stored| &stored.message).collect();
        let mut bodies = contents::fetch(broker, found.iter().copied()).await?;
        let everything = Wanted { attributes: &["All"], system_attributes: &["All"] };
        let describe = |(position, payload): (usize, _)| {
            let Stored { message, status, visible_at, expires_at } = &self.found[position];
            let handle = broker.tokens.bookmark(self.info.id, message.receipt.serial);
            PeekedMessage {
                message: contents::describe(broker, self.info, everything, message, handle, payload),
                state: STATES.iter().find(|(_, known)| known == status).expect("every state has a name").0,
                visible_at: *visible_at,
                expires_at: *expires_at,
            }
        };
        let messages = contents::open(broker, found.iter().copied(), &mut bodies).map(|opened| opened.map(describe));
        self.call.reply(&Peeked {
            messages: messages.collect::<Result<_, _>>()?,
            scanned: self.done.messages,
            next_token: self.next.map(|serial| broker.tokens.bookmark(self.info.id, serial)),
        })
    }
}
