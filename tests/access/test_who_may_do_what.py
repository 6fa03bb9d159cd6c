"""Every action, for every kind of caller, through boto3."""

import pytest
from botocore.awsrequest import AWSRequest
from botocore.exceptions import ClientError
from deployment import OTHER_ACCOUNT, grant, pod_grant, policy, queue_arn, statement, user_arn

from harness import ACCOUNT, unique
from harness.broker import ROOT_KEY
from harness.client import api
from harness.queue import entries, unknown_task_handle

FIND = {"GetQueueUrl", "GetQueueAttributes"}
SEND = FIND | {"SendMessage", "SendMessageBatch"}
SETTLE = {"DeleteMessage", "DeleteMessageBatch", "ChangeMessageVisibility", "ChangeMessageVisibilityBatch"}
CONSUME = FIND | SETTLE | {"ReceiveMessage"}
INSPECT = FIND | {"ListQueueTags", "ListDeadLetterSourceQueues", "ListMessageMoveTasks"}
REDRIVE = FIND | {"StartMessageMoveTask", "CancelMessageMoveTask", "ListMessageMoveTasks"}
# All that a queue's policy can give to a caller outside its account.
SHAREABLE = SEND | CONSUME | {"PurgeQueue", "ListDeadLetterSourceQueues"}
ANY_KEY = {"ListQueues", "GetCallerIdentity"}
SQS = set(api("json").operation_names)
EVERYTHING = SQS | ANY_KEY | {"Backup"}
# These are allowed or not like any other, and only then refused because a manifest owns the queue.
CHANGES = {"AddPermission", "RemovePermission", "TagQueue", "UntagQueue", "DeleteQueue"}

S3 = {"Service": {"name": "s3.amazonaws.com"}}
FOREIGN = {"Account": OTHER_ACCOUNT}
ALLOW_ALL, DENY_ALL = statement("Allow"), statement("Deny", resource=queue_arn("q-*"))
TO_THE_CALLER = "the caller's own ARN"

# Each row: how the caller is set up, and the actions that it may call besides those of any key.
# `grants` and `invited` apply to the queue and its source, `own` is an identity policy, and `denied` adds a Deny.
TABLE = {
    "root": ({"key": "root"}, EVERYTHING),
    "root under a Deny": (
        {"key": "root", "denied": "*"},
        FIND | {"SetQueueAttributes", "RemovePermission", "Backup"},
    ),
    "the queue's key": ({"key": "queue"}, SEND | CONSUME),
    "another queue's key": ({"key": "source"}, set()),
    "granted Send": ({"grants": ["Send"]}, SEND),
    "granted Consume": ({"grants": ["Consume"]}, CONSUME),
    "granted Inspect": ({"grants": ["Inspect"]}, INSPECT),
    "granted Redrive": ({"grants": ["Redrive"]}, REDRIVE),
    "granted by action": (
        {"grants": ["PurgeQueue", "DeleteMessageBatch"]},
        FIND | {"PurgeQueue", "DeleteMessage", "DeleteMessageBatch"},
    ),
    "ungranted": ({}, set()),
    "named by the queue's policy": ({"invited": TO_THE_CALLER}, SQS),
    "only its account named": ({"invited": f"arn:aws:iam::{ACCOUNT}:root"}, set()),
    "allowed by its own policy": ({"own": [ALLOW_ALL]}, SQS),
    "denied by the queue's policy": ({"grants": ["Send"], "own": [ALLOW_ALL], "denied": TO_THE_CALLER}, set()),
    "denied by its own policy": ({"grants": ["Send"], "own": [DENY_ALL], "invited": "*"}, set()),
    "a pod granted Send": ({"key": "session", "grants": ["Send"]}, SEND),
    "a denied pod": ({"key": "session", "grants": ["Send"], "denied": TO_THE_CALLER}, set()),
    "another account": ({"stands_for": FOREIGN}, set()),
    "another account, invited": ({"stands_for": FOREIGN, "invited": OTHER_ACCOUNT}, SHAREABLE),
    "another account, granted": ({"stands_for": FOREIGN, "grants": ["Send"]}, SEND),
    "a foreign user with only its own policy": ({"stands_for": FOREIGN, "own": [ALLOW_ALL]}, set()),
    "a foreign user, where both must allow": (
        {"stands_for": FOREIGN, "own": [statement("Allow", action="sqs:Send*")], "invited": OTHER_ACCOUNT},
        SEND - FIND,
    ),
    "a service": ({"stands_for": S3}, set()),
    "a service, invited": ({"stands_for": S3, "invited": {"Service": "s3.amazonaws.com"}}, SHAREABLE),
    "a service, where another is invited": ({"stands_for": S3, "invited": {"Service": "sns.amazonaws.com"}}, set()),
    "unsigned": ({"key": "none"}, set()),
    "unsigned, where everyone is invited": ({"key": "none", "invited": "*"}, SHAREABLE),
}


