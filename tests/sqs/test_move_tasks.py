"""Move tasks, which take messages out of a dead-letter queue."""

import base64
import re
import time

import pytest

from harness import ACCOUNT, UUID, Stopwatch, brokers_millis, eventually
from harness.errors import INVALID_VALUE, NOT_FOUND, refused
from harness.queue import bodies, string, unknown_task_handle

MOVED, TO_MOVE = "ApproximateNumberOfMessagesMoved", "ApproximateNumberOfMessagesToMove"
# At one a second, more than any test outlasts.
PLENTY = 100


def numbers(count):
    return [str(number) for number in range(count)]


def with_dead_letters(sqs, count, is_fifo=False):
    return sqs.with_dead_letters(numbers(count), is_fifo)


def start(dead, **options):
    return dead.client.StartMessageMoveTask(SourceArn=dead.arn, **options)["TaskHandle"]


def latest(dead):
    (task,) = dead.client.ListMessageMoveTasks(SourceArn=dead.arn)["Results"]
    return task


def ended(dead):
    eventually(lambda: latest(dead)["Status"] not in ("RUNNING", "CANCELLING"))
    return latest(dead)


def missing(parameter):
    return refused(NOT_FOUND, f"The resource that you specified for the {parameter} parameter doesn't exist.")


@pytest.mark.parametrize("is_fifo", [False, True])
def test_a_task_moves_everything_oldest_first(sqs, is_fifo):
    _, dead = with_dead_letters(sqs, 25, is_fifo)
    destination = sqs.new_fifo() if is_fifo else sqs.new_queue()
    before = brokers_millis()
    handle = start(dead, DestinationArn=destination.arn)
    assert re.fullmatch(f'{{"taskId":"{UUID}","sourceArn":"{dead.arn}"}}', base64.b64decode(handle).decode())
    task = ended(dead)
    assert before <= task.pop("StartedTimestamp") <= time.time() * 1000
    ends = {"SourceArn": dead.arn, "DestinationArn": destination.arn}
    assert task == {"Status": "COMPLETED", MOVED: 25, TO_MOVE: 25, **ends}
    assert bodies(destination.drain()) == numbers(25)
    assert dead.counts() == (0, 0, 0)


def test_with_no_destination_each_message_returns_to_its_own_source(sqs):
    first, dead = with_dead_letters(sqs, 2)
    second = sqs.new_queue(RedrivePolicy=dead.as_target(1))
    second.send("second's")
    second.fail_all()
    start(dead)
    assert set(ended(dead)) == {"Status", "SourceArn", "StartedTimestamp", MOVED, TO_MOVE}
    assert (bodies(first.receive()), bodies(second.receive())) == (numbers(2), ["second's"])


@pytest.mark.parametrize("is_fifo", [False, True])
def test_what_a_redrive_keeps(sqs, is_fifo):
    source, dead = sqs.new_pair(1, is_fifo)
    source.send(group="tenant", MessageAttributes={"k": string("x")})
    source.fail_all()
    before = dead.take(hide=0)
    time.sleep(0.01)
    start(dead)
    (after,) = source.wait()
    assert after["MessageId"] != before["MessageId"]
    for kept in ["Body", "MD5OfBody", "MessageAttributes", "MD5OfMessageAttributes"]:
        assert after[kept] == before[kept]
    old, new = before["Attributes"], after["Attributes"]
    assert (new["ApproximateReceiveCount"], new["MessageGroupId"]) == ("1", "tenant")
    assert "DeadLetterQueueSourceArn" not in new
    for renewed in ["SentTimestamp", "ApproximateFirstReceiveTimestamp"]:
        assert int(new[renewed]) > int(old[renewed])
    if is_fifo:
        assert new["MessageDeduplicationId"] == old["MessageDeduplicationId"]
        assert new["SequenceNumber"] != old["SequenceNumber"]


def test_a_rate_is_kept(sqs):
    source, dead = with_dead_letters(sqs, 4)
    clock = Stopwatch()
    start(dead, MaxNumberOfMessagesPerSecond=2)
    assert ended(dead)["MaxNumberOfMessagesPerSecond"] == 2
    assert clock.reached(1.5)
    assert source.counts() == (4, 0, 0)


