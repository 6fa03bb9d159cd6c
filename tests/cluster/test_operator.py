"""The operator's own process: its Lease, its probes, its rights, and what it leaves alone."""

import json
import signal

import pytest
from kube import LEASE, OPERATOR, RELEASE, Namespace, conditions, eventually, manifest
from operators import total

ELECTION = [{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]}]


def holder(space):
    lease = space.get("Lease", LEASE)
    return lease and lease["spec"].get("holderIdentity")


def admit(space, home, rules=None):
    """Gives the ServiceAccount `limited` of `home` the operator's rules, or these, in this namespace alone."""
    role = json.loads(space.kubectl("get", "clusterrole", OPERATOR, "-ojson"))
    name, version = "election" if rules else "limited", role["apiVersion"]
    binding = {
        "roleRef": {"apiGroup": version.split("/")[0], "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": "limited", "namespace": home.name}],
    }
    space.apply(
        {"apiVersion": version, "kind": "Role", "metadata": {"name": name}, "rules": rules or role["rules"]},
        {"apiVersion": version, "kind": "RoleBinding", "metadata": {"name": name}, **binding},
    )


@pytest.fixture
def limited(space, operator):
    """Makes an operator that has rights in the test's namespace, and watches that and any others."""
    space.kubectl("create", "serviceaccount", "limited")
    admit(space, space)
    admit(space, space, ELECTION)

    def make(*others):
        watched = ",".join([space.name, *others])
        return operator(f"--watch-namespaces={watched}", "--pod-name=only", account=(space.name, "limited"))

    return make


def test_the_charts_operator_leads_counts_resources_and_caches_only_its_own_secrets(cluster, space):
    home = Namespace(cluster, RELEASE)
    pod = eventually(lambda: holder(home), "a leader")
    space.apply(manifest("Queue", "early", brokerRef={"name": "absent"}))
    space.wait("Queue", "early", "BrokerNotFound")

    def metric(name, **labels):
        return total(
            cluster.kubectl("get", "--raw", f"/{home.path('Pod', f'{pod}:9325')}/proxy/metrics"), name, **labels
        )

    # Other tests' Secrets may still be going, but none is coming.
    cached = metric("cached_objects", kind="Secret")
    for number in range(int(cached) + 5):
        space.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"unrelated-{number}"}})
    space.apply(manifest("Queue", "bad", accessPolicy={"document": "not JSON"}))
    space.wait("Queue", "bad", "InvalidSpec")
    eventually(lambda: metric("resources", kind="Queue", state="stalled"), "the stall to be counted")
    assert metric("cached_objects", kind="Secret") <= cached
    assert metric("leader") == 1


def test_one_operator_leads_and_a_standby_takes_over_when_it_resigns_or_hangs(cluster, space, operator):
    home = Namespace(cluster, RELEASE)
    first = operator("--pod-name=first").start().wait()
    second = operator("--pod-name=second").start().wait("standing by")
    space.apply(manifest("Queue", "one", brokerRef={"name": "absent"}))
    space.wait("Queue", "one", "BrokerNotFound")
    assert (holder(home), first.metric("leader"), second.metric("leader")) == ("first", 1, 0)
    assert (second.get("/readyz")[0], second.writes(), second.metric("reconciles_total")) == (200, 0, 0)

    assert first.stop() == 0
    assert holder(home) != "first"
    second.wait()
    first.start().wait("standing by")
    second.process.send_signal(signal.SIGSTOP)
    space.apply(manifest("Queue", "two", brokerRef={"name": "absent"}))
    space.wait("Queue", "two", "BrokerNotFound")
    second.process.send_signal(signal.SIGCONT)
    assert second.process.wait(timeout=60) == 1
    assert "lost the Lease" in second.log.read_text()
    assert holder(home) == "first"


def test_an_operator_waits_for_a_missing_crd(cluster, operator):
    crd = "apis/apiextensions.k8s.io/v1/customresourcedefinitions/identities.queuewright.dev"
    managers = cluster.request("GET", crd)["metadata"]["managedFields"]

    def replace(path, value):
        cluster.request("PATCH", crd, [{"op": "replace", "path": path, "value": value}], "application/json-patch+json")

    def served():
        return [it["name"] for it in cluster.request("GET", "apis/queuewright.dev/v1alpha1")["resources"]]

    replace("/spec/versions/0/served", False)
    try:
        eventually(lambda: "identities" not in served(), "the CRD to be withdrawn")
        waiting = operator().start().wait("waiting for the CRDs of identities")
        assert [waiting.get(path)[0] for path in ["/healthz", "/readyz", "/metrics", "/other"]] == [200, 503, 200, 404]
    finally:
        replace("/spec/versions/0/served", True)
        replace("/metadata/managedFields", managers)  # Or Helm could never change that field again.
    waiting.wait()


