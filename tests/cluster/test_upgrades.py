"""A new operator, a new image, and the way back."""

import json
import os
from pathlib import Path

import pytest
from brokers import MAIN, edit, message, runs, settled, start
from kube import RELEASE, ROOT, eventually, manifest, run
from load import load

from harness.broker import BINARY
from harness.builds import later_build


@pytest.fixture
def later_image(cluster, tmp_path):
    cluster.require_own_network()
    program, name = later_build(BINARY, tmp_path), f"{cluster.image}-later"
    run(ROOT / "tests/testcluster", "image", name, program)
    program.unlink()
    return name


def volume_files(space, pod):
    volume = space.get("PersistentVolumeClaim", f"data-{pod}")["spec"]["volumeName"]
    folder = Path(space.cluster.request("GET", f"api/v1/persistentvolumes/{volume}")["spec"]["local"]["path"])
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def test_a_new_image_rolls_under_load_and_going_back_works_until_the_last_pod_has_it(cluster, space, later_image):
    def image_of(pod):
        found = space.get("Pod", pod)
        return found and found["spec"]["containers"][0]["image"]

    def status():
        return space.get("Broker", "main")["status"]

    space.apply(
        manifest("Broker", "main", replicas=3), manifest("Queue", "a.fifo", brokerRef=MAIN, visibilityTimeout=5)
    )
    first = settled(space, 3)
    assert (first["image"], first["version"]) == (cluster.image, run(BINARY, "--version").split()[1])

    with load(space.sqs("a.fifo-queue")) as flows_on:
        # A finalizer holds the roll at the second pod, with one of each build serving.
        space.patch("Pod", "main-broker-1", {"metadata": {"finalizers": ["test.queuewright.dev/hold"]}})
        try:
            space.patch("Broker", "main", {"spec": {"image": later_image}})
            eventually(lambda: "deletionTimestamp" in space.get("Pod", "main-broker-1")["metadata"], "the second pod")
            eventually(lambda: status()["image"] == f"{cluster.image}, {later_image}", "both images in the status")
            flows_on()
            edit(space, "PodNotReady", image=None)
        finally:
            space.patch("Pod", "main-broker-1", {"metadata": {"finalizers": None}})
        back = settled(space, 3)
        assert (back["image"], back["behaviourVersion"]) == (cluster.image, first["behaviourVersion"])
        flows_on()

        assert edit(space, image=later_image)["image"] == later_image

        def has_risen():
            space.patch("Broker", "main", {"metadata": {"annotations": {"look": os.urandom(4).hex()}}})
            return status()["behaviourVersion"] == first["behaviourVersion"] + 1

        eventually(has_risen, "the behaviour version to rise")
        flows_on()

        others = {pod: run_id for pod, run_id in runs(space).items() if pod != "main-broker-2"}
        edit(space, "ImageTooOld", image=None)
        assert "Set spec.image" in message(space, "ImageTooOld") and image_of("main-broker-2") == cluster.image
        files, refused_run = volume_files(space, "main-broker-2"), space.uid("Pod", "main-broker-2")
        space.delete("Pod", "main-broker-2")

        def is_refused_again():
            pod = space.get("Pod", "main-broker-2")
            return pod and pod["metadata"]["uid"] != refused_run and "'exitCode': 65" in str(pod["status"])

        eventually(is_refused_again, "another refusal")
        assert files and volume_files(space, "main-broker-2") == files
        assert others.items() <= runs(space).items()
        flows_on()

        edit(space, image=later_image)
        assert others.items() <= runs(space).items()


def test_a_new_operators_pod_template_waits_for_a_restart_that_the_user_asks_for(cluster, space):
    def is_older():
        pod = space.get("Pod", "main-broker-0")
        return pod and pod["spec"]["terminationGracePeriodSeconds"] == 29

    queue = start(space)
    # This is what an operator with another template would have left.
    pinned = json.loads(space.secret("main-broker-pods")["pods.json"])
    pinned["template"]["spec"]["terminationGracePeriodSeconds"] = 29
    space.patch("Secret", "main-broker-pods", {"stringData": {"pods.json": json.dumps(pinned)}})
    eventually(is_older, "the older template")
    assert edit(space, allowedNamespaces=[])["podUpdatePending"]
    before = runs(space)

    cluster.kubectl("rollout", "restart", "--namespace", RELEASE, f"deployment/{RELEASE}-operator")
    cluster.finish_rollout()
    space.remove("statefulset", "main-broker", how=["--cascade=orphan"])
    space.patch("Queue", "jobs", {"spec": {"visibilityTimeout": 7}})
    space.wait("Queue", "jobs")
    assert edit(space, service={"type": "NodePort"}, networkPolicy={"enabled": True})["podUpdatePending"]
    assert runs(space) == before

    space.kubectl("rollout", "restart", "statefulset/main-broker")
    eventually(lambda: "podUpdatePending" not in space.wait("Broker", "main")["status"], "the new template")
    assert not is_older() and queue.drain() == ["kept"]


def test_a_broker_that_is_pruned_and_applied_again_keeps_its_image(cluster, space):
    cluster.require_own_network()
    older = f"{cluster.image}-older"
    run(ROOT / "tests/testcluster", "image", older, BINARY)
    # To the operator, any image but its own is what an earlier release left.
    start(space, image=older)
    space.delete("Broker", "main")
    eventually(lambda: not space.list("StatefulSet"), "the StatefulSet to go")
    space.apply(manifest("Broker", "main"))
    status = space.wait("Broker", "main")["status"]
    assert status["image"] == status["defaultImage"] == older
