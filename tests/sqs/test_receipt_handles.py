"""What each kind of receipt handle can do, and how visibility timeouts change."""

import time

import pytest

from harness import LONG, Stopwatch, eventually
from harness.errors import INVALID_HANDLE, refused, refused_value
from harness.queue import bodies

GONE = "Message does not exist or is not available for visibility timeout change."


def released(queue):
    message = queue.take()
    queue.hide(message, 0)
    return message


def timed_out(queue):
    message = queue.take(hide=1)
    eventually(lambda: queue.counts() == (1, 0, 0))
    return message


def superseded(queue):
    message = queue.take(hide=0)
    assert queue.take()["ReceiptHandle"] != message["ReceiptHandle"]
    return message


STALE = [released, timed_out, superseded]


@pytest.fixture(params=["standard", "fifo"])
def either(request, sqs):
    """A queue of each type, holding one message."""
    queue = sqs.new_fifo() if request.param == "fifo" else sqs.new_queue()
    queue.send()
    return queue


def test_the_latest_handle_works_and_deleting_again_succeeds(either):
    message = either.take()
    either.hide(message, LONG)
    either.delete(message)
    assert either.counts() == (0, 0, 0)
    either.delete(message)
    with refused_value("ReceiptHandle", message["ReceiptHandle"], GONE):
        either.hide(message, 5)


@pytest.mark.parametrize("stale", STALE)
def test_a_stale_handle_deletes_on_a_standard_queue(queue, stale):
    queue.send()
    queue.delete(stale(queue))
    assert queue.counts() == (0, 0, 0)


@pytest.mark.parametrize("stale", STALE)
def test_a_stale_handle_changes_visibility_on_a_standard_queue(queue, stale):
    queue.send()
    message = stale(queue)
    queue.hide(message, LONG)
    assert (queue.receive(), queue.counts()) == ([], (0, 1, 0))
    queue.hide(message, 0)
    assert queue.counts() == (1, 0, 0)


@pytest.mark.parametrize("stale", STALE)
def test_a_stale_handle_has_expired_on_a_fifo_queue(fifo, stale):
    fifo.send()
    message = stale(fifo)
    before = fifo.counts()
    for use in (fifo.delete, lambda message: fifo.hide(message, LONG)):
        with refused_value("ReceiptHandle", message["ReceiptHandle"], "The receipt handle has expired."):
            use(message)
    assert fifo.counts() == before


def test_extending_a_fifo_timeout_extends_the_handle(fifo):
    fifo.send()
    message = fifo.take(hide=4)
    fifo.hide(message, LONG)
    time.sleep(4.1)
    fifo.delete(message)
    assert fifo.counts() == (0, 0, 0)


@pytest.mark.parametrize("handle", ["garbage", "AQEB" + "A" * 60, "é<&>"], ids=ascii)
def test_garbage_is_no_handle(queue, handle):
    for use in (queue.delete, lambda message: queue.hide(message, 1)):
        with refused(INVALID_HANDLE, f'The input receipt handle "{handle}" is not a valid receipt handle.'):
            use({"ReceiptHandle": handle})


def test_a_handle_is_tied_to_its_queue(sqs, queue):
    other = sqs.new_queue()
    queue.send()
    other.send()
    foreign = other.take()
    with refused(INVALID_HANDLE, f'The receipt handle "{foreign["ReceiptHandle"]}" is not valid for this queue.'):
        queue.delete(foreign)
    assert (queue.counts(), other.counts()) == ((1, 0, 0), (0, 1, 0))


def test_an_altered_handle_deletes_nothing(queue):
    queue.fill(list("abc"))
    handle = queue.take()["ReceiptHandle"]
    # The last characters of base64 may hold unused bits.
    for at in range(len(handle.rstrip("=")) - 1):
        with refused(INVALID_HANDLE):
            queue.DeleteMessage(ReceiptHandle=handle[:at] + ("B" if handle[at] == "A" else "A") + handle[at + 1 :])
    assert queue.counts() == (2, 1, 0)


def test_a_new_timeout_counts_from_the_call_and_replaces_the_old_one(either):
    message = either.take()
    time.sleep(0.5)
    clock = Stopwatch()
    either.hide(message, 1)
    assert bodies(either.wait()) == ["hello"]
    assert clock.reached(1)


def test_a_new_timeout_lasts_for_one_delivery(either):
    either.set(VisibilityTimeout=LONG)
    released(either)
    assert either.ReceiveMessage()["Messages"]
    assert either.counts() == (0, 1, 0)


def test_a_timeout_ends_within_12_hours_of_the_receive(either):
    message = either.take()
    for seconds in (-1, 43201):
        with refused_value("VisibilityTimeout", seconds, "VisibilityTimeout must be an integer between 0 and 43200."):
            either.hide(message, seconds)
    reason = "Total VisibilityTimeout for the message is beyond the limit [43200 seconds]."
    with refused_value("VisibilityTimeout", 43200, reason):
        either.hide(message, 43200)
    either.hide(message, 43200 - LONG)
