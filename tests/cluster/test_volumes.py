"""A Broker's volumes: growing them, and keeping them.

The test cluster has no driver that expands a volume, so the tests write to each claim's status what one would.
"""

import json
from datetime import datetime
from itertools import pairwise

import pytest
from brokers import edit, message, runs, settled, start
from kube import eventually, manifest

CLAIM = "PersistentVolumeClaim"


@pytest.fixture
def storage_class(cluster, space):
    """Like the default, but the test's own. It starts without leave to expand."""
    cluster.require_own_network()
    standard = cluster.request("GET", "apis/storage.k8s.io/v1/storageclasses/standard")
    cluster.kubectl("create", "-f-", stdin=json.dumps(standard | {"metadata": {"name": space.name}}))
    yield space.name
    cluster.remove("storageclass", space.name)


def allow_expansion(cluster, storage_class):
    cluster.kubectl("patch", "storageclass", storage_class, "--patch", '{"allowVolumeExpansion": true}')


def requested(claim):
    return claim["spec"]["resources"]["requests"]["storage"]


def requests(space):
    return [requested(claim) for claim in space.list(CLAIM)]


def successor(space, size):
    """The StatefulSet, once it makes claims of this size."""

    def probe():
        found = space.get("StatefulSet", "main-broker")
        return found and requested(found["spec"]["volumeClaimTemplates"][0]) == size and found

    return eventually(probe, f"a StatefulSet that makes claims of {size}")


def driver_reports(space, ordinal, **status):
    space.patch(CLAIM, f"data-main-broker-{ordinal}/status", {"status": status})


def test_volumes_grow_with_no_restart_and_a_class_that_cannot_expand_is_reported(cluster, space, storage_class):
    queue = start(space, replicas=3, storage={"size": "1Gi", "storageClassName": storage_class})
    assert settled(space, 3)["volumeSize"] == "1Gi"
    before, template = runs(space), space.get("StatefulSet", "main-broker")["spec"]["template"]

    edit(space, "VolumeCannotGrow", storage={"size": "1.5Gi"})
    assert f'allowVolumeExpansion on StorageClass "{storage_class}"' in message(space, "VolumeCannotGrow")
    successor(space, "1536Mi")
    assert requests(space) == ["1Gi"] * 3
    space.apply(manifest("Queue", "meanwhile", brokerRef={"name": "main"}))
    space.wait("Queue", "meanwhile")

    space.kubectl("rollout", "status", "statefulset/main-broker")
    assert runs(space) == before
    space.lose_volumes("main-broker-2")
    eventually(lambda: requests(space)[2:] == ["1536Mi"], "a replaced volume to have the new size")
    eventually(lambda: space.broker_pods("main").get("main-broker-2"), "its pod to catch up")
    before = runs(space)

    allow_expansion(cluster, storage_class)
    eventually(lambda: requests(space) == ["1536Mi"] * 3, "the claims to ask for more")
    space.wait("Broker", "main", "VolumeGrowing")
    failure = {"type": "ControllerResizeError", "status": "True", "message": "the pool is full"}
    driver_reports(space, 1, conditions=[failure], allocatedResourceStatuses={"storage": "ControllerResizeInfeasible"})
    assert "data-main-broker-1 to 1.5Gi: the pool is full" in message(space, "VolumeCannotGrow")
    # The replaced volume is large enough already. If it came last, the Broker could be Ready with that one's size.
    for ordinal in [2, 1, 0]:
        driver_reports(space, ordinal, capacity={"storage": "2Gi"}, conditions=None, allocatedResourceStatuses=None)

    assert settled(space, 3)["volumeSize"] == "2Gi"
    last = successor(space, "1536Mi")
    assert last["spec"]["template"] == template and runs(space) == before
    assert {pod["metadata"]["ownerReferences"][0]["uid"] for pod in space.list("Pod")} == {last["metadata"]["uid"]}
    assert queue.drain() == ["kept"]


def test_growths_in_quick_succession_restart_no_pod(cluster, space):
    def grow(size):
        space.patch("Broker", "main", {"spec": {"storage": {"size": size}}})
        return datetime.fromisoformat(successor(space, size)["metadata"]["creationTimestamp"])

    cluster.require_own_network()
    start(space, storage={"size": "1Gi"})
    before = runs(space)
    births = [grow(size) for size in ["2Gi", "3Gi", "4Gi"]]
    # The garbage collector only sometimes loses the race, so this checks that it is never run.
    assert all((later - earlier).total_seconds() >= 5 for earlier, later in pairwise(births))
    space.kubectl("rollout", "status", "statefulset/main-broker")
    assert runs(space) == before


def test_replicas_that_are_added_with_a_growth_start_at_the_new_size(cluster, space):
    cluster.require_own_network()
    start(space, storage={"size": "1Gi"})
    edit(space, "VolumeCannotGrow", replicas=3, storage={"size": "2Gi"})
    eventually(lambda: len(requests(space)) == 3, "the new claims")
    assert requests(space) == ["1Gi", "2Gi", "2Gi"]


