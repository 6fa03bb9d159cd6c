"""A flipped bit in data that was synced."""

from pathlib import Path

import pytest

from harness import eventually
from harness.errors import refused
from harness.operations import UNAVAILABLE, last_words
from harness.program import refusal
from harness.queue import bodies

TEXTS = [str(number).ljust(20_000, "x") for number in range(10)]
SEGMENTS = ("--segment-kib", 64)


def fill(broker):
    """The oldest segment is sealed, and its middle is a body."""
    queue = broker.client().new_fifo()
    for text in TEXTS:
        queue.send(text)
    return queue


def flip_a_bit_in_the_oldest_segment(broker) -> Path:
    path = min((broker.data / "shard-0").glob("*.log"))
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 0x10
    path.write_bytes(damaged)
    return path


def test_a_replica_is_rebuilt_from_the_others_and_keeps_its_old_files(new_cluster):
    cluster = new_cluster(*SEGMENTS)
    first, _, damaged = cluster.found(3)
    queue, old_id = fill(damaged), damaged.status()["node_id"]
    damaged.kill()
    flip_a_bit_in_the_oldest_segment(damaged)
    before = {path.name: path.read_bytes() for path in (damaged.data / "shard-0").iterdir()}
    eventually(damaged.start().is_ready)
    (kept,) = damaged.data.glob("shard-0.damaged-*")
    assert {path.name: path.read_bytes() for path in kept.iterdir()} == before
    assert damaged.status()["node_id"] != old_id
    assert bodies(queue.drain()) == TEXTS
    eventually(lambda: old_id not in [member["node_id"] for member in first.status()["members"]])


def test_a_sole_replica_stops_and_changes_no_file(new_cluster):
    (replica,) = new_cluster(*SEGMENTS).found(1)
    fill(replica)
    replica.kill()
    path = flip_a_bit_in_the_oldest_segment(replica)
    before = replica.files()
    assert f"{path.name} is damaged" in last_words(replica.start())
    assert replica.files() == before


def test_a_replica_whose_peers_have_no_majority_stops_and_changes_no_file(new_cluster):
    _, lost, damaged = new_cluster(*SEGMENTS).found(3)
    fill(damaged)
    damaged.kill()
    lost.kill()
    path = flip_a_bit_in_the_oldest_segment(damaged)
    before = damaged.files()
    assert f"{path.name} is damaged" in last_words(damaged.start())
    assert damaged.files() == before


@pytest.mark.parametrize("reader", ["receive", "backup"])
def test_an_old_body_that_is_found_damaged_when_read_is_never_passed_on(new_broker, tmp_path, reader):
    broker = new_broker("--no-auth", *SEGMENTS).start()
    queue = fill(broker)
    broker.stop()
    intact = broker.files()
    path = flip_a_bit_in_the_oldest_segment(broker)
    queue = queue.through(broker.start().client())
    before = broker.files()
    if reader == "receive":
        with refused(UNAVAILABLE):
            queue.receive(hide=0)
    else:
        flags = ["--data-dir", broker.data, "--endpoint", broker.endpoint, "--passphrase", "any"]
        refusal("backup", tmp_path / "never.qwbackup", *flags)
        assert list(tmp_path.iterdir()) == []
    assert "is damaged" in last_words(broker)
    # A receive is logged before its bodies are read.
    newest = max(path.parent.glob("*.log"))
    assert broker.files() | {newest: b""} == before | {newest: b""}
    path.write_bytes(intact[path])
    assert bodies(queue.through(broker.start().client()).drain()) == TEXTS