def test_cancelling_stops_a_task_and_undoes_nothing(sqs):
    source, dead = with_dead_letters(sqs, PLENTY)
    handle = start(dead, MaxNumberOfMessagesPerSecond=1)
    running = latest(dead)
    assert (running["Status"], running["TaskHandle"], running[TO_MOVE]) == ("RUNNING", handle, PLENTY)
    text = "There is already a task running. Only one active task is allowed for a source queue arn at a given time."
    with refused(INVALID_VALUE, text):
        start(dead)

    eventually(lambda: latest(dead)[MOVED])
    moved_by_then = sqs.CancelMessageMoveTask(TaskHandle=handle)[MOVED]
    task = ended(dead)
    assert task["Status"] == "CANCELLED" and "TaskHandle" not in task
    assert 0 < moved_by_then <= task[MOVED] < PLENTY
    with refused(INVALID_VALUE, "Only active tasks can be cancelled."):
        sqs.CancelMessageMoveTask(TaskHandle=handle)
    time.sleep(1.2)
    assert (source.counts(), dead.counts()) == ((task[MOVED], 0, 0), (PLENTY - task[MOVED], 0, 0))


def test_a_task_fails_when_its_destination_is_deleted(sqs, queue):
    _, dead = with_dead_letters(sqs, PLENTY)
    start(dead, DestinationArn=queue.arn, MaxNumberOfMessagesPerSecond=1)
    queue.DeleteQueue()
    task = ended(dead)
    assert (task["Status"], task["FailureReason"]) == ("FAILED", "AWS.SimpleQueueService.NonExistentQueue")
    assert dead.counts() == (PLENTY - task[MOVED], 0, 0)


def test_listing_gives_the_newest_first_and_at_most_10(sqs, queue):
    _, dead = sqs.new_pair()
    assert sqs.ListMessageMoveTasks(SourceArn=dead.arn) == {}
    for rate in range(1, 12):
        start(dead, DestinationArn=queue.arn, MaxNumberOfMessagesPerSecond=rate)
        assert ended(dead)["Status"] == "COMPLETED"
    tasks = sqs.ListMessageMoveTasks(SourceArn=dead.arn, MaxResults=10)["Results"]
    assert [task["MaxNumberOfMessagesPerSecond"] for task in tasks] == list(range(11, 1, -1))
    with refused(INVALID_VALUE, containing="MaxResults"):
        sqs.ListMessageMoveTasks(SourceArn=dead.arn, MaxResults=11)


def test_what_cannot_be_started(sqs, queue, fifo):
    _, dead = sqs.new_pair()
    with refused(INVALID_VALUE, "Source queue must be configured as a Dead Letter Queue."):
        start(queue, DestinationArn=dead.arn)
    for action in (sqs.StartMessageMoveTask, sqs.ListMessageMoveTasks):
        with missing("SourceArn"):
            action(SourceArn=dead.arn + "-missing")
    with missing("DestinationArn"):
        start(dead, DestinationArn=queue.arn + "-missing")
    with refused(INVALID_VALUE):
        start(dead, DestinationArn=fifo.arn)
    text = (
        "Value for parameter MaxNumberOfMessagesPerSecond is invalid. "
        "Reason: You must enter a number that's between 1 and 500."
    )
    for rate in (0, 501):
        with refused(INVALID_VALUE, text):
            start(dead, MaxNumberOfMessagesPerSecond=rate)


def test_what_cannot_be_cancelled(sqs, queue):
    with refused(INVALID_VALUE, "Value for parameter TaskHandle is invalid."):
        sqs.CancelMessageMoveTask(TaskHandle="nonsense")
    for arn in [queue.arn + "-missing", queue.arn.replace(ACCOUNT, "111122223333")]:
        with missing("SourceArn"):
            sqs.CancelMessageMoveTask(TaskHandle=unknown_task_handle(arn))
    with refused(NOT_FOUND, "Task does not exist."):
        sqs.CancelMessageMoveTask(TaskHandle=unknown_task_handle(queue.arn))


@pytest.mark.parametrize("is_fifo", [False, True])
def test_a_task_goes_on_after_crashes_with_nothing_lost_or_doubled(new_broker, is_fifo):
    broker = new_broker().start()
    source, dead = with_dead_letters(broker.client(), 200, is_fifo)
    start(dead, MaxNumberOfMessagesPerSecond=40)
    for _ in range(3):
        moved = latest(dead)[MOVED]
        eventually(lambda: latest(dead)[MOVED] > min(moved, 199))  # noqa: B023
        dead = dead.through(broker.restart(crash=True))
    task = ended(dead)
    assert (task["Status"], task[MOVED], dead.counts()) == ("COMPLETED", 200, (0, 0, 0))
    assert bodies(source.through(dead.client).drain()) == numbers(200)
