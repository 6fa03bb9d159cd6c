"""What visit.mjs does, with boto3."""

import json
import sys

import boto3

sqs = boto3.client("sqs")


def attempt(call, **arguments):
    try:
        return call(**arguments)
    except sqs.exceptions.ClientError as error:
        is_refusal = error.response["Error"]["Code"] in ("AccessDenied", "AWS.SimpleQueueService.NonExistentQueue")
        if not is_refusal or error.operation_name == "AssumeRoleWithWebIdentity":
            raise
        return None


report = {}
for name in sys.argv[1:]:
    if found := attempt(sqs.get_queue_url, QueueName=name):
        sent = attempt(sqs.send_message, QueueUrl=found["QueueUrl"], MessageBody="hello")
        received = attempt(sqs.receive_message, QueueUrl=found["QueueUrl"], MaxNumberOfMessages=10)
        report[name] = ("S" if sent else "") + (f"R{len(received.get('Messages', []))}" if received else "")
print(json.dumps(report))
