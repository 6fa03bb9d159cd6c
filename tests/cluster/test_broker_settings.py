"""A Broker's names, pods, Service and NetworkPolicy, and what happens to edits of them."""

import json
import os
import re

from brokers import BACKUP, BACKUP_SECRET, edit, message, runs, start, trusts
from kube import RELEASE, Namespace, eventually, manifest

SCHEDULING = {
    "imagePullSecrets": [{"name": "registry"}],
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "pool", "value": "queues", "effect": "NoSchedule"}],
    "priorityClassName": "system-cluster-critical",
}
ON_ANY_NODE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}]}
EVERYTHING = SCHEDULING | {
    "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ON_ANY_NODE}},
    "topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}],
    "podLabels": {"team": "shop"},
    "podAnnotations": {"example.com/note": "é $(HOME)"},
    "logRequests": True,
    "service": {
        "type": "LoadBalancer",
        "labels": {"tier": "data"},
        "annotations": {"example.com/internal": "true"},
        "externalTrafficPolicy": "Local",
        "loadBalancerSourceRanges": ["192.0.2.0/24"],
    },
    "networkPolicy": {"enabled": True},
}


def replacements(cluster):
    """How many of these kinds the API server has been asked to replace, even with what it already had."""
    kinds = "statefulsets|services|secrets|cronjobs|networkpolicies|poddisruptionbudgets"
    samples = cluster.kubectl("get", "--raw=/metrics")
    pattern = rf'^apiserver_request_total.*resource="(?:{kinds})".*subresource="",verb="PUT".* (\S+)$'
    return sum(map(float, re.findall(pattern, samples, re.MULTILINE)))


def assert_writes_nothing(space):
    def is_quiet():
        before = replacements(space.cluster)
        edit(space, allowedNamespaces=[space.name] * (space.get("Broker", "main")["metadata"]["generation"] % 2 + 1))
        return replacements(space.cluster) == before > 0

    eventually(is_quiet, "a reconcile that writes to no child")


def test_settings_reach_the_children_and_a_removed_one_returns_to_its_default(space):
    def specs():
        pod = space.get("StatefulSet", "main-broker")["spec"]["template"]
        service = space.get("Service", "main-broker")
        return pod, service["spec"], service["metadata"]["labels"], service["metadata"]["annotations"]

    space.apply(BACKUP_SECRET)
    queue = start(space, backup=BACKUP)
    space.kubectl("annotate", "service/main-broker", "someone=else")
    plain = specs()

    edit(space, **EVERYTHING)
    pod, service = space.get("Pod", "main-broker-0"), space.get("Service", "main-broker")
    backup = space.get("CronJob", "main-backup")["spec"]["jobTemplate"]["spec"]["template"]
    for template in [specs()[0], backup]:
        assert SCHEDULING.items() <= template["spec"].items()
        assert template["spec"]["affinity"]["nodeAffinity"] == EVERYTHING["affinity"]["nodeAffinity"]
        assert template["metadata"]["labels"]["team"] == "shop"
    assert pod["metadata"]["annotations"]["example.com/note"] == "é $(HOME)"
    assert "podAntiAffinity" in pod["spec"]["affinity"]
    [constraint] = pod["spec"]["topologySpreadConstraints"]
    assert constraint["labelSelector"] == {"matchLabels": service["spec"]["selector"]}
    for field, value in EVERYTHING["service"].items():
        assert service["spec"].get(field) == value or value.items() <= service["metadata"][field].items()
    assert queue.drain() == ["kept"] and '"answered"' in space.kubectl("logs", "main-broker-0")
    assert_writes_nothing(space)
    assert space.get("Service", "main-broker")["spec"] == service["spec"]

    edit(space, **dict.fromkeys(EVERYTHING))
    assert specs() == plain and not space.list("NetworkPolicy")

    edit(space, "ObjectRefused", service={"labels": {"a..b/c": "d"}})
    assert "metadata.labels" in message(space, "ObjectRefused")
    edit(space, service=None)


