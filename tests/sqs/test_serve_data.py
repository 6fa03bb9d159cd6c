"""The data directory: what survives a restart, what it hides, and when the broker refuses to use it."""

import base64
import json
import os
import stat

import pytest

from harness import LONG, TRACE, Stopwatch, let_broker_notice
from harness.broker import read_env_file
from harness.errors import DELETED_RECENTLY, SqsError, refused
from harness.manifests import manifest
from harness.queue import bodies, string

TEXTS = [f"message {number} ".ljust(1000, "x") for number in range(50)]


@pytest.fixture
def broker(new_broker):
    return new_broker().start()


@pytest.fixture(params=["stop", "crash"])
def restart(request, broker):
    return lambda: broker.restart(crash=request.param == "crash")


@pytest.fixture
def stopped(broker):
    """A broker that stored TEXTS in the queue "jobs", one write after another, and was then stopped."""
    queue = broker.client().new_queue("jobs")
    for text in TEXTS:
        queue.send(text)
    broker.stop()
    return broker


def refusal_that_changes_nothing(broker):
    before = broker.files()
    message = broker.refusal()
    assert broker.files() == before
    return message


def test_messages_settings_and_handles_survive(broker, restart):
    queue = broker.client().new_queue(VisibilityTimeout=77)
    queue.TagQueue(Tags={"team": "shop"})
    queue.fill(["deleted", "held", "released"])
    queue.send("waiting", MessageAttributes={"k": string("x")})
    queue.send("delayed", DelaySeconds=LONG)
    deleted, held, released = queue.receive(3)
    queue.delete(deleted)
    attributes = queue.attributes()

    queue = queue.through(restart())
    assert (queue.attributes(), queue.ListQueueTags()) == (attributes, {"Tags": {"team": "shop"}})
    queue.delete(held)
    queue.hide(released, 0)
    again, waiting = queue.receive()
    assert again["MessageId"] == released["MessageId"]
    assert again["Attributes"] == released["Attributes"] | {"ApproximateReceiveCount": "2"}
    assert (waiting["Body"], waiting["MessageAttributes"]) == ("waiting", {"k": string("x")})
    assert queue.counts() == (0, 2, 1)


def test_fifo_state_and_cooldowns_survive(broker, restart):
    fifo, deleted = broker.client().new_fifo(), broker.client().new_queue()
    deleted.DeleteQueue()
    fifo.send("a")
    sent = fifo.send("b")
    held = fifo.take(ReceiveRequestAttemptId="attempt")

    fifo = fifo.through(restart())
    assert fifo.send("b") == sent
    assert int(fifo.send("c")["SequenceNumber"]) > int(sent["SequenceNumber"])
    assert fifo.receive() == []
    assert fifo.take(ReceiveRequestAttemptId="attempt")["ReceiptHandle"] == held["ReceiptHandle"]
    fifo.delete(held)
    assert bodies(fifo.receive()) == ["b", "c"]
    with refused(DELETED_RECENTLY):
        fifo.client.new_queue(deleted.name)


def test_sigterm_ends_long_polls_cleanly(broker):
    queue = broker.client().new_queue()
    clock = Stopwatch()
    with queue.client.begin("ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=20) as result:
        let_broker_notice()
        queue.counts()
        broker.stop()
        assert result() == {}
    assert not clock.reached(20)


def test_nothing_private_is_readable_on_disk_or_in_logs(new_broker, tmp_path):
    (tmp_path / "jobs.yaml").write_text(json.dumps(manifest("Queue", "jobs")))
    broker = new_broker("--queues", tmp_path / "jobs.yaml", variables={"RUST_LOG": "debug"}).start()
    body, value, raw, group, dedup = (f"planted-{what}-7f3a" for what in ["body", "value", "raw", "group", "dedup"])
    fifo = broker.client("query").new_fifo(SqsManagedSseEnabled=False)
    attributes = {"text": string(value), "raw": {"DataType": "Binary", "BinaryValue": raw.encode()}}
    extras = {"MessageAttributes": attributes, "MessageSystemAttributes": {"AWSTraceHeader": string(TRACE)}}
    fifo.send(body, group, MessageDeduplicationId=dedup, **extras)
    broker.client().queue("jobs").send(body, group, **extras)
    fifo.take(hide=0)
    with pytest.raises(SqsError):
        fifo.send(body + "\0")
    broker.stop()

    env_file = broker.data / "credentials/default/jobs-queue.env"
    secrets = [broker.root_key.secret_key, read_env_file(env_file)["AWS_SECRET_ACCESS_KEY"]]
    planted = [text.encode() for text in [body, value, raw, group, dedup, TRACE, *secrets]]
    planted += [base64.b64encode(text[:12]) for text in planted]
    files = broker.files() | {broker.log: broker.log.read_bytes()}
    del files[env_file]
    assert [(path, text) for path, content in files.items() for text in planted if text in content] == []
    assert fifo.through(broker.start().client()).take()["Body"] == body


def test_the_keyring_is_private_and_may_be_kept_elsewhere(stopped, tmp_path):
    assert stat.S_IMODE((stopped.data / "keyring").stat().st_mode) == 0o600
    stopped.flags = ["--keyring", (stopped.data / "keyring").rename(tmp_path / "keyring")]
    assert bodies(stopped.start().client().queue("jobs").drain()) == TEXTS
    assert not (stopped.data / "keyring").exists()


@pytest.mark.parametrize("fault", ["missing", "wrong", "garbled"])
def test_without_its_keyring_the_broker_refuses_to_start(stopped, fault):
    keyring = stopped.data / "keyring"
    right = keyring.read_bytes()
    if fault == "missing":
        keyring.unlink()
    else:
        keyring.write_bytes(b"1 " + (base64.b64encode(os.urandom(32)) if fault == "wrong" else b"short"))
    assert "keyring" in refusal_that_changes_nothing(stopped).replace(str(stopped.data), "")
    keyring.write_bytes(right)
    assert bodies(stopped.start().client().queue("jobs").drain()) == TEXTS


def test_a_second_process_is_refused(broker):
    queue = broker.client().new_queue()
    assert "another process" in broker.refusal().lower()
    queue.send()
    assert queue.through(broker.restart()).counts() == (1, 0, 0)


@pytest.mark.parametrize("pattern", ["manifest", "*.log"])
@pytest.mark.parametrize("fault", ["flipped", "missing"])
def test_damage_is_refused_and_no_file_is_changed(broker, pattern, fault):
    queue = broker.client().new_queue()
    for text in TEXTS:
        queue.send(text)
    broker.kill()
    path = min((broker.data / "shard-0").glob(pattern))
    intact = path.read_bytes()
    if fault == "missing":
        path.unlink()
    else:
        damaged = bytearray(intact)
        damaged[len(intact.rstrip(b"\0")) // 2] ^= 0x10
        path.write_bytes(damaged)
    assert path.name in refusal_that_changes_nothing(broker)
    path.write_bytes(intact)
    assert bodies(queue.through(broker.start().client()).drain()) == TEXTS
