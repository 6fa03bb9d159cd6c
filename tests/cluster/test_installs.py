"""Other ways to install the operator. Each takes the place of the usual release for a while."""

import json
import os

import pytest
from kube import CRDS, LEASE, RELEASE, ROOT, TIMEOUT, Namespace, eventually, manifest


@pytest.fixture(scope="module", autouse=True)
def without_the_usual_release(cluster):
    cluster.uninstall()
    yield
    cluster.install()


def test_a_limited_install_serves_its_namespaces_and_has_no_right_in_any_other(cluster):
    with cluster.namespace() as platform, cluster.namespace() as shop, cluster.namespace() as other:
        other.apply(manifest("Queue", "jobs"))
        try:
            cluster.install(f"watchNamespaces={{{platform.name},{shop.name}}}")
            ours = f"--selector=app.kubernetes.io/instance={RELEASE}"
            assert cluster.kubectl("get", "clusterroles,clusterrolebindings", ours, "-oname") == ""
            operator = f"system:serviceaccount:{RELEASE}:{RELEASE}-operator"
            assert cluster.may(operator, "list", "secrets", shop.name)
            for namespace in ["", other.name, RELEASE]:
                assert not cluster.may(operator, "list", "secrets", namespace)
                assert not cluster.may(operator, "list", "queues", namespace, "queuewright.dev")

            platform.apply(manifest("Broker", "main", allowedNamespaces="*"))
            shop.apply(manifest("Queue", "jobs", brokerRef={"name": "main", "namespace": platform.name}))
            platform.wait("Broker", "main")
            shop.wait("Queue", "jobs")
            jobs = shop.sqs("jobs-queue")
            jobs.send("served")
            assert jobs.drain() == ["served"]

            assert other.get("Queue", "jobs")["status"] == {"observedGeneration": -1}
            assert other.list("Broker") == other.list("Secret") == []
            assert "forbidden" not in cluster.kubectl("--namespace", RELEASE, "logs", f"deployment/{RELEASE}-operator")
        finally:
            cluster.uninstall()


def test_two_replicas_are_both_ready_on_the_chosen_port_and_a_drain_can_take_the_leader(cluster, space):
    home = Namespace(cluster, RELEASE)

    def leader():
        lease = home.get("Lease", LEASE)
        return lease and lease["spec"].get("holderIdentity")

    try:
        cluster.install()
        cluster.helm("upgrade", RELEASE, cluster.chart, "--reuse-values", "--set=replicas=2,metricsPort=8080", "--wait")
        eventually(lambda: len(home.list("Pod")) == 2, "the first pod to go")
        pods = [pod["metadata"]["name"] for pod in home.list("Pod")]
        first = eventually(lambda: leader() in pods and leader(), "a leader")
        eventually(lambda: home.list("PodDisruptionBudget")[0]["status"]["disruptionsAllowed"] == 1, "the budget")
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": first}}
        cluster.request("POST", f"{home.path('Pod', first)}/eviction", eviction)
        eventually(lambda: leader() not in [first, None, ""], "another leader")
        space.apply(manifest("Queue", "jobs", brokerRef={"name": "absent"}))
        space.wait("Queue", "jobs", "BrokerNotFound")
    finally:
        cluster.uninstall()


def test_an_overlay_on_the_kustomize_base_gives_a_working_operator_that_can_be_removed_alone(cluster, space, tmp_path):
    repository, tag = cluster.image.rsplit(":", 1)
    overlay = {
        "resources": [os.path.relpath(ROOT / "deploy/kustomize", tmp_path)],
        "namespace": RELEASE,
        "labels": [{"pairs": {"pod-security.kubernetes.io/enforce": "restricted"}}],
        "images": [{"name": "queuewright", "newName": repository, "newTag": tag}],
    }
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))
    try:
        cluster.kubectl("apply", "-k", tmp_path)
        rollout = ["rollout", "status", "deployment/queuewright-operator", f"--timeout={TIMEOUT}s"]
        cluster.kubectl("--namespace", RELEASE, *rollout)
        space.apply(manifest("Queue", "jobs"))
        space.wait("Queue", "jobs")
        assert space.get("Pod", "default-broker-0")["spec"]["containers"][0]["image"] == cluster.image
        jobs = space.sqs("jobs-queue")
        jobs.send("kept")
        for crd in json.loads(cluster.kubectl("get", *CRDS, "-ojson"))["items"]:
            assert crd["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
    finally:
        cluster.remove("-k", tmp_path, "--selector=app.kubernetes.io/name=queuewright", "--ignore-not-found")
        cluster.uninstall()
    assert space.get("Queue", "jobs")
    assert jobs.drain() == ["kept"]


def test_the_crds_apply_alone_with_and_without_kustomize(cluster):
    for how in ["--filename", "--kustomize"]:
        applied = cluster.kubectl("apply", "--dry-run=server", how, ROOT / "crds", "-oname").split()
        assert sorted(name.split("/")[1] for name in applied) == sorted(name.split("/")[1] for name in CRDS)