def test_edited_and_deleted_children_of_a_broker_are_put_back(space):
    def content(kind, name):
        found = space.get(kind, name) or {}
        spec = {key: value for key, value in found.get("spec", {}).items() if not key.startswith("clusterIP")}
        return spec, found.get("data"), found.get("metadata", {}).get("labels")

    space.apply(BACKUP_SECRET)
    queue = start(space, replicas=3, backup=BACKUP, networkPolicy={"enabled": True})
    space.wait("Broker", "main")
    before = runs(space)
    for kind, name, patch in [
        ("Service", "main-broker", {"spec": {"selector": {"added": "label"}}}),
        ("Service", "main-broker-pods", {"metadata": {"labels": {"app.kubernetes.io/managed-by": None}}}),
        ("Secret", "main-broker", {"stringData": {"AWS_SESSION_TOKEN": "added"}, "immutable": True}),
        ("Secret", "main-broker-pods", {"stringData": {"pods.json": "{"}}),
        ("ConfigMap", f"queuewright.{space.name}.main", {"data": {"AWS_REGION": "elsewhere"}}),
        ("CronJob", "main-backup", {"spec": {"suspend": True}}),
        ("PodDisruptionBudget", "main-broker", {"spec": {"maxUnavailable": 3}}),
        ("NetworkPolicy", "main-broker", {"spec": {"ingress": [{}]}}),
        ("StatefulSet", "main-broker", {"spec": {"updateStrategy": {"rollingUpdate": {"partition": 2}}}}),
    ]:
        wanted = content(kind, name)
        space.patch(kind, name, patch)
        eventually(lambda child=(kind, name), wanted=wanted: content(*child) == wanted, f"the edit of {kind} {name}")
        space.remove(kind, name, how=[f"--cascade={'orphan' if kind == 'StatefulSet' else 'background'}"])
        eventually(lambda child=(kind, name), wanted=wanted: content(*child) == wanted, f"a new {kind} {name}")
    assert_writes_nothing(space)
    assert runs(space) == before

    wanted = content("StatefulSet", "main-broker")
    space.patch("StatefulSet", "main-broker", {"spec": {"template": {"spec": {"nodeSelector": {"absent": "node"}}}}})
    eventually(lambda: content("StatefulSet", "main-broker") == wanted, "the added field to go")
    space.wait("Broker", "main")
    assert queue.drain() == ["kept"]


def admits(policy, home, port, namespace, labels):
    """What a network plugin would decide for a pod. The test cluster has none that enforces policies."""

    def matches(selector, labels):
        terms = selector.get("matchExpressions", [])
        assert all(term["operator"] == "In" for term in terms)
        has_labels = selector.get("matchLabels", {}).items() <= labels.items()
        return has_labels and all(labels.get(term["key"]) in term["values"] for term in terms)

    def is_peer(peer):
        own = {"matchLabels": {"kubernetes.io/metadata.name": home}}
        is_there = matches(peer.get("namespaceSelector", own), {"kubernetes.io/metadata.name": namespace})
        return "ipBlock" not in peer and is_there and matches(peer.get("podSelector", {}), labels)

    rules = (rule for rule in policy["ingress"] if port in [entry["port"] for entry in rule["ports"]])
    return any(is_peer(peer) for rule in rules for peer in rule["from"])


def test_the_network_policy_lets_in_just_those_who_need_each_port(cluster, space):
    def ports(namespace, pod=None):
        policy, labels = space.get("NetworkPolicy", "main-broker")["spec"], pod["metadata"]["labels"] if pod else {}
        return {port for port in (9324, 9443, 9325, 9326) if admits(policy, space.name, port, namespace, labels)}

    clients, metrics, control = {9324, 9443}, {9325}, {9326}
    options = {"clientNamespaces": ["keda"], "clientCidrs": ["192.0.2.0/24"], "metricsNamespaces": ["monitoring"]}
    space.apply(BACKUP_SECRET)
    start(space, backup=BACKUP, allowedNamespaces=["shop"], networkPolicy={"enabled": True} | options)
    space.wait("Broker", "main")
    broker, operator = space.get("Pod", "main-broker-0"), Namespace(cluster, RELEASE).list("Pod")[0]
    backup = space.get("CronJob", "main-backup")["spec"]["jobTemplate"]["spec"]["template"]
    policy = space.get("NetworkPolicy", "main-broker")["spec"]
    assert policy["podSelector"]["matchLabels"].items() <= broker["metadata"]["labels"].items()
    assert policy["policyTypes"] == ["Ingress"] and json.dumps(policy).count("192.0.2.0/24") == 1

    assert ports(space.name, broker) == ports(space.name, backup) == clients | control
    assert ports(RELEASE, operator) == control
    assert ports(space.name) == ports("shop") == ports("keda") == ports("shop", operator) == clients
    assert ports("monitoring") == metrics
    assert ports("web") == ports("web", broker) == ports(RELEASE) == set()

    grant = {"serviceAccount": "checkout", "namespace": "web", "actions": ["Send"]}
    space.patch("Queue", "jobs", {"spec": {"accessPolicy": {"grants": [grant]}}})
    eventually(lambda: ports("web") == clients, "the grant's namespace to be let in")
    edit(space, allowedNamespaces="*", networkPolicy={"metricsNamespaces": None})
    assert ports("any") == clients | metrics
    edit(space, networkPolicy={"metricsNamespaces": []})
    assert ports("monitoring") == clients


