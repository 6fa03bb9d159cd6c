"""Each way of giving an application its queues: real pods wired by the kustomize components, and boto3."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from kube import ROOT, TIMEOUT, eventually, manifest, run

APPLICATION = ROOT / "tests/cluster/application"
QUEUES = ["orders", "letters", "audit", "private"]
UNRELATED_KEYS = {"AWS_ACCESS_KEY_ID": "AKIAUNRELATED", "AWS_SECRET_ACCESS_KEY": "other", "AWS_REGION": "ap-south-1"}


@pytest.fixture(scope="module")
def image(cluster):
    cluster.require_own_network()
    name = "localhost/application:test"
    contents = [shutil.which("node"), APPLICATION, ROOT / "target/node/node_modules"]
    run(ROOT / "tests/testcluster", "image", name, *contents)
    return name


@pytest.fixture(scope="module")
def estate(cluster):
    """A shared Broker with queues of three namespaces, and applications in a fourth that has only grants."""
    cluster.require_own_network()
    with cluster.namespace() as platform, cluster.namespace() as shop, cluster.namespace() as mail:
        web = cluster.restricted(f"{platform.name}-web")
        reference = {"name": "main", "namespace": platform.name}
        platform.apply(manifest("Broker", "main", region="eu-west-1", allowedNamespaces=[shop.name, mail.name]))
        homes = {"orders": shop, "letters": mail, "audit": platform, "private": shop}
        given = {"orders": ["Send"], "letters": ["Consume"], "audit": ["Send", "Consume"]}
        for name, home in homes.items():
            grants = [{"serviceAccount": "front", "namespace": web.name, "actions": given.get(name)}]
            policy = {"grants": grants if name in given else []}
            home.apply(manifest("Queue", name, brokerRef=reference, accessPolicy=policy, visibilityTimeout="1h"))
        for name, home in homes.items():
            home.wait("Queue", name)
        for name in ["front", "stranger"]:
            web.kubectl("create", "serviceaccount", name)
        yield SimpleNamespace(platform=platform, shop=shop, mail=mail, web=web)
        cluster.kubectl("delete", "namespace", web.name, "--wait=false")


def deploy(space, folder, image, wiring, settings, queues, variables=None, account="default"):
    """Applies a Deployment that has only a label, through the component."""
    container = {
        "name": "any-name",
        "image": image,
        "args": ["/application/visit.mjs", *queues],
        "envFrom": [{"configMapRef": {"name": "own"}}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    security = {"runAsNonRoot": True, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}}
    pod = {"serviceAccountName": account, "securityContext": security, "containers": [container]}
    template = {"metadata": {"labels": {"app": wiring}}, "spec": pod}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": wiring, "labels": {"queuewright.dev/wiring": wiring}},
        "spec": {"selector": {"matchLabels": {"app": wiring}}, "template": template},
    }
    own = {"AWS_EC2_METADATA_DISABLED": "true"} | (variables or {})
    repository, tag = space.cluster.image.rsplit(":", 1)
    kustomization = {
        "resources": ["deployment.json"],
        "components": [os.path.relpath(ROOT / "components" / wiring, folder)],
        "images": [{"name": "queuewright", "newName": repository, "newTag": tag}],
        "configMapGenerator": [
            {"name": name, "literals": [f"{key}={value}" for key, value in values.items()]}
            for name, values in ({"own": own} | settings).items()
        ],
    }
    (folder / "deployment.json").write_text(json.dumps(deployment))
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
    space.kubectl("apply", "-k", folder)


def report(space, wiring):
    """What the application printed, at its first attempt: so any sidecar was ready before it."""

    def probe():
        pods = [pod for pod in space.list("Pod") if pod["metadata"]["labels"].get("app") == wiring]
        for pod in pods:
            for status in pod["status"].get("containerStatuses", []):
                name = pod["metadata"]["name"]
                assert not status["restartCount"], space.kubectl("logs", name, "--all-containers", "--previous")
                log = space.kubectl("logs", name, "-c", "any-name") if status["started"] else ""
                # An SDK may print warnings, before the report or after it.
                for line in log.splitlines():
                    if line.startswith("{"):
                        return name, json.loads(line)

    return eventually(probe, "the application's report")


def expect_exactly_the_grants(estate, visit):
    estate.mail.sqs("letters-queue").send("letter")
    assert visit() == {"orders": "S", "letters": "R1", "audit": "SR1"}
    assert estate.shop.sqs("orders-queue").drain() == ["hello"]


@pytest.mark.parametrize(("wiring", "variables"), [("service-account", None), ("sidecar", UNRELATED_KEYS)])
def test_a_pod_with_no_secret_gets_what_its_service_account_is_granted(estate, image, tmp_path, wiring, variables):
    def visit():
        settings = {"queuewright-wiring": {"broker": "main", "brokerNamespace": estate.platform.name}}
        deploy(estate.web, tmp_path, image, wiring, settings, QUEUES, variables, account="front")
        return report(estate.web, wiring)[1]

    expect_exactly_the_grants(estate, visit)
    assert estate.web.list("Secret") == []


def test_boto3_logs_in_only_with_a_granted_token_for_this_broker(estate, tmp_path):
    def visit(account="front", audience=f"queuewright.dev/{estate.platform.name}/main"):
        variables = estate.web.published(estate.platform, "main")
        (tmp_path / "ca.crt").write_text(variables.pop("ca.crt"))
        (tmp_path / "token").write_text(estate.web.kubectl("create", "token", account, "--audience", audience).strip())
        variables |= {"AWS_CA_BUNDLE": tmp_path / "ca.crt", "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token"}
        variables |= {"AWS_EC2_METADATA_DISABLED": "true", "HOME": tmp_path}
        command = [sys.executable, APPLICATION / "visit.py", *QUEUES]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=TIMEOUT, check=False)
        return done.stderr.splitlines()[-1] if done.returncode else json.loads(done.stdout)

    expect_exactly_the_grants(estate, visit)
    assert "(AccessDenied) when calling the AssumeRoleWithWebIdentity" in visit("stranger")
    for other in [f"queuewright.dev/{estate.platform.name}/other", f"queuewright.dev/{estate.shop.name}/main"]:
        assert "(InvalidIdentityToken)" in visit(audience=other)


def test_a_pod_takes_a_queues_secret(estate, image, tmp_path):
    deploy(estate.shop, tmp_path, image, "secret", {"queuewright-wiring": {"secret": "private-queue"}}, QUEUES)
    assert report(estate.shop, "secret")[1] == {"private": "SR1"}


def test_an_embedded_broker_keeps_its_messages_when_its_pod_is_deleted(space, image, tmp_path):
    queues = {"jobs.json": json.dumps(manifest("Queue", "jobs", visibilityTimeout=0))}
    deploy(space, tmp_path, image, "embedded", {"queuewright-queues": queues}, ["jobs"], UNRELATED_KEYS)
    pod, first = report(space, "embedded")
    space.delete("Pod", pod)
    assert (first, report(space, "embedded")[1]) == ({"jobs": "SR1"}, {"jobs": "SR2"})
    assert not space.list("Broker")
