"""`queuewright serve --queues`: manifests become queues, and what would be Secrets become env files."""

import json
import stat
from functools import partial

import pytest
import yaml

from harness import ACCOUNT, REGION, REPO
from harness.broker import key_in, read_env_file
from harness.client import Client
from harness.errors import ACCESS_DENIED, NO_QUEUE, OVER_LIMIT, UNKNOWN_KEY, UNSUPPORTED, refused
from harness.manifests import in_shop
from harness.queue import Queue, bodies

manifest = partial(in_shop, "Queue")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "queues.yaml"


@pytest.fixture
def broker(new_broker, path):
    return new_broker("--queues", path)


@pytest.fixture
def apply(broker, path):
    """Starts the broker, or restarts it, with these manifests. Returns the root's client."""

    def start_with(*manifests):
        path.write_text(yaml.safe_dump_all(manifests))
        return broker.restart() if broker.process else broker.start().client()

    return start_with


def env_file(broker, name, namespace="shop"):
    return broker.data / f"credentials/{namespace}/{name}-queue.env"


def as_application(broker, name, namespace="shop"):
    """The queue, as seen by a program that has only its env file."""
    variables = read_env_file(env_file(broker, name, namespace))
    return Queue(Client(variables["AWS_ENDPOINT_URL_SQS"], key_in(variables)), variables["QUEUE_URL"])


def test_the_examples_are_served(new_broker):
    broker = new_broker("--queues", REPO / "examples").start()
    assert broker.client().queue("jobs").send()["MessageId"]
    assert env_file(broker, "jobs", "default").exists()


def test_every_field_becomes_its_attribute(apply):
    orders = manifest(
        "orders",
        type="FIFO",
        visibilityTimeout="1m30s",
        messageRetentionPeriod="7d",
        deliveryDelay=5,
        receiveMessageWaitTime="20s",
        maximumMessageSize="256Ki",
        contentBasedDeduplication=True,
        deduplicationScope="messageGroup",
        fifoThroughputLimit="perMessageGroupId",
        redrivePolicy={"deadLetterQueue": "dead", "maxReceiveCount": 5},
        tags={"team": "shop"},
    )
    allow = {"redrivePermission": "byQueue", "sourceQueues": ["orders"]}
    sqs = apply(orders, manifest("dead", queueName="Dead_V2.fifo", redriveAllowPolicy=allow))
    queue, dead = sqs.queue("orders.fifo"), sqs.queue("Dead_V2.fifo")
    expected = {
        "FifoQueue": "true",
        "VisibilityTimeout": "90",
        "MessageRetentionPeriod": "604800",
        "DelaySeconds": "5",
        "ReceiveMessageWaitTimeSeconds": "20",
        "MaximumMessageSize": "262144",
        "ContentBasedDeduplication": "true",
        "DeduplicationScope": "messageGroup",
        "FifoThroughputLimit": "perMessageGroupId",
    }
    assert queue.attributes(*expected) == expected
    assert json.loads(queue.attributes()["RedrivePolicy"]) == dead.as_target(5)
    assert queue.ListQueueTags() == {"Tags": {"team": "shop"}}
    allowed = {"redrivePermission": "byQueue", "sourceQueueArns": [queue.arn]}
    assert json.loads(dead.attributes()["RedriveAllowPolicy"]) == allowed
    assert dead.attributes()["MessageRetentionPeriod"] == "1209600"


def test_a_file_as_people_save_it_is_read(broker, path):
    other_kind = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    text = "---\n---\n" + yaml.safe_dump_all([other_kind, manifest("jobs")]) + "---\n# The end.\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    sqs = broker.start().client()
    assert sqs.ListQueues() == {"QueueUrls": [sqs.queue("jobs").url]}


def test_an_env_file_is_private_and_holds_what_an_sdk_needs(broker, apply):
    apply(manifest("jobs"))
    assert stat.S_IMODE(env_file(broker, "jobs").stat().st_mode) == 0o600
    variables = read_env_file(env_file(broker, "jobs"))
    assert variables.pop("AWS_ACCESS_KEY_ID") and variables.pop("AWS_SECRET_ACCESS_KEY")
    assert variables == {
        "AWS_ENDPOINT_URL_SQS": broker.endpoint,
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "QUEUE_URL": f"{broker.endpoint}/{ACCOUNT}/jobs",
    }


