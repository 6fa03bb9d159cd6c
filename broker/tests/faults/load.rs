//! Producers and consumers on a standard and a FIFO queue, each with a dead-letter queue. They note all that they see.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use queuewright::client::{Connection, Endpoint, is_passing};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::checker::{Deletion, Delivery, History, Id, Queue, VISIBILITY};
use crate::cluster::Cluster;

const PRODUCERS_EACH: u32 = 6;
const CONSUMERS_EACH: u32 = 3;
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
/// Keeps a long run's backlog small enough to drain.
const MAX_BACKLOG: usize = 3000;
const QUEUES: [Queue; 4] = [
    Queue { fifo: false, dead_letter: true },
    Queue { fifo: true, dead_letter: true },
    Queue { fifo: false, dead_letter: false },
    Queue { fifo: true, dead_letter: false },
];

/// Changes requests on their way, so that a sound broker behaves as a broken one would.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ignore {
    Visibility,
    Groups,
    Deduplication,
}

struct Shared {
    endpoints: Vec<Arc<Endpoint>>,
    sabotage: Option<Ignore>,
    history: Mutex<History>,
    draining: AtomicBool,
    consumers_paused: AtomicBool,
}

pub struct Load {
    shared: Arc<Shared>,
    producers: JoinSet<()>,
    consumers: JoinSet<()>,
}

struct Worker {
    shared: Arc<Shared>,
    connection: Connection,
    rng: SmallRng,
}

fn name(Queue { fifo, dead_letter }: Queue) -> String {
    format!("work{}{}", if dead_letter { "-dlq" } else { "" }, if fifo { ".fifo" } else { "" })
}

fn body((producer, number): Id) -> String {
    format!("{producer} {number} {}", "é<\"".repeat((number * 7919 % 600) as usize))
}

/// No consumer deletes these from the queue that they were sent to.
fn is_poison((producer, number): Id) -> bool {
    producer % PRODUCERS_EACH == 0 && number % 200 == 3
}

impl Load {
    pub async fn start(cluster: &mut Cluster, sabotage: Option<Ignore>) -> Self {
        let (history, draining, consumers_paused) = Default::default();
        let shared = Arc::new(Shared { endpoints: cluster.endpoints(), sabotage, history, draining, consumers_paused });
        let (mut producers, mut consumers) = (JoinSet::new(), JoinSet::new());
        let mut setup = Worker::new(&shared, 0);
        for queue in QUEUES {
            let mut attributes = json!({"VisibilityTimeout": VISIBILITY.as_secs().to_string()});
            if queue.fifo {
                attributes["FifoQueue"] = "true".into();
            }
            if !queue.dead_letter {
                let arn = format!("arn:aws:sqs:us-east-1:000000000000:{}", name(Queue { dead_letter: true, ..queue }));
                attributes["RedrivePolicy"] =
                    json!({"deadLetterTargetArn": arn, "maxReceiveCount": 2}).to_string().into();
            }
            let create = json!({"QueueName": name(queue), "Attributes": attributes});
            cluster.until("a new queue", async |_| setup.call("CreateQueue", create.clone()).await.is_some()).await;
        }
        for (nth, queue) in (0..).zip(QUEUES) {
            for number in (0..PRODUCERS_EACH).filter(|_| !queue.dead_letter).map(|number| nth * PRODUCERS_EACH + number)
            {
                producers.spawn(Worker::new(&shared, number).produce(queue, number));
            }
            for number in 0..if queue.dead_letter { 1 } else { CONSUMERS_EACH } {
                consumers.spawn(Worker::new(&shared, 100 + nth * CONSUMERS_EACH + number).consume(queue));
            }
        }
        Self { shared, producers, consumers }
    }

    pub fn pause_consumers(&self, paused: bool) {
        self.shared.consumers_paused.store(paused, Relaxed);
    }

    /// Waits until this many more messages have been deleted.
    pub async fn progress(&self, cluster: &mut Cluster, messages: usize) {
        let goal = self.shared.history.lock().deletions.len() + messages;
        cluster.until("deletions", async |_| self.shared.history.lock().deletions.len() >= goal).await;
    }

