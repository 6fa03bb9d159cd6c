"""The commands for people, through the kubeconfig and with no port forwarded by hand."""

import json
import os
from dataclasses import replace

import pytest
from kube import eventually, manifest

from harness.broker import BINARY, clean_environment
from harness.operations import accepts
from harness.queue import bodies
from harness.shell import DENIED, NOT_FOUND, UNAVAILABLE, USAGE, Shell, console, finish, rows

ON_CALL = {"grants": [{"identity": "oncall", "actions": ["Inspect", "Redrive"]}]}


@pytest.fixture(scope="module")
def places(cluster):
    """Three replicas that require TLS in one namespace, and their Queues in another."""
    with cluster.namespace() as platform, cluster.namespace() as shop:
        platform.apply(manifest("Broker", "main", replicas=3, tls={"required": True}, allowedNamespaces="*"))
        on_main = {"brokerRef": {"name": "main", "namespace": platform.name}}
        resources = [
            manifest("Queue", "jobs", redrivePolicy={"deadLetterQueue": "dead", "maxReceiveCount": 1}, **on_main),
            manifest("Queue", "dead", accessPolicy=ON_CALL, **on_main),
            manifest("Queue", "orders", type="FIFO", **on_main),
            manifest("Identity", "oncall", **on_main),
        ]
        shop.apply(*resources)
        platform.wait("Broker", "main")
        for resource in resources:
            shop.wait(resource["kind"], resource["metadata"]["name"])
        yield platform, shop


@pytest.fixture
def shell_in(cluster, tmp_path):
    """Makes a shell whose kubeconfig has only the test's context, in that namespace and with that token if any."""

    def make(space, token=None) -> Shell:
        config = json.loads(cluster.kubectl("config", "view", "--minify", "--flatten", "-o", "json"))
        config["contexts"][0]["context"]["namespace"] = space.name
        if token:
            config["users"][0]["user"] = {"token": token}
        file = tmp_path / f"kubeconfig-{len(list(tmp_path.iterdir()))}"
        file.write_text(json.dumps(config))
        return Shell(clean_environment(), tmp_path).but(KUBECONFIG=file, PATH=f"{tmp_path}:{os.environ['PATH']}")

    for name in ["kubectl-queuewright", "kubectl_complete-queuewright"]:
        (tmp_path / name).symlink_to(BINARY)
    return make


def as_plugin(shell: Shell) -> Shell:
    return replace(shell, program=("kubectl", "queuewright"))


def role(space, account, *rules):
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": account["name"]}}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": account["name"]}
    rules = [{"apiGroups": [""], **rule} for rule in rules]
    binding = {"kind": "RoleBinding", "roleRef": reference, "subjects": [account]}
    space.apply(rbac | {"kind": "Role", "rules": rules}, rbac | binding)
    # The API server authorises from a cache. The last thing named is always the one that is new.
    user, rule = f"system:serviceaccount:{account['namespace']}:{account['name']}", rules[-1]
    verb, resource, name = rule["verbs"][-1], rule["resources"][-1], rule.get("resourceNames", [""])[-1]
    eventually(lambda: space.cluster.may(user, verb, resource, space.name, name=name), "the Role to hold")


def test_each_command_reaches_a_broker_that_requires_tls(cluster, places, shell_in):
    platform, shop = places
    shell, where = shell_in(shop), ["-n", platform.name, "--context", cluster.context]
    summary = shell("status", *where, "main")
    assert summary.startswith(f"Broker {platform.name}/main (context {cluster.context})")
    assert (summary.count(" Leader "), summary.count(" Follower ")) == (1, 2)
    assert [row[0] for row in rows(shell("queues", *where))] == ["NAME", "dead", "jobs", "orders.fifo"]

    shell("send", "jobs", *where, stdin=b"one\ntwo\nthree\nfour\n")
    with console(shell, *where) as (_, _, page):
        jobs = page.queue("jobs")
        assert jobs.url == shop.get("Queue", "jobs")["status"]["url"]
        jobs.fail_all()
    assert bodies(shell.json("peek", "dead", "--body", "hr", *where)["Messages"]) == ["three"]
    assert shell.json("delete", "dead", "--body", "four", "--yes", *where)["Deleted"] == 1
    assert shell.json("redrive", "dead", "--body", "one", "--yes", *where)["Moved"] == 1
    assert shell.json("redrive", "dead", "--yes", *where)["Moved"] == 2

    shell = shell.but(QUEUEWRIGHT_PASSPHRASE="secret")
    shell("backup", "all.qwbackup", "--broker", f"{platform.name}/main")
    shell("restore", "all.qwbackup", "--data-dir", "restored")
    assert shell.json("purge", "jobs", "--yes", *where) == {"Purged": 3}
    assert "no Broker other" in shell.fails(NOT_FOUND, "status", *where, "other")


