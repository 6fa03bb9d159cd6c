"""A disk or a memory limit that is nearly reached, and the reclaiming that keeps a disk from filling."""

import subprocess
from contextlib import suppress

import pytest

from harness import MIB, eventually, unique
from harness.broker import Broker
from harness.errors import refused
from harness.operations import UNAVAILABLE, accepts, cannot_run_here, why_unavailable
from harness.program import bench
from harness.queue import bodies

LARGE = "x" * 200_000


@pytest.fixture
def broker(tmp_path):
    """On a file system of 48 MiB."""
    image, mounted = tmp_path / "image", tmp_path / "mounted"
    mounted.mkdir()
    with image.open("wb") as file:
        file.truncate(48 * MIB)
    try:
        for command in (["mkfs.ext4", "-q", "-m0", image], ["mount", "-o", "loop", image, mounted]):
            subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        cannot_run_here(f"a loop device needs Linux, root and mkfs.ext4: {error}")
    try:
        with Broker(tmp_path) as broker:
            broker.data = mounted / "data"
            yield broker.start()
    finally:
        subprocess.run(["umount", mounted], check=True)


def fill_the_disk(queue) -> int:
    """Returns how many messages it took."""
    sent = 0
    with refused(UNAVAILABLE, containing="disk is nearly full"):
        while True:
            queue.send(LARGE)
            sent += 1
    return sent


def test_a_full_disk_refuses_only_sends_and_heals_by_draining_or_purging(broker):
    queue = broker.client().new_queue()
    sent = fill_the_disk(queue)
    assert sent * len(LARGE) > 15 * MIB
    for crash in (True, False):
        queue = queue.through(broker.restart(crash))
        queue.hide(queue.take(), 0)
    assert bodies(queue.drain()) == [LARGE] * sent

    eventually(lambda: accepts(queue))
    eventually(lambda: fill_the_disk(queue) is not None and queue.counts()[0] > sent * 3 // 4)
    queue.PurgeQueue()
    eventually(lambda: accepts(queue, LARGE))


def test_a_full_disk_heals_when_every_file_still_has_a_live_message(broker):
    kept, purged = broker.client().new_queue(), broker.client().new_queue()
    sent = 0
    with refused(UNAVAILABLE, containing="disk is nearly full"):
        while True:
            purged.send(LARGE)
            kept.send(LARGE[:20_000])
            sent += 1
    purged.PurgeQueue()
    eventually(lambda: fill_the_disk(purged) is not None and purged.counts()[0] > sent // 2)
    assert bodies(kept.drain()) == [LARGE[:20_000]] * sent


def test_one_replica_short_of_memory_makes_all_refuse_sends(cluster):
    short, other, _ = cluster.found(3)
    queue = other.client().new_queue()
    queue.send("before")
    short.stop()
    short.flags += ["--memory-limit-mib", 1]
    eventually(short.start().is_ready)
    eventually(lambda: "memory limit" in (why_unavailable(queue) or ""), "a refusal for want of memory")
    queue.delete(queue.through(short.client()).take())
    short.stop()
    eventually(lambda: accepts(queue))


def test_nearing_the_memory_limit_refuses_only_sends_and_heals_when_memory_is_freed(new_broker):
    """Tags are the ballast, since a message takes too little. `benches/run memory-limit` does it with messages."""
    sqs = new_broker("--memory-limit-mib", 48).start().client()
    queue, ballast = sqs.new_queue(), []
    tags = {f"{number:0128}": "x" * 256 for number in range(50)}
    with refused(UNAVAILABLE, containing="memory limit"):
        for _ in range(100):
            queue.send()
            ballast += [sqs.CreateQueue(QueueName=unique(), tags=tags)["QueueUrl"] for _ in range(40)]
    queue.delete(queue.take())
    queue.PurgeQueue()
    for url in ballast:
        sqs.DeleteQueue(QueueUrl=url)
    eventually(lambda: accepts(queue))


def test_one_old_message_pins_only_itself(new_broker):
    segment_bytes = 64 << 10
    broker = new_broker("--segment-kib", segment_bytes >> 10).start()
    queue = broker.client().new_queue()
    texts = [f"old {number}" for number in range(8)]
    for text in texts:
        queue.send(text)
        bench(broker, producers=2, consumers=2, size=8000, messages=250)

    def is_small():
        with suppress(FileNotFoundError):
            return sum(path.stat().st_size for path in (broker.data / "shard-0").iterdir()) < 8 * segment_bytes

    eventually(is_small)
    assert bodies(queue.through(broker.restart(crash=True)).drain()) == texts
