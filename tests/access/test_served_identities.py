"""Identities and access policies in `serve --queues`."""

import stat

import pytest
import yaml
from deployment import OTHER_ACCOUNT, policy, statement

from harness.broker import key_in, read_env_file
from harness.client import Client
from harness.errors import ACCESS_DENIED, UNKNOWN_KEY, refused
from harness.manifests import in_shop
from harness.queue import Queue

ORDERS = in_shop("Queue", "orders", type="FIFO", contentBasedDeduplication=True)
ORDERS["spec"]["accessPolicy"] = {"grants": [{"identity": "billing", "actions": ["Send"]}]}


def billing(**spec):
    return in_shop("Identity", "billing", queueUrls={"ORDERS_URL": "orders"}, **spec)


@pytest.fixture
def broker(new_broker, tmp_path):
    return new_broker("--queues", tmp_path / "manifests.yaml")


@pytest.fixture
def env_file(broker):
    return broker.data / "credentials/shop/billing-identity.env"


@pytest.fixture
def apply(broker, env_file, tmp_path):
    """Starts or restarts the broker. Returns the queue as a program with billing's env file, if any, sees it."""

    def start_with(*manifests):
        (tmp_path / "manifests.yaml").write_text(yaml.safe_dump_all(manifests))
        broker.restart() if broker.process else broker.start()
        if env_file.exists():
            variables = read_env_file(env_file)
            return Queue(Client(variables["AWS_ENDPOINT_URL_SQS"], key_in(variables)), variables["ORDERS_URL"])

    return start_with


def send_with_key_of(earlier: Queue, broker):
    return broker.client().but(key=earlier.client.key).queue("orders.fifo").send()


def test_a_private_env_file_gives_what_is_granted(apply, env_file):
    orders = apply(ORDERS, billing())
    assert stat.S_IMODE(env_file.stat().st_mode) == 0o600
    assert orders.name == "orders.fifo" and orders.send()["MessageId"]
    with refused(ACCESS_DENIED):
        orders.receive()


def test_its_key_lasts_across_restarts_and_rotates_with_an_overlap(apply, broker):
    first = apply(ORDERS, billing())
    assert apply(ORDERS, billing()).client.key.secret_key == first.client.key.secret_key
    second = apply(ORDERS, billing(keyGeneration=2))
    assert send_with_key_of(first, broker)["MessageId"]
    assert apply(ORDERS, billing(keyGeneration=3)).send()["MessageId"]
    assert send_with_key_of(second, broker)["MessageId"]
    with refused(UNKNOWN_KEY):
        send_with_key_of(first, broker)


def test_removing_its_manifest_ends_its_key_for_good(apply, broker):
    first = apply(ORDERS, billing())
    assert apply(ORDERS) is None
    with refused(UNKNOWN_KEY):
        send_with_key_of(first, broker)
    assert apply(ORDERS, billing()).send()["MessageId"]
    with refused(UNKNOWN_KEY):
        send_with_key_of(first, broker)


@pytest.mark.parametrize("written", [str, yaml.safe_load], ids=["as text", "as YAML"])
def test_policies_and_stand_ins_come_from_manifests(apply, written):
    def shared_with(principal):
        document = written(policy(statement("Allow", principal, "sqs:ReceiveMessage")))
        return in_shop("Queue", "orders", accessPolicy={"document": document})

    for principal, spec in [
        (OTHER_ACCOUNT, {"accountId": OTHER_ACCOUNT}),
        ({"Service": "s3.amazonaws.com"}, {"service": {"name": "s3.amazonaws.com"}}),
        (OTHER_ACCOUNT, {"policy": written(policy(statement("Allow", action="sqs:Receive*")))}),
    ]:
        orders = apply(shared_with(principal), billing(**spec))
        assert orders.receive() == []
        with refused(ACCESS_DENIED):
            orders.send()