def test_as_a_plugin_it_needs_no_flag(shared, shell_in):
    shared.apply(
        manifest("Queue", "work", redrivePolicy={"deadLetterQueue": "failed", "maxReceiveCount": 1}),
        manifest("Queue", "failed"),
    )
    url = shared.wait("Queue", "work")["status"]["url"]
    shell = shell_in(shared)
    plugin = as_plugin(shell)
    assert plugin("status").startswith(f"Broker {shared.name}/default")
    assert [queue["Url"] for queue in plugin.json("queues", "--prefix", "work")["Queues"]] == [url]
    plugin("send", "work", stdin=b"keep\ndrop\n")
    with console(plugin) as (_, _, page):
        page.queue("work").fail_all()
    plugin("delete", "failed", "--body", "drop", "--yes")
    plugin("redrive", "failed", "--yes")
    assert bodies(plugin.json("peek", "work")["Messages"]) == ["keep"]
    assert plugin.json("purge", "work", "--yes") == {"Purged": 1}
    assert "`kubectl queuewright queues` lists" in plugin.fails(NOT_FOUND, "peek", "absent")
    assert "redrive" in replace(shell, program=("kubectl",))("__complete", "queuewright", "re").split()

    # Its one pod goes away under a running console, and just before a peek.
    large = "".join(f"{number} " for number in range(150_000))
    plugin("send", "work", "--file", "-", stdin=large.encode())
    with console(plugin) as (_, _, page):
        work = page.queue("work")
        shared.delete("Pod", "default-broker-0", wait=False)
        assert bodies(plugin.json("peek", "work")["Messages"]) == [large]
        eventually(lambda: accepts(work), "the console to find the new pod")


def test_a_namespace_leads_to_the_broker_of_its_queues(places, space, shell_in):
    platform, shop = places
    plugin = as_plugin(shell_in(shop))
    assert plugin("status").startswith(f"Broker {platform.name}/main")
    assert "Did you mean orders.fifo?" in plugin.fails(NOT_FOUND, "peek", "orders")
    assert "has no Broker" in plugin.fails(NOT_FOUND, "queues", "-n", space.name)
    assert "and not for" in plugin.fails(USAGE, "queues", "--secret", "jobs-queue", "--broker", "other")
    assert [row[0] for row in rows(plugin("queues", "--secret", "jobs-queue"))] == ["NAME", "jobs"]
    space.apply(manifest("Queue", "early", brokerRef={"name": "late"}))
    assert "on a Broker yet" in plugin.fails(UNAVAILABLE, "queues", "-n", space.name)
    space.apply(*(manifest("Broker", name, encryption={"secretName": "absent"}) for name in ["one", "two"]))
    assert "Choose one with --broker: one, two" in plugin.fails(USAGE, "queues", "-n", space.name)
    space.wait("Broker", "one", "KeyringMissing")
    assert "KeyringMissing" in plugin.fails(UNAVAILABLE, "status", "-n", space.name, "one")


