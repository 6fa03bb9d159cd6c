"""Who may peek at, remove and redrive messages."""

import pytest
from deployment import grant, queue_arn, statement, user_arn

from harness.errors import ACCESS_DENIED, refused
from harness.queue import bodies


@pytest.fixture
def dead_letter(shared, name):
    """Leaves one dead letter under these grants and statements. Gives its queue, as the user, and its handle."""

    def prepare(*actions, statements=()):
        dead = f"{name}-dead"
        shared.declare(dead, *[grant(name, *actions)] * bool(actions), statements=statements)
        shared.declare(name, dead=dead)
        shared.queue(name).send("secret")
        shared.queue(name).fail_all()
        return shared.queue(dead, shared.identity(name)), [shared.queue(dead).peek()[0]["Handle"]]

    return prepare


@pytest.mark.parametrize(
    ("actions", "allowed"),
    [
        (["Send", "Consume"], None),
        (["Inspect"], "PeekMessages"),
        (["Redrive"], "RedriveMessages"),
        (["RemoveMessages"], "RemoveMessages"),
    ],
)
def test_each_call_has_its_own_action(dead_letter, actions, allowed):
    dead, handles = dead_letter(*actions)
    for call in {"PeekMessages", "RedriveMessages", "RemoveMessages"} - {allowed}:
        with refused(ACCESS_DENIED, containing=call.lower()):
            dead.own_call(call, Handles=handles)
    if allowed:
        assert (
            len(dead.own_call(allowed, Handles=handles)["Messages" if allowed == "PeekMessages" else "Successful"]) == 1
        )


def test_a_redrive_grant_opens_the_way_back_and_no_other(shared, dead_letter, name):
    dead, handles = dead_letter("Redrive")
    shared.declare(f"{name}-other")
    with refused(ACCESS_DENIED, containing="sendmessage"):
        dead.own_call("RedriveMessages", Handles=handles, DestinationArn=queue_arn(f"{name}-other"))
    dead.own_call("RedriveMessages", Handles=handles)
    assert bodies(shared.queue(name).drain()) == ["secret"]


def test_the_action_alone_also_needs_send_at_the_source(dead_letter):
    dead, handles = dead_letter("RedriveMessages")
    assert [failure["Code"] for failure in dead.own_call("RedriveMessages", Handles=handles)["Failed"]] == [
        "AccessDenied"
    ]


@pytest.mark.parametrize(
    ("denied", "calls"),
    [("ReceiveMessage", ["PeekMessages", "RedriveMessages"]), ("DeleteMessage", ["RemoveMessages", "RedriveMessages"])],
)
def test_a_policy_that_denies_an_sqs_action_also_denies_our_calls_that_do_its_work(dead_letter, name, denied, calls):
    user = user_arn(name)
    dead, handles = dead_letter(statements=[statement("Allow", user), statement("Deny", user, f"sqs:{denied}")])
    for call in calls:
        with refused(ACCESS_DENIED, containing=denied.lower()):
            dead.own_call(call, Handles=handles)
    ours = {"PeekMessages", "RedriveMessages", "RemoveMessages"}
    assert ours - set(dead.own_call("DescribeCaller")["Actions"]) == set(calls)


def test_a_policy_that_invites_everyone_does_not_invite_them_to_peek(shared, dead_letter):
    dead, _ = dead_letter(statements=[statement("Allow", "*")])
    with refused(ACCESS_DENIED):
        shared.queue(dead.name, None).peek()
