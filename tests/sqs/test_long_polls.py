"""Long polls: how long they wait, and what wakes them."""

from contextlib import ExitStack, contextmanager

import pytest

from harness import LONG, Stopwatch, let_broker_notice
from harness.errors import NO_QUEUE, refused
from harness.queue import bodies


def poll(queue, count=10):
    return queue.client.begin(
        "ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=20, MaxNumberOfMessages=count, VisibilityTimeout=LONG
    )


@contextmanager
def wakes_with(queue, *expected):
    """The block must end a waiting poll before its time is up."""
    clock = Stopwatch()
    with poll(queue) as result:
        let_broker_notice()
        yield
        assert bodies(result()["Messages"]) == list(expected)
    assert not clock.reached(20)


def test_an_empty_poll_waits_for_the_calls_time_or_else_the_queues(sqs):
    for queue_wait, given in [(0, {"WaitTimeSeconds": 1}), (1, {})]:
        queue = sqs.new_queue(ReceiveMessageWaitTimeSeconds=queue_wait)
        clock = Stopwatch()
        assert queue.ReceiveMessage(**given) == {}
        assert clock.reached(1)


def test_an_explicit_wait_of_0_is_honoured(sqs):
    queue = sqs.new_queue(ReceiveMessageWaitTimeSeconds=20)
    clock = Stopwatch()
    assert queue.ReceiveMessage(WaitTimeSeconds=0) == {}
    assert not clock.reached(20)


def test_a_send_wakes_it_and_it_does_not_wait_to_fill_the_batch(queue):
    with wakes_with(queue, "a"):
        queue.send("a")


def test_an_ended_delay_wakes_it(queue):
    with wakes_with(queue, "a"):
        queue.send("a", DelaySeconds=1)


@pytest.mark.parametrize("seconds", [0, 1])
def test_an_ended_timeout_wakes_it(queue, seconds):
    queue.send("a")
    held = queue.take()
    with wakes_with(queue, "a"):
        queue.hide(held, seconds)


def test_an_unblocked_group_wakes_it(fifo):
    fifo.fill(["a", "b"])
    held = fifo.take()
    with wakes_with(fifo, "b"):
        fifo.delete(held)


def test_a_shortened_fifo_delay_wakes_it(sqs):
    fifo = sqs.new_fifo(DelaySeconds=LONG)
    fifo.send("a")
    with wakes_with(fifo, "a"):
        fifo.set(DelaySeconds=0)


def test_a_dead_letter_wakes_it(sqs):
    source, dead = sqs.new_pair()
    source.send("a")
    with wakes_with(dead, "a"):
        source.fail_all()


def test_a_move_task_wakes_it(sqs):
    source, dead = sqs.new_pair()
    source.send("a")
    source.fail_all()
    with wakes_with(source, "a"):
        sqs.StartMessageMoveTask(SourceArn=dead.arn)


def test_it_goes_on_waiting_after_moving_a_dead_letter(sqs):
    source, _ = sqs.new_pair()
    source.send("spent")
    source.take(hide=0)
    with wakes_with(source, "fresh"):
        source.send("fresh")


def test_one_batch_wakes_as_many_polls_as_it_can_feed(queue):
    clock = Stopwatch()
    with ExitStack() as polls:
        results = [polls.enter_context(poll(queue, count=1)) for _ in range(10)]
        let_broker_notice()
        queue.fill(list("abcdefghij"))
        assert sorted(bodies(result()["Messages"])[0] for result in results) == list("abcdefghij")
    assert not clock.reached(20)


def test_a_poll_whose_client_has_gone_takes_nothing(queue):
    with poll(queue):
        let_broker_notice()
    let_broker_notice()
    with wakes_with(queue, "a"):
        queue.send("a")


def test_deleting_the_queue_ends_it(queue):
    with poll(queue) as result:
        let_broker_notice()
        queue.DeleteQueue()
        with refused(NO_QUEUE):
            result()
