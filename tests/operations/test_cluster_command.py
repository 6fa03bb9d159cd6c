"""`queuewright cluster`, and the control port that it talks to."""

import stat

import pytest

from harness import eventually
from harness.program import outcome
from harness.queue import bodies
from harness.shell import rows


def test_secrets_are_private_and_never_overwritten(cluster):
    files = {path: path.read_bytes() for path in cluster.secrets.iterdir()}
    assert {path.name for path in files} == {"ca.crt", "tls.crt", "tls.key", "keyring", "root.env"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert "never overwritten" in cluster.refusal("secrets")
    assert {path: path.read_bytes() for path in cluster.secrets.iterdir()} == files


def test_a_refused_init_starts_no_cluster(cluster):
    first, second, third = cluster.add(3)
    same_as_first = first.control.replace(":", ":0")
    assert "1, 3 or 5" in cluster.refusal("init", first, second)
    assert "repeated" in cluster.refusal("init", first, second, first)
    assert "same replica" in cluster.refusal("init", first, second, same_as_first)
    third.stop()
    assert f"cannot reach {third.control}" in cluster.refusal("init", first, second, third)
    assert "none of those replicas" in cluster.refusal("resize", first)
    assert "empty" in cluster.refusal("recover", first)
    assert [(one.status()["cluster_id"], one.is_ready()) for one in (first, second)] == [(None, False)] * 2


def test_status_shows_each_replica_and_fails_if_one_is_silent(cluster):
    replicas = cluster.found(3)
    assert "belongs to a cluster already" in cluster.refusal("init", *replicas)
    addresses, _, ready, *_, ids = zip(*rows(cluster.run("status", *replicas))[1:], strict=True)
    assert (list(addresses), ready) == ([replica.control for replica in replicas], ("true",) * 3)
    assert set(ids) == {replicas[0].status()["cluster_id"]}
    eventually(lambda: [row[1] for row in rows(cluster.run("status", *replicas))[1:]].count("Leader") == 1)
    assert "in touch with a majority" in cluster.refusal("recover", cluster.leader())
    replicas[2].stop()
    result = outcome("cluster", "status", "--control-tls-dir", cluster.secrets, *addresses)
    assert (result.returncode, rows(result.stdout)[3]) == (1, [addresses[2], "Unreachable", *"-----"])
    assert f"1 of 3 replicas did not answer:\n  {addresses[2]}: " in result.stderr


def test_messages_survive_growing_and_then_shrinking_to_another_replica(cluster):
    (first,) = cluster.found(1)
    queue = first.client().new_fifo()
    queue.send("one")
    second, third = cluster.add(2)
    cluster.run("resize", first, second, third)
    queue.through(second.client()).send("two")
    cluster.run("resize", third)
    first.lose()
    second.lose()
    assert bodies(queue.through(third.client()).drain()) == ["one", "two"]


def test_resize_never_merges_two_clusters(cluster):
    (ours,), (theirs,), (empty,) = cluster.found(1), cluster.found(1), cluster.add(1)
    assert "different clusters" in cluster.refusal("resize", ours, empty, theirs)
    assert [one.status()["roster"] for one in (ours, theirs, empty)] == [[ours.control], [theirs.control], []]


def test_the_control_port_serves_only_holders_of_its_own_certificates(cluster, new_cluster):
    (replica,), strangers = cluster.add(1), new_cluster()
    for folder in (None, strangers.secrets):
        with pytest.raises(OSError):
            replica.call("/v1/initialize", certificate_from=folder)
    assert "certificate" in strangers.refusal("init", replica)
    assert replica.status()["cluster_id"] is None


def test_the_newest_survivor_is_the_one_whose_log_is_longest_whatever_it_has_applied(cluster):
    behind, ahead, *lost = cluster.found(5)
    behind.stop()
    ahead.client().new_queue().send()
    for replica in [ahead, *lost]:
        replica.kill()
    for replica in (behind, ahead):
        eventually(replica.start().status)
    eventually(lambda: behind.status()["last_entry"] and ahead.status()["last_entry"])
    assert [row[5] for row in rows(cluster.run("status", behind, ahead))[1:]] == ["false", "true"]