def test_a_limited_operator_needs_no_cluster_rights_and_outlives_a_namespace(cluster, space, limited):
    with cluster.namespace() as tenant, cluster.namespace() as outside:
        # It has no rights in the tenant's namespace yet, which holds up no other.
        process = limited(tenant.name, "queuewright-test-absent").start().wait()
        grants = [{"serviceAccount": "default", "namespace": outside.name, "actions": ["Send"]}]
        main = {"name": "main", "namespace": space.name}
        outside.apply(manifest("Queue", "ignored"))
        space.apply(
            manifest("Broker", "main", allowedNamespaces="*"),
            manifest("Queue", "doomed", brokerRef=main, deletionPolicy="Delete", accessPolicy={"grants": grants}),
            manifest("Queue", "astray", brokerRef={"name": "main", "namespace": outside.name}),
        )
        admit(tenant, space)
        tenant.apply(manifest("Queue", "theirs", brokerRef=main, deletionPolicy="Delete"))
        space.wait("Queue", "astray", "BrokerNotWatched")
        space.wait("Queue", "doomed")
        space.sqs("doomed-queue").send("gone")
        space.delete("Queue", "doomed")
        space.create(manifest("Queue", "doomed", brokerRef=main))
        space.wait("Queue", "doomed")
        eventually(lambda: not space.sqs("doomed-queue").is_refused(), "the new key")
        assert space.sqs("doomed-queue").drain() == []

        assert "finalizers" not in tenant.wait("Queue", "theirs")["metadata"]
        assert tenant.published(space, "main")
        assert "conditions" not in outside.get("Queue", "ignored")["status"]
        assert outside.name not in process.log.read_text().replace(f"Broker {outside.name}/main", "")
        tenant.remove("rolebinding", "limited")
    eventually(lambda: "theirs" not in space.sqs("main-broker").queue_names(), "the tenant's queue to be destroyed")
    space.wait("Broker", "main")


def test_a_settled_system_makes_no_writes_and_an_unseen_deletion_destroys_nothing(space, limited):
    process = limited().start()
    resources = {
        "Ready": manifest("Queue", "jobs", tags={"b": "1", "a": "2"}, redrivePolicy={"deadLetterQueue": "pruned"}),
        "DeadLetterQueueMissing": manifest("Queue", "waits", redrivePolicy={"deadLetterQueue": "absent"}),
        "InvalidSpec": manifest("Queue", "bad", accessPolicy={"document": "not JSON"}),
        "QueueNotFound": manifest("Identity", "lost", queueUrls={"URL": "absent"}),
        "NameTaken": manifest("Queue", "claimant", queueName="pruned"),
    }
    space.apply(manifest("Queue", "pruned", deletionPolicy="Delete"), manifest("Identity", "worker"))
    space.wait("Queue", "pruned")
    space.sqs("pruned-queue").send("kept")
    process.stop()
    space.delete("Queue", "pruned")
    process.start()
    space.apply(*resources.values())
    for reason, resource in resources.items():
        space.wait(resource["kind"], resource["metadata"]["name"], reason)
    space.wait("Identity", "worker")
    eventually(lambda: space.wait("Broker", "default")["status"].get("retainedQueues"), "the queue to be retained")
    process.stop()

    def brokers_changes():
        return space.kubectl("logs", "default-broker-0").count("manifest/")

    def settle(before):
        for kind, count in {"Queue": 4, "Identity": 2, "Broker": 1}.items():
            eventually(lambda k=kind, c=count: runs(k) >= before.get(k, 0) + c, f"a run for each {kind}")
        return {kind: runs(kind) for kind in ["Queue", "Identity", "Broker"]}

    def runs(kind):
        endings = ["ready", "waiting", "stalled"]
        return sum(process.metric("reconciles_total", kind=kind, outcome=outcome) for outcome in endings)

    changes, done = brokers_changes(), {}
    process.start().wait()
    for round_ in range(3):
        done = settle(done)
        space.sqs("jobs-queue").send("traffic")
        space.kubectl("annotate", "--overwrite", "--all", "queuewright", f"round={round_}")
    settle(done)
    assert process.writes() == 0
    assert brokers_changes() == changes > 0
    assert conditions(space.get("Broker", "default"))["Ready"]["status"] == "True"

    space.apply(manifest("Queue", "pruned"))
    space.wait("Queue", "pruned")
    assert space.sqs("pruned-queue").drain() == ["kept"]


def test_a_queue_that_is_deleted_while_no_operator_runs_waits_for_one_or_for_a_person(space, operator):
    process = operator().start()
    names = ["waited", "forced"]
    space.apply(*(manifest("Queue", name, deletionPolicy="Delete") for name in names))
    for name in names:
        space.wait("Queue", name)
    process.stop()
    for name in names:
        space.delete("Queue", name, wait=False)
    space.patch("Queue", "forced", {"metadata": {"finalizers": None}})
    process.start()
    eventually(lambda: not space.list("Queue"), "the finalizer to be removed")
    assert space.sqs("default-broker").queue_names() == ["forced"]
