"""Policy documents, listing, and the indirect ways into a queue."""

import pytest
from deployment import OTHER_ACCOUNT, boto_refused, grant, queue_arn, statement, user_arn

from harness import eventually
from harness.broker import ROOT_KEY
from harness.errors import ACCESS_DENIED, INVALID_VALUE, refused
from harness.queue import bodies

# The examples in AWS's guides to SQS and to S3. In the second, two placeholders are filled in.
FOR_AN_ACCOUNT = """{
   "Version": "2012-10-17",
   "Id": "Queue1_Policy_UUID",
   "Statement": [{
      "Sid":"Queue1_SendMessage",
      "Effect": "Allow",
      "Principal": {
         "AWS": [
            "111122223333"
         ]
      },
      "Action": "sqs:SendMessage",
      "Resource": "arn:aws:sqs:us-east-2:444455556666:queue1"
   }]
}"""
FOR_A_BUCKET = """{
    "Version": "2012-10-17",
    "Id": "example-ID",
    "Statement": [
        {
            "Sid": "example-statement-ID",
            "Effect": "Allow",
            "Principal": {
                "Service": "s3.amazonaws.com"
            },
            "Action": [
                "SQS:SendMessage"
            ],
            "Resource": "arn:aws:sqs:us-east-2:444455556666:queue1",
            "Condition": {
                "ArnLike": {
                    "aws:SourceArn": "arn:aws:s3:*:*:awsexamplebucket1"
                },
                "StringEquals": {
                    "aws:SourceAccount": "111122223333"
                }
            }
        }
    ]
}"""


def bucket(name="awsexamplebucket1", account=OTHER_ACCOUNT):
    return {"Service": {"name": "s3.amazonaws.com", "source_arn": f"arn:aws:s3:::{name}", "source_account": account}}


@pytest.mark.parametrize(
    ("document", "invited", "others"),
    [
        (FOR_AN_ACCOUNT, {"Account": OTHER_ACCOUNT}, [{"Account": "999999999999"}, bucket(), None]),
        (FOR_A_BUCKET, bucket(), [bucket("other"), bucket(account=None), {"Account": OTHER_ACCOUNT}, None]),
    ],
    ids=["account", "bucket"],
)
def test_a_document_from_awss_guides_works_as_it_is(deploy, document, invited, others):
    broker = deploy("--account-id", "444455556666", "--region", "us-east-2")
    root = broker.first.client().but(region="us-east-2")
    queue = root.new_queue("queue1", Policy=document)

    def seen_by(stands_for):
        return queue.through(root.but(key=broker.identity("caller", stands_for=stands_for)))

    seen_by(invited).send("welcome")
    with refused(ACCESS_DENIED):
        seen_by(invited).receive()
    for other in others:
        with refused(ACCESS_DENIED):
            seen_by(other).send()
    assert bodies(queue.drain()) == ["welcome"]


def test_a_key_lists_only_the_queues_that_it_may_use(shared, name):
    shared.declare(f"{name}-a", grant(name, "Inspect"))
    shared.declare(f"mail/{name}-b", grant(f"mail/{name}", "Send"))
    shared.declare(f"mail/{name}-c", grant(name, "Send"))
    own = shared.declare(f"{name}-d", statements=[statement("Allow", user_arn(name), "sqs:ReceiveMessage")])
    shared.declare(f"{name}-e", grant(name, "Send"), statements=[statement("Deny", user_arn(name))])
    shared.declare(f"{name}-f", grant(name, "Send"))
    shared.release(f"{name}-f")

    def pages(key):
        paginator = shared.boto(key).get_paginator("list_queues")
        found = paginator.paginate(QueueNamePrefix=name, PaginationConfig={"PageSize": 2})
        return ["".join(url[-1] for url in page.get("QueueUrls", [])) for page in found]

    assert pages(shared.identity(name)) == ["ac", "d"]
    assert pages(own) == ["d"]
    assert pages(ROOT_KEY) == ["ab", "cd", "ef"]
    with boto_refused("AccessDenied", "explicit deny"):
        pages(shared.identity(name, statement("Deny", action="sqs:ListQueues")))


def test_a_stranger_cannot_tell_whether_a_queue_exists(shared, name):
    sqs, answers = shared.boto(shared.identity(name)), []
    for _ in range(2):
        with pytest.raises(sqs.exceptions.ClientError) as caught:
            sqs.get_queue_url(QueueName=name)
        answers.append(caught.value.response["Error"])
        shared.declare(name)
    assert answers[0] == answers[1]


