"""Whose a queue is: retention, destruction, and taking over a name with the Broker's consent."""

import json

import pytest
from kube import eventually, follow_advice, manifest


@pytest.fixture(scope="module")
def home(cluster):
    """The namespace of Broker `main`, which every namespace may use."""
    with cluster.namespace() as space:
        space.apply(manifest("Broker", "main", allowedNamespaces="*"))
        space.wait("Broker", "main")
        yield space


@pytest.fixture(scope="module")
def tenant(cluster):
    with cluster.namespace() as space:
        yield space


def on(home):
    return {"brokerRef": {"name": "main", "namespace": home.name}}


def retained(home):
    return {it["name"]: it["owner"] for it in home.get("Broker", "main")["status"].get("retainedQueues", [])}


def consent(home, sqs_name, claimant):
    home.patch("Broker", "main", {"spec": {"adoptions": {sqs_name: claimant}}})


def test_a_retained_queue_is_listed_until_it_is_applied_again_or_destroyed(home, tenant):
    queue = tenant.queue("listed", **on(home))
    queue.send("kept")
    tenant.delete("Queue", "listed")
    eventually(lambda: retained(home).get("listed") == f"{tenant.name}/listed", "the queue to be listed")
    eventually(lambda: "QueueRetained" in home.events("Broker", "main"), "an Event")
    tenant.queue("listed", **on(home))
    eventually(lambda: "listed" not in retained(home), "the queue to leave the list")
    assert queue.drain() == ["kept"]

    # With no pause, in which the operator could add its finalizer.
    tenant.patch("Queue", "listed", {"spec": {"deletionPolicy": "Delete"}})
    tenant.cluster.request("DELETE", tenant.path("Queue", "listed"))
    eventually(lambda: "listed" not in home.sqs("main-broker").queue_names(), "the queue to be destroyed")


def test_an_unmanaged_queue_is_adopted_only_by_the_queue_that_has_consent(home, tenant):
    root = home.sqs("main-broker").client()
    url = root.create_queue(QueueName="Legacy", Attributes={"VisibilityTimeout": "99"})["QueueUrl"]
    root.send_message(QueueUrl=url, MessageBody="kept")
    consent(home, "Legacy", f"{home.name}/legacy from CreateQueue")
    consent(home, "Other", f"{tenant.name}/legacy from CreateQueue")
    tenant.apply(manifest("Queue", "legacy", queueName="Legacy", **on(home)))
    assert "CreateQueue" in follow_advice(tenant, "Queue", "legacy", "NameTaken")
    tenant.wait("Queue", "legacy")
    queue = tenant.sqs("legacy-queue")
    assert (queue.attributes()["VisibilityTimeout"], queue.drain()) == ("30", ["kept"])

    consent(home, "Legacy", None)
    assert tenant.queue("legacy", queueName="Legacy", deliveryDelay=1, **on(home)).variables == queue.variables


def test_a_former_owner_loses_its_key_grants_and_dead_letters_and_cannot_destroy_the_queue(home, tenant):
    grants = {"grants": [{"identity": "reader", "actions": ["Consume"]}]}
    old = home.queue("moved", accessPolicy=grants, deletionPolicy="Delete", **on(home))
    source = home.queue("source", redrivePolicy={"deadLetterQueue": "moved"}, **on(home))
    home.apply(manifest("Identity", "reader", **on(home)))
    reader = home.sqs("reader-identity").replace(QUEUE_URL=old.url)
    assert not reader.is_refused()
    old.send("kept")

    tenant.apply(manifest("Queue", "moved", **on(home)))
    assert f"{home.name}/moved" not in follow_advice(tenant, "Queue", "moved", "NameTaken", f"{home.name}/moved")
    tenant.wait("Queue", "moved")
    assert old.is_refused() and reader.is_refused()
    assert "RedrivePolicy" not in source.attributes()
    assert not {"url", "arn", "secretName"} & set(home.wait("Queue", "moved", "NameTaken")["status"])
    assert not home.get("Secret", "moved-queue")
    home.wait("Queue", "source", "DeadLetterQueueMissing")

    consent(home, "moved", None)
    home.delete("Queue", "moved")
    assert tenant.sqs("moved-queue").drain() == ["kept"]