def test_a_volume_grows_while_its_broker_cannot_run(cluster, space, storage_class):
    allow_expansion(cluster, storage_class)
    start(space, storage={"size": "1Gi", "storageClassName": storage_class})
    edit(space, "PodNotReady", nodeSelector={"absent": "node"})
    eventually(lambda: not any(space.broker_pods("main").values()), "the pod to stop")
    space.delete("Secret", "main-broker-keys")
    edit(space, "KeyringMissing", storage={"size": "2Gi"})
    assert requests(space) == ["2Gi"]


def test_a_size_that_could_not_be_had_is_taken_back_with_no_restart(cluster, space):
    cluster.require_own_network()
    queue = start(space, storage={"size": "1Gi"})
    space.wait("Broker", "main")
    before = runs(space)
    edit(space, "VolumeCannotGrow", storage={"size": "1Ti"})
    successor(space, "1Ti")
    space.kubectl("rollout", "status", "statefulset/main-broker")
    space.remove("brokers.queuewright.dev", "main", how=["--cascade=orphan"])
    space.apply(manifest("Broker", "main", storage={"size": "1Gi"}))
    space.wait("Broker", "main")
    assert runs(space) == before and queue.drain() == ["kept"]


def test_a_broker_that_is_made_on_demand_leaves_old_volumes_at_their_size(space):
    space.apply(manifest("Broker", "default", storage={"size": "1Gi"}), manifest("Queue", "jobs"))
    space.wait("Queue", "jobs")
    space.delete("Broker", "default")
    assert space.wait("Broker", "default")["spec"] == {"storage": {"size": "1Gi"}}


def test_nothing_that_a_prune_follows_is_on_the_volumes_or_the_keys(space):
    tracking = {"app.kubernetes.io/instance": "tracked", "kustomize.toolkit.fluxcd.io/name": "tracked"}
    metadata = {"name": "main", "labels": tracking, "annotations": {"argocd.argoproj.io/tracking-id": "tracked"}}
    space.apply(manifest("Broker", "main", podLabels=tracking) | {"metadata": metadata})
    space.wait("Broker", "main")
    for kind, name in [(CLAIM, "data-main-broker-0"), ("Secret", "main-broker-keys"), ("Secret", "main-broker-tls")]:
        kept = space.get(kind, name)["metadata"]
        assert "ownerReferences" not in kept and "tracked" not in str(kept)


def test_a_strangers_stateful_set_and_claim_of_the_same_names_are_left_alone(cluster, space, storage_class):
    allow_expansion(cluster, storage_class)
    labels = {"app": "kafka"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "kafka", "image": "kafka:1"}]}}
    workload = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    size = {"requests": {"storage": "1Gi"}}
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "resources": size}
    space.apply(
        {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "main-broker"}, "spec": workload},
        {"apiVersion": "v1", "kind": CLAIM, "metadata": {"name": "data-main-broker-0"}, "spec": claim},
    )
    # As the scheduler would for a pod that uses it.
    node = cluster.request("GET", "api/v1/nodes")["items"][0]["metadata"]["name"]
    space.kubectl("annotate", "pvc", "data-main-broker-0", f"volume.kubernetes.io/selected-node={node}")
    eventually(lambda: space.list(CLAIM)[0]["status"]["phase"] == "Bound", "the claim to be bound")
    space.apply(manifest("Broker", "main", storage={"size": "2Gi"}))
    assert message(space, "ObjectNotOurs").startswith("StatefulSet main-broker")
    space.delete("StatefulSet", "main-broker")
    edit(space, "ObjectNotOurs", storage={"size": "3Gi"})
    assert message(space, "ObjectNotOurs").startswith(f"{CLAIM} data-main-broker-0")
    assert requests(space) == ["1Gi"] and not space.list("Secret") and not space.list("StatefulSet")


def test_a_default_broker_moves_to_another_class_with_its_settings(cluster, space, storage_class):
    space.apply(manifest("Broker", "default", networkPolicy={"enabled": True}))
    space.queue("jobs")
    spec, before = space.wait("Broker", "default")["spec"], runs(space)
    cluster.scale_operator(0)
    try:
        space.remove("brokers.queuewright.dev", "default", how=["--cascade=orphan"])
        space.apply(manifest("Broker", "default", **spec, storage={"storageClassName": storage_class}))
    finally:
        cluster.scale_operator(1)
    space.wait("Broker", "default")
    [template] = space.get("StatefulSet", "default-broker")["spec"]["volumeClaimTemplates"]
    assert template["spec"]["storageClassName"] == storage_class
    assert runs(space) == before and space.get("NetworkPolicy", "default-broker")
