//! A state to run scripts against. Queues go by name and messages by label, and time passes only when told to.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use queuewright_model::{RedrivePolicy, Tags};
use queuewright_state::*;

pub const START: Millis = 1_800_000_000_000;
pub const SECOND: Millis = 1000;
pub const HOUR: Millis = 3600 * SECOND;
pub const DAY: Millis = 24 * HOUR;
pub const PLAIN: NewMessage = NewMessage { len: 100, size: 40, delay_secs: None, group: None, deduplication: None };

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

pub fn fingerprint(text: &str) -> Fingerprint {
    Fingerprint(hash(text), hash(&text.repeat(2)))
}

pub fn in_group(group: &str, deduplication: Option<&str>) -> NewMessage {
    NewMessage { group: Some(GroupId::from_hash(hash(group))), deduplication: deduplication.map(fingerprint), ..PLAIN }
}

pub fn redrive(target: &str, max_receive_count: u32) -> Attribute {
    Attribute::Redrive(Some(RedrivePolicy { target: target.into(), max_receive_count }))
}

/// What a broker has after writing a checkpoint and starting from it.
pub fn restarted(state: &State) -> State {
    let stored = state.parts().map(|part| postcard::to_vec(&part).unwrap());
    State::from_parts::<RestoreError>(stored.map(|bytes| Ok(postcard::from_bytes(&bytes).unwrap()))).unwrap()
}

pub struct World {
    pub state: State,
    pub wall_offset: i64,
    /// By log entry.
    labels: Vec<String>,
    /// The latest delivery of each label.
    pub last: BTreeMap<String, Delivered>,
}

impl World {
    pub fn new() -> Self {
        let mut state = State::default();
        state.advance(START, 0);
        Self { state, wall_offset: 0, labels: Vec::new(), last: BTreeMap::new() }
    }

    pub fn with(name: &str, attributes: &[Attribute]) -> Self {
        let mut world = Self::new();
        world.create(name, attributes).unwrap();
        world
    }

    pub fn apply(&mut self, command: Command) -> Result<Outcome, Refusal> {
        self.state.apply(&command, (self.labels.len() as u64, 0))
    }

    /// Lets time pass with no tick, as when a leader is busy or absent.
    pub fn skip(&mut self, millis: Millis) {
        self.state.advance(self.state.now() + millis, self.wall_offset);
    }

    /// Lets time pass, with a tick whenever one is due.
    pub fn wait(&mut self, millis: Millis) {
        let end = self.state.now() + millis;
        while let Some(time) = self.state.next_tick().filter(|time| *time <= end) {
            self.state.advance(time, self.wall_offset);
            self.apply(Command::Tick).unwrap();
        }
        self.state.advance(end, self.wall_offset);
    }

    pub fn restart(&mut self) {
        self.state = restarted(&self.state);
    }

    pub fn queue(&self, name: &str) -> &Queue {
        self.state.queue_named(name).unwrap()
    }

    pub fn reference(&self, name: &str) -> QueueRef {
        self.queue(name).info().reference()
    }

    pub fn id(&self, name: &str) -> QueueId {
        self.reference(name).id
    }

    /// Available, in flight and delayed.
    pub fn counts(&self, name: &str) -> (u64, u64, u64) {
        let counts = self.queue(name).counts();
        (counts.available, counts.in_flight, counts.delayed)
    }

    pub fn create(&mut self, name: &str, attributes: &[Attribute]) -> Result<Outcome, Refusal> {
        let (name, attributes) = (name.into(), attributes.into());
        self.apply(Command::CreateQueue { name, attributes, tags: Tags::new(), cooldown: true })
    }

    pub fn set(&mut self, name: &str, attribute: Attribute) -> Result<Outcome, Refusal> {
        self.apply(Command::SetAttributes { queue: self.id(name), attributes: vec![attribute] })
    }

    pub fn purge(&mut self, name: &str) -> Result<Outcome, Refusal> {
        self.apply(Command::Purge { queue: self.id(name), cooldown: true })
    }

    pub fn delete_queue(&mut self, name: &str) -> Result<Outcome, Refusal> {
        self.apply(Command::DeleteQueue { queue: self.id(name) })
    }

    /// One batch, all under one label. Returns the first identity.
    pub fn send_batch(&mut self, name: &str, label: &str, messages: Vec<NewMessage>) -> Result<Identity, Refusal> {
        let outcome = self.apply(Command::Send { queue: self.reference(name), messages })?;
        self.labels.push(label.into());
        let Outcome::Sent(identities) = outcome else { panic!("{outcome:?}") };
        Ok(identities[0])
    }

    pub fn send_one(&mut self, name: &str, label: &str, message: NewMessage) -> Identity {
        self.send_batch(name, label, vec![message]).unwrap()
    }

    /// One message for each word. On a FIFO queue, its first letter is its group. Returns the last identity.
    pub fn send(&mut self, name: &str, labels: &str) -> Identity {
        let message = |label: &str| if name.ends_with(".fifo") { in_group(&label[..1], Some(label)) } else { PLAIN };
        labels.split(' ').map(|label| self.send_one(name, label, message(label))).collect::<Vec<_>>().pop().unwrap()
    }

    /// Returns the labels, with spaces between.
    pub fn try_receive(
        &mut self,
        name: &str,
        max: u32,
        visibility_secs: Option<u32>,
        attempt: Option<&str>,
    ) -> Result<String, Refusal> {
        let (queue, attempt) = (self.reference(name), attempt.map(fingerprint));
        let outcome = self.apply(Command::Receive { queue, max, visibility_secs, attempt })?;
        let Outcome::Received(messages) = outcome else { panic!("{outcome:?}") };
        let labels: Vec<_> = messages.iter().map(|message| self.labels[message.body.entry as usize].clone()).collect();
        self.last.extend(labels.iter().cloned().zip(messages));
        Ok(labels.join(" "))
    }

    pub fn receive(&mut self, name: &str, max: u32) -> String {
        self.try_receive(name, max, None, None).unwrap()
    }

    pub fn receipt(&self, label: &str) -> Receipt {
        self.last[label].receipt
    }

    pub fn delete_by(&mut self, name: &str, receipt: Receipt) -> Result<(), Refusal> {
        self.apply_to_one(Command::Delete { queue: self.reference(name), receipts: vec![receipt] })
    }

    pub fn hide_by(&mut self, name: &str, receipt: Receipt, secs: u32) -> Result<(), Refusal> {
        self.apply_to_one(Command::ChangeVisibility { queue: self.reference(name), changes: vec![(receipt, secs)] })
    }

    pub fn delete(&mut self, name: &str, label: &str) -> Result<(), Refusal> {
        self.delete_by(name, self.receipt(label))
    }

    pub fn hide(&mut self, name: &str, label: &str, secs: u32) -> Result<(), Refusal> {
        self.hide_by(name, self.receipt(label), secs)
    }

    fn apply_to_one(&mut self, command: Command) -> Result<(), Refusal> {
        let Outcome::Each(mut results) = self.apply(command)? else { panic!("not one result for each receipt") };
        results.remove(0)
    }
}
