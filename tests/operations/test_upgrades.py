"""Going to a later build and back."""

import pytest

from harness import eventually
from harness.broker import BINARY, ROOT_KEY
from harness.builds import later_build
from harness.operations import kernel_file, last_words
from harness.program import ROOT_VARIABLES, queuewright, refusal
from harness.queue import bodies

DATA_TOO_NEW = 65


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    program = later_build(BINARY, tmp_path_factory.mktemp("later"))
    yield program
    program.unlink()


def move(replica, program):
    replica.stop()
    replica.program = program
    eventually(replica.start().is_ready)


def versions(replicas) -> set:
    return {replica.status().get("behaviour_version") for replica in replicas}


def callers(replica) -> set[int]:
    """The ports that have called its control port lately. The kernel lists a closed connection for a minute."""
    control = int(replica.control.rpartition(":")[2])
    sockets = (line.split()[1:3] for line in kernel_file(replica, "net/tcp").splitlines()[1:])
    ends = ({int(address.partition(":")[2], 16) for address in socket} for socket in sockets)
    return {port for ports in ends if control in ports for port in ports - {control}}


def leader_has_asked(cluster, program) -> bool:
    """Whether a leader of that build asked its followers what they can follow, and acted on their answers.

    It asks once a second, on new connections, and only when it is done with the last answers. Nothing else shows it.
    """
    leader, followers = cluster.roles()
    if leader.program != program:
        move(leader, leader.program)  # Which passes on the lead.
        return False
    before = {follower: callers(follower) for follower in followers}
    clock = leader.client().new_queue(DelaySeconds=3)
    clock.send()
    clock.wait()
    asked_twice = all(len(callers(follower) - before[follower]) >= 2 for follower in followers)
    return asked_twice and cluster.leader() is leader


def assert_refused_untouched(replica, place: str):
    before, replica.program = replica.files(), BINARY
    words = last_words(replica.start(), DATA_TOO_NEW)
    assert f"{place} needs a newer queuewright: it has behaviour version" in words
    assert replica.files() == before


def test_going_back_works_until_every_member_has_moved_and_is_then_refused_untouched(cluster, later):
    replicas = first, second, third = cluster.found(3)
    queue = third.client().new_fifo()
    [old] = versions([third])

    def holds_at_the_old_version(*running):
        eventually(lambda: leader_has_asked(cluster, later), "the leader to ask its followers")
        assert versions(running) == {old}

    move(first, later)
    move(second, later)
    third.stop()
    holds_at_the_old_version(first, second)
    eventually(third.start().is_ready)
    holds_at_the_old_version(*replicas)
    queue.send("mixed")
    move(first, BINARY)
    queue.send("back")

    move(first, later)
    move(third, later)
    eventually(lambda: versions(replicas) == {old + 1})
    queue.send("raised")

    # After a crash, only the log's tail has the new version. The others have a majority, so damage would be rebuilt.
    first.kill()
    assert_refused_untouched(first, "the log")
    first.program = later
    eventually(first.start().is_ready)
    first.stop()
    assert_refused_untouched(first, ".checkpoint")
    assert bodies(queue.drain()) == ["mixed", "back", "raised"]


@pytest.mark.parametrize("source", ["log", "snapshot"])
def test_an_older_build_with_an_empty_volume_stops_before_it_takes_newer_data(new_cluster, later, source):
    cluster = new_cluster("--segment-kib", 64)
    [founder] = cluster.add(1)
    founder.stop()
    founder.program = later
    eventually(founder.start().status)
    cluster.run("init", founder)
    queue = founder.client().new_queue()
    if source == "snapshot":
        oldest = min((founder.data / "shard-0").glob("*.log"))
        while oldest.exists():
            queue.send("x" * 50_000)
            queue.delete(queue.take())
    queue.send("kept")

    joiners = cluster.add(2)
    founder.call("/v1/roster", [replica.control for replica in cluster.replicas], certificate_from=cluster.secrets)
    for joiner in joiners:
        assert f"the leader's {source} needs a newer queuewright" in last_words(joiner, DATA_TOO_NEW)
        joiner.program = later
        joiner.start()
    eventually(joiners[0].is_ready)
    assert bodies(queue.through(joiners[0].client()).drain()) == ["kept"]


def test_an_older_build_refuses_a_newer_backup(new_broker, later, tmp_path):
    broker, file = new_broker(), tmp_path / "newer.qwbackup"
    broker.program = later
    broker.start().client().new_queue().send()
    variables = ROOT_VARIABLES | {
        "QUEUEWRIGHT_PASSPHRASE": "correct horse",
        "QUEUEWRIGHT_ROOT_ACCESS_KEY_ID": ROOT_KEY.access_key,
        "QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY": ROOT_KEY.secret_key,
    }
    queuewright("backup", file, "--data-dir", broker.data, "--endpoint", broker.endpoint, **variables)
    words = refusal("restore", file, "--data-dir", tmp_path / "restored", **variables)
    assert "the backup needs a newer queuewright" in words
