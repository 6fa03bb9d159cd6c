"""The AWS CLI."""

import json
import shlex

import pytest

from harness import ACCOUNT, installed, unique


@pytest.fixture
def aws(broker, run):
    def command(line, **options):
        # For `aws sqs`, version 1 overrides the endpoint variables with a host of AWS's. Only the flag stops that.
        return run(installed("venv/bin/aws"), "--endpoint-url", broker.endpoint, *shlex.split(line), **options)

    return command


def test_a_queues_whole_life(aws, sqs):
    name = f"{unique()}.fifo"
    created = aws(f"sqs create-queue --queue-name {name} --attributes FifoQueue=true --tags team=shop")
    on_queue = f"--queue-url {json.loads(created)['QueueUrl']}"
    aws(f"sqs send-message {on_queue} --message-body 'héllo <&>' --message-group-id g --message-deduplication-id d")
    (message,) = json.loads(aws(f"sqs receive-message {on_queue} --visibility-timeout 900"))["Messages"]
    assert message["Body"] == "héllo <&>"
    aws(f"sqs delete-message {on_queue} --receipt-handle {message['ReceiptHandle']}")
    assert aws(f"sqs receive-message {on_queue}") == ""
    assert (sqs.queue(name).counts(), sqs.queue(name).ListQueueTags()) == ((0, 0, 0), {"Tags": {"team": "shop"}})
    aws(f"sqs delete-queue {on_queue}")
    assert "(AWS.SimpleQueueService.NonExistentQueue)" in aws(f"sqs get-queue-url --queue-name {name}", status=255)


def test_it_follows_pages(aws, sqs):
    prefix = unique()
    urls = [sqs.new_queue(f"{prefix}-{number}").url for number in range(5)]
    assert json.loads(aws(f"sqs list-queues --queue-name-prefix {prefix} --page-size 2")) == {"QueueUrls": urls}


def test_it_can_ask_who_it_is(aws):
    assert json.loads(aws("sts get-caller-identity"))["Account"] == ACCOUNT
