"""`queuewright backup` and `queuewright restore`."""

import base64
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from harness import ACCOUNT, LONG, MIB, PATIENCE, REGION, TRACE, eventually
from harness.broker import ROOT_KEY, key_in, read_env_file
from harness.errors import ACCESS_DENIED, refused
from harness.manifests import manifest
from harness.program import ROOT_VARIABLES, bench, launch, queuewright, refusal
from harness.queue import bodies, string
from harness.s3 import BUCKET, local_s3

PASSPHRASE = "planted-passphrase-7f3a"
SECRETS = {
    "QUEUEWRIGHT_PASSPHRASE": PASSPHRASE,
    "QUEUEWRIGHT_ROOT_ACCESS_KEY_ID": ROOT_KEY.access_key,
    "QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY": ROOT_KEY.secret_key,
}


def backup_command(broker, destination, *flags) -> list:
    return ["backup", destination, "--data-dir", broker.data, "--endpoint", broker.endpoint, *flags]


def back_up(broker, destination, *flags, **variables):
    queuewright(*backup_command(broker, destination, *flags), **SECRETS | variables)
    return destination


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backups/one.qwbackup"


@pytest.fixture
def broker(new_broker, tmp_path):
    """It has a Queue called "jobs", which holds one message."""
    (tmp_path / "jobs.yaml").write_text(json.dumps(manifest("Queue", "jobs")))
    broker = new_broker("--queues", tmp_path / "jobs.yaml", "--segment-kib", 64).start()
    broker.client().queue("jobs").send("first")
    return broker


@pytest.fixture
def restore(new_broker):
    """Returns the root's client of a new broker that was filled from a backup."""

    def from_backup(source, **variables):
        restored = new_broker()
        queuewright("restore", source, "--data-dir", restored.data, **SECRETS | variables)
        return restored.start().client()

    return from_backup


def key_of_jobs(broker):
    return key_in(read_env_file(broker.data / "credentials/default/jobs-queue.env"))


def test_a_restore_gives_back_everything(broker, file, restore):
    sqs = broker.client()
    (fifo, fifo_dead), (standard, dead) = sqs.new_pair(5, fifo=True), sqs.new_pair()
    standard.TagQueue(Tags={"team": "shop"})
    standard.set(VisibilityTimeout=77)
    failed = standard.send("failed")
    standard.fail_all()
    standard.fill(["deleted", "held"])
    standard.delete(standard.take())
    standard.take()
    standard.send("delayed", DelaySeconds=LONG)
    waiting = standard.send("waiting", MessageAttributes={"k": string("x")})
    texts = [str(number) for number in range(25)]
    fifo.fill(texts)
    queues = [fifo, fifo_dead, standard, dead]
    attributes = [queue.attributes() for queue in queues]

    sqs = restore(back_up(broker, file))
    fifo, fifo_dead, standard, dead = queues = [queue.through(sqs) for queue in queues]
    assert [queue.attributes() for queue in queues] == attributes
    assert (standard.counts(), standard.ListQueueTags()) == ((1, 1, 1), {"Tags": {"team": "shop"}})
    message = standard.take()
    assert (message["MessageId"], message["MessageAttributes"]) == (waiting["MessageId"], {"k": string("x")})
    fifo.send(texts[0])
    assert bodies(fifo.drain()) == texts
    message = dead.take(hide=0)
    assert (message["MessageId"], message["Attributes"]["DeadLetterQueueSourceArn"]) == (
        failed["MessageId"],
        standard.arn,
    )
    sqs.StartMessageMoveTask(SourceArn=dead.arn)
    assert bodies(standard.wait()) == ["failed"]

    application = sqs.but(key=key_of_jobs(broker))
    assert application.queue("jobs").take()["Body"] == "first"
    with refused(ACCESS_DENIED):
        standard.through(application).send()


