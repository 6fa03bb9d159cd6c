"""A group id on a standard queue names a tenant, and a noisy tenant waits behind the others."""

from harness.errors import refused_value
from harness.queue import bodies


def hold(queue, tenant, count):
    """Puts `count` of a tenant's messages in flight."""
    queue.fill([tenant] * count, tenant)
    held = [message for _ in range(count // 10) for message in queue.receive()]
    assert len(held) == count
    return held


def test_a_group_brings_no_blocking_deduplication_or_sequence_number(queue):
    assert "SequenceNumber" not in queue.send("same", group="tenant")
    queue.send("same", group="tenant")
    for message in (queue.take(), queue.take()):
        assert message["Attributes"]["MessageGroupId"] == "tenant"
        assert not {"SequenceNumber", "MessageDeduplicationId"} & set(message["Attributes"])


def test_a_tenants_id_is_checked(queue):
    reason = "MessageGroupId can only include alphanumeric and punctuation characters. 1 to 128 in length."
    for bad in ["", "a b", "x" * 129]:
        with refused_value("MessageGroupId", bad, reason):
            queue.send(group=bad)


def test_quiet_tenants_go_first_and_the_noisy_one_loses_nothing(queue):
    hold(queue, "noisy", 30)
    queue.fill(["noisy"] * 25, "noisy")
    queue.send("quiet", group="quiet")
    queue.send("no tenant")
    assert bodies(queue.drain()) == ["quiet", "no tenant"] + ["noisy"] * 25


def test_under_30_in_flight_no_tenant_is_noisy(queue):
    hold(queue, "busy", 20)
    queue.send("busy", group="busy")
    queue.send("quiet", group="quiet")
    assert bodies(queue.receive()) == ["busy", "quiet"]


def test_among_noisy_tenants_the_one_with_fewest_in_flight_goes_first(queue):
    hold(queue, "loudest", 60)
    hold(queue, "loud", 30)
    queue.fill(["loudest"] * 5, "loudest")
    queue.fill(["loud"] * 5, "loud")
    assert bodies(queue.receive()) == ["loud"] * 5 + ["loudest"] * 5


def test_a_tenant_is_quiet_again_once_its_backlog_is_gone(queue):
    for message in hold(queue, "was-noisy", 30):
        queue.delete(message)
    queue.send("was-noisy", group="was-noisy")
    queue.send("quiet", group="quiet")
    assert bodies(queue.receive()) == ["was-noisy", "quiet"]
