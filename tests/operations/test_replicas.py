"""Three replicas, as their clients and their administrator see them."""

import shutil

from harness import Stopwatch, eventually, let_broker_notice
from harness.errors import NO_QUEUE, refused
from harness.operations import UNAVAILABLE, last_words
from harness.queue import bodies


def test_each_replica_sees_at_once_what_another_did(cluster):
    clients = [replica.client() for replica in cluster.found(3)]
    for turn in range(12):
        first, second, third = (clients[(turn + step) % 3] for step in range(3))
        queue = first.new_queue()
        sent = queue.through(second).send()
        message = queue.through(third).take()
        assert (message["MessageId"], queue.counts()) == (sent["MessageId"], (0, 1, 0))
        queue.through(second).hide(message, 0)
        queue.through(third).delete(queue.take())
        assert queue.through(second).counts() == (0, 0, 0)
        queue.DeleteQueue()
        with refused(NO_QUEUE):
            third.queue(queue.name)


def test_a_long_poll_on_a_follower_wakes_for_a_send_and_for_a_timeout(cluster):
    cluster.found(3)
    waiter, sender = (replica.client() for replica in cluster.followers())
    queue = sender.new_queue(VisibilityTimeout=1)
    for cause in (queue.send, lambda: None):
        clock = Stopwatch()
        with waiter.begin("ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=20) as result:
            let_broker_notice()
            cause()
            assert bodies(result()["Messages"]) == ["hello"]
        assert not clock.reached(20)


def test_a_handle_outlives_the_leader_that_gave_it(cluster):
    cluster.found(3)
    leader, (survivor, _) = cluster.roles()
    queue = leader.client().new_queue()
    queue.send()
    message = queue.take()
    leader.kill()
    cluster.roles()
    queue = queue.through(survivor.client())
    queue.delete(message)
    assert queue.counts() == (0, 0, 0)


def test_without_a_majority_every_call_gets_a_503_until_it_is_back(cluster):
    cluster.found(3)
    survivor, others = cluster.roles()
    queue = survivor.client().new_queue()
    queue.send("before")
    for replica in others:
        replica.kill()
    # Each of these would otherwise wait for 10 or 20 seconds.
    clock = Stopwatch()
    for call in (queue.counts, queue.client.ListQueues, queue.send, lambda: queue.receive(hide=0, WaitTimeSeconds=20)):
        with refused(UNAVAILABLE, containing="majority"):
            call()
    assert not clock.reached(20)
    assert survivor.is_ready()
    others[0].start()
    cluster.roles()
    assert bodies(queue.drain())[0] == "before"


def test_the_documented_recovery_from_a_lost_majority(cluster):
    survivor, emptied, returning = replicas = cluster.found(3)
    queue, texts = survivor.client().new_fifo(), [str(number) for number in range(30)]
    queue.fill(texts)
    old_cluster = survivor.status()["cluster_id"]
    emptied.lose()
    returning.kill()
    eventually(emptied.start().status)
    assert "cluster recover" in cluster.refusal("resize", *replicas)
    assert not emptied.is_ready()

    assert cluster.run("status", survivor).split()[-4] == "false"
    assert "cluster of one" in cluster.run("recover", survivor)
    queue.send("after")
    assert eventually(returning.start().status)["cluster_id"] == old_cluster
    assert "different clusters" in cluster.refusal("resize", *replicas)
    for replica in (emptied, returning):
        replica.stop()
        shutil.rmtree(replica.data)
        replica.start()
    cluster.run("resize", *replicas)

    survivor.lose()
    cluster.roles()
    assert bodies(queue.through(returning.client()).drain()) == [*texts, "after"]


def test_a_retired_cluster_serves_no_client_until_it_is_taken_off_the_list(cluster, tmp_path):
    retired = tmp_path / "retired"
    cluster.flags = ["--retired-clusters", retired]
    [replica] = cluster.add(1)
    cluster.run("init", replica)
    queue = replica.client().new_queue()
    queue.send("kept")
    retired.write_text(f"{'0' * 32}\r\n{replica.status()['cluster_id'].upper()}\r\n")
    assert "replaced" in last_words(replica)
    replica.start()
    eventually(lambda: "serves no client" in replica.log.read_text())
    with refused(UNAVAILABLE):
        queue.send("refused")
    assert not replica.is_ready()
    retired.write_text("")
    eventually(replica.is_ready)
    assert bodies(queue.drain()) == ["kept"]