    pub async fn sends(&self, cluster: &mut Cluster, messages: usize) {
        let goal = self.shared.history.lock().sends.len() + messages;
        cluster.until("sends", async |_| self.shared.history.lock().sends.len() >= goal).await;
    }

    pub async fn coverage(&self, cluster: &mut Cluster) {
        cluster.until("dead letters", async |_| self.shared.history.lock().covers_everything()).await;
    }

    /// Stops sending, and consumes until the broker says that every queue is empty.
    pub async fn drain(mut self, cluster: &mut Cluster) -> History {
        self.shared.draining.store(true, Relaxed);
        cluster
            .until("the producers' last sends", async |_| {
                while let Some(stopped) = self.producers.try_join_next() {
                    stopped.unwrap();
                }
                self.producers.is_empty()
            })
            .await;
        let mut watcher = Worker::new(&self.shared, 0);
        // Sources first, since their messages may yet move.
        for queue in QUEUES.into_iter().rev() {
            let counts = json!({"QueueUrl": name(queue), "AttributeNames": ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]});
            let is_empty = |reply: Value| reply["Attributes"].as_object().unwrap().values().all(|count| count == "0");
            cluster
                .until("an empty queue", async |_| {
                    watcher.call("GetQueueAttributes", counts.clone()).await.is_some_and(is_empty)
                })
                .await;
        }
        self.consumers.abort_all();
        while let Some(stopped) = self.consumers.join_next().await {
            assert!(stopped.is_err_and(|error| error.is_cancelled()), "a consumer panicked");
        }
        std::mem::take(&mut self.shared.history.lock())
    }
}

impl Worker {
    fn new(shared: &Arc<Shared>, seed: u32) -> Self {
        let connection = Connection::new(shared.endpoints[seed as usize % shared.endpoints.len()].clone());
        Self { shared: shared.clone(), connection, rng: SmallRng::seed_from_u64(seed.into()) }
    }

    async fn call(&mut self, action: &str, request: Value) -> Option<Value> {
        let result = tokio::time::timeout(CALL_TIMEOUT, self.connection.call(action, request)).await;
        if result.as_ref().is_ok_and(Result::is_err) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        // Moving about sends a handle to another replica than the one that gave it out.
        if !result.as_ref().is_ok_and(Result::is_ok) || self.rng.random_bool(0.05) {
            self.connection =
                Connection::new(self.shared.endpoints[self.rng.random_range(0..self.shared.endpoints.len())].clone());
        }
        match result {
            Ok(Ok(reply)) => return Some(reply),
            Ok(Err(error)) if !is_passing(&error) => {
                self.shared.history.lock().other_errors.push(format!("{action}: {error}"))
            }
            _ => self.shared.history.lock().retryable_errors += 1,
        }
        None
    }

    async fn produce(mut self, queue: Queue, producer: u32) {
        let mut next = 0;
        while !self.shared.draining.load(Relaxed) {
            tokio::time::sleep(Duration::from_millis(self.rng.random_range(0..160))).await;
            let backlog = |history: &History| history.sends.len().saturating_sub(history.deletions.len() * 5 / 4);
            if backlog(&self.shared.history.lock()) > MAX_BACKLOG {
                continue;
            }
            let numbers = next..next + self.rng.random_range(1..=6);
            next = numbers.end;
            // A FIFO producer repeats itself until it is heard, and sometimes after. A standard one never does.
            // The deadline is in `drain`, which can also see why a broker is silent.
            while (!self.send(queue, producer, numbers.clone()).await || self.rng.random_bool(0.1)) && queue.fifo {}
        }
    }

