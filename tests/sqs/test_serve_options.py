"""`queuewright serve`: its flags, its root key and its health checks."""

import stat

import pytest
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness.broker import key_in, read_env_file
from harness.client import Client
from harness.errors import BAD_SIGNATURE, UNKNOWN_KEY, refused


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_health_checks_need_no_key(broker, path):
    assert broker.client().send_as_is(AWSRequest("GET", broker.endpoint + path)).status == 200


@pytest.mark.parametrize("by_variable", [False, True])
def test_the_account_and_region_can_be_chosen(new_broker, by_variable):
    variables = {"QUEUEWRIGHT_ACCOUNT_ID": "444455556666", "QUEUEWRIGHT_REGION": "us-east-2"}
    flags = ["--account-id", "444455556666", "--region", "us-east-2"]
    broker = (new_broker(variables=variables) if by_variable else new_broker(*flags)).start()
    queue = broker.client().but(region="us-east-2").new_queue("orders")
    assert (queue.path, queue.arn) == ("/444455556666/orders", "arn:aws:sqs:us-east-2:444455556666:orders")
    with refused(BAD_SIGNATURE):
        broker.client().ListQueues()


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--account-id", "123"), ("--region", "US East"), ("--max-connections", "0"), ("--request-timeout", "soon")],
)
def test_a_bad_flag_is_named_and_nothing_is_made(new_broker, flag, value):
    broker = new_broker(flag, value)
    assert flag in broker.refusal()
    assert not broker.files()


def test_without_a_root_key_one_is_made_and_kept_private(new_broker):
    broker = new_broker(root_key=None).start()
    path = broker.data / "credentials/root.env"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    variables = read_env_file(path)
    assert variables["AWS_ENDPOINT_URL_SQS"] == broker.endpoint
    queue = Client(broker.endpoint, key_in(variables)).new_queue()

    broker.restart()
    assert Client(broker.endpoint, key_in(variables)).queue(queue.name)
    assert read_env_file(path) == variables | {"AWS_ENDPOINT_URL_SQS": broker.endpoint}
    log = broker.log.read_text()
    assert str(path) in log and variables["AWS_SECRET_ACCESS_KEY"] not in log


def test_half_a_root_key_is_refused(new_broker):
    broker = new_broker(root_key=None, variables={"QUEUEWRIGHT_ROOT_ACCESS_KEY_ID": "alone"})
    assert "ROOT_SECRET_ACCESS_KEY" in broker.refusal()


def test_any_root_key_will_do_and_a_new_one_replaces_it(new_broker):
    broker = new_broker(root_key=Credentials("test", "test")).start()
    old = broker.client()
    queue = old.new_queue()
    broker.root_key = Credentials("x", "y")
    assert broker.restart().queue(queue.name)
    with refused(UNKNOWN_KEY):
        old.but(endpoint=broker.endpoint).ListQueues()


@pytest.mark.parametrize("key", [Credentials("any", "thing"), None], ids=["any key", "unsigned"])
def test_no_auth_accepts_any_caller(new_broker, key):
    queue = Client(new_broker("--no-auth").start().endpoint, key, region="eu-west-1").new_queue()
    queue.send("open")
    assert queue.take()["Body"] == "open"


def test_no_cooldowns_lifts_both_waits_and_a_new_queue_starts_afresh(new_broker):
    sqs = new_broker("--no-cooldowns").start().client()
    queue = sqs.new_queue(DelaySeconds=5)
    queue.PurgeQueue()
    queue.PurgeQueue()
    queue.send()
    queue.DeleteQueue()
    again = sqs.new_queue(queue.name)
    assert (again.counts(), again.attributes()["DelaySeconds"]) == ((0, 0, 0), "0")