def test_a_queues_key_sends_and_consumes_on_that_queue_alone(broker, apply):
    root = apply(manifest("jobs"), manifest("mail"))
    jobs = as_application(broker, "jobs")
    jobs.send("a")
    jobs.fill(["b"])
    jobs.hide(jobs.take(), 0)
    assert bodies(jobs.drain()) == ["a", "b"]
    assert jobs.client.queue("jobs").counts() == (0, 0, 0)
    assert jobs.client.ListQueues() == {"QueueUrls": [jobs.url]}

    mail = root.queue("mail").through(jobs.client)
    for call in (mail.send, mail.receive, mail.attributes, jobs.PurgeQueue, jobs.DeleteQueue, jobs.client.new_queue):
        with refused(ACCESS_DENIED):
            call()


def test_the_api_cannot_change_a_managed_queue(apply):
    sqs = apply(manifest("jobs", visibilityTimeout=60, tags={"team": "shop"}))
    jobs = sqs.queue("jobs")
    before = jobs.attributes()
    for change in (
        lambda: jobs.set(VisibilityTimeout=5),
        lambda: jobs.TagQueue(Tags={"team": "mail"}),
        lambda: jobs.UntagQueue(TagKeys=["team"]),
        lambda: jobs.AddPermission(Label="l", AWSAccountIds=[ACCOUNT], Actions=["SendMessage"]),
        jobs.DeleteQueue,
    ):
        with refused(UNSUPPORTED, containing="shop/jobs"):
            change()
    assert (jobs.attributes(), jobs.ListQueueTags()) == (before, {"Tags": {"team": "shop"}})


def test_calls_that_change_nothing_and_a_purge_succeed_on_a_managed_queue(apply):
    sqs = apply(manifest("jobs", visibilityTimeout=60, tags={"team": "shop"}))
    jobs = sqs.new_queue("jobs", VisibilityTimeout=60)
    jobs.set(VisibilityTimeout=60)
    jobs.TagQueue(Tags={"team": "shop"})
    jobs.UntagQueue(TagKeys=["unknown"])
    jobs.send()
    jobs.PurgeQueue()
    assert jobs.counts() == (0, 0, 0)


def test_an_edit_keeps_the_messages_and_the_key(broker, apply):
    apply(manifest("jobs", visibilityTimeout=60, tags={"old": "tag"})).queue("jobs").send("kept")
    key = as_application(broker, "jobs").client.key
    sqs = apply(manifest("jobs"))
    assert (sqs.queue("jobs").attributes()["VisibilityTimeout"], sqs.queue("jobs").ListQueueTags()) == ("30", {})
    assert sqs.but(key=key).queue("jobs").take()["Body"] == "kept"


def test_a_removed_queue_is_retained_with_its_key_suspended_until_it_is_back(broker, apply):
    apply(manifest("jobs"), manifest("mail")).queue("jobs").send("kept")
    key = as_application(broker, "jobs").client.key
    sqs = apply(manifest("mail"))
    assert sqs.queue("jobs").counts() == (1, 0, 0)
    with refused(UNKNOWN_KEY):
        sqs.queue("jobs").through(sqs.but(key=key)).receive()
    assert apply(manifest("jobs")).but(key=key).queue("jobs").take()["Body"] == "kept"


def test_a_removed_queue_is_destroyed_if_its_policy_says_so(broker, apply):
    apply(manifest("jobs", deletionPolicy="Delete")).queue("jobs").send()
    with refused(NO_QUEUE):
        apply(manifest("mail")).queue("jobs")
    assert not env_file(broker, "jobs").exists()
    assert apply(manifest("jobs")).queue("jobs").counts() == (0, 0, 0)


def test_a_start_without_the_flag_destroys_nothing(broker, apply):
    apply(manifest("jobs", deletionPolicy="Delete")).queue("jobs").send()
    broker.flags = []
    assert broker.restart().queue("jobs").counts() == (1, 0, 0)


