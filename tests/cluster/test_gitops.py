"""What Argo CD, Flux and `kubectl wait` rely on. The cluster has neither of the first two."""

import json
import os

import pytest
import yaml
from argocd import health
from kube import RELEASE, ROOT, TIMEOUT, conditions, manifest

ARGOCD_CM = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"theirs": "kept"}}
UNSEEN = ("Progressing", "Waiting for the operator to see this generation")
BAD_POLICY = {"Statement": {"Effect": "Perhaps"}}
# For each kind: a spec that has to wait, one that stalls, and why.
TROUBLES = {
    "Queue": (
        ({"redrivePolicy": {"deadLetterQueue": "absent"}}, "DeadLetterQueueMissing"),
        ({"accessPolicy": {"document": BAD_POLICY}}, "InvalidSpec"),
    ),
    "Identity": (({"queueUrls": {"URL": "absent"}}, "QueueNotFound"), ({"policy": BAD_POLICY}, "InvalidSpec")),
    "Broker": (
        ({"tls": {"secretName": "absent"}}, "TlsSecretMissing"),
        ({"encryption": {"secretName": "absent"}}, "KeyringMissing"),
    ),
}


@pytest.fixture(scope="module")
def settings(shared):
    """Argo CD's ConfigMap, after the documented command."""
    shared.create(ARGOCD_CM)
    shared.kubectl("patch", "configmap", "argocd-cm", "--patch-file", ROOT / "deploy/argocd/health.yaml")
    return shared.get("ConfigMap", "argocd-cm")["data"]


def set_spec(space, kind, name, spec):
    return space.patch(kind, name, [{"op": "replace", "path": "/spec", "value": spec}])


def test_the_kustomize_component_adds_the_same_checks_as_the_patch(cluster, settings, tmp_path):
    (tmp_path / "argocd.yaml").write_text(json.dumps(ARGOCD_CM))
    overlay = {"resources": ["argocd.yaml"], "components": [os.path.relpath(ROOT / "deploy/argocd", tmp_path)]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))
    assert yaml.safe_load(cluster.kubectl("kustomize", tmp_path))["data"] == settings
    assert settings["theirs"] == "kept"


@pytest.mark.parametrize("kind", TROUBLES)
def test_argo_cd_reads_each_stage_of_a_resources_life(shared, settings, kind):
    (waiting, why_it_waits), (stalling, why_it_stalls) = TROUBLES[kind]

    def expect(status, reason):
        resource = shared.wait(kind, "watched", reason)
        assert health(settings, resource) == (status, f"{reason}: {conditions(resource)['Ready']['message']}")

    # The answer to a write is the resource from before the operator could see it.
    fresh = manifest(kind, "watched", **waiting)
    fresh["metadata"]["finalizers"] = ["example.com/held"]
    assert health(settings, shared.create(fresh)) == UNSEEN
    expect("Progressing", why_it_waits)

    set_spec(shared, kind, "watched", {})
    ready = shared.wait(kind, "watched")
    assert health(settings, ready) == ("Healthy", conditions(ready)["Ready"]["message"])

    edited = set_spec(shared, kind, "watched", stalling)
    assert (conditions(edited)["Ready"]["status"], health(settings, edited)) == ("True", UNSEEN)
    expect("Degraded", why_it_stalls)

    mended = set_spec(shared, kind, "watched", {})
    assert (conditions(mended)["Stalled"]["status"], health(settings, mended)) == ("True", UNSEEN)
    shared.wait(kind, "watched")

    shared.delete(kind, "watched", wait=False)
    assert health(settings, shared.get(kind, "watched")) == ("Progressing", "Being deleted")
    shared.patch(kind, "watched", {"metadata": {"finalizers": None}})


def test_kubectl_wait_follows_the_latest_edit_and_a_new_resource_is_never_taken_for_a_ready_one(shared):
    def wait(condition, seconds=TIMEOUT):
        shared.kubectl("wait", f"--for=condition={condition}", f"--timeout={seconds}s", "queue.queuewright.dev/awaited")

    # Flux and Helm call a resource with no conditions ready, unless its observedGeneration is behind.
    fresh = shared.create(manifest("Queue", "awaited"))
    assert fresh["status"]["observedGeneration"] < fresh["metadata"]["generation"]
    wait("Ready")
    (waiting, _), (stalling, _) = TROUBLES["Queue"]
    for spec, condition in [(waiting, "Reconciling"), (stalling, "Stalled")]:
        set_spec(shared, "Queue", "awaited", spec)
        with pytest.raises(AssertionError, match="timed out|condition not met"):
            wait("Ready", seconds=1)
        wait(condition)
    set_spec(shared, "Queue", "awaited", {})
    wait("Ready")
    assert list(conditions(shared.get("Queue", "awaited"))) == ["Ready"]


def differences(wanted, live, path=""):
    """The fields of a manifest that the cluster dropped or changed, which Argo CD would show as drift for ever."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        return [found for key in wanted for found in differences(wanted[key], live.get(key), f"{path}.{key}")]
    if isinstance(wanted, list) and isinstance(live, list) and len(wanted) == len(live):
        return [found for pair in zip(wanted, live, strict=True) for found in differences(*pair, f"{path}[]")]
    return [] if wanted == live else [(path, wanted, live)]


def drift(cluster, namespace, text):
    wanted = [item for item in yaml.safe_load_all(text) if item]
    live = json.loads(cluster.kubectl("get", "--namespace", namespace, "-f-", "-ojson", stdin=text))["items"]
    return differences(wanted, live)


def test_the_cluster_holds_just_what_the_chart_renders(cluster):
    values = cluster.helm("get", "values", RELEASE, "--output=yaml")
    assert drift(cluster, RELEASE, cluster.helm("template", RELEASE, cluster.chart, "--values=-", stdin=values)) == []


def test_the_example_syncs_in_any_order_shows_no_drift_and_comes_back_from_a_prune(cluster, space):
    def spec(tool, kind):
        items = yaml.safe_load_all((ROOT / f"examples/gitops/{tool}.yaml").read_text())
        return [item["spec"] for item in items if item["kind"] == kind][-1]

    path = spec("flux", "Kustomization")["path"]
    assert spec("argocd", "Application")["source"]["path"] == path
    text = "---\n".join(file.read_text(encoding="utf-8") for file in (ROOT / path).iterdir())

    def sync():
        """As Flux does it, but with the Queues ahead of what they need."""
        backwards = yaml.safe_dump_all(reversed(list(yaml.safe_load_all(text))))
        space.kubectl("apply", "--server-side", "--field-manager=kustomize-controller", "-f-", stdin=backwards)
        space.kubectl("wait", "--for=condition=Ready", f"--timeout={TIMEOUT}s", "-f", ROOT / path)

    sync()
    assert drift(cluster, space.name, text) == []
    assert {item["metadata"]["generation"] for kind in TROUBLES for item in space.list(kind)} == {1}
    invoices = space.sqs("invoices-queue")
    assert json.loads(invoices.attributes()["RedrivePolicy"])["maxReceiveCount"] == 5
    invoices.send("kept")

    # Argo CD prunes in the foreground, which deletes a resource's children while the resource still exists.
    space.remove("-f", ROOT / path, how=["--cascade=foreground"])
    sync()
    assert invoices.drain() == ["kept"]
