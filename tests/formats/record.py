"""Records a data directory and a backup in today's formats, with what they hold. A recording is never made again.

PYTHONPATH=tests target/venv/bin/python tests/formats/record.py VERSION
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from contents import SECRETS, contents

from harness import LONG, TRACE, eventually
from harness.broker import Broker, read_env_file
from harness.client import Client
from harness.keyrings import SWITCHED, add_key, second_key
from harness.manifests import in_shop
from harness.program import ROOT_VARIABLES, queuewright
from harness.queue import string

HOURS = 40_000
ATTRIBUTES = {
    "kind": string("café"),
    "n": string("1.50", "Number"),
    "raw": {"DataType": "Binary", "BinaryValue": b"\0"},
}


def manifests(stage: str) -> list[dict]:
    return [
        in_shop(
            "Queue",
            f"{stage}-managed",
            redrivePolicy={"deadLetterQueue": f"{stage}-retained", "maxReceiveCount": 5},
            retryBackoff={"initial": "12h"},
            limits={"maxMessages": 50, "maxBytes": "1Mi", "maxDelay": "3d", "maxBatchSize": 20},
            accessPolicy={"grants": [{"identity": stage, "actions": ["Inspect"]}]},
            tags={"team": "shop"},
        ),
        in_shop("Queue", f"{stage}-retained"),
        in_shop("Identity", stage, policy={"Statement": {"Effect": "Deny", "Action": "sqs:Purge*", "Resource": "*"}}),
    ]


def use_everything(sqs: Client, stage: str) -> dict:
    """Returns a receipt handle by the name of its queue."""
    managed = sqs.queue(f"{stage}-managed")
    managed.send("backing off")
    managed.hide(managed.take(), 0)
    managed.send("delayed for days", DelaySeconds=2 * 86_400)
    sqs.queue(f"{stage}-retained").send("kept")
    receipts = {}
    for suffix, fifo in [("", {}), (".fifo", {"FifoQueue": True, "ContentBasedDeduplication": True})]:
        dead = sqs.new_queue(f"{stage}-dead{suffix}", RedriveAllowPolicy={"redrivePermission": "allowAll"}, **fifo)
        queue = sqs.new_queue(f"{stage}{suffix}", RedrivePolicy=dead.as_target(1), **fifo)
        queue.set(KmsMasterKeyId="alias/key", MaximumMessageSize=4096, MessageRetentionPeriod=14 * 86_400)
        queue.TagQueue(Tags={"équipe": "café"})
        queue.AddPermission(Label="partner", AWSAccountIds=["111122223333"], Actions=["SendMessage"])
        queue.send("purged")
        queue.PurgeQueue()
        queue.fill(["redriven by a task", "redriven by hand", "removed", "dead"], group="failing")
        queue.fail_all()
        _, by_hand, removed, _ = (message["Handle"] for message in dead.peek())
        dead.own_call("RedriveMessages", Handles=[by_hand])
        dead.own_call("RemoveMessages", Handles=[removed])
        task = sqs.StartMessageMoveTask(SourceArn=dead.arn, MaxNumberOfMessagesPerSecond=1)["TaskHandle"]
        sqs.CancelMessageMoveTask(TaskHandle=task)
        eventually(lambda arn=dead.arn: sqs.ListMessageMoveTasks(SourceArn=arn)["Results"][0]["Status"] == "CANCELLED")
        queue.delete(queue.take())
        traced = {"MessageSystemAttributes": {"AWSTraceHeader": string(TRACE)}}
        queue.send('in flight: <é> "🙂"', group="a", MessageAttributes=ATTRIBUTES, **traced)
        *others, held = queue.receive(hide=LONG, **({"ReceiveRequestAttemptId": "attempt"} if fifo else {}))
        for message in [*others, held]:
            queue.hide(message, HOURS)
        queue.fill(["waiting", "waiting too"], group="b")
        receipts[queue.name] = held["ReceiptHandle"]
    sqs.new_queue(f"{stage}-deleted").DeleteQueue()
    return receipts


def compact(broker: Broker):
    garbage, survivors = map(broker.client().new_queue, ["garbage", "compacted"])
    for number in range(8):
        survivors.send(f"survivor {number}")
        garbage.fill(["x" * 2500] * 10)
    garbage.DeleteQueue()
    eventually(lambda: any(broker.data.rglob("*.pack")))


def record(home: Path, into: Path):
    """The first stage ends up in a checkpoint and a pack. The second is only in the log, as after a crash."""
    applied = home / "queues.yaml"
    applied.write_text(yaml.safe_dump_all(manifests("saved")))
    with Broker(home, "--queues", applied, "--segment-kib", 32) as broker:
        receipts = use_everything(broker.start().client(), "saved")
        compact(broker)
        applied.write_text(yaml.safe_dump_all([*manifests("saved"), *manifests("logged"), in_shop("Identity", "gone")]))
        broker.restart()
        add_key(second_key(), broker.data / "keyring")
        eventually(lambda: SWITCHED in broker.log.read_text())
        receipts |= use_everything(broker.client(), "logged")
        keys = {path.stem: read_env_file(path) for path in sorted(broker.data.glob("credentials/shop/*.env"))}
        kept = [it for it in [*manifests("saved"), *manifests("logged")] if "retained" not in it["metadata"]["name"]]
        for manifest in kept:
            manifest["spec"].pop("redrivePolicy", None)
        applied.write_text(yaml.safe_dump_all(kept))
        expected = {"queues": contents(broker.restart(crash=True)), "receipts": receipts, "keys": keys}
        flags = ["--data-dir", broker.data, "--endpoint", broker.endpoint]
        queuewright("backup", home / "all.qwbackup", *flags, **SECRETS | ROOT_VARIABLES)
    shutil.copytree(broker.data, into / "data", ignore=shutil.ignore_patterns("credentials"))
    shutil.copy(home / "all.qwbackup", into)
    (into / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        record(Path(home), Path(__file__).parent / f"v{sys.argv[1]}")
