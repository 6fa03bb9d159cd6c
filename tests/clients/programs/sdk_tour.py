"""A tour of SQS with boto3, or with plain botocore where that is all there is. Prints the protocol that it spoke."""

import json
import os
import sys
import time
import uuid

try:
    from boto3 import client as make_client
except ImportError:
    import botocore.session

    make_client = botocore.session.get_session().create_client

# botocore 1.29 predates the endpoint variables.
sqs = make_client("sqs", endpoint_url=os.environ["AWS_ENDPOINT_URL_SQS"])


def create(suffix="", **attributes):
    name = f"tour-{uuid.uuid4().hex}"
    url = sqs.create_queue(QueueName=name + suffix, Attributes=attributes)["QueueUrl"]
    assert sqs.list_queues(QueueNamePrefix=name)["QueueUrls"] == [url]
    return url


def arn_of(url):
    return sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]


def receive(url, **options):
    return sqs.receive_message(QueueUrl=url, **options).get("Messages", [])


def expect_error(error_class, code, call, **parameters):
    try:
        call(**parameters)
    except error_class as error:
        assert error.response["Error"]["Code"] == code, error.response
    else:
        raise AssertionError(f"expected {code}")


def drain():
    fifo = create(".fifo", FifoQueue="true", ContentBasedDeduplication="true")
    for url, group in [(create(), {}), (fifo, {"MessageGroupId": "g"})]:
        texts = [f"message {number}" for number in range(10)]
        for text in texts:
            sqs.send_message(QueueUrl=url, MessageBody=text, **group)
        for expected in (texts[:5], texts[5:]):
            messages = receive(url, MaxNumberOfMessages=5)
            assert [message["Body"] for message in messages] == expected
            handles = [{"Id": message["MessageId"], "ReceiptHandle": message["ReceiptHandle"]} for message in messages]
            assert len(sqs.delete_message_batch(QueueUrl=url, Entries=handles)["Successful"]) == 5
        assert receive(url, MaxNumberOfMessages=5) == []


def visibility():
    # The two receives must fall within one timeout, so a machine that stalls between them starts over.
    for _ in range(10):
        url = create(VisibilityTimeout="2")
        for text in ("a", "b"):
            sqs.send_message(QueueUrl=url, MessageBody=text)
        started = time.monotonic()
        (first,), (second,) = receive(url), receive(url)
        if time.monotonic() - started < 2:
            break
    assert (first["Body"], second["Body"]) == ("a", "b")
    sqs.delete_message(QueueUrl=url, ReceiptHandle=second["ReceiptHandle"])
    (again,) = receive(url, WaitTimeSeconds=20)
    assert again["MessageId"] == first["MessageId"] and time.monotonic() - started > 1.99
    for holder in (first, again):
        sqs.delete_message(QueueUrl=url, ReceiptHandle=holder["ReceiptHandle"])
    assert receive(url, WaitTimeSeconds=3) == []


def redrive():
    dead = create()
    url = create(RedrivePolicy=json.dumps({"deadLetterTargetArn": arn_of(dead), "maxReceiveCount": 3}))
    sent = sqs.send_message(QueueUrl=url, MessageBody="keeps failing")
    assert [len(receive(url, VisibilityTimeout=0)) for _ in range(4)] == [1, 1, 1, 0]
    assert [message["MessageId"] for message in receive(dead, VisibilityTimeout=0)] == [sent["MessageId"]]
    pages = sqs.get_paginator("list_dead_letter_source_queues").paginate(QueueUrl=dead)
    assert pages.build_full_result() == {"queueUrls": [url]}
    sqs.start_message_move_task(SourceArn=arn_of(dead))
    assert [message["Body"] for message in receive(url, WaitTimeSeconds=20)] == ["keeps failing"]


def attributes():
    url = create()
    body = '<é> "&amp;" \r\n😀'
    values = {"s": {"DataType": "String", "StringValue": body}, "b": {"DataType": "Binary", "BinaryValue": b"\0\xff"}}
    sqs.send_message(QueueUrl=url, MessageBody=body, MessageAttributes=values)
    (message,) = receive(url, MessageAttributeNames=["All"])
    assert (message["Body"], message["MessageAttributes"]) == (body, values)


def errors():
    url, known = create(), sqs.exceptions
    expect_error(
        known.ReceiptHandleIsInvalid, "ReceiptHandleIsInvalid", sqs.delete_message, QueueUrl=url, ReceiptHandle="x"
    )
    sqs.delete_queue(QueueUrl=url)
    expect_error(known.QueueDoesNotExist, "AWS.SimpleQueueService.NonExistentQueue", sqs.purge_queue, QueueUrl=url)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print(sqs.meta.service_model.protocol)
