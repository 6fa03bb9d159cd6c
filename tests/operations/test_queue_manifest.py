"""GetQueueManifest gives the Queue resource that would make a queue."""

import json

import pytest
import yaml

from harness import ACCOUNT, unique
from harness.broker import key_in, read_env_file
from harness.errors import ACCESS_DENIED, refused
from harness.manifests import in_shop, manifest
from harness.queue import Queue

DENY_PURGE = {"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Principal": "*", "Action": "sqs:PurgeQueue"}]}
WORK = {
    "type": "FIFO",
    "queueName": "Work_V2.fifo",
    "visibilityTimeout": "90s",
    "messageRetentionPeriod": "4d",
    "deliveryDelay": "1m",
    "receiveMessageWaitTime": "20s",
    "maximumMessageSize": "256Ki",
    "contentBasedDeduplication": True,
    "deduplicationScope": "messageGroup",
    "fifoThroughputLimit": "perMessageGroupId",
    "redrivePolicy": {"deadLetterQueue": "failed", "maxReceiveCount": 5},
    "accessPolicy": {
        "grants": [
            {"serviceAccount": "checkout", "actions": ["Send"]},
            {"identity": "billing", "namespace": "money", "actions": ["Consume", "PurgeQueue"]},
        ],
        "document": json.dumps(DENY_PURGE, indent=2) + "\n",
    },
    "tags": {"team": "shop", "on": "010"},
    "deletionPolicy": "Delete",
    "keyGeneration": 3,
    "limits": {"maxMessages": 1000, "maxBytes": "2Gi", "maxDelay": "2d", "maxBatchSize": 50},
    "retryBackoff": {"initial": "5s", "max": "1h"},
}
FAILED = {"type": "FIFO", "redriveAllowPolicy": {"redrivePermission": "byQueue", "sourceQueues": ["work", "later"]}}


def manifest_text(client, queue: str) -> str:
    return Queue(client, queue).own_call("GetQueueManifest")["Manifest"]


def exported(client, queue: str) -> dict:
    return yaml.safe_load(manifest_text(client, queue))


@pytest.fixture
def managed(new_broker, tmp_path):
    resources = [in_shop("Queue", "work", **WORK), in_shop("Queue", "failed", **FAILED)]
    (tmp_path / "queues.yaml").write_text(yaml.safe_dump_all(resources))
    return new_broker("--queues", tmp_path).start()


def test_a_managed_queue_gives_back_its_own_manifest(managed):
    sqs = managed.client()
    assert exported(sqs, "Work_V2.fifo") == in_shop("Queue", "work", **WORK)
    assert exported(sqs, "failed.fifo") == in_shop("Queue", "failed", **FAILED)


def test_a_key_sees_only_its_own_queue_and_is_told_that_tags_and_grants_are_withheld(managed):
    own = managed.client().but(key=key_in(read_env_file(managed.data / "credentials/shop/work-queue.env")))
    shown = {name: value for name, value in WORK.items() if name != "tags"}
    assert exported(own, "Work_V2.fifo")["spec"] == shown | {
        "accessPolicy": {"document": WORK["accessPolicy"]["document"]}
    }
    assert manifest_text(own, "Work_V2.fifo").startswith("# Any tags and grants are left out")
    with refused(ACCESS_DENIED):
        exported(own, "failed.fifo")


def test_grants_are_shown_only_to_a_caller_who_may_inspect(new_broker, tmp_path):
    actions = {"reader": "Inspect", "sender": "Send", "partner": "Inspect"}
    grants = [{"identity": name, "actions": [action]} for name, action in actions.items()]
    invitation = {"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:*", "Resource": "*"}]}
    specs = {"reader": {}, "sender": {}, "partner": {"accountId": "444455556666"}}
    resources = [in_shop("Identity", name, **spec) for name, spec in specs.items()]
    resources.append(in_shop("Queue", "closed", accessPolicy={"grants": grants}))
    resources.append(in_shop("Queue", "open", accessPolicy={"grants": grants, "document": invitation}))
    (tmp_path / "queues.yaml").write_text("\n---\n".join(map(json.dumps, resources)))
    broker = new_broker("--queues", tmp_path / "queues.yaml").start()
    reader, sender, partner = (
        broker.client().but(key=key_in(read_env_file(broker.data / f"credentials/shop/{name}-identity.env")))
        for name in specs
    )
    assert exported(reader, "closed")["spec"]["accessPolicy"]["grants"] == grants
    assert "#" not in manifest_text(reader, "closed")
    for caller, queue in [(sender, "closed"), (partner, "closed"), (reader.but(key=None), "open")]:
        text = manifest_text(caller, f"/{ACCOUNT}/{queue}")
        assert text.startswith("# Any tags and grants are left out") and "reader" not in text


def test_a_queue_made_by_the_api_says_what_its_manifest_leaves_out(broker):
    sqs, name = broker.client(), unique("Made_By")
    dead = sqs.new_queue(f"{name}_DLQ")
    sqs.new_queue(name, VisibilityTimeout=7200, RedrivePolicy=dead.as_target(2), KmsMasterKeyId="alias/shop")
    plain = name.lower().replace("_", "-")

    assert exported(sqs, name) == manifest(
        "Queue",
        plain,
        queueName=name,
        visibilityTimeout="2h",
        redrivePolicy={"deadLetterQueue": f"{plain}-dlq", "maxReceiveCount": 2},
    )
    assert manifest_text(sqs, name).startswith('# KmsMasterKeyId "alias/shop" is left out')
    assert exported(sqs, dead.name)["spec"] == {"queueName": dead.name, "messageRetentionPeriod": "4d"}
