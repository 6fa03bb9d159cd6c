//! What commands cost as a queue grows, and what a backlog takes in memory (read from `/proc`, so on Linux).
//!
//! `cargo bench -p queuewright-state --bench cost`

use std::hint::black_box;
use std::time::{Duration, Instant};

use queuewright_state::*;

const ROUNDS: u32 = 20_000;
const MILLION: u64 = 1_000_000;
const RETENTION_MILLIS: u64 = 4 * 86_400_000;

/// How to make the nth message of a queue.
#[derive(Clone, Copy)]
enum Shape {
    Standard,
    Tenants(u64),
    /// One tenant sends nine messages in ten, and the rest come from a thousand others.
    NoisyTenant,
    Groups(u64),
}

/// Stands for the keyed hash of an id.
fn scatter(number: u64) -> u64 {
    let mixed = (number + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

struct Bench {
    state: State,
    queue: QueueRef,
    shape: Shape,
    sent: u64,
}

impl Bench {
    fn new(shape: Shape) -> Self {
        let name = if matches!(shape, Shape::Groups(_)) { "q.fifo" } else { "q" };
        let mut state = State::default();
        state.advance(1_800_000_000_000, 0);
        let (attributes, tags) = Default::default();
        state.apply(&Command::CreateQueue { name: name.into(), attributes, tags, cooldown: false }, (0, 0)).unwrap();
        Self { queue: state.queue_named(name).unwrap().info().reference(), state, shape, sent: 0 }
    }

    fn apply(&mut self, command: Command) -> Outcome {
        self.state.take_receivable();
        self.state.apply(&command, (self.sent, 0)).unwrap()
    }

    fn counts(&self) -> Counts {
        self.state.queue(self.queue.id).unwrap().counts()
    }

    fn send(&mut self, count: u64) {
        for _ in 0..count {
            self.sent += 1;
            let (group, fifo) = match self.shape {
                Shape::Standard => (None, false),
                Shape::Tenants(tenants) => (Some(self.sent % tenants), false),
                Shape::NoisyTenant => {
                    (Some(if self.sent.is_multiple_of(10) { 1 + self.sent % 10_000 } else { 0 }), false)
                }
                Shape::Groups(groups) => (Some(self.sent % groups), true),
            };
            let group = group.map(|group| GroupId::from_hash(scatter(group)));
            let deduplication = fifo.then(|| Fingerprint(scatter(self.sent), scatter(scatter(self.sent) >> 1)));
            let messages = vec![NewMessage { len: 1100, size: 1024, delay_secs: None, group, deduplication }];
            self.apply(Command::Send { queue: self.queue, messages });
        }
    }

    fn receive_one(&mut self) -> Receipt {
        match self.apply(Command::Receive { queue: self.queue, max: 1, visibility_secs: Some(43_200), attempt: None }) {
            Outcome::Received(messages) => messages[0].receipt,
            other => panic!("{other:?}"),
        }
    }

    fn receive_and_delete(&mut self) {
        let receipts = vec![self.receive_one()];
        self.apply(Command::Delete { queue: self.queue, receipts });
    }

    /// Sends evenly over one retention period, so that each further step of this length expires one message.
    fn fill_for_expiry(&mut self, waiting: u64) -> u64 {
        let step = RETENTION_MILLIS / waiting;
        for _ in 0..waiting {
            self.state.advance(self.state.now() + step, 0);
            self.send(1);
        }
        self.state.advance(self.state.now() + RETENTION_MILLIS % waiting, 0);
        step
    }
}

/// The median of `timed` in nanoseconds, with the clock's own cost in it. `prepare` runs before each round.
fn median(bench: &mut Bench, prepare: impl Fn(&mut Bench), timed: impl Fn(&mut Bench)) -> u128 {
    let round = |_| {
        prepare(bench);
        let started = Instant::now();
        timed(bench);
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..ROUNDS).map(round).collect();
    times.select_nth_unstable(ROUNDS as usize / 2).1.as_nanos()
}

/// `held` messages are received first and stay in flight. On a FIFO queue each blocks a group.
fn time_row(title: &str, shape: Shape, waiting: u64, held: u64) {
    let mut bench = Bench::new(shape);
    bench.send(waiting + held);
    for _ in 0..held {
        bench.receive_one();
    }
    if let (Shape::Groups(groups), true) = (shape, held > 0) {
        // Later sends must go to a group that is not blocked.
        assert_eq!(held, groups - 1);
        bench.shape = Shape::Groups(1);
    }
    let receive = median(&mut bench, |bench| bench.send(1), Bench::receive_and_delete);
    let count = median(&mut bench, |_| {}, |bench| assert_eq!(black_box(bench).counts().available, waiting));

    let mut bench = Bench::new(shape);
    let step = bench.fill_for_expiry(waiting);
    let prepare = |bench: &mut Bench| {
        bench.send(waiting - bench.counts().total());
        bench.state.advance(bench.state.now() + step, 0);
    };
    let expire = |bench: &mut Bench| {
        bench.apply(Command::Tick);
        assert_eq!(bench.counts().total(), waiting - 1);
    };
    let expiry = if held == 0 { median(&mut bench, prepare, expire).to_string() } else { "-".into() };
    println!("| {title} | {waiting} | {receive} | {count} | {expiry} |");
}

fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("memory is read from /proc");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1024
}

/// The title, the shape, how many are sent, and whether each is deleted at once.
const BACKLOGS: [(&str, Shape, u64, bool); 5] = [
    ("Standard messages", Shape::Standard, 10 * MILLION, false),
    ("Standard messages of 1,000 tenants", Shape::Tenants(1000), 2 * MILLION, false),
    ("Standard messages, each its own tenant", Shape::Tenants(u64::MAX), MILLION, false),
    ("FIFO deduplication ids", Shape::Groups(1000), 2 * MILLION, true),
    ("FIFO messages in 1,000 groups, with their ids", Shape::Groups(1000), 2 * MILLION, false),
];

fn memory_row((title, shape, count, deleted): (&str, Shape, u64, bool)) {
    let (before, mut bench) = (resident_bytes(), Bench::new(shape));
    for _ in 0..count {
        bench.send(1);
        if deleted {
            bench.receive_and_delete();
        }
    }
    let each = (resident_bytes() - before) as f64 / count as f64;
    let started = Instant::now();
    let records: Vec<Vec<u8>> = bench.state.parts().map(|part| postcard::to_vec(&part).unwrap()).collect();
    let (encode, started) = (started.elapsed(), Instant::now());
    let parts = records.iter().map(|record| Ok(postcard::from_bytes(record).unwrap()));
    let restored = State::from_parts::<RestoreError>(parts).unwrap();
    let restore = started.elapsed();
    assert_eq!(restored.live_bytes(), bench.state.live_bytes());
    let stored = records.iter().map(Vec::len).sum::<usize>() as u64 / count;
    println!("| {title} | {count} | {each:.1} | {stored} | {encode:.2?} | {restore:.2?} |");
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    if let Some(backlog) = BACKLOGS.into_iter().find(|(title, ..)| arguments.iter().any(|given| given == title)) {
        return memory_row(backlog);
    }
    println!("| Queue | Waiting | Receive and delete, ns | Count, ns | Expiry, ns |\n|---|---|---|---|---|");
    time_row("Standard", Shape::Standard, 10, 0);
    time_row("Standard", Shape::Standard, MILLION, 0);
    time_row("Fair, a noisy tenant", Shape::NoisyTenant, 10, 1000);
    time_row("Fair, a noisy tenant", Shape::NoisyTenant, MILLION, 1000);
    time_row("FIFO, one group", Shape::Groups(1), 10, 0);
    time_row("FIFO, one group", Shape::Groups(1), MILLION, 0);
    time_row("FIFO, 100,000 groups", Shape::Groups(100_000), MILLION, 0);
    time_row("FIFO, 100,000 groups, all but one blocked", Shape::Groups(100_000), MILLION, 99_999);

    println!(
        "\n| Held | Number | Resident bytes each | Checkpoint bytes each | Encode | Restore |\n|---|---|---|---|---|---|"
    );
    for (title, ..) in BACKLOGS {
        // A process each, or memory freed by one row would flatter the next.
        let status = std::process::Command::new(std::env::current_exe().unwrap()).arg(title).status().unwrap();
        assert!(status.success());
    }
}
