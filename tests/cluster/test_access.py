"""Identities, tenants of a shared Broker, and the rotation of keys and certificates."""

import base64
import os

import pytest
from botocore.exceptions import ClientError
from brokers import MAIN, settled, trusts, unreachable
from kube import conditions, eventually, manifest, run


def grant(identity, *actions, **where):
    return {"grants": [{"identity": identity, "actions": actions, **where}]}


def secret(name, **entries):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries}


def identity(space, name, variable="URL"):
    space.wait("Identity", name)
    client = space.sqs(f"{name}-identity")
    return client.replace(QUEUE_URL=client.variables[variable])


def test_an_identity_waits_for_its_queues_follows_grants_and_ends_for_good(shared):
    billing = manifest("Identity", "billing", queueUrls={"URL": "invoices"})
    shared.apply(billing)
    shared.wait("Identity", "billing", "QueueNotFound")
    assert not shared.get("Secret", "billing-identity")

    def allow(policy):
        shared.apply(manifest("Queue", "invoices", accessPolicy=policy))
        shared.wait("Queue", "invoices")

    allow(grant("billing", "Send"))
    first = identity(shared, "billing")
    first.send("paid")
    with pytest.raises(ClientError, match="AccessDenied"):
        first.drain()
    allow({})
    assert first.is_refused()
    allow(grant("billing", "Consume"))
    assert first.drain() == ["paid"]

    shared.delete("Identity", "billing")
    eventually(first.is_refused, "the key to end")
    shared.apply(billing)
    assert not identity(shared, "billing").is_refused()
    assert first.is_refused()


@pytest.mark.parametrize("kind", ["Queue", "Identity"])
def test_a_key_outlives_one_rotation_and_not_two(shared, kind):
    shared.apply(manifest("Queue", "rotated", accessPolicy=grant("rotated", "Send")))
    shared.apply(manifest("Identity", "rotated", queueUrls={"QUEUE_URL": "rotated"}))
    keys = []
    for generation in [1, 2, 3]:
        shared.patch(kind, "rotated", {"spec": {"keyGeneration": generation}})
        shared.wait(kind, "rotated")
        keys.append(shared.sqs(f"rotated-{kind.lower()}"))
    assert [key.is_refused() for key in keys] == [True, False, False]


def test_a_document_is_enforced_and_one_that_cannot_be_evaluated_stalls(shared):
    def apply(condition):
        statement = {"Effect": "Allow", "Principal": {"Service": "s3.amazonaws.com"}, "Action": "sqs:*"}
        document = {"Version": "2012-10-17", "Statement": [statement | {"Condition": condition}]}
        shared.apply(manifest("Queue", "events", accessPolicy={"document": document}))

    apply({"ArnLike": {"aws:SourceArn": "arn:aws:s3:::uploads"}})
    for name in ["uploads", "other"]:
        service = {"name": "s3.amazonaws.com", "sourceArn": f"arn:aws:s3:::{name}"}
        shared.apply(manifest("Identity", name, service=service, queueUrls={"URL": "events"}))
    identity(shared, "uploads").send("created")
    assert identity(shared, "other").is_refused()

    apply({"ArnAlike": {"aws:SourceArn": "*"}})
    assert "ArnAlike" in conditions(shared.wait("Queue", "events", "InvalidSpec"))["Stalled"]["message"]
    assert identity(shared, "other").is_refused()