def test_metrics_are_served_by_the_pods_and_not_by_the_clients_service(shared):
    def ports(service):
        return {port["name"]: port["port"] for port in shared.get("Service", service)["spec"]["ports"]}

    assert ports("default-broker-pods")["metrics"] == 9325 and "metrics" not in ports("default-broker")
    path = f"/{shared.path('Service', 'default-broker-pods:metrics')}/proxy/metrics"
    assert 'queue="first"' in shared.kubectl("get", f"--raw={path}")


def test_the_longest_names_work(space):
    def name(end):
        return f"1.{'long.' * 49}names{end}"

    on_it = {"brokerRef": {"name": name("a")}}
    assert len(name("a")) == 253
    space.apply(BACKUP_SECRET, manifest("Broker", name("a"), backup=BACKUP), manifest("Broker", name("b")))
    grants = {"grants": [{"identity": name("a"), "actions": ["Consume"]}]}
    space.apply(*(manifest("Queue", name(end), queueName=end, accessPolicy=grants, **on_it) for end in "ab"))
    space.apply(manifest("Identity", name("a"), queueUrls={"QUEUE_URL": name("b")}, **on_it))
    for end in "ab":
        space.sqs(space.wait("Queue", name(end))["status"]["secretName"]).send(end)
    assert space.sqs(space.wait("Identity", name("a"))["status"]["secretName"]).drain() == ["b"]

    roots = [space.wait("Broker", name(end))["status"]["secretName"] for end in "ab"]
    assert [space.sqs(root).queue_names() for root in roots] == [["a", "b"], []]
    assert len(space.list("CronJob")) == 1 and len(space.list("ConfigMap")) == 3


def test_the_certificate_follows_the_cluster_domain_with_no_restart(cluster, space):
    cluster.require_own_network()
    start(space)
    host, ca, before = f"main-broker.{space.name}.svc", space.published(space, "main")["ca.crt"], runs(space)

    def has_reloaded():
        # Any change to a pod has the kubelet refresh its volumes.
        space.patch("Pod", "main-broker-0", {"metadata": {"annotations": {"nudge": os.urandom(4).hex()}}})
        return trusts(ca, host, f"{host}.k8s.example")

    assert not has_reloaded()
    try:
        cluster.install("clusterDomain=k8s.example")
        eventually(has_reloaded, "the new certificate")
    finally:
        cluster.install()
    assert runs(space) == before


def test_a_record_of_no_members_does_not_stop_the_operator(space):
    start(space)
    space.patch("Secret", "main-broker-keys", {"stringData": {"replicas": "0"}})
    edit(space, "TlsSecretMissing", tls={"secretName": "absent"})
    edit(space, tls=None)


def test_a_rotated_root_secret_reaches_the_pods(shared):
    url, pod = shared.secret("first-queue")["QUEUE_URL"], shared.uid("Pod", "default-broker-0")
    old = shared.sqs("default-broker").replace(QUEUE_URL=url)
    shared.patch("Secret", "default-broker-keys", {"stringData": {"root-secret-access-key": "rotated"}})
    eventually(lambda: shared.uid("Pod", "default-broker-0") != pod, "the pod to restart")
    shared.kubectl("rollout", "status", "statefulset/default-broker")
    assert shared.secret("default-broker")["AWS_SECRET_ACCESS_KEY"] == "rotated"
    assert old.is_refused() and not old.replace(AWS_SECRET_ACCESS_KEY="rotated").is_refused()