    async fn send(&mut self, queue: Queue, producer: u32, numbers: std::ops::Range<u32>) -> bool {
        let mut entry = |number: u32| {
            let mut entry = json!({"Id": number.to_string(), "MessageBody": body((producer, number))});
            let mut unless = |sabotage, id: String| {
                if self.shared.sabotage == Some(sabotage) { self.rng.random::<u64>().to_string() } else { id }
            };
            if queue.fifo {
                entry["MessageGroupId"] = unless(Ignore::Groups, producer.to_string()).into();
                entry["MessageDeduplicationId"] = unless(Ignore::Deduplication, format!("{producer}-{number}")).into();
            }
            entry
        };
        let request = json!({"QueueUrl": name(queue), "Entries": numbers.map(&mut entry).collect::<Vec<_>>()});
        let Some(reply) = self.call("SendMessageBatch", request).await else { return false };
        assert!(reply.get("Failed").is_none(), "{reply}");
        let sent = |sent: &Value| ((producer, text(sent, "Id").parse().unwrap()), text(sent, "MessageId").to_owned());
        self.shared.history.lock().sends.extend(reply["Successful"].as_array().unwrap().iter().map(sent));
        true
    }

    async fn consume(mut self, queue: Queue) {
        let mut receive =
            json!({"QueueUrl": name(queue), "MaxNumberOfMessages": 10, "AttributeNames": ["ApproximateReceiveCount"]});
        if self.shared.sabotage == Some(Ignore::Visibility) && !queue.fifo {
            receive["VisibilityTimeout"] = 0.into();
        }
        loop {
            tokio::time::sleep(Duration::from_millis(self.rng.random_range(0..20))).await;
            if self.shared.consumers_paused.load(Relaxed) {
                continue;
            }
            receive["WaitTimeSeconds"] = u32::from(self.rng.random_bool(0.8)).into();
            let start = Instant::now();
            let Some(reply) = self.call("ReceiveMessage", receive.clone()).await else { continue };
            let (call, mut held) = (start..Instant::now(), Vec::<(Delivery, &str)>::new());
            for message in reply["Messages"].as_array().into_iter().flatten() {
                let mut words = text(message, "Body").split(' ').map(|word| word.parse().unwrap());
                let id = (words.next().unwrap(), words.next().unwrap());
                assert_eq!(text(message, "Body"), body(id));
                let delivery = Delivery {
                    id,
                    message_id: text(message, "MessageId").to_owned(),
                    receive_count: text(&message["Attributes"], "ApproximateReceiveCount").parse().unwrap(),
                    queue,
                    call: call.clone(),
                    after: held.iter().filter(|(other, _)| other.id.0 == id.0).map(|(other, _)| other.id.1).collect(),
                };
                self.shared.history.lock().deliveries.push(delivery.clone());
                held.push((delivery, text(message, "ReceiptHandle")));
            }
            let drops_one = self.rng.random_bool(0.02) && !self.shared.draining.load(Relaxed);
            held.drain(..usize::from(drops_one).min(held.len()));
            held.retain(|(delivery, _)| queue.dead_letter || !is_poison(delivery.id));
            if !held.is_empty() {
                self.delete(queue, held).await;
            }
        }
    }

    async fn delete(&mut self, queue: Queue, held: Vec<(Delivery, &str)>) {
        // Noted first, since the consumer may be stopped before the answer comes.
        let first = {
            let deletions = &mut self.shared.history.lock().deletions;
            deletions.extend(held.iter().map(|(of, _)| Deletion { of: of.clone(), acknowledged_at: None }));
            deletions.len() - held.len()
        };
        let entries: Vec<_> = (first..)
            .zip(&held)
            .map(|(id, (_, handle))| json!({"Id": id.to_string(), "ReceiptHandle": handle}))
            .collect();
        let Some(reply) = self.call("DeleteMessageBatch", json!({"QueueUrl": name(queue), "Entries": entries})).await
        else {
            return;
        };
        let mut history = self.shared.history.lock();
        for deleted in reply["Successful"].as_array().into_iter().flatten() {
            history.deletions[text(deleted, "Id").parse::<usize>().unwrap()].acknowledged_at = Some(Instant::now());
        }
        let failures = reply["Failed"].as_array().into_iter().flatten();
        history.other_errors.extend(
            failures.filter(|failed| failed["Message"] != "The receipt handle has expired").map(Value::to_string),
        );
    }
}

fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    object[name].as_str().unwrap()
}
