"""Declared Brokers: who may use them, what they survive, and when they stall."""

import base64
import json
import os
import re

import pytest
from brokers import MAIN, settled, start, unreachable
from kube import ROOT, ApiError, conditions, eventually, manifest


def keyring(name):
    text = f"1 {base64.b64encode(os.urandom(32)).decode()}\n"
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"keyring": text}}


def test_a_tenant_waits_for_its_broker_and_for_leave_to_use_it(cluster, space):
    def allow(namespaces):
        space.apply(
            manifest("Broker", "main", accountId="444455556666", region="eu-west-1", allowedNamespaces=namespaces)
        )

    with cluster.namespace() as tenant:
        reference = MAIN | {"namespace": space.name}
        tenant.apply(manifest("Queue", "jobs", brokerRef=reference, redrivePolicy={"deadLetterQueue": "failed"}))
        tenant.wait("Queue", "jobs", "BrokerNotFound")
        allow([])
        tenant.wait("Queue", "jobs", "NamespaceNotAllowed")
        allow([tenant.name])
        tenant.wait("Queue", "jobs", "DeadLetterQueueMissing")
        tenant.apply(manifest("Queue", "failed", brokerRef=reference))
        assert tenant.wait("Queue", "jobs")["status"]["arn"] == "arn:aws:sqs:eu-west-1:444455556666:jobs"
        assert tenant.list("Broker") == []
        queue = tenant.sqs("jobs-queue")
        queue.send("kept")

        allow([])
        eventually(queue.is_refused, "the tenant's key to be suspended")
        # Or the Ready from before would do for the wait below.
        tenant.wait("Queue", "jobs", "NamespaceNotAllowed")
        allow("*")
        tenant.wait("Queue", "jobs")
        assert queue.drain() == ["kept"]


def test_a_deleted_broker_keeps_its_data_and_holds_up_no_finalizer(space):
    queue, root = start(space), space.secret("main-broker")
    space.apply(manifest("Queue", "doomed", brokerRef=MAIN, deletionPolicy="Delete"))
    space.wait("Queue", "doomed")
    ca = space.secret("main-broker-tls")["ca.crt"]
    space.delete("Broker", "main")
    space.wait("Queue", "jobs", "BrokerNotFound")
    space.delete("Queue", "doomed")
    eventually(lambda: not space.list("Pod"), "the pod to go")
    for kind, name in [("Secret", "main-broker-keys"), ("PersistentVolumeClaim", "data-main-broker-0")]:
        assert "ownerReferences" not in space.get(kind, name)["metadata"]

    space.apply(manifest("Broker", "main"))
    space.wait("Queue", "jobs")
    assert space.secret("main-broker") == root
    assert space.secret("main-broker-tls")["ca.crt"] == ca
    assert queue.drain() == ["kept"]


def test_a_missing_keyring_stalls_the_broker_until_it_is_restored(space):
    queue, keys = start(space), space.get("Secret", "main-broker-keys")
    space.delete("Secret", "main-broker-keys")
    assert "Stalled" in conditions(space.wait("Broker", "main", "KeyringMissing"))
    space.wait("Queue", "jobs", "BrokerStalled")
    eventually(lambda: any(event["reason"] == "KeyringMissing" for event in space.list("Event")), "an Event")
    assert not space.get("Secret", "main-broker-keys")

    space.create(keys | {"metadata": {key: keys["metadata"][key] for key in ["name", "labels"]}})
    space.restart("main")
    space.wait("Queue", "jobs")
    assert queue.drain() == ["kept"]


def test_an_emptied_volume_stalls_the_broker_until_it_is_told_to_start_afresh(space):
    def lose_the_volume():
        space.lose_volumes("main-broker-0")
        return conditions(space.wait("Broker", "main", "VolumesEmpty"))["Stalled"]["message"]

    old = start(space)
    command = re.search(r"run: kubectl (.*)", lose_the_volume())[1]
    space.wait("Queue", "jobs", "BrokerStalled")
    assert not space.get("Pod", "main-broker-0")["status"]["containerStatuses"][0]["ready"]

    space.cluster.kubectl(*command.split())
    space.wait("Queue", "jobs")
    assert old.is_refused()
    assert space.sqs("jobs-queue").drain() == []

    # The annotation is still there, and does not excuse a second loss.
    assert command not in lose_the_volume()


def test_a_keyring_of_ones_own_is_waited_for_and_a_wrong_one_is_reported(space):
    space.apply(manifest("Broker", "main", encryption={"secretName": "mine"}))
    space.wait("Broker", "main", "KeyringMissing")
    space.apply(keyring("mine") | {"stringData": {"keyring": "hunter2"}})
    space.kubectl("annotate", "brokers.queuewright.dev", "main", "look=again")
    assert "hunter2" not in str(space.wait("Broker", "main", "KeyringInvalid"))
    space.apply(keyring("mine"), keyring("other"))
    queue = start(space, encryption={"secretName": "mine"})
    assert "keyring" not in space.secret("main-broker-keys")

    space.apply(manifest("Broker", "main", encryption={"secretName": "other"}))
    assert "key" in conditions(space.wait("Broker", "main", "PodFailing"))["Stalled"]["message"]
    space.apply(manifest("Broker", "main", encryption={"secretName": "mine"}))
    space.wait("Broker", "main")
    assert queue.drain() == ["kept"]