def set_up(shared, name, key="identity", grants=(), own=(), invited=None, denied=None, stands_for=None):
    """Makes the queue, as the dead-letter queue of another, and returns the caller's key."""
    caller = user_arn(name, "serviceaccount" if key == "session" else "identity")
    principals = {"Allow": invited, "Deny": denied}
    statements = [
        statement(effect, caller if who == TO_THE_CALLER else who) for effect, who in principals.items() if who
    ]
    granted = [(pod_grant if key == "session" else grant)(name, *grants)] if grants else []
    # Root has to fill the queue before a Deny shuts it out.
    shared.declare(name)
    shared.declare(f"{name}-source", dead=name)
    shared.queue(name).fill(["a", "b"])
    handles = [message["ReceiptHandle"] for message in shared.queue(name).receive()]
    mine = shared.declare(name, *granted, statements=[*statements, statement("Allow", "222233334444", Sid="old")])
    source = shared.declare(f"{name}-source", statements=statements, dead=name)
    if key == "session":
        return shared.session(name), handles
    keys = {"root": ROOT_KEY, "queue": mine, "source": source, "none": None}
    return keys[key] if key in keys else shared.identity(name, *own, stands_for=stands_for), handles


def calls(shared, name, key, handles) -> dict:
    """In an order in which each can succeed."""
    sqs, url, arn = shared.boto(key), shared.queue(name).url, queue_arn(name)
    first, second = ({"ReceiptHandle": handle} for handle in handles)
    task = {"TaskHandle": unknown_task_handle(arn)}
    raw = shared.queue(name, key).client

    def back_up():
        reply = raw.send(AWSRequest("POST", raw.url("/queuewright/backup")))
        if reply.status != 200:
            raise ClientError({"Error": {"Code": "AccessDenied" if b"AccessDenied" in reply.body else reply}}, "")

    return {
        "GetCallerIdentity": shared.boto(key, "sts").get_caller_identity,
        "Backup": back_up,
        "ListQueues": sqs.list_queues,
        "CreateQueue": lambda: sqs.create_queue(QueueName=name),
        "GetQueueUrl": lambda: sqs.get_queue_url(QueueName=name),
        "GetQueueAttributes": lambda: sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"]),
        "SetQueueAttributes": lambda: sqs.set_queue_attributes(QueueUrl=url, Attributes={"DelaySeconds": "0"}),
        "SendMessage": lambda: sqs.send_message(QueueUrl=url, MessageBody="c"),
        "SendMessageBatch": lambda: sqs.send_message_batch(QueueUrl=url, Entries=entries({"MessageBody": "d"})),
        "ReceiveMessage": lambda: sqs.receive_message(QueueUrl=url),
        "ChangeMessageVisibility": lambda: sqs.change_message_visibility(QueueUrl=url, VisibilityTimeout=800, **first),
        "ChangeMessageVisibilityBatch": lambda: sqs.change_message_visibility_batch(
            QueueUrl=url, Entries=entries(second | {"VisibilityTimeout": 800})
        ),
        "DeleteMessage": lambda: sqs.delete_message(QueueUrl=url, **first),
        "DeleteMessageBatch": lambda: sqs.delete_message_batch(QueueUrl=url, Entries=entries(second)),
        "TagQueue": lambda: sqs.tag_queue(QueueUrl=url, Tags={"team": "shop"}),
        "UntagQueue": lambda: sqs.untag_queue(QueueUrl=url, TagKeys=["team"]),
        "ListQueueTags": lambda: sqs.list_queue_tags(QueueUrl=url),
        "AddPermission": lambda: sqs.add_permission(
            QueueUrl=url, Label="new", AWSAccountIds=[OTHER_ACCOUNT], Actions=["SendMessage"]
        ),
        "RemovePermission": lambda: sqs.remove_permission(QueueUrl=url, Label="old"),
        "ListDeadLetterSourceQueues": lambda: sqs.list_dead_letter_source_queues(QueueUrl=url),
        "StartMessageMoveTask": lambda: sqs.start_message_move_task(SourceArn=arn),
        "ListMessageMoveTasks": lambda: sqs.list_message_move_tasks(SourceArn=arn),
        "CancelMessageMoveTask": lambda: sqs.cancel_message_move_task(**task),
        "PurgeQueue": lambda: sqs.purge_queue(QueueUrl=url),
        "DeleteQueue": lambda: sqs.delete_queue(QueueUrl=url),
    }


def is_allowed(action: str, call) -> bool:
    try:
        assert "Failed" not in (call() or {})
    except ClientError as error:
        code = error.response["Error"]["Code"]
        if code in ("AccessDenied", "MissingAuthenticationToken"):
            return False
        expected = dict.fromkeys(CHANGES, "AWS.SimpleQueueService.UnsupportedOperation")
        assert code == (expected | {"CancelMessageMoveTask": "ResourceNotFoundException"}).get(action), error
    return True


@pytest.mark.parametrize("caller", TABLE)
def test_each_caller_may_do_exactly_this(shared, name, caller):
    how, expected = TABLE[caller]
    key, handles = set_up(shared, name, **how)
    table = calls(shared, name, key, handles)
    assert set(table) == EVERYTHING
    allowed = {action for action, call in table.items() if is_allowed(action, call)}
    assert allowed == expected | (ANY_KEY if key else set())


def test_an_identity_policy_can_run_queues_of_its_own(shared, name):
    key = shared.identity(name, statement("Allow", resource=queue_arn(f"{name}-*")))
    sqs = shared.boto(key)
    url = sqs.create_queue(QueueName=f"{name}-made", tags={"team": "shop"})["QueueUrl"]
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": policy(statement("Allow", OTHER_ACCOUNT))})
    sqs.delete_queue(QueueUrl=url)
    assert not is_allowed("CreateQueue", lambda: sqs.create_queue(QueueName=unique()))