def test_a_redrive_policy_needs_the_right_to_send_to_its_target(shared, name):
    shared.declare(name)
    key = shared.identity(name, statement("Allow", resource=queue_arn(f"{name}-*")))
    sqs, target = shared.first.client().but(key=key), shared.queue(name).as_target(1)
    mine = sqs.new_queue(f"{name}-mine")
    with refused(ACCESS_DENIED, containing="sqs:sendmessage"):
        mine.set(RedrivePolicy=target)
    with refused(ACCESS_DENIED, containing="sqs:sendmessage"):
        sqs.new_queue(f"{name}-new", RedrivePolicy=target)
    shared.declare(name, grant(name, "Send"))
    mine.set(RedrivePolicy=target)


@pytest.fixture
def redrive(shared, name):
    """`name` has lost a message to its dead-letter queue. This starts a move from there, as one granted Redrive."""
    shared.declare(f"{name}-dead", grant(name, "Redrive"))
    shared.declare(name, dead=f"{name}-dead")
    shared.queue(name).send("failed")
    shared.queue(name).fail_all()
    client = shared.first.client().but(key=shared.identity(name))
    return lambda **parameters: client.StartMessageMoveTask(SourceArn=queue_arn(f"{name}-dead"), **parameters)


def test_redrive_returns_messages_unless_their_source_denies_it(shared, name, redrive):
    shared.declare(name, dead=f"{name}-dead", statements=[statement("Deny", user_arn(name))])
    with refused(ACCESS_DENIED, containing="sqs:sendmessage"):
        redrive()
    shared.declare(name, dead=f"{name}-dead")
    redrive()
    assert bodies(shared.queue(name).wait()) == ["failed"]


def test_a_move_elsewhere_needs_the_right_to_send_there(shared, name, redrive):
    other = f"{name}-other"
    shared.declare(other)
    with refused(ACCESS_DENIED, containing="sqs:sendmessage"):
        redrive(DestinationArn=queue_arn(other))
    shared.declare(other, grant(name, "Send"))
    redrive(DestinationArn=queue_arn(other))
    assert bodies(shared.queue(other).wait()) == ["failed"]


def test_messages_do_not_return_to_a_tenant_who_took_their_sources_name(shared, name, redrive):
    shared.declare(f"{name}-second", dead=f"{name}-dead")
    shared.release(name, destroy=True)
    shared.declare(f"mail/{name}", statements=[statement("Allow", "*")])
    with refused(INVALID_VALUE, containing="another namespace"):
        redrive()


def test_a_running_move_fails_when_a_tenant_takes_its_sources_name(shared, name, redrive):
    source, dead = shared.queue(name), shared.queue(f"{name}-dead")
    source.fill(["failed"] * 100)
    source.fail_all()
    redrive(MaxNumberOfMessagesPerSecond=1)
    shared.release(name, destroy=True)
    tenant = shared.queue(name, shared.declare(f"mail/{name}"))
    eventually(lambda: dead.client.ListMessageMoveTasks(SourceArn=dead.arn)["Results"][0]["Status"] == "FAILED")
    assert tenant.receive() == []


def test_dead_letters_do_not_go_to_a_tenant_who_took_their_queues_name(shared):
    source, dead = shared.first.client().new_pair()
    dead.DeleteQueue()
    tenant = shared.queue(dead.name, shared.declare(f"mail/{dead.name}"))
    source.send("private")
    assert [source.take(hide=0)["Body"] for _ in range(3)] == ["private"] * 3
    assert tenant.receive() == []


def test_secure_transport_is_true_only_on_the_https_port(shared, name):
    plain = statement("Deny", "*", Condition={"Bool": {"aws:SecureTransport": "false"}})
    key, queue = shared.declare(name, statements=[plain]), shared.queue(name)
    assert shared.boto(key, secure=True).send_message(QueueUrl=queue.url, MessageBody="hello")["MessageId"]
    client = queue.client.but(key=key)
    request = client.request("SendMessage", QueueUrl=queue.url, MessageBody="hello")
    request.headers["X-Forwarded-Proto"] = "https"
    with refused(ACCESS_DENIED, containing="explicit deny"):
        client.send(request).checked()
