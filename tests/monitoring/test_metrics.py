"""What the metrics port says, on one replica and on three."""

import signal
import socket
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest

from harness import LONG, eventually
from harness.errors import NO_QUEUE, SqsError, refused
from harness.metrics import METRICS, Scrape, fetch, metrics_address
from harness.queue import string


@pytest.fixture
def broker(new_broker):
    return new_broker(*METRICS).start()


def test_metrics_have_a_port_of_their_own_and_only_when_asked_for(broker, new_broker):
    for url in [f"{broker.endpoint}/metrics", f"http://{metrics_address(broker)}/?Action=ListQueues"]:
        with pytest.raises(HTTPError, match="404"):
            fetch(url)
    assert "metrics" not in new_broker().start().log.read_text()
    taken = metrics_address(broker)
    assert f"cannot listen on {taken}" in new_broker(variables={"QUEUEWRIGHT_METRICS_LISTEN": taken}).refusal()


def test_a_queues_series_follow_its_messages_and_end_with_it(broker):
    queue, dead = broker.client().new_pair()
    assert not queue.receive() and not queue.receive(WaitTimeSeconds=1)
    queue.send("dies")
    queue.take(hide=0)
    queue.send("12345", MessageAttributes={"ab": string("cd")})
    queue.fill(list("abcd"))
    queue.send("z", DelaySeconds=LONG)
    queue.delete(queue.receive(3)[0])

    scrape = Scrape(broker)
    found = scrape.of(queue)
    assert found.pop("stored_bytes") > 5 and found.pop("retention_used_ratio") < 0.01
    assert found.pop("oldest_message_age_seconds") < LONG
    assert found == {
        "info": 1,
        "messages_visible": 2,
        "messages_in_flight": 2,
        "messages_delayed": 1,
        "messages_sent_total": 7,
        "sent_bytes_total": 4 + len("12345" + "ab" + "String" + "cd") + 5,
        "messages_received_total": 4,
        "messages_deleted_total": 1,
        "messages_dead_lettered_total": 1,
        "messages_expired_total": 0,
        "empty_receives_total": 2,
    }
    assert scrape.sum("sent_message_size_bytes_sum") == found["sent_bytes_total"]
    assert scrape.values("queue_info", queue=queue.name, type="standard", dead_letter_queue=dead.name) == [1]
    assert {"messages_visible": 1, "messages_sent_total": 0, "dead_letter_sources": 1}.items() <= scrape.of(
        dead
    ).items()
    eventually(lambda: Scrape(broker).of(queue)["oldest_message_age_seconds"] >= 1)

    queue.DeleteQueue()
    assert queue.name not in Scrape(broker).text


def test_fifo_and_fair_queues_have_series_of_their_own(broker):
    fifo, fair = broker.client().new_fifo(), broker.client().new_queue()
    for body, group in ["1a", "1a", "2a", "3b", "4c"]:
        fifo.send(body, group)
    fifo.receive(3)
    fair.fill(["loud"] * 40, group="loud")
    for _ in range(3):
        fair.receive()
    fair.fill(["calm"] * 2, group="calm")

    scrape = Scrape(broker)
    assert {"groups_in_flight": 2, "messages_deduplicated_total": 1}.items() <= scrape.of(fifo).items()
    expected = {"noisy_groups": 1, "messages_visible": 12, "quiet_messages_visible": 2, "quiet_messages_in_flight": 0}
    assert expected.items() <= scrape.of(fair).items()
    assert "noisy_groups" not in scrape.of(fifo) and "groups_in_flight" not in scrape.of(fair)


def test_requests_are_timed_and_errors_counted_under_labels_that_no_caller_chooses(broker):
    sqs = broker.client()
    sqs.new_queue().send()
    with refused(NO_QUEUE):
        sqs.SendMessage(QueueUrl="planted", MessageBody="x")
    with pytest.raises(SqsError):
        sqs.own_call("planted")

    scrape = Scrape(broker)
    assert scrape.values("request_duration_seconds_count", action="SendMessage") == [2]
    assert scrape.values("request_errors_total", action="SendMessage", code=NO_QUEUE.code, fault="client") == [1]
    assert scrape.values("request_errors_total", action="Other", code="InvalidAction") == [1]
    assert scrape.sum("fsync_duration_seconds_count", file="log") >= 2
    assert 0 < scrape.sum("disk_used_bytes") <= scrape.sum("disk_size_bytes")
    assert "planted" not in scrape.text


def test_a_broker_at_its_limits_still_answers_a_scrape_and_says_why(new_broker):
    broker = new_broker(*METRICS, "--max-connections", 1, "--memory-limit-mib", 1).start()
    url = urlsplit(broker.endpoint)
    with ExitStack() as held:
        for _ in range(2):
            held.enter_context(socket.create_connection((url.hostname, url.port)))
        eventually(lambda: Scrape(broker).sum("request_errors_total", fault="broker") == 1)
        scrape = Scrape(broker)
    assert [scrape.sum("connections"), scrape.sum("connections_limit")] == [1, 1]
    assert scrape.values("sends_refused", reason="memory") == [1]


@pytest.mark.parametrize("crash", [False, True])
def test_a_restart_counts_nothing_again(broker, crash):
    queue = broker.client().new_queue()
    queue.fill(list("abc"))
    queue.through(broker.restart(crash)).send()
    assert {"messages_visible": 4, "messages_sent_total": 1}.items() <= Scrape(broker).of(queue).items()


def test_an_empty_replica_can_be_scraped(new_cluster):
    scrape = Scrape(*new_cluster(*METRICS).add(1))
    assert [scrape.values(name) for name in ["ready", "leader", "majority_reachable"]] == [[0]] * 3


def test_a_sum_over_replicas_counts_each_message_once_through_failovers(new_cluster):
    cluster = new_cluster(*METRICS)
    replicas = cluster.found(3)
    for replica in replicas:
        eventually(replica.is_ready)
    queue = replicas[0].client().new_queue()

    def send_through(some):
        for replica in some:
            queue.through(replica.client()).send()

    def settles_at(count):
        scrape = Scrape(*replicas)
        assert scrape.sum("queue_messages_sent_total") <= count
        names = ["leader", "queues", "queue_messages_visible", "queue_messages_sent_total"]
        return [scrape.sum(name) for name in names] == [1, 1, count, count]

    for replica in replicas:
        queue.through(replica.client()).receive()
    assert Scrape(*replicas).sum("queue_empty_receives_total") == 3
    send_through(replicas)
    sent = 3
    # Of four leaders among three replicas, one leads a second time.
    for _ in range(3):
        eventually(lambda sent=sent: settles_at(sent))
        paused, others = cluster.roles()
        paused.process.send_signal(signal.SIGSTOP)
        eventually(lambda others=others: Scrape(*others).sum("leader"))
        send_through(others)
        sent += 2
        eventually(lambda o=others, p=paused: Scrape(*o).sum("replica_lag_entries", replica=p.control) >= 2)
        eventually(lambda o=others, p=paused: Scrape(*o).values("replica_reachable", replica=p.control) == [0])
        paused.process.send_signal(signal.SIGCONT)
        assert len(Scrape(paused, *others).values("queue_messages_visible")) <= 1
    eventually(lambda: settles_at(sent))
    eventually(lambda: Scrape(*replicas).values("replica_lag_entries") == [0, 0])

    alone, followers = cluster.roles()
    for follower in followers:
        follower.kill()
    eventually(lambda: Scrape(alone).values("majority_reachable") == [0])
    assert Scrape(alone).values("leader") == [0] and not Scrape(alone).values("queue_messages_visible")
