"""Creating, listing, purging and deleting queues."""

import pytest

from harness import LONG, unique
from harness.errors import (
    DELETED_RECENTLY,
    INVALID_VALUE,
    NAME_EXISTS,
    NO_QUEUE,
    PURGE_IN_PROGRESS,
    refused,
)
from harness.queue import bodies


@pytest.mark.parametrize("name", ["x" * 81, "a b", "a/b", "a.b", "é", "plain.fifo"])
def test_a_bad_name_is_refused(sqs, name):
    with refused(INVALID_VALUE, "Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length"):
        sqs.new_queue(name)


@pytest.mark.parametrize("name", ["plain", "x" * 76 + ".fifo", "a.b.fifo", "a.FIFO"])
def test_a_bad_fifo_name_is_refused(sqs, name):
    text = (
        "The name of a FIFO queue can only include alphanumeric characters, hyphens, or underscores, "
        "must end with .fifo suffix and be 1 to 80 in length."
    )
    with refused(INVALID_VALUE, text):
        sqs.new_queue(name, FifoQueue=True)


def test_a_name_may_have_80_characters(sqs):
    stem = unique("A_z").ljust(75, "x")
    assert sqs.new_queue(stem + "xxxxx").name == stem + "xxxxx"
    assert sqs.new_queue(stem + ".fifo", FifoQueue=True).name == stem + ".fifo"


def test_names_and_prefixes_are_case_sensitive(sqs):
    lower = sqs.new_queue()
    upper = sqs.new_queue(lower.name.upper())
    lower.send()
    assert upper.counts() == (0, 0, 0)
    assert sqs.ListQueues(QueueNamePrefix=upper.name) == {"QueueUrls": [upper.url]}


def test_creating_again_compares_only_the_given_attributes_with_the_current_ones(sqs):
    queue = sqs.new_queue(VisibilityTimeout=5, DelaySeconds=1)
    queue.send(DelaySeconds=LONG)
    queue.set(DelaySeconds=2)
    for same in [{}, {"VisibilityTimeout": 5}, {"DelaySeconds": 2, "MessageRetentionPeriod": 345600}]:
        assert sqs.new_queue(queue.name, **same).url == queue.url
    text = "A queue already exists with the same name and a different value for attribute DelaySeconds"
    with refused(NAME_EXISTS, text):
        sqs.new_queue(queue.name, VisibilityTimeout=5, DelaySeconds=1)
    assert queue.counts() == (0, 0, 1)


def test_creating_a_fifo_queue_again(sqs, fifo):
    assert sqs.new_queue(fifo.name, FifoQueue="True").url == fifo.url
    with refused(NAME_EXISTS, containing="for attribute ContentBasedDeduplication"):
        sqs.new_queue(fifo.name, FifoQueue=True, ContentBasedDeduplication=False)


def test_creating_again_with_the_same_redrive_policy(sqs):
    source, dead = sqs.new_pair(3)
    assert sqs.new_queue(source.name, RedrivePolicy=dead.as_target("3")).url == source.url
    with refused(NAME_EXISTS, containing="for attribute RedrivePolicy"):
        sqs.new_queue(source.name, RedrivePolicy=dead.as_target(4))


def test_a_deleted_queue_is_gone_and_its_name_is_blocked(sqs, queue):
    assert queue.DeleteQueue() == {}
    assert sqs.ListQueues(QueueNamePrefix=queue.name) == {}
    with refused(NO_QUEUE):
        queue.DeleteQueue()
    text = "You must wait 60 seconds after deleting a queue before you can create another with the same name."
    with refused(DELETED_RECENTLY, text):
        sqs.new_queue(queue.name)


def test_purge_removes_available_delayed_and_in_flight_messages(queue):
    queue.fill(["in flight", "available"])
    queue.send("delayed", DelaySeconds=LONG)
    held = queue.take()
    assert queue.counts() == (1, 1, 1)
    queue.PurgeQueue()
    assert queue.counts() == (0, 0, 0)
    queue.send("later")
    queue.delete(held)
    assert bodies(queue.receive()) == ["later"]


def test_a_second_purge_must_wait(queue):
    queue.PurgeQueue()
    queue.send()
    with refused(PURGE_IN_PROGRESS, f"Only one PurgeQueue operation on {queue.name} is allowed every 60 seconds."):
        queue.PurgeQueue()
    assert queue.counts() == (1, 0, 0)


def test_purge_forgets_deduplication_ids_and_unblocks_groups(fifo):
    fifo.send("first", MessageDeduplicationId="same")
    fifo.take()
    fifo.PurgeQueue()
    fifo.send("second", MessageDeduplicationId="same")
    assert bodies(fifo.receive()) == ["second"]


def test_listing_is_in_name_order_and_pages(sqs):
    prefix = unique()
    urls = sorted(sqs.new_queue(f"{prefix}-{letter}").url for letter in "dbca")
    assert sqs.ListQueues(QueueNamePrefix=prefix) == {"QueueUrls": urls}
    first = sqs.ListQueues(QueueNamePrefix=prefix, MaxResults=2)
    assert first["QueueUrls"] == urls[:2]
    last = sqs.ListQueues(QueueNamePrefix=prefix, MaxResults=2, NextToken=first["NextToken"])
    assert last == {"QueueUrls": urls[2:]}


@pytest.mark.parametrize("size", [0, -1, 1001])
def test_a_page_holds_1_to_1000(sqs, queue, size):
    with refused(INVALID_VALUE, containing="MaxResults"):
        sqs.ListQueues(MaxResults=size)
    with refused(INVALID_VALUE, containing="MaxResults"):
        queue.ListDeadLetterSourceQueues(MaxResults=size)


def test_a_made_up_token_is_refused(sqs):
    with refused(INVALID_VALUE, containing="NextToken"):
        sqs.ListQueues(MaxResults=1, NextToken="!!!")


def test_without_max_results_there_are_1000_queues_and_no_token(new_broker):
    sqs = new_broker().start().client()
    urls = [sqs.new_queue(f"q{number:04}").url for number in range(1001)]
    assert sqs.ListQueues() == {"QueueUrls": urls[:1000]}
    token = sqs.ListQueues(MaxResults=1000)["NextToken"]
    assert sqs.ListQueues(MaxResults=1000, NextToken=token) == {"QueueUrls": urls[1000:]}
