"""From `helm install` and `kubectl apply` to a durable queue that boto3 uses."""

import json
import os
import subprocess
import sys

from kube import ROOT, TIMEOUT

APPLICATION = """
import os, sys, boto3
sqs = boto3.client("sqs")
for body in sys.argv[1:]:
    sqs.send_message(QueueUrl=os.environ["QUEUE_URL"], MessageBody=body, MessageGroupId="all")
"""


def test_the_examples_become_queues_that_outlive_their_pod_and_refuse_other_keys(space):
    space.kubectl("apply", "-f", ROOT / "examples")
    space.kubectl("wait", "--for=condition=Ready", f"--timeout={TIMEOUT}s", "queues.queuewright.dev", "--all")

    orders, status = space.sqs("orders-queue"), space.get("Queue", "orders")["status"]
    endpoint = f"http://default-broker.{space.name}.svc:9324"
    assert orders.url == status["url"] == f"{endpoint}/000000000000/orders.fifo"
    assert status["secretName"] == "orders-queue"
    attributes = orders.attributes()
    assert attributes["QueueArn"] == status["arn"]
    dead_letters = space.get("Queue", "orders-dlq")["status"]["arn"]
    assert json.loads(attributes["RedrivePolicy"]) == {"deadLetterTargetArn": dead_letters, "maxReceiveCount": 5}
    assert space.sqs("orders-dlq-queue").attributes()["MessageRetentionPeriod"] == str(14 * 86400)

    # The Secret is the application's whole environment, as with envFrom.
    bodies = [f"order {number}" for number in range(25)]
    environment = orders.variables | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull}
    environment["AWS_ENDPOINT_URL_SQS"] = orders.client().meta.endpoint_url
    subprocess.run([sys.executable, "-c", APPLICATION, *bodies], env=environment, check=True, timeout=TIMEOUT)

    space.restart("default")
    assert orders.replace(AWS_SECRET_ACCESS_KEY="wrong").is_refused()
    assert space.sqs("jobs-queue").replace(QUEUE_URL=orders.url).is_refused()
    assert orders.drain() == bodies

    thumbnails = space.sqs("thumbnails-queue")
    assert thumbnails.url.startswith("http://media-broker.")
    assert thumbnails.attributes()["MaximumMessageSize"] == "262144"
    assert space.secret("resizer-identity")["THUMBNAILS_URL"] == thumbnails.url
    assert space.sqs("media-broker").queue_names() == ["thumbnails"]