def test_a_queue_that_is_promised_to_another_outlives_its_policy_delete(home, tenant):
    tenant.queue("before", deletionPolicy="Delete", **on(home)).send("kept")
    consent(home, "before", f"{tenant.name}/after from {tenant.name}/before")
    tenant.delete("Queue", "before")
    assert tenant.events("Queue", "before")["NotDestroyed"] == "Warning"
    eventually(lambda: "before" in retained(home), "the queue to be retained")
    assert tenant.queue("after", queueName="before", **on(home)).drain() == ["kept"]


def test_consent_that_is_left_in_place_gives_away_no_later_owners_queue(home, tenant):
    consent(home, "stale", f"{tenant.name}/stale from {tenant.name}/earlier")
    later = home.queue("stale", deletionPolicy="Delete", **on(home))
    later.send("private")
    tenant.apply(manifest("Queue", "stale", **on(home)))
    tenant.wait("Queue", "stale", "NameTaken")
    assert later.drain() == ["private"]
    tenant.delete("Queue", "stale")
    home.delete("Queue", "stale")
    assert "stale" not in home.sqs("main-broker").queue_names()


def test_a_manifest_of_another_type_neither_takes_nor_destroys_a_retained_queue(home, tenant):
    queue = tenant.queue("typed", **on(home))
    queue.send("kept")
    tenant.delete("Queue", "typed")
    for name in ["typed", "typed.fifo"]:
        consent(home, name, f"{tenant.name}/typed from {tenant.name}/typed")
    tenant.apply(manifest("Queue", "typed", type="FIFO", deletionPolicy="Delete", **on(home)))
    tenant.wait("Queue", "typed", "OwnsAnotherQueue")
    tenant.delete("Queue", "typed")
    assert tenant.queue("typed", **on(home)).variables == queue.variables
    assert queue.drain() == ["kept"]


def test_a_bottomless_document_stalls_its_own_queue_and_no_other(home, tenant):
    document = json.loads('{"a":' * 200 + "1" + "}" * 200)
    tenant.create(manifest("Queue", "deep", accessPolicy={"document": document}, deletionPolicy="Delete", **on(home)))
    tenant.wait("Queue", "deep", "InvalidSpec")
    tenant.queue("shallow", **on(home))
    tenant.delete("Queue", "deep")


def test_after_a_fresh_start_queues_links_and_identities_are_made_again_for_their_owners(space):
    space.apply(
        manifest("Queue", "jobs", visibilityTimeout=77, redrivePolicy={"deadLetterQueue": "dead"}),
        manifest("Queue", "dead", accessPolicy={"grants": [{"identity": "reader", "actions": ["Consume"]}]}),
        manifest("Identity", "reader", queueUrls={"QUEUE_URL": "dead"}),
    )
    space.wait("Queue", "jobs")
    old, claimants = space.secret("reader-identity"), [f"claimant-{number}" for number in range(8)]
    space.apply(*(manifest("Queue", name, queueName="jobs") for name in claimants))
    space.lose_volumes("default-broker-0")
    space.wait("Queue", "jobs", "BrokerStalled")
    follow_advice(space, "Broker", "default", "VolumesEmpty")

    space.wait("Queue", "jobs")
    attributes = space.sqs("jobs-queue").attributes()
    assert attributes["VisibilityTimeout"] == "77" and ":dead" in attributes["RedrivePolicy"]
    eventually(lambda: space.secret("reader-identity") != old, "the Identity's new key")
    assert space.sqs("reader-identity").drain() == []
    for name in claimants:
        space.wait("Queue", name, "NameTaken")


def test_no_finalizer_hangs_when_the_operators_secrets_or_the_namespace_go_first(cluster):
    with cluster.namespace() as space:
        for name in ["first", "second", "last"]:
            space.queue(name, deletionPolicy="Delete")
        space.remove("secret", "first-queue", "default-broker", "default-broker-control")
        space.delete("Queue", "first")
        assert "first" not in space.sqs("default-broker").queue_names()
        space.remove("secrets", how=["--all"])
        space.delete("Queue", "second")
    eventually(lambda: not cluster.kubectl("get", "namespace", space.name, "--ignore-not-found"), "the namespace to go")