def test_tenants_share_a_broker_and_reach_only_what_they_are_granted(cluster, space):
    on_main = {"brokerRef": {"name": "main", "namespace": space.name}}
    with cluster.namespace() as shop, cluster.namespace() as mail:

        def allow(*tenants):
            space.apply(manifest("Broker", "main", allowedNamespaces=[tenant.name for tenant in tenants]))

        allow(shop, mail)
        homes = {"orders": shop, "letters": mail, "audit": space}
        for name, home in homes.items():
            policy = grant("clerk", "Send", namespace=mail.name)
            home.apply(manifest("Queue", name, accessPolicy=policy, **on_main))
        shop.apply(manifest("Queue", "private", accessPolicy=grant("clerk", "Consume"), **on_main))
        urls = {name: f"{home.name}/{name}" for name, home in homes.items()}
        mail.apply(manifest("Identity", "snoop", queueUrls={"URL": f"{shop.name}/private"}, **on_main))
        mail.apply(manifest("Identity", "clerk", queueUrls=urls, **on_main))
        clerk = identity(mail, "clerk", "orders")
        client = clerk.client()
        for name, home in homes.items():
            client.send_message(QueueUrl=clerk.variables[name], MessageBody=name)
            assert home.sqs(f"{name}-queue").drain() == [name]

        # The grant on `private` is for a clerk of its own namespace.
        private = shop.sqs("private-queue")
        private.send("kept")
        mail.wait("Identity", "snoop", "QueueNotFound")
        assert not mail.get("Secret", "snoop-identity")
        assert clerk.replace(QUEUE_URL=private.url).is_refused()
        assert sorted(clerk.queue_names()) == sorted(homes)
        everything = {"Statement": {"Effect": "Allow", "Action": "sqs:*", "Resource": "*"}}
        for field, value in [("policy", everything), ("accountId", "000000000000"), ("service", {"name": "a.b"})]:
            mail.apply(manifest("Identity", "climber", **{field: value}, **on_main))
            assert field in conditions(mail.wait("Identity", "climber", "InvalidSpec"))["Stalled"]["message"]
        assert not mail.get("Secret", "climber-identity")
        space.apply(manifest("Identity", "admin", policy=everything, **on_main))
        assert "private" in space.sqs("admin-identity").queue_names()

        eventually(lambda: shop.published(space, "main"), "the ConfigMap")
        allow(mail)
        eventually(private.is_refused, "the tenant's queues to be retained")
        eventually(clerk.is_refused, "their grants to be suspended")
        eventually(lambda: not shop.get("ConfigMap", f"queuewright.{space.name}.main"), "the ConfigMap to go")
        mail.apply(
            manifest("Queue", "private", accessPolicy=grant("clerk", "Consume"), deletionPolicy="Delete", **on_main)
        )
        assert shop.name not in str(mail.wait("Queue", "private", "NameTaken")["status"])
        assert clerk.replace(QUEUE_URL=private.url).is_refused()
        mail.delete("Queue", "private")

        for name in ["private", "orders"]:
            shop.wait("Queue", name, "NamespaceNotAllowed")
        allow(shop)
        shop.wait("Queue", "private")
        assert private.drain() == ["kept"]
        shop.wait("Queue", "orders")
        eventually(clerk.is_refused, "the keys of a namespace that is no longer allowed to end")
        mail.wait("Identity", "clerk", "NamespaceNotAllowed")
        allow(shop, mail)
        assert not identity(mail, "clerk", "orders").is_refused()
        assert clerk.is_refused()


def certificate(folder, host):
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    ca, ca_key, leaf, key = (folder / name for name in ["ca.crt", "ca.key", "tls.crt", "tls.key"])
    run(*request, "-subj", "/CN=Own CA", "-addext", "keyUsage=keyCertSign", "-out", ca, "-keyout", ca_key)
    extensions = ["-addext", f"subjectAltName=DNS:{host}", "-addext", "basicConstraints=CA:false"]
    run(*request, "-subj", "/CN=broker", *extensions, "-CA", ca, "-CAkey", ca_key, "-out", leaf, "-keyout", key)
    return {path.name: path.read_text() for path in [ca, leaf, key]}


