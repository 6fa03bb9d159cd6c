"""FIFO queues: which sends are duplicates, and what they answer."""

import hashlib

import pytest

from harness.digests import attributes_digest, body_digest
from harness.errors import INVALID_VALUE, refused
from harness.queue import bodies, string


def test_a_send_needs_an_id_unless_the_content_gives_one(fifo):
    fifo.set(ContentBasedDeduplication=False)
    text = (
        "The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided explicitly"
    )
    with refused(INVALID_VALUE, text):
        fifo.send()


def test_a_duplicate_has_the_first_ids_and_its_own_digests(fifo):
    attributes = {"k": string("x")}
    first = fifo.send("first", MessageDeduplicationId="same")
    second = fifo.send("second", MessageDeduplicationId="same", MessageAttributes=attributes)
    digests = {"MD5OfMessageBody": body_digest("second"), "MD5OfMessageAttributes": attributes_digest(attributes)}
    assert second == first | digests
    assert bodies(fifo.receive()) == ["first"]


def test_the_content_id_is_the_sha256_of_the_body_alone(fifo):
    digest = hashlib.sha256("é".encode()).hexdigest()
    fifo.send("é")
    fifo.send("é", MessageAttributes={"k": string("x")})
    fifo.send("explicit ids share the same space", MessageDeduplicationId=digest)
    fifo.send("é", MessageDeduplicationId="explicit")
    assert [message["Attributes"]["MessageDeduplicationId"] for message in fifo.receive()] == [digest, "explicit"]


@pytest.mark.parametrize("given", [{}, {"MessageDeduplicationId": "d"}], ids=["content", "explicit"])
def test_the_window_outlives_receive_and_delete(fifo, given):
    first = fifo.send(**given)
    message = fifo.take()
    assert fifo.send(**given) == first
    fifo.delete(message)
    assert fifo.send(**given) == first
    assert fifo.counts() == (0, 0, 0)


@pytest.mark.parametrize(("scope", "stored"), [("queue", 1), ("messageGroup", 2)])
def test_the_scope_is_the_queue_or_the_group(sqs, scope, stored):
    fifo = sqs.new_fifo(DeduplicationScope=scope)
    for group in "aabb":
        fifo.send(group=group)
    assert fifo.counts() == (stored, 0, 0)


@pytest.mark.parametrize(("old", "new", "stored"), [("queue", "messageGroup", 2), ("messageGroup", "queue", 1)])
def test_a_new_scope_applies_at_once_to_new_ids(sqs, old, new, stored):
    fifo = sqs.new_fifo(DeduplicationScope=old)
    fifo.set(DeduplicationScope=new)
    for group in "ab":
        fifo.send(group=group)
    assert fifo.counts() == (stored, 0, 0)


def test_a_group_and_an_id_do_not_run_together(sqs):
    fifo = sqs.new_fifo(DeduplicationScope="messageGroup")
    fifo.send(group="ab", MessageDeduplicationId="c")
    fifo.send(group="a", MessageDeduplicationId="bc")
    assert fifo.counts() == (2, 0, 0)


def test_queues_do_not_share_ids(sqs, fifo):
    assert fifo.send()["MessageId"] != sqs.new_fifo().send()["MessageId"]
