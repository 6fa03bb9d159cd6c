"""The Policy attribute, and AddPermission and RemovePermission, which edit it."""

import json

import pytest

from harness import ACCOUNT
from harness.errors import (
    ACCESS_DENIED,
    ATTRIBUTE_VALUE,
    INVALID_SECURITY,
    INVALID_VALUE,
    OVER_LIMIT,
    refused,
    refused_value,
)

OTHER = "111122223333"


def root(account):
    return f"arn:aws:iam::{account}:root"


def policy_for(queue, **changes):
    statement = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": queue.arn}
    return {"Version": "2012-10-17", "Statement": [statement | changes]}


def stored(queue):
    return json.loads(queue.attributes("Policy")["Policy"])


def permit(queue, label, accounts=(OTHER,), actions=("ReceiveMessage",)):
    queue.AddPermission(Label=label, AWSAccountIds=list(accounts), Actions=list(actions))


def test_add_permission_starts_the_default_policy(queue):
    permit(queue, "first")
    assert queue.attributes("Policy")["Policy"] == (
        f'{{"Version":"2008-10-17","Id":"{queue.arn}/SQSDefaultPolicy","Statement":[{{"Sid":"first","Effect":"Allow",'
        f'"Principal":{{"AWS":"{root(OTHER)}"}},"Action":"SQS:ReceiveMessage","Resource":"{queue.arn}"}}]}}'
    )


def test_add_permission_appends_and_makes_lists_of_several(queue):
    queue.set(Policy=policy_for(queue))
    permit(queue, "several", [ACCOUNT, OTHER], ["SendMessage", "*"])
    first, added = stored(queue)["Statement"]
    assert first == policy_for(queue)["Statement"][0]
    assert sorted(added["Principal"]["AWS"]) == [root(ACCOUNT), root(OTHER)]
    assert sorted(added["Action"]) == ["SQS:*", "SQS:SendMessage"]


def test_remove_permission_drops_a_statement_and_at_last_the_attribute(queue):
    permit(queue, "a")
    permit(queue, "b")
    with refused_value("Label", "a", "Already exists."):
        permit(queue, "a")
    queue.RemovePermission(Label="a")
    assert [statement["Sid"] for statement in stored(queue)["Statement"]] == ["b"]
    queue.RemovePermission(Label="b")
    assert "Policy" not in queue.attributes()
    with refused_value("Label", "b", "can't find label."):
        queue.RemovePermission(Label="b")


def test_what_add_permission_refuses(queue):
    eight = ["SendMessage", "ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "GetQueueAttributes"]
    eight += ["GetQueueUrl", "PurgeQueue", "ListDeadLetterSourceQueues"]
    with refused(OVER_LIMIT):
        permit(queue, "l", actions=eight)
    for faulty in [{"actions": ["DeleteQueue"]}, {"accounts": ["someone"]}, {"label": "a b"}, {"label": "x" * 81}]:
        with refused(INVALID_VALUE):
            permit(queue, **{"label": "l"} | faulty)
    assert "Policy" not in queue.attributes()


def test_a_policy_reads_back_and_can_be_removed(queue):
    policy = policy_for(queue, Resource="no ARN", Condition={"ArnEquals": {"aws:SourceArn": "no ARN either"}})
    queue.set(Policy="\n" + json.dumps(policy, indent=2))
    assert stored(queue) == policy
    queue.set(Policy="")
    assert "Policy" not in queue.attributes()


def test_a_bare_account_is_stored_as_its_root(queue):
    queue.set(Policy=policy_for(queue, Principal={"AWS": OTHER}))
    assert stored(queue) == policy_for(queue, Principal={"AWS": root(OTHER)})


def test_a_bad_policy_is_refused(queue):
    for policy in ["{", "[]", policy_for(queue, Effect="Perhaps")]:
        with refused(ATTRIBUTE_VALUE, "Invalid value for the parameter Policy."):
            queue.set(Policy=policy)


def test_a_deny_binds_even_the_root_and_covers_the_batch_call(queue):
    queue.set(Policy=policy_for(queue, Effect="Deny", Action="SQS:sendm*"))
    text = f"User: {root(ACCOUNT)} is not authorized to perform: sqs:sendmessage on resource: {queue.arn}"
    for send in (queue.send, lambda: queue.fill(["x"])):
        with refused(ACCESS_DENIED, containing=text):
            send()
    assert queue.counts() == (0, 0, 0)


def test_the_root_can_repair_a_policy_that_denies_everything(queue):
    queue.set(Policy=policy_for(queue, Effect="Deny", Action="sqs:*"))
    assert stored(queue)["Statement"][0]["Effect"] == "Deny"
    queue.set(Policy="")
    assert queue.send()["MessageId"]


def test_an_unsigned_call_needs_an_invitation_and_an_unencrypted_queue(sqs, queue):
    stranger = queue.through(sqs.but(key=None))
    queue.set(Policy=policy_for(queue))
    for encryption in [{"SqsManagedSseEnabled": True}, {"KmsMasterKeyId": "key"}]:
        queue.set(**encryption)
        with refused(INVALID_SECURITY):
            stranger.send()
    queue.set(KmsMasterKeyId="")
    stranger.send()
    with refused(ACCESS_DENIED):
        stranger.receive()
    assert queue.counts() == (1, 0, 0)


@pytest.mark.parametrize(("network", "is_denied"), [("127.0.0.0/8", True), ("192.0.2.0/24", False)])
def test_a_condition_sees_the_callers_address(queue, network, is_denied):
    queue.set(Policy=policy_for(queue, Effect="Deny", Condition={"IpAddress": {"aws:SourceIp": network}}))
    if is_denied:
        with refused(ACCESS_DENIED):
            queue.send()
    else:
        assert queue.send()["MessageId"]
