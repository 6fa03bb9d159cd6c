"""Redrive policies, and the move to a dead-letter queue."""

import json

import pytest

from harness import ACCOUNT, REGION, TRACE, unique
from harness.errors import INVALID_VALUE, refused, refused_value
from harness.queue import bodies, string


def refused_policy(queue, policy, reason):
    with refused_value("RedrivePolicy", json.dumps(policy), reason):
        queue.client.new_queue(RedrivePolicy=policy)
    with refused_value("RedrivePolicy", json.dumps(policy), reason):
        queue.set(RedrivePolicy=policy)


@pytest.mark.parametrize("count", [1, "2", 1000])
def test_a_policy_reads_back_compact_with_a_number_and_can_be_removed(sqs, count):
    source, dead = sqs.new_pair(count)
    assert source.attributes()["RedrivePolicy"] == f'{{"deadLetterTargetArn":"{dead.arn}","maxReceiveCount":{count}}}'
    source.set(RedrivePolicy="")
    assert "RedrivePolicy" not in source.attributes()
    assert not dead.ListDeadLetterSourceQueues().get("queueUrls")


@pytest.mark.parametrize("count", [0, 1001, -1])
def test_the_count_is_1_to_1000(sqs, queue, count):
    reason = f"Invalid value for maxReceiveCount: {count}, valid values are from 1 to 1000 both inclusive."
    refused_policy(queue, sqs.new_queue().as_target(count), reason)


def test_the_target_is_an_existing_queue_of_the_same_type(queue, fifo):
    def naming(arn):
        return {"deadLetterTargetArn": arn, "maxReceiveCount": 2}

    refused_policy(queue, naming("dummy"), "Invalid value for deadLetterTargetArn.")
    refused_policy(queue, naming(queue.arn + "-missing"), "Dead letter target does not exist.")
    refused_policy(queue, naming(fifo.arn), "Dead-letter queue must be same type of queue as the source..")
    for elsewhere in [queue.arn.replace(ACCOUNT, "111122223333"), queue.arn.replace(REGION, "eu-west-1")]:
        with refused(INVALID_VALUE, containing="for parameter RedrivePolicy is invalid"):
            queue.set(RedrivePolicy=naming(elsewhere))


def test_a_policy_needs_both_keys(sqs, queue):
    dead = sqs.new_queue()
    for policy in [{"maxReceiveCount": 2}, {"deadLetterTargetArn": dead.arn}, dead.as_target("many"), "{", "[]"]:
        with refused(INVALID_VALUE, containing="for parameter RedrivePolicy is invalid"):
            queue.set(RedrivePolicy=policy)


def test_a_queue_may_name_itself_and_loses_nothing(queue):
    queue.set(RedrivePolicy=queue.as_target(1))
    queue.send()
    for _ in range(4):
        queue.receive(hide=0)
    assert queue.counts() == (1, 0, 0)


def test_an_allow_policy_is_checked_when_a_source_sets_its_policy(sqs):
    allowed, other, dead = sqs.new_queue(), sqs.new_queue(), sqs.new_queue()
    echo = f"RedrivePolicy(maxReceiveCount=2, deadLetterTargetArn={dead.arn})"
    reason = (
        "The value for the dead-letter queue's RedriveAllowPolicy attribute prevents you from completing this request."
    )
    for allow in [{"redrivePermission": "denyAll"}, {"redrivePermission": "byQueue", "sourceQueueArns": [allowed.arn]}]:
        dead.set(RedriveAllowPolicy=allow)
        assert json.loads(dead.attributes()["RedriveAllowPolicy"]) == allow
        with refused_value("RedrivePolicy", echo, reason):
            other.set(RedrivePolicy=dead.as_target(2))
        with refused_value("RedrivePolicy", echo, reason):
            sqs.new_queue(RedrivePolicy=dead.as_target(2))
    allowed.set(RedrivePolicy=dead.as_target(2))
    dead.set(RedriveAllowPolicy="")
    assert "RedriveAllowPolicy" not in dead.attributes()
    other.set(RedrivePolicy=dead.as_target(2))


def test_a_link_outlasts_a_later_allow_policy(sqs):
    source, dead = sqs.new_pair()
    dead.set(RedriveAllowPolicy={"redrivePermission": "denyAll"})
    source.set(VisibilityTimeout=5)
    source.send()
    source.fail_all()
    assert dead.counts() == (1, 0, 0)


def test_a_bad_allow_policy_is_refused(queue):
    eleven = [f"{queue.arn}{number}" for number in range(11)]
    for policy in ["{", {"redrivePermission": "some"}, {"redrivePermission": "byQueue", "sourceQueueArns": eleven}]:
        with refused(INVALID_VALUE, containing="RedriveAllowPolicy"):
            queue.set(RedriveAllowPolicy=policy)


def test_sources_are_listed_in_name_order_and_page(sqs):
    dead, prefix = sqs.new_queue(), unique()
    sources = [sqs.new_queue(f"{prefix}-{letter}", RedrivePolicy=dead.as_target(1)) for letter in "dcab"]
    sources.pop().DeleteQueue()
    urls = sorted(source.url for source in sources)
    assert dead.ListDeadLetterSourceQueues() == {"queueUrls": urls}
    first = dead.ListDeadLetterSourceQueues(MaxResults=2)
    assert first["queueUrls"] == urls[:2]
    assert dead.ListDeadLetterSourceQueues(MaxResults=2, NextToken=first["NextToken"]) == {"queueUrls": urls[2:]}


@pytest.mark.parametrize("is_fifo", [False, True])
def test_the_next_receive_moves_a_spent_message_and_carries_on(sqs, is_fifo):
    source, dead = sqs.new_pair(2, is_fifo)
    source.fill(["spent", "next"])
    assert [source.take(hide=0)["Body"] for _ in range(2)] == ["spent", "spent"]
    assert (source.counts(), dead.counts()) == ((2, 0, 0), (0, 0, 0))
    assert source.take()["Body"] == "next"
    assert bodies(dead.receive()) == ["spent"]


@pytest.mark.parametrize("is_fifo", [False, True])
def test_what_a_move_keeps(sqs, is_fifo):
    source, dead = sqs.new_pair(1, is_fifo)
    traced = {"AWSTraceHeader": string(TRACE)}
    source.send(group="tenant", MessageAttributes={"k": string("x")}, MessageSystemAttributes=traced)
    before = source.take(hide=0)
    assert source.receive() == []
    after = dead.take()
    changes = {"ApproximateReceiveCount": "2", "DeadLetterQueueSourceArn": source.arn}
    if is_fifo:
        number = after["Attributes"]["SequenceNumber"]
        assert number != before["Attributes"]["SequenceNumber"]
        changes |= {"MessageDeduplicationId": before["MessageId"], "SequenceNumber": number}
    assert after == before | {"Attributes": before["Attributes"] | changes, "ReceiptHandle": after["ReceiptHandle"]}


def test_a_handle_from_the_source_does_not_reach_the_dead_letter(sqs):
    source, dead = sqs.new_pair()
    source.send()
    message = source.take(hide=0)
    source.fail_all()
    source.delete(message)
    assert dead.counts() == (1, 0, 0)


def test_a_message_stays_when_its_target_has_been_deleted(sqs):
    source, dead = sqs.new_pair()
    dead.DeleteQueue()
    source.send()
    assert [source.take(hide=0)["Attributes"]["ApproximateReceiveCount"] for _ in range(3)] == ["1", "2", "3"]
