"""The Helm release: its values, and what removing or changing it does to running queues."""

import json
import re
import shutil

from kube import CRDS, RELEASE, ROOT, ApiError, eventually, manifest


def test_the_crds_upgrade_with_the_chart_and_outlive_it_with_their_queues(cluster, space, tmp_path):
    def knows_the_new_field():
        try:
            return space.create(manifest("Queue", "new", addedLater="yes"), dry_run=True)
        except ApiError as error:
            assert "unknown field" in str(error)
            return False

    def uids():
        return cluster.kubectl("get", *CRDS, "-o=jsonpath={..metadata.uid}").split(), space.uid("Queue", "jobs")

    # With this policy, losing the CRD would destroy the message.
    space.apply(manifest("Queue", "jobs", deletionPolicy="Delete"))
    space.wait("Queue", "jobs")
    jobs, before = space.sqs("jobs-queue"), uids()
    jobs.send("kept")
    assert not knows_the_new_field()

    newer = shutil.copytree(ROOT / "charts/queuewright", tmp_path / "newer")
    template = newer / "templates/crd-queues.yaml"
    template.write_text(
        re.sub(r"( +)visibilityTimeout:\n", r"\1addedLater: {type: string}\n\g<0>", template.read_text())
    )
    try:
        cluster.helm("upgrade", RELEASE, newer, "--reuse-values")
        eventually(knows_the_new_field, "the upgraded CRD")
        cluster.helm("upgrade", RELEASE, newer, "--reuse-values", "--set=crds.install=false")
        assert uids() == before
        cluster.install()
        eventually(lambda: not knows_the_new_field(), "the earlier CRD")
        cluster.uninstall()
        assert uids() == before
        assert "deletionTimestamp" not in space.get("Queue", "jobs")["metadata"]
    finally:
        cluster.install()
    assert jobs.drain() == ["kept"]


def test_queues_serve_without_the_release_and_a_new_operator_rewrites_nothing(cluster, space):
    def versions():
        kinds = ["Queue", "Broker", "Secret", "ConfigMap", "Service", "StatefulSet", "Pod"]
        found = [(kind, item["metadata"]) for kind in kinds for item in space.list(kind)]
        return {(kind, metadata["name"]): metadata["resourceVersion"] for kind, metadata in found}

    space.apply(manifest("Queue", "jobs"), manifest("Queue", "pruned"))
    for kind, name in [("Queue", "jobs"), ("Queue", "pruned"), ("Broker", "default")]:
        space.wait(kind, name)
    jobs, pruned = space.sqs("jobs-queue"), space.sqs("pruned-queue")
    jobs.send("kept")
    secrets = [space.secret(f"{name}-queue")["AWS_SECRET_ACCESS_KEY"] for name in ["jobs", "pruned"]]
    secrets += [space.secret("default-broker-keys")[key].strip() for key in ["keyring", "root-secret-access-key"]]
    secrets.append(space.secret("default-broker-tls")["tls.key"].splitlines()[1])
    public = cluster.kubectl("--namespace", RELEASE, "logs", f"deployment/{RELEASE}-operator")
    public += space.kubectl("logs", "default-broker-0") + space.kubectl(
        "get", "queuewright,events,pods,configmaps", "-oyaml"
    )
    assert not any(secret in public for secret in secrets)

    try:
        cluster.uninstall()
        space.delete("Queue", "pruned")
        eventually(lambda: not space.get("Secret", "pruned-queue"), "the Secret to go")
        assert not pruned.is_refused()
        before = versions()
        del before["Broker", "default"]  # Its status is about to list the retained queue.

        cluster.install(f"defaultBroker.namespace={space.name}", "defaultBroker.name=central")
        eventually(pruned.is_refused, "the new operator to notice the missing Queue")
        space.apply(manifest("Queue", "later", brokerRef={"name": "default"}), manifest("Queue", "elsewhere"))
        space.wait("Queue", "later")
        assert "central" in str(space.wait("Queue", "elsewhere", "BrokerNotFound")["status"])
        assert before.items() <= versions().items()
    finally:
        cluster.install()
    assert jobs.drain() == ["kept"]


def test_a_broker_keeps_its_image_under_a_new_operator_until_its_spec_names_another(cluster, space):
    def image(broker):
        found = eventually(lambda: space.get("StatefulSet", f"{broker}-broker"), "the StatefulSet")
        return found["spec"]["template"]["spec"]["containers"][0]["image"]

    absent = "localhost/absent:1"
    space.apply(manifest("Broker", "old"))
    space.wait("Broker", "old")
    try:
        patch = [
            {"op": "replace", "path": "/spec/template/spec/containers/0/args/0", "value": f"--broker-image={absent}"}
        ]
        operator = ["--namespace", RELEASE, f"deployment/{RELEASE}-operator"]
        cluster.kubectl("patch", *operator, "--type=json", "--patch", json.dumps(patch))
        cluster.finish_rollout()
        space.apply(manifest("Broker", "new"))
        # As after a restore of the namespace's objects, its status is gone.
        space.remove("brokers.queuewright.dev", "old", how=["--cascade=orphan"])
        space.apply(manifest("Broker", "old"))
        space.wait("Broker", "old")
        space.delete("StatefulSet", "old-broker")
        assert (image("old"), image("new")) == (cluster.image, absent)

        space.apply(manifest("Broker", "new", image=cluster.image))
        assert space.wait("Broker", "new")["status"]["version"]
    finally:
        cluster.uninstall()
        cluster.install()