def test_a_namespace_does_not_reach_the_queues_of_another(places, space, shell_in):
    platform, shop = places
    plugin, main = as_plugin(shell_in(space)), f"{platform.name}/main"
    on_main = {"brokerRef": {"name": "main", "namespace": platform.name}}
    space.apply(manifest("Queue", "jobs", queueName="staging-jobs", deletionPolicy="Delete", **on_main))
    space.wait("Queue", "jobs")
    plugin("send", "jobs", "precious", "-n", shop.name)
    plugin("send", "staging-jobs", "trial")

    def refusals(status, queue):
        changes = [["purge"], ["delete", "--body", "e"], ["redrive"], ["redrive", "--body", "e"]]
        changes += [["redrive", "staging-jobs", "--to"], ["redrive", "staging-jobs", "--body", "t", "--to"]]
        commands = [[*words, queue, "--yes"] for words in changes] + [["peek", queue], ["send", queue, "stray"]]
        return [plugin.fails(status, *words) for words in commands]

    assert all("Did you mean staging-jobs?" in refusal for refusal in refusals(NOT_FOUND, "jobs"))
    arn = shop.get("Queue", "jobs")["status"]["arn"]
    for queue, name in [("dead", "dead"), (arn, "jobs")]:
        assert all(f"belongs to Queue {shop.name}/{name}, so" in refusal for refusal in refusals(USAGE, queue))
    space.apply(manifest("Queue", "dead", **on_main))
    assert f"Queue {space.name}/dead does not hold it" in plugin.fails(USAGE, "purge", "dead", "-y", "--broker", main)
    space.delete("Queue", "dead")
    with console(plugin) as (_, _, page):
        loose = page.new_queue()
        assert "has no manifest" in plugin.fails(USAGE, "purge", loose.name, "--yes")
        page.DeleteQueue(QueueUrl=loose.url)

    assert bodies(plugin.json("peek", "jobs", "-n", platform.name)["Messages"]) == ["precious"]
    deletion = ["delete", arn, "--body", "precious", "--broker", main]
    assert f"from jobs (Queue {shop.name}/jobs) on" in plugin.fails(USAGE, *deletion)
    assert plugin.json(*deletion, "--yes")["Deleted"] == 1
    assert plugin.json("purge", "staging-jobs", "--yes") == {"Purged": 1}


def test_someone_who_may_read_one_secret_has_just_its_rights(places, shell_in):
    platform, shop = places
    shop.kubectl("create", "serviceaccount", "person")
    account = {"kind": "ServiceAccount", "name": "person", "namespace": shop.name}
    plugin = as_plugin(shell_in(shop, shop.kubectl("create", "token", "person").strip()))

    def allow(*secrets):
        role(shop, account, {"resources": ["secrets"], "resourceNames": secrets, "verbs": ["get"]})

    allow("dead-queue")
    assert 'cannot get resource "services"' in plugin.fails(DENIED, "queues", f"{platform.name}/main")
    finding = [{"resources": ["services"], "verbs": ["get"]}, {"resources": ["pods"], "verbs": ["list"]}]
    role(platform, account, *finding)
    assert "pods/portforward" in plugin.fails(DENIED, "queues")
    role(platform, account, *finding, {"resources": ["pods/portforward"], "verbs": ["get", "create"]})
    assert "Using the key in Secret dead-queue" in plugin.run("send", "dead", "stray")[1]
    assert "the key in Secret dead-queue may not" in plugin.fails(DENIED, "peek", "dead")

    allow("dead-queue", "oncall-identity")
    assert bodies(plugin.json("peek", "dead", "--broker", f"{platform.name}/main")["Messages"]) == ["stray"]
    plugin.fails(DENIED, "purge", "dead", "--yes")
    as_plugin(shell_in(shop))("delete", "dead", "--body", "stray", "--yes")


def test_a_send_loses_nothing_when_every_pod_is_replaced(places, shell_in):
    platform, shop = places
    plugin, texts = as_plugin(shell_in(shop)), [f"order {number}" for number in range(2000)]
    with plugin.launch("send", "orders.fifo", "--group", "all", bufsize=0) as sender:
        sender.stdin.write("".join(f"{text}\n" for text in texts[:1900]).encode())
        eventually(lambda: plugin.json("peek", "orders.fifo", "--limit", 1)["Messages"], "the first message")
        platform.remove("pods", how=["--all"])
        finish(sender, stdin="\n".join(texts[1900:]).encode())
    assert bodies(plugin.json("peek", "orders.fifo", "--all")["Messages"]) == texts