def test_a_backup_under_load_is_of_one_moment(broker, file, restore):
    left, right = broker.client().new_fifo(), broker.client().new_fifo()
    done = threading.Event()

    def send_to_each_in_turn():
        for number in count():
            if done.is_set():
                return
            left.send(str(number))
            right.send(str(number))

    def churn():
        while not done.is_set():
            bench(broker, producers=2, consumers=2, messages=1000, size=4000)

    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(send_to_each_in_turn), pool.submit(churn)]
        try:
            eventually(lambda: right.counts()[0] >= 20 and list(broker.data.glob("shard-0/*.checkpoint")))
            acknowledged = right.counts()[0]
            back_up(broker, file)
        finally:
            done.set()
        for load in loads:
            load.result()

    sqs = restore(file)
    in_left, in_right = ([int(text) for text in bodies(queue.through(sqs).drain())] for queue in (left, right))
    assert in_left == list(range(len(in_left)))
    assert in_right in (in_left, in_left[:-1]) and len(in_right) >= acknowledged


def test_a_folder_keeps_the_newest_and_whatever_is_not_a_backup(broker, file, restore):
    folder, queue = back_up(broker, file).parent, broker.client().queue("jobs")
    for text in ("second", "third", "fourth"):
        queue.send(text)
        back_up(broker, folder, "--keep", 2)
    older, _ = sorted(set(folder.iterdir()) - {file})
    assert [restore(source).queue("jobs").counts()[0] for source in (file, older, folder)] == [1, 3, 4]
    assert "--keep needs a folder" in refusal(*backup_command(broker, file, "--keep", 1), **SECRETS)


def test_a_reader_that_leaves_stops_neither_the_pruning_nor_a_restore(broker, tmp_path):
    folder = back_up(broker, tmp_path / "backups")
    (older,) = folder.iterdir()
    for command in [backup_command(broker, folder, "--keep", 1), ["restore", folder, "--data-dir", tmp_path / "new"]]:
        with launch(*command, **SECRETS) as process:
            process.stdout.close()
            assert process.wait(2 * PATIENCE) == 0, process.stderr.read()
    (newer,) = folder.iterdir()
    assert newer != older


def test_with_default_settings_the_data_directory_is_all_that_a_backup_needs(new_broker, file, restore, tmp_path):
    broker = new_broker(root_key=None).start()
    broker.client().but(key=key_in(read_env_file(broker.data / "credentials/root.env"))).new_queue("jobs").send()
    (tmp_path / "passphrase").write_bytes(f"\ufeff{PASSPHRASE}\r\n".encode())
    queuewright("backup", file, "--data-dir", broker.data, "--passphrase-file", tmp_path / "passphrase")
    assert restore(file).queue("jobs").counts() == (1, 0, 0)


def test_s3_through_both_ports(broker, cluster, new_cluster, restore, tmp_path_factory):
    with local_s3(tmp_path_factory.mktemp("s3")) as s3:
        store = ROOT_VARIABLES | {"AWS_ENDPOINT_URL_S3": s3.meta.endpoint_url, "AWS_REGION": REGION}
        folder = f"s3://{BUCKET}/hourly"
        # More than one part of an upload.
        bench(broker, queue="jobs", consumers=0, producers=2, batch=1, size=MIB, messages=34)
        assert restore(back_up(broker, folder, **store), **store).queue("jobs").counts() == (35, 0, 0)
        assert "403" in refusal(*backup_command(broker, folder), **SECRETS | store | {"AWS_SECRET_ACCESS_KEY": "wrong"})

        stopped, follower, _ = cluster.found(3)
        follower.client().new_queue("replicated").send()
        stopped.stop()
        ports = ["--control", f"{stopped.control},{follower.control}", "--control-tls-dir", cluster.secrets]
        keyring = ["--keyring", cluster.secrets / "keyring"]
        queuewright("backup", folder, "--keep", 1, *ports, *keyring, QUEUEWRIGHT_PASSPHRASE=PASSPHRASE, **store)
        assert s3.list_objects_v2(Bucket=BUCKET)["KeyCount"] == 1

        another = new_cluster()
        first, _, third = replicas = another.add(3)
        order = {"source": folder, "passphrase": PASSPHRASE, "variables": store}
        assert "Running" in first.call("/v1/restore", order, certificate_from=another.secrets)
        eventually(first.is_ready)
        another.run("resize", *replicas)
        assert third.client().queue("replicated").take()["Body"] == "hello"


