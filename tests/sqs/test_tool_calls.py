"""The calls that KEDA and Terraform's AWS provider make, and what they need of the answers."""

import json

import pytest

from harness import LONG, unique
from harness.queue import COUNTS, Queue


@pytest.fixture
def sqs(broker):
    return broker.client("json")


def test_keda_reads_integer_counts_by_bare_name(sqs, queue):
    by_name = Queue(sqs, queue.name)
    assert by_name.attributes(*COUNTS) == dict.fromkeys(COUNTS, "0")
    queue.fill(list("abcde"))
    queue.send(DelaySeconds=LONG)
    queue.receive(2)
    assert by_name.attributes(*COUNTS) == dict(zip(COUNTS, "321", strict=True))


def test_terraform_reads_back_every_attribute_that_it_sent(sqs):
    dead, name = sqs.new_fifo(), f"{unique()}.fifo"
    plain = {
        "FifoQueue": "true",
        "ContentBasedDeduplication": "true",
        "DeduplicationScope": "messageGroup",
        "FifoThroughputLimit": "perMessageGroupId",
        "DelaySeconds": "5",
        "MaximumMessageSize": "262144",
        "MessageRetentionPeriod": "86400",
        "ReceiveMessageWaitTimeSeconds": "10",
        "VisibilityTimeout": "60",
        "KmsMasterKeyId": "alias/aws/sqs",
        "KmsDataKeyReusePeriodSeconds": "600",
    }
    statement = {"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}, "Action": "sqs:*", "Resource": "*"}
    documents = {
        "Policy": {"Version": "2012-10-17", "Statement": [statement]},
        "RedrivePolicy": dead.as_target(4),
        "RedriveAllowPolicy": {"redrivePermission": "allowAll"},
    }
    sqs.CreateQueue(QueueName=name, Attributes=plain | Queue.as_text(documents), tags={"made-by": "terraform"})
    queue = sqs.queue(name)
    found = queue.attributes()
    assert {key: found[key] for key in plain} == plain
    assert {key: json.loads(found[key]) for key in documents} == documents
    assert queue.ListQueueTags() == {"Tags": {"made-by": "terraform"}}

    queue.set(**dict.fromkeys(documents, ""))
    assert not set(documents) & set(queue.attributes())