def test_new_resources_and_certificates_reach_the_pod(space):
    queue = start(
        space, resources={"requests": {"cpu": "0.05"}, "limits": {"memory": "1.5Gi"}}, storage={"size": "1Gi"}
    )
    claim = space.get("PersistentVolumeClaim", "data-main-broker-0")
    assert claim["spec"]["resources"]["requests"] == {"storage": "1Gi"}
    space.patch("Broker", "main", {"spec": {"resources": {"limits": None}}})
    space.wait("Broker", "main")
    pod = space.get("Pod", "main-broker-0")
    assert pod["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "50m"}}

    certificate = space.secret("main-broker-control")["tls.crt"]
    space.delete("Secret", "main-broker-control")
    assert space.secret("main-broker-control")["tls.crt"] != certificate
    # This generation can become Ready only over the new certificate.
    space.patch("Broker", "main", {"spec": {"allowedNamespaces": []}})
    space.wait("Broker", "main")
    assert space.uid("Pod", "main-broker-0") == pod["metadata"]["uid"]
    assert queue.drain() == ["kept"]


def test_a_broker_that_cannot_start_holds_up_neither_others_nor_a_namespace(cluster, space):
    space.apply(manifest("Broker", "broken", storage={"storageClassName": "absent"}, allowedNamespaces="*"))
    with cluster.namespace() as tenant:
        reference = {"name": "broken", "namespace": space.name}
        for number in range(20):
            tenant.create(manifest("Queue", f"stuck-{number}", brokerRef=reference, deletionPolicy="Delete"))
        tenant.wait("Queue", "stuck-0", "BrokerNotReady")
        start(space)
        assert "has no node" in conditions(space.wait("Broker", "broken", "PodNotReady"))["Reconciling"]["message"]

        tenant.delete("Queue", "stuck-0", wait=False)
        eventually(lambda: "Retain" in conditions(tenant.get("Queue", "stuck-0"))["Ready"]["message"], "advice")
        tenant.patch("Queue", "stuck-0", {"spec": {"deletionPolicy": "Retain"}})
        eventually(lambda: not tenant.get("Queue", "stuck-0"), "the Queue to go")
    eventually(lambda: not tenant.list("Queue"), "the namespace's Queues to go")


def test_a_broker_that_never_answers_holds_up_no_other(cluster, space):
    cluster.require_own_network()
    space.apply(manifest("Broker", "frozen"))
    space.wait("Broker", "frozen")
    with unreachable(space, "frozen-broker-0"):
        # Each of these takes a timeout to fail, so one after another they would outlast the test's patience.
        space.apply(*(manifest("Queue", f"stuck-{number}", brokerRef={"name": "frozen"}) for number in range(80)))
        start(space)
        assert not any(
            "url" in queue["status"] for queue in space.list("Queue") if "stuck" in queue["metadata"]["name"]
        )
    space.wait("Queue", "stuck-79")


def test_a_drain_is_held_up_neither_by_a_lone_pod_nor_by_one_that_has_no_majority(cluster, space):
    def evict(pod):
        """Its grace period outlasts the test's patience, so the pod goes only if its program ends by itself."""
        uid, eviction = space.uid("Pod", pod), {"apiVersion": "policy/v1", "kind": "Eviction"}
        eviction |= {"metadata": {"name": pod}, "deleteOptions": {"gracePeriodSeconds": 3600}}
        cluster.request("POST", space.path("Pod", f"{pod}/eviction"), eviction)
        eventually(lambda: space.uid("Pod", pod) != uid, f"{pod} to go")

    start(space)
    assert not space.list("PodDisruptionBudget")
    evict("main-broker-0")

    space.patch("Broker", "main", {"spec": {"replicas": 3}})
    settled(space, 3)
    space.lose_volumes("main-broker-1", "main-broker-2")
    space.wait("Broker", "main", "MajorityLost")
    with pytest.raises(ApiError, match="disruption budget"):
        evict("main-broker-0")
    evict("main-broker-1")
    space.remove("pod", "main-broker-0", how=["--grace-period=3600"])


def test_the_definitions_need_no_webhook_and_fit_a_plain_apply(cluster):
    cluster.kubectl("apply", "--dry-run=server", "-f", ROOT / "crds")
    assert "queuewright" not in cluster.kubectl("get", "validatingwebhookconfigurations,mutatingwebhookconfigurations")
    for plural in ["brokers", "queues", "identities"]:
        definition = json.loads(cluster.kubectl("get", "crd", f"{plural}.queuewright.dev", "-ojson"))
        assert definition["spec"]["conversion"] == {"strategy": "None"} and '"containers"' not in json.dumps(definition)
