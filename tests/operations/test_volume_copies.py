"""A snapshot of one replica's volume, started in its place or beside it."""

import os
import shutil
import signal

import pytest

from harness import eventually
from harness.queue import bodies

TEXTS = [str(number) for number in range(10)]


@pytest.fixture
def cluster(new_cluster):
    cluster = new_cluster()
    cluster.found(3)
    return cluster


def snapshot(replica, to):
    replica.process.send_signal(signal.SIGSTOP)
    os.waitpid(replica.pid, os.WUNTRACED)
    shutil.copytree(replica.data, to)
    replica.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("starts_since", [0, 1, 2])
def test_a_replica_on_an_old_copy_comes_back_with_everything(cluster, tmp_path, starts_since):
    follower = cluster.followers()[0]
    snapshot(follower, tmp_path / "copy")
    for _ in range(starts_since):
        follower.kill()
        eventually(follower.start().is_ready)
    queue = follower.client().new_fifo()
    queue.fill(TEXTS)
    follower.lose()
    shutil.copytree(tmp_path / "copy", follower.data)
    eventually(follower.start().is_ready)
    queue.send("after")
    follower.kill()
    eventually(follower.start().is_ready)
    assert bodies(queue.drain()) == [*TEXTS, "after"]


def test_a_copy_beside_its_original_serves_nobody_and_leaves_it_serving(cluster):
    original = cluster.followers()[0]
    queue = original.client().new_fifo()
    (copy,) = cluster.add(1)
    copy.lose()
    snapshot(original, copy.data)
    eventually(copy.start().status)
    eventually(lambda: copy.status()["leader_id"])
    queue.fill(TEXTS)
    assert not copy.is_ready()
    assert bodies(queue.drain()) == TEXTS
