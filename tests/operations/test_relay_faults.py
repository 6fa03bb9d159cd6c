"""`queuewright relay` loses nothing and keeps each group in order, whatever fails."""

import json
import random
import signal
import threading
from collections import Counter, defaultdict
from functools import partial

import pytest

from harness import PATIENCE, Stopwatch, eventually
from harness.errors import SqsError
from harness.manifests import manifest
from harness.migrating import BRIEFLY
from harness.queue import bodies

TOO_BIG = "x" * 2000


def fill(queue, groups: int, each: int) -> dict:
    sent = {f"g{group}": [f"g{group}-{number}" for number in range(each)] for group in range(groups)}
    for group, texts in sent.items():
        queue.fill(texts, group)
    return sent


def by_group(queue) -> dict:
    found = defaultdict(list)
    for message in queue.peek():
        found[message["Attributes"]["MessageGroupId"]].append(message["Body"])
    return found


def receive_counts(queue) -> set[str]:
    return {message["Attributes"]["ApproximateReceiveCount"] for message in queue.peek()}


def let_pass(seconds: float):
    watch = Stopwatch()
    eventually(lambda: watch.reached(seconds))


def unavailable(*_):
    raise SqsError(503, "ServiceUnavailable", "Try again.")


@pytest.mark.parametrize("make", ["new_fifo", "new_queue"])
def test_kills_of_the_relay_and_of_the_destination(near, cluster, relay, make):
    (replica,) = cluster.found(1)
    eventually(replica.is_ready)
    source, destination = getattr(near, make)(), getattr(replica.client(), make)()
    sent = fill(source, groups=12, each=100)

    for turn in range(4):
        left = sum(source.counts())
        running = relay(source, destination, BRIEFLY, "--concurrency=4")
        eventually(lambda left=left: sum(source.counts()) < left or not left)
        if turn % 2:
            replica.kill()
            eventually(replica.start().is_ready)
        running.kill()
    relay(source, destination, BRIEFLY, "--drain").ends()

    arrived = by_group(destination)
    if make == "new_queue":
        arrived, sent = ({group: set(texts) for group, texts in it.items()} for it in (arrived, sent))
    assert arrived == sent and source.counts() == (0, 0, 0)


def test_a_kill_between_the_send_and_the_delete_repeats_nothing(near, far, broker, relay, gateway):
    source, destination, way_out = near.new_fifo(), far.new_fifo(), gateway(broker)
    sent = fill(source, groups=1, each=15)
    way_out.on["DeleteMessageBatch"] = unavailable
    first = relay(way_out.url(source), destination, BRIEFLY)
    first.wait_to_say("cannot delete from the source")
    first.kill()
    assert (sum(source.counts()), sum(destination.counts())) == (15, 10)
    relay(source, destination, "--drain").ends()
    assert by_group(destination) == sent


class Dice:
    """A roll depends only on what it is for and how often that has come up, and not on which thread rolls first."""

    def __init__(self, seed: int):
        self.seed, self.rolls, self.lock = seed, Counter(), threading.Lock()

    def roll(self, purpose: str) -> float:
        with self.lock:
            self.rolls[purpose] += 1
            name = f"{purpose}, try {self.rolls[purpose]}"
            luck = random.Random(f"{self.seed} {name}").random()
            print(f"{name}: {luck:.3f}")  # A failure shows the order in which they came.
        return luck