def test_a_refused_backup_leaves_nothing_behind(broker, cluster, file):
    command, application = backup_command(broker, file), key_of_jobs(broker)
    not_root = {
        "QUEUEWRIGHT_ROOT_ACCESS_KEY_ID": application.access_key,
        "QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY": application.secret_key,
    }
    assert "403" in refusal(*command, **SECRETS | not_root)
    assert "403" in refusal(*command, **SECRETS | {"QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY": "wrong"})
    assert "not this broker's" in refusal(*command, "--keyring", cluster.secrets / "keyring", **SECRETS)
    for empty in (" ", "\ufeff\r\n"):
        assert "passphrase is empty" in refusal(*command, **SECRETS | {"QUEUEWRIGHT_PASSPHRASE": empty})
    assert not file.parent.exists()


def test_a_refused_restore_leaves_nothing_behind(broker, file, tmp_path):
    broker.client().queue("jobs").send("x" * 100_000)
    whole, target = back_up(broker, file).read_bytes(), tmp_path / "new/data"
    middle = len(whole) // 2
    for contents, passphrase, reason in [
        (whole, "another", "passphrase is wrong"),
        (whole[:middle], PASSPHRASE, "cut short"),
        (whole[:-1], PASSPHRASE, "cut short"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], PASSPHRASE, "damaged"),
        (whole[:8] + b"\x63\0" + whole[10:], PASSPHRASE, "newer queuewright"),
        (os.urandom(100), PASSPHRASE, "not a Queuewright backup"),
    ]:
        file.write_bytes(contents)
        assert reason in refusal("restore", file, "--data-dir", target, QUEUEWRIGHT_PASSPHRASE=passphrase)
        assert not target.parent.exists()
    assert "holds no backup" in refusal("restore", tmp_path / "nothing", "--data-dir", target, **SECRETS)
    assert not target.parent.exists()


def test_a_restore_never_overwrites_a_log(broker, file):
    command = ["restore", back_up(broker, file), "--data-dir", broker.data]
    assert "another process" in refusal(*command, **SECRETS)
    broker.stop()
    before = broker.files()
    assert "already holds a log" in refusal(*command, **SECRETS)
    assert broker.files() == before


def test_a_backup_holds_nothing_private_in_the_clear(broker, file):
    body, value, group, dedup = (f"planted-{what}-7f3a" for what in ["body", "value", "group", "dedup"])
    extras = {"MessageAttributes": {"k": string(value)}, "MessageSystemAttributes": {"AWSTraceHeader": string(TRACE)}}
    broker.client().new_fifo(SqsManagedSseEnabled=False).send(body, group, MessageDeduplicationId=dedup, **extras)
    key = (broker.data / "keyring").read_text().split()[1]
    texts = [body, value, group, dedup, TRACE, PASSPHRASE, key, ROOT_KEY.secret_key, key_of_jobs(broker).secret_key]
    planted = [base64.b64decode(key), *(text.encode() for text in texts)]
    planted += [base64.b64encode(text[:12]) for text in planted]
    contents = back_up(broker, file).read_bytes()
    assert b"jobs" in contents
    assert [text for text in planted if text in contents] == []


def no_purge_in(place: str) -> dict:
    resource = f"arn:aws:sqs:{place}:guarded"
    return {"Statement": {"Effect": "Deny", "Principal": "*", "Action": "sqs:Purge*", "Resource": resource}}


@pytest.mark.parametrize(
    ("place", "change"),
    [
        (f"{REGION}:{ACCOUNT}", ["--account-id", "444455556666"]),
        (f"*:{ACCOUNT}", ["--account-id", "444455556666"]),
        (f"{REGION}:*", ["--region", "eu-west-1"]),
    ],
)
def test_a_restore_under_another_account_never_disarms_a_policy(broker, new_broker, file, place, change):
    broker.client().new_queue("guarded").set(Policy=no_purge_in(place))
    restored = new_broker(*change)
    queuewright("restore", back_up(broker, file), "--data-dir", restored.data, **SECRETS)
    assert "the Policy of queue guarded would no longer apply" in restored.refusal()


def test_nor_that_of_a_retained_queue(broker, new_broker, file, tmp_path):
    guarded = manifest("Queue", "guarded", accessPolicy={"document": no_purge_in(f"{REGION}:{ACCOUNT}")})
    for applied in (guarded, manifest("Queue", "jobs")):
        (tmp_path / "jobs.yaml").write_text(json.dumps(applied))
        broker.restart()
    restored = new_broker("--account-id", "444455556666")
    queuewright("restore", back_up(broker, file), "--data-dir", restored.data, **SECRETS)
    assert "the Policy of queue guarded would no longer apply" in restored.refusal()
