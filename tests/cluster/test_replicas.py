"""Brokers of several replicas: resizing, failures, updates, backups and recovery."""

import json
import re
import uuid

import pytest
import store as seaweed
from brokers import MAIN, settled
from kube import ApiError, conditions, eventually, follow_advice, manifest
from load import load


@pytest.fixture
def store(cluster, tmp_path):
    cluster.require_own_network()
    [node] = cluster.request("GET", "api/v1/nodes")["items"]
    with seaweed.running(node["status"]["addresses"][0]["address"], tmp_path) as store:
        yield store


def resize(space, replicas, broker="main"):
    space.patch("Broker", broker, {"spec": {"replicas": replicas}})
    return settled(space, replicas, broker)


def roll(space, cpus):
    """Edits the pod template once for each value, in the middle of the roll before it."""
    fewest_ready = 3

    def watch_until(is_done):
        def probe():
            nonlocal fewest_ready
            fewest_ready = min(fewest_ready, sum(space.broker_pods("main").values()))
            return is_done()

        eventually(probe, "the pods to roll")

    def has(pod, cpu):
        found = space.get("Pod", pod)
        return found and found["spec"]["containers"][0]["resources"]["requests"]["cpu"] == cpu

    for cpu in cpus:
        space.patch("Broker", "main", {"spec": {"resources": {"requests": {"cpu": cpu}}}})
        watch_until(lambda cpu=cpu: has("main-broker-1", cpu))
    watch_until(lambda: all(has(f"main-broker-{ordinal}", cpus[-1]) for ordinal in range(3)))
    assert fewest_ready == 2


def back_up(space):
    job = f"now-{uuid.uuid4().hex[:8]}"
    space.kubectl("create", "job", job, "--from=cronjob/main-backup")
    eventually(lambda: space.get("Job", job)["status"].get("succeeded"), "the backup")


def test_nothing_is_lost_from_growing_to_restoring_in_another_namespace_of_the_same_name(cluster, space, store):
    folder = f"s3://{seaweed.BUCKET}/main"
    backup = {"schedule": "0 0 1 1 *", "destination": folder, "secretName": "store", "keep": 1}
    queues = [manifest("Queue", name, brokerRef=MAIN, visibilityTimeout=5) for name in ["jobs", "orders.fifo", "kept"]]
    space.apply(manifest("Broker", "main", backup=backup), *queues)
    space.wait("Broker", "main", "BackupSecretMissing")
    space.apply(store.secret("store", "correct horse"))
    kept, bodies = space.sqs("kept-queue"), [f"kept {number}" for number in range(50)]
    kept.send(*bodies)

    with load(space.sqs("jobs-queue"), space.sqs("orders.fifo-queue")) as flows_on:
        first = space.uid("Pod", "main-broker-0")
        leader = resize(space, 3)["leader"]
        assert space.uid("Pod", "main-broker-0") == first
        flows_on()

        space.delete("Pod", leader)
        settled(space, 3)
        flows_on()

        space.lose_volumes("main-broker-0")
        settled(space, 3)
        flows_on()

        roll(space, ["60m", "70m"])
        settled(space, 3)
        back_up(space)
        [older] = store.names("main/")
        eventually(lambda: space.get("PodDisruptionBudget", "main-broker")["status"]["disruptionsAllowed"], "a budget")
        assert space.get("PodDisruptionBudget", "main-broker")["status"]["expectedPods"] == 3

        resize(space, 1)
        assert not space.list("PodDisruptionBudget")
        back_up(space)
    [newer] = store.names("main/")
    assert newer > older
    eventually(lambda: space.get("Broker", "main")["status"].get("lastBackupTime"), "the backup's time")

    cluster.remove("namespace", space.name)
    cluster.restricted(space.name)
    restored = manifest("Broker", "main", replicas=3, restoreFrom={"source": folder, "secretName": "store"})
    space.apply(store.secret("store", "wrong horse"), restored, *queues)
    assert "passphrase is wrong" in conditions(space.wait("Broker", "main", "RestoreFailed"))["Stalled"]["message"]
    assert not any(space.broker_pods("main").values())
    space.apply(store.secret("store", "correct horse"))
    before = settled(space, 3)["clusterId"]
    space.wait("Queue", "kept")
    assert sorted(space.sqs("kept-queue").drain()) == sorted(bodies)

    # The same setting also answers a later loss of every volume.
    space.lose_volumes(*space.broker_pods("main"))
    eventually(lambda: space.get("Broker", "main")["status"]["clusterId"] != before, "a second restore")
    settled(space, 3)
    space.wait("Queue", "kept")
    assert sorted(space.sqs("kept-queue").drain()) == sorted(bodies)
    public = space.kubectl("get", "queuewright,events,pods", "-oyaml") + space.kubectl("logs", "main-broker-0")
    assert "horse" not in public and seaweed.ROOT_VARIABLES["AWS_SECRET_ACCESS_KEY"] not in public