def test_failed_entries_failed_calls_and_lost_answers_on_both_sides(near, far, broker, far_broker, relay, gateway):
    source, destination, dice = near.new_fifo(), far.new_fifo(), Dice(6)
    sent = fill(source, groups=30, each=3)
    sent["long"] = [f"long-{number}" for number in range(30)]
    source.fill(sent["long"], "long")
    # Handles differ from run to run, and bodies do not.
    body_by_handle = {}

    def body_of(entry):
        return entry.get("MessageBody") or body_by_handle[entry["ReceiptHandle"]]

    def unreliable(action, request, forward):
        entries = request.get("Entries", [])
        luck = dice.roll(f"{action} from {body_of(entries[0])}" if entries else action)
        if luck < 0.05:
            unavailable()
        if luck < 0.15:
            forward()
            return None
        if not entries:
            answer = forward()
            body_by_handle.update({one["ReceiptHandle"]: one["Body"] for one in answer.get("Messages", [])})
            return answer
        dropped = [entry for entry in entries if dice.roll(f"{action} of {body_of(entry)}") < 0.15]
        kept = [entry for entry in entries if entry not in dropped]
        answer = forward(request | {"Entries": kept}) if kept else {}
        failed = [{"Id": entry["Id"], "SenderFault": False, "Code": "InternalError"} for entry in dropped]
        return answer | {"Failed": answer.get("Failed", []) + failed}

    way_out, way_in = gateway(broker), gateway(far_broker)
    for action in ["ReceiveMessage", "DeleteMessageBatch", "ChangeMessageVisibilityBatch"]:
        way_out.on[action] = partial(unreliable, action)
    way_in.on["SendMessageBatch"] = partial(unreliable, "SendMessageBatch")
    relay(way_out.url(source), way_in.url(destination), BRIEFLY, "--drain").ends()
    assert by_group(destination) == sent and source.counts() == (0, 0, 0)


@pytest.fixture
def stuck(far_broker, gateway):
    """A gateway whose first send goes on only once `release` is set."""
    way_in = gateway(far_broker)
    way_in.reached, way_in.release = threading.Event(), threading.Event()

    def first_waits(_, forward):
        if not way_in.reached.is_set():
            way_in.reached.set()
            way_in.release.wait(PATIENCE)
        return forward()

    way_in.on["SendMessageBatch"] = first_waits
    yield way_in
    way_in.release.set()


def test_a_send_that_outlasts_the_visibility_timeout_keeps_its_messages(near, far, relay, stuck):
    source, destination = near.new_fifo(), far.new_fifo()
    sent = fill(source, groups=1, each=10)
    draining = relay(source, stuck.url(destination), "--visibility-timeout=6", "--drain")
    assert stuck.reached.wait(PATIENCE)
    assert source.receive(WaitTimeSeconds=7) == [] and receive_counts(source) == {"1"}
    stuck.release.set()
    draining.ends()
    assert by_group(destination) == sent


def test_a_relay_that_wakes_after_another_took_over_disturbs_nothing(near, far, relay, stuck):
    source, destination = near.new_fifo(), far.new_fifo()
    sent = fill(source, groups=1, each=25)
    sleeper = relay(source, stuck.url(destination), BRIEFLY, "--drain")
    assert stuck.reached.wait(PATIENCE)
    sleeper.process.send_signal(signal.SIGSTOP)
    relay(source, destination, "--drain").ends()
    stuck.release.set()
    sleeper.process.send_signal(signal.SIGCONT)
    assert "could not be kept hidden" in sleeper.ends()
    assert by_group(destination) == sent


def test_a_stop_finishes_the_send_that_is_under_way(near, far, relay, stuck):
    source, destination = near.new_queue(), far.new_queue()
    fill(source, groups=1, each=30)
    draining = relay(source, stuck.url(destination), "--drain")
    assert stuck.reached.wait(PATIENCE)
    draining.process.send_signal(signal.SIGTERM)
    draining.wait_to_say("stopping")
    stuck.release.set()
    assert "told to stop before the source was empty" in draining.ends(1)
    assert (source.counts(), destination.counts()) == ((20, 0, 0), (10, 0, 0))


def test_a_destination_that_is_down_sends_nothing_to_the_sources_dead_letter_queue(near, cluster, relay):
    (replica,) = cluster.found(1)
    eventually(replica.is_ready)
    (source, dead), destination = near.new_pair(max_receives=1), replica.client().new_queue()
    running = relay(source, destination, "--visibility-timeout=6")
    running.wait_to_say("relaying from")
    replica.kill()
    sent = fill(source, groups=1, each=50)
    running.wait_to_say("cannot send to the destination")
    # Nor does a relay that starts meanwhile take any.
    assert "cannot use the destination" in relay(source, destination).ends(1)
    let_pass(7)
    assert source.counts() == (40, 10, 0)

    replica.start()
    eventually(lambda: source.counts() == (0, 0, 0))
    assert sorted(bodies(destination.drain())) == sorted(sent["g0"]) and dead.counts() == (0, 0, 0)
    assert running.said.count("cannot send") < 3 and "can send to the destination again" in running.said


