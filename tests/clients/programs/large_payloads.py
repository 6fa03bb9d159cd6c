"""Passes a message that is too big for SQS through a queue, with the extended client keeping its body in S3."""

import sys

import boto3
import sqs_extended_client  # noqa: F401 (importing it extends boto3)

queue_url, bucket = sys.argv[1:]
s3, sqs = boto3.client("s3"), boto3.client("sqs")
sqs.large_payload_support = bucket
sqs.use_legacy_attribute = False
sqs.delete_payload_from_s3 = True


def stored_objects():
    return len(s3.list_objects_v2(Bucket=bucket).get("Contents", []))


attributes = {"kind": {"DataType": "String", "StringValue": "report"}}
for body, objects in [("small", 0), ("large " * 500_000, 1)]:
    sqs.send_message(QueueUrl=queue_url, MessageBody=body, MessageAttributes=attributes)
    assert stored_objects() == objects
    (message,) = sqs.receive_message(QueueUrl=queue_url, MessageAttributeNames=["All"])["Messages"]
    assert message["Body"] == body
    assert message["MessageAttributes"]["kind"] == attributes["kind"]
    sqs.delete_message(QueueUrl=queue_url, ReceiptHandle=message["ReceiptHandle"])
    assert stored_objects() == 0
    print(len(message["Body"]))