def test_https_can_be_required_and_ones_own_certificate_and_keyring_change_without_a_restart(cluster, space, tmp_path):
    def key(number):
        return f"{number} {base64.b64encode(os.urandom(32)).decode()}\n"

    cluster.require_own_network()
    host, keyring, spec = f"main-broker.{space.name}.svc", key(1), {"encryption": {"secretName": "keys"}}
    space.apply(secret("keys", keyring=keyring), manifest("Broker", "main", **spec))
    space.apply(manifest("Queue", "jobs", brokerRef={"name": "main"}))
    space.sqs("jobs-queue").send("under key 1")
    first_ca = space.published(space, "main")["ca.crt"]
    for name in ["main-broker", f"main-broker.{space.name}", host, f"{host}.cluster.local"]:
        assert trusts(first_ca, host, name), name

    space.apply(manifest("Broker", "main", tls={"secretName": "mine", "required": True}, **spec))
    space.wait("Broker", "main", "TlsSecretMissing")
    own = certificate(tmp_path, host)
    space.apply(secret("mine", **own))
    assert space.wait("Broker", "main")["status"]["endpoint"] == f"https://{host}:9443"
    eventually(lambda: trusts(own["ca.crt"], host), "the user's certificate")
    assert space.secret("jobs-queue")["QUEUE_URL"].startswith(f"https://{host}:9443/")
    assert [port["port"] for port in space.get("Service", "main-broker")["spec"]["ports"]] == [9443]
    pod = space.get("Pod", "main-broker-0")
    with pytest.raises(ClientError):
        space.sqs("jobs-queue").replace(AWS_ENDPOINT_URL_SQS=f"http://{pod['status']['podIP']}:9324").send("plain")

    renewed = certificate(tmp_path, host)
    space.apply(secret("mine", **renewed), secret("keys", keyring=keyring + key(2)))

    def has_reloaded():
        # Any change to a pod has the kubelet refresh its volumes, which it would otherwise do within a minute or two.
        space.patch("Pod", "main-broker-0", {"metadata": {"annotations": {"nudge": os.urandom(4).hex()}}})
        return trusts(renewed["ca.crt"], host) and "encrypting with key 2" in space.kubectl("logs", "main-broker-0")

    eventually(has_reloaded, "the new certificate and key")
    eventually(lambda: space.published(space, "main")["ca.crt"] == renewed["ca.crt"], "the new CA to be published")
    queue = space.sqs("jobs-queue").replace(AWS_CA_BUNDLE=str(tmp_path / "ca.crt"))
    queue.send("under key 2")
    assert sorted(queue.drain()) == ["under key 1", "under key 2"]
    assert space.get("Pod", "main-broker-0")["status"]["containerStatuses"] == pod["status"]["containerStatuses"]


def test_a_deleted_identitys_key_ends_even_while_its_broker_cannot_be_reconciled(space):
    on_main = {"brokerRef": {"name": "main"}}
    space.apply(manifest("Broker", "main"), manifest("Queue", "jobs", accessPolicy=grant("app", "Send"), **on_main))
    space.apply(manifest("Identity", "app", queueUrls={"URL": "jobs"}, **on_main))
    app = identity(space, "app")
    app.send("before")
    space.patch("Broker", "main", {"spec": {"tls": {"secretName": "absent"}}})
    space.wait("Broker", "main", "TlsSecretMissing")
    space.delete("Identity", "app")
    eventually(app.is_refused, "the key to end")


def test_a_namespace_that_is_allowed_while_its_broker_is_slow_keeps_its_first_keys(cluster, space):
    cluster.require_own_network()
    space.apply(manifest("Broker", "main", replicas=3))
    leader = settled(space, 3)["leader"]
    follower = min(space.broker_pods("main").keys() - {leader})
    with cluster.namespace() as tenant:
        on_main = {"brokerRef": MAIN | {"namespace": space.name}}
        tenant.apply(
            manifest("Queue", "jobs", accessPolicy=grant("app", "Send"), **on_main),
            manifest("Identity", "app", queueUrls={"URL": "jobs"}, **on_main),
        )
        tenant.wait("Identity", "app", "NamespaceNotAllowed")
        # The first edit starts a run that waits for this pod, and so sweeps only after the tenant has arrived.
        with unreachable(space, follower):
            for allowed in ["another", tenant.name]:
                space.apply(manifest("Broker", "main", replicas=3, allowedNamespaces=[allowed]))
            app = identity(tenant, "app")
            generation = space.get("Broker", "main")["metadata"]["generation"]
            eventually(lambda: space.get("Broker", "main")["status"]["observedGeneration"] == generation, "a later run")
        settled(space, 3)
        assert not space.events("Broker", "main").keys() & {"IdentityEnded", "QueueRetained"}
        app.send("with the first key")
        assert not tenant.sqs("jobs-queue").is_refused()