def test_a_stop_while_the_destination_is_down_shows_the_messages_again(near, far, far_broker, relay, gateway):
    source, way_in = near.new_fifo(), gateway(far_broker)
    fill(source, groups=1, each=10)
    way_in.on["SendMessageBatch"] = unavailable
    running = relay(source, way_in.url(far.new_fifo()), "--visibility-timeout=120")
    running.wait_to_say("cannot send to the destination")
    assert "Relayed 0 messages" in running.stop()
    assert source.counts() == (10, 0, 0)


def test_a_refused_message_holds_up_only_its_own_group_until_it_is_taken(near, far, relay):
    source, destination = near.new_fifo(), far.new_fifo(MaximumMessageSize=1024)
    sent = {"blocked": ["before", TOO_BIG, *(f"after-{number}" for number in range(12))]}
    source.fill(sent["blocked"], "blocked")
    others = fill(source, groups=3, each=5)

    said = relay(source, destination, "--drain", "--concurrency=1").ends(1)
    assert f'refuses the message "{source.peek()[0]["MessageId"]}"' in said and "shorter than 1024 bytes" in said
    assert "the source keeps 13 messages" in said and TOO_BIG not in said
    assert by_group(destination) == others | {"blocked": ["before"]} and source.counts() == (13, 0, 0)

    running = relay(source, destination, BRIEFLY)
    running.wait_to_say("refuses the message")
    destination.set(MaximumMessageSize=2048)
    eventually(lambda: source.counts() == (0, 0, 0))
    assert by_group(destination) == others | sent


def test_a_standard_queue_is_drained_of_all_but_what_is_refused(near, far, relay):
    source, destination = near.new_queue(), far.new_queue(MaximumMessageSize=1024)
    source.fill([TOO_BIG, "a", "b"] * 10)
    assert "the source keeps 10 messages" in relay(source, destination, "--drain").ends(1)
    assert bodies(source.drain()) == [TOO_BIG] * 10 and destination.counts() == (20, 0, 0)


def test_a_relay_holds_only_so_many_refused_messages(near, far, broker, relay, gateway):
    source, destination, way_out = near.new_queue(), far.new_queue(MaximumMessageSize=1024), gateway(broker)
    source.fill([TOO_BIG] * 260)
    way_out.on["ReceiveMessage"] = lambda request, forward: forward(request | {"MaxNumberOfMessages": 1})
    draining = relay(way_out.url(source), destination, "--drain", "--visibility-timeout=120")
    assert "refuses too many messages to go on" in draining.ends(1)
    assert sum(source.counts()) == 260 and receive_counts(source) == {"0", "1"}


def test_a_full_destination_is_fed_as_it_makes_room(near, new_broker, relay, tmp_path):
    (tmp_path / "small.yaml").write_text(json.dumps(manifest("Queue", "small", limits={"maxMessages": 4})))
    home = new_broker("--queues", tmp_path / "small.yaml").start()
    source, destination = near.new_queue(), home.client().queue("small")
    sent, arrived = fill(source, groups=1, each=15)["g0"], []
    draining = relay(source, destination, "--drain")
    eventually(lambda: arrived.extend(bodies(destination.drain())) or len(arrived) == len(sent))
    draining.ends()
    assert sorted(arrived) == sorted(sent)


def test_a_drain_gives_up_on_a_destination_that_is_deleted(near, far, relay, stuck):
    source, destination = near.new_queue(), far.new_queue()
    fill(source, groups=1, each=10)
    draining = relay(source, stuck.url(destination), "--drain")
    assert stuck.reached.wait(PATIENCE)
    destination.DeleteQueue()
    stuck.release.set()
    assert "cannot send to the destination: QueueDoesNotExist" in draining.ends(1)
    assert source.counts() == (10, 0, 0)