def test_a_manifest_does_not_take_over_an_unmanaged_queue(broker, apply, path):
    apply(manifest("mail")).new_queue("jobs").send()
    broker.stop()
    path.write_text(yaml.safe_dump(manifest("jobs", deletionPolicy="Delete")))
    assert "jobs" in broker.refusal()
    assert apply(manifest("mail")).queue("jobs").counts() == (1, 0, 0)


def consent(**adoptions):
    return manifest("main", namespace="platform", adoptions=adoptions) | {"kind": "Broker"}


def test_a_broker_manifest_hands_queues_to_the_claimants_that_it_names(broker, apply, path):
    sqs = apply(manifest("jobs", deletionPolicy="Delete"))
    sqs.queue("jobs").send()
    sqs.new_queue("legacy").send()
    former = as_application(broker, "jobs").client.key
    claimants, jobs = [manifest("jobs", namespace="mail"), manifest("legacy")], "mail/jobs from shop/jobs"
    broker.stop()
    path.write_text(yaml.safe_dump_all([*claimants, consent(jobs=jobs, legacy="mail/legacy from CreateQueue")]))
    assert 'spec.adoptions: {"legacy": shop/legacy from CreateQueue}' in broker.refusal()

    sqs = apply(*claimants, consent(jobs=jobs, legacy="shop/legacy from CreateQueue"))
    assert as_application(broker, "jobs", "mail").counts() == as_application(broker, "legacy").counts() == (1, 0, 0)
    assert not env_file(broker, "jobs").exists()
    with refused(UNKNOWN_KEY):
        sqs.but(key=former).ListQueues()


def test_a_full_queue_refuses_sends_until_there_is_room(apply):
    jobs = apply(manifest("jobs", limits={"maxMessages": 2})).queue("jobs")
    jobs.fill(["a", "b"])
    with refused(OVER_LIMIT, containing="maxMessages"):
        jobs.send("c")
    jobs.delete(jobs.take())
    jobs.send("c")
    assert bodies(jobs.receive()) == ["b", "c"]


@pytest.mark.parametrize(
    ("line", "field"),
    [
        ("visibilityTimeout: 13h", "spec.visibilityTimeout"),
        ("visibiltyTimeout: 30", "visibiltyTimeout"),
        ("contentBasedDeduplication: true", "spec.contentBasedDeduplication"),
        ("redrivePolicy: {deadLetterQueue: nowhere}", "spec.redrivePolicy.deadLetterQueue"),
    ],
)
def test_a_bad_manifest_names_file_line_and_field_and_changes_nothing(broker, apply, path, line, field):
    apply(manifest("jobs", deletionPolicy="Delete"))
    broker.stop()
    before = broker.files()
    text = yaml.safe_dump_all([manifest("good"), manifest("bad")]).removesuffix("spec: {}\n") + f"spec:\n  {line}\n"
    path.write_text(text)
    message = broker.refusal()
    assert f"{path}:{len(text.splitlines())}:" in message and field in message
    assert broker.files() == before


def test_a_missing_file_is_named(broker, path):
    assert str(path) in broker.refusal()


def test_a_name_passes_to_another_namespace_only_when_its_queue_may_be_deleted(broker, apply, path):
    apply(manifest("jobs")).queue("jobs").send()
    broker.stop()
    path.write_text(yaml.safe_dump(manifest("jobs", namespace="mail")))
    assert "deletionPolicy" in broker.refusal()
    assert apply(manifest("jobs", deletionPolicy="Delete")).queue("jobs").counts() == (1, 0, 0)
    assert apply(manifest("jobs", namespace="mail")).queue("jobs").counts() == (0, 0, 0)


def test_a_change_of_region_is_refused_while_a_stored_policy_names_the_old_one(new_broker):
    broker = new_broker()
    broker.start().client().new_queue("guarded").AddPermission(Label="l", AWSAccountIds=["1" * 12], Actions=["*"])
    broker.stop()
    broker.flags = ["--region", "eu-west-1"]
    assert "Policy of queue guarded" in broker.refusal()
    broker.flags = []
    broker.start().client().queue("guarded").set(Policy="")
    broker.flags = ["--region", "eu-west-1"]
    assert "eu-west-1" in broker.restart().but(region="eu-west-1").queue("guarded").attributes()["QueueArn"]
