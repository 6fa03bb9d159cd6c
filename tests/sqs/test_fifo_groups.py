"""FIFO queues: order, blocked groups, sequence numbers and receive attempts."""

import pytest

from harness import LONG, eventually
from harness.errors import INVALID_VALUE, refused, refused_as_missing, refused_value
from harness.queue import bodies


def send(fifo, names):
    """Each message's group is its first letter."""
    for name in names.split():
        fifo.send(name, group=name[0])


def receive(fifo, count=10, **options):
    return " ".join(bodies(fifo.receive(count, **options)))


def test_a_send_needs_a_group(fifo):
    with refused_as_missing("MessageGroupId"):
        fifo.SendMessage(MessageBody="x", MessageDeduplicationId="d")


@pytest.mark.parametrize("parameter", ["MessageGroupId", "MessageDeduplicationId"])
def test_ids_are_1_to_128_printable_characters(fifo, parameter):
    def send_with(value):
        fifo.SendMessage(MessageBody="x", **{"MessageGroupId": "g", parameter: value})

    reason = f"{parameter} can only include alphanumeric and punctuation characters. 1 to 128 in length."
    for bad in ["", "a b", "é", "x" * 129]:
        with refused_value(parameter, bad, reason):
            send_with(bad)
    longest = bytes(range(0x21, 0x7F)).decode().ljust(128, "x")
    send_with(longest)
    assert fifo.take()["Attributes"][parameter] == longest


def test_sequence_numbers_rise_and_come_back_with_the_message(fifo):
    numbers = [fifo.send(str(count))["SequenceNumber"] for count in range(12)]
    assert all(int(earlier) < int(later) < 2**128 for earlier, later in zip(numbers, numbers[1:], strict=False))
    assert [message["Attributes"]["SequenceNumber"] for message in fifo.drain()] == numbers


def test_a_receive_drains_one_group_before_the_next(fifo):
    send(fifo, "A1 B1 A2 A3")
    assert receive(fifo) == "A1 A2 A3 B1"


def test_a_group_in_flight_is_blocked_and_its_messages_count_as_available(fifo):
    send(fifo, "A1 A2 A3 B1")
    assert receive(fifo, 1) == "A1"
    assert fifo.counts() == (3, 1, 0)
    assert receive(fifo) == "B1"
    assert receive(fifo) == ""


def test_a_group_stays_blocked_until_all_in_flight_are_deleted(fifo):
    send(fifo, "A1 A2 A3 A4")
    for message in fifo.receive(3):
        assert receive(fifo) == ""
        fifo.delete(message)
    assert receive(fifo) == "A4"


def test_releasing_only_the_first_delivers_it_again(fifo):
    send(fifo, "A1 A2 A3 A4")
    first, _, _ = fifo.receive(3)
    fifo.hide(first, 0)
    assert receive(fifo) == "A1"


@pytest.mark.parametrize(("extended", "back"), [(2, "A1 A2"), (1, "A1"), (0, "")])
def test_a_receive_stops_at_the_first_hidden_message(fifo, extended, back):
    send(fifo, "A1 A2 A3")
    for index, message in enumerate(fifo.receive()):
        fifo.hide(message, LONG if index == extended else 1)
    eventually(lambda: fifo.counts() == (2, 1, 0))
    assert receive(fifo) == back


def test_a_served_group_goes_behind_those_waiting_even_with_a_timeout_of_0(fifo):
    send(fifo, "A1 B1 B2 C1 A2")
    assert receive(fifo, 3, hide=0) == "A1 A2 B1"
    assert receive(fifo, hide=0) == "C1 A1 A2 B1 B2"


def test_groups_are_served_in_the_order_they_became_ready(fifo):
    send(fifo, "A1 B1 C1")
    first, second = fifo.receive(2)
    fifo.hide(second, 0)
    fifo.hide(first, 0)
    send(fifo, "D1")
    assert receive(fifo) == "C1 B1 A1 D1"


def test_a_retried_attempt_gets_the_same_messages_and_handles(fifo):
    def attempt(**options):
        messages = fifo.receive(2, ReceiveRequestAttemptId="attempt", **options)
        return [(message["Body"], message["ReceiptHandle"]) for message in messages]

    send(fifo, "A1 A2 B1")
    first = attempt()
    assert len(first) == 2
    assert attempt() == first
    assert receive(fifo, ReceiveRequestAttemptId="another") == "B1"
    assert attempt(hide=1) == first
    assert bodies(fifo.wait()) == ["A1", "A2"], "a retry restarts the timeout"


@pytest.mark.parametrize("change", ["delete", "hide"])
def test_an_attempt_is_forgotten_once_one_of_its_messages_changes(fifo, change):
    send(fifo, "A1 A2 B1")
    first, _ = fifo.receive(2, ReceiveRequestAttemptId="attempt")
    if change == "delete":
        fifo.delete(first)
    else:
        fifo.hide(first, LONG - 1)
    assert receive(fifo, ReceiveRequestAttemptId="attempt") == "B1"


def test_an_attempt_id_is_checked_on_fifo_and_ignored_on_standard_queues(queue, fifo):
    with refused(INVALID_VALUE, containing="ReceiveRequestAttemptId"):
        fifo.receive(ReceiveRequestAttemptId="a b")
    queue.fill(["a", "b"])
    assert [queue.take(ReceiveRequestAttemptId="same")["Body"] for _ in range(2)] == ["a", "b"]
