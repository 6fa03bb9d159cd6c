"""Adding a key to the keyrings of running replicas."""

from harness import eventually
from harness.keyrings import SWITCHED, add_key, second_key
from harness.operations import last_words
from harness.queue import bodies


def until_logged(text: str, *replicas):
    eventually(lambda: all(text in replica.log.read_text() for replica in replicas))


def test_a_key_is_used_only_once_every_replica_has_it_and_is_then_needed(cluster):
    first, second, last = replicas = cluster.found(3)
    queue, key, only_key_1 = first.client().new_fifo(), second_key(), first.keyring.read_text()
    queue.send("old")
    add_key(key, first.keyring, second.keyring)
    until_logged("lacks key 2", last)
    queue.send("meanwhile")
    assert bodies(queue.through(last.client()).receive(hide=0)) == ["old", "meanwhile"]
    assert not any(SWITCHED in replica.log.read_text() for replica in replicas)

    add_key(key, last.keyring)
    until_logged(SWITCHED, *replicas)
    queue.send("new")
    last.stop()
    eventually(last.start().is_ready)
    assert bodies(queue.through(last.client()).drain()) == ["old", "meanwhile", "new"]

    second.stop()
    for keyring, missing in [(only_key_1, "lacks key 2"), (key, "lacks key 1")]:
        second.keyring.write_text(keyring)
        assert missing in last_words(second.start())


def test_a_key_that_differs_on_one_replica_is_not_used_until_that_is_mended(cluster):
    first, second, odd = replicas = cluster.found(3)
    queue, key, only_key_1 = first.client().new_fifo(), second_key(), odd.keyring.read_text()
    add_key(key, first.keyring, second.keyring)
    until_logged("lacks key 2", odd)
    add_key(second_key(), odd.keyring)
    until_logged("key 2 of the keyring is not the one", odd)
    queue.send("from first")
    queue.through(odd.client()).send("from odd")
    for replica in replicas:
        assert bodies(queue.through(replica.client()).receive(hide=0)) == ["from first", "from odd"]
        assert SWITCHED not in replica.log.read_text()

    odd.keyring.write_text(only_key_1 + key)
    until_logged(SWITCHED, *replicas)


def test_a_running_broker_mends_its_proof_of_the_keyring(new_broker):
    proof = new_broker().start().data / "shard-0/key-proof"
    sound = proof.read_bytes()
    # The first look at the keyring may mend the first. By the second, nothing else has changed.
    for damaged in (b"", sound[:-1] + b"\xff"):
        proof.write_bytes(damaged)
        eventually(lambda: proof.read_bytes() == sound)