def test_a_broker_over_old_volumes_starts_with_their_membership(space):
    def wait_for_old_pods():
        eventually(lambda: not old_pods & {space.uid("Pod", pod) for pod in pods}, "the pods to go")

    space.apply(manifest("Broker", "default", replicas=5), manifest("Queue", "jobs", visibilityTimeout=5))
    settled(space, 5, "default")
    queue = space.sqs("jobs-queue")
    with load(queue):
        resize(space, 3, "default")
    queue.drain()
    queue.send("kept")

    pods = list(space.broker_pods("default"))
    old_pods = {space.uid("Pod", pod) for pod in pods}
    only_the_old = {"preconditions": {"uid": space.uid("StatefulSet", "default-broker")}}
    space.delete("Broker", "default")
    # The Queue brings a new Broker at once, which keeps the pods if it gets to them before the garbage collector.
    try:
        space.cluster.request("DELETE", space.path("StatefulSet", "default-broker"), only_the_old)
    except ApiError as error:
        assert error.code in (404, 409), error
    wait_for_old_pods()
    settled(space, 3, "default")
    assert space.get("Broker", "default")["spec"] == {"replicas": 3}

    old_pods = {space.uid("Pod", pod) for pod in pods}
    space.delete("Queue", "jobs")
    # An operator that saw the Broker go first would make another for the Queue.
    eventually(lambda: space.get("Broker", "default")["status"].get("retainedQueues"), "the queue to be retained")
    space.delete("Broker", "default")
    wait_for_old_pods()
    space.apply(manifest("Broker", "default"))
    settled(space, 1, "default")

    # The volumes that the shrinking left behind join again.
    space.apply(manifest("Queue", "jobs"))
    resize(space, 3, "default")
    space.wait("Queue", "jobs")
    assert "kept" in queue.drain()


def test_a_lost_majority_is_recovered_on_order_and_another_clusters_volume_is_left_alone(space):
    space.apply(manifest("Broker", "main", replicas=5), manifest("Queue", "jobs", brokerRef=MAIN))
    old = settled(space, 5)["clusterId"]
    queue = space.sqs("jobs-queue")
    queue.send("kept")

    # An order that is not needed must not lie in wait for a passing fault.
    order = {"queuewright.dev/recover-from": f"main-broker-3/{old}"}
    space.patch("Broker", "main", {"metadata": {"annotations": order}})
    eventually(lambda: "recover-from" not in json.dumps(space.get("Broker", "main")["metadata"]["annotations"]), "it")

    space.lose_volumes("main-broker-0", "main-broker-1", "main-broker-2")
    space.wait("Broker", "main", "MajorityLost")
    space.wait("Queue", "jobs", "BrokerStalled")
    survivor = re.search(r"=(main-broker-[34])/", follow_advice(space, "Broker", "main", "MajorityLost"))[1]

    [other] = {"main-broker-3", "main-broker-4"} - {survivor}
    status = space.wait("Broker", "main", "VolumeOfAnotherCluster")["status"]
    assert status["clusterId"] != old
    space.wait("Queue", "jobs")
    # Once the kubelet has passed that on, the other survivor leaves the Service.
    eventually(lambda: not space.get("Pod", other)["status"]["containerStatuses"][0]["ready"], "it to be fenced off")
    assert f"pod {other} holds the data of {old}" in follow_advice(space, "Broker", "main", "VolumeOfAnotherCluster")
    assert settled(space, 5)["clusterId"] == status["clusterId"]
    assert queue.drain() == ["kept"]


def test_an_edit_restarts_no_pod_while_another_is_down(cluster, space):
    cluster.require_own_network()
    space.apply(manifest("Broker", "main", replicas=3))
    settled(space, 3)

    def running():
        return [space.get("Pod", f"main-broker-{ordinal}")["metadata"] for ordinal in (1, 2)]

    def has_the_edit():
        found = space.get("StatefulSet", "main-broker")
        seen = found["status"]["observedGeneration"] == found["metadata"]["generation"]
        return seen and "123m" in json.dumps(found["spec"]["template"])

    before = [pod["uid"] for pod in running()]
    cluster.kubectl("cordon", "testcluster")
    try:
        space.delete("Pod", "main-broker-0")
        space.wait("Broker", "main", "PodNotReady")
        space.patch("Broker", "main", {"spec": {"resources": {"requests": {"cpu": "123m"}}}})
        eventually(has_the_edit, "the StatefulSet's controller to act on the edit")
        assert [pod["uid"] for pod in running() if "deletionTimestamp" not in pod] == before
    finally:
        cluster.kubectl("uncordon", "testcluster")
    settled(space, 3)
    assert all("123m" in json.dumps(space.get("Pod", pod)["spec"]) for pod in space.broker_pods("main"))


def test_an_edit_in_the_middle_of_an_update_stops_that_update_before_it_starts_its_own(space):
    def edit(cpu):
        space.patch("Broker", "main", {"spec": {"resources": {"requests": {"cpu": cpu}}}})

    def strategies_with(cpu):
        """Of each version of the StatefulSet that had this edit, in order."""
        history = f"/{space.path('StatefulSet')}?watch=1&timeoutSeconds=2&resourceVersion={version}"
        specs = [json.loads(line)["object"]["spec"] for line in space.kubectl("get", "--raw", history).splitlines()]
        return [spec["updateStrategy"]["type"] for spec in specs if cpu in json.dumps(spec["template"])]

    space.apply(manifest("Broker", "main", replicas=3))
    settled(space, 3)
    # With only the last pod down, nothing else is a reason to wait.
    space.patch("Pod", "main-broker-2", {"metadata": {"finalizers": ["test.queuewright.dev/hold"]}})
    try:
        edit("111m")
        eventually(lambda: "deletionTimestamp" in space.get("Pod", "main-broker-2")["metadata"], "the update")
        version = space.get("StatefulSet", "main-broker")["metadata"]["resourceVersion"]
        edit("122m")
        eventually(lambda: "RollingUpdate" in strategies_with("122m"), "the next update")
        assert eventually(lambda: strategies_with("122m"), "its history")[0] == "OnDelete"
    finally:
        space.patch("Pod", "main-broker-2", {"metadata": {"finalizers": None}})
    settled(space, 3)
    assert all("122m" in json.dumps(space.get("Pod", pod)["spec"]) for pod in space.broker_pods("main"))
