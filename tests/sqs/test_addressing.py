"""Queue URLs and ARNs: how they are made, and how loosely they are read."""

import pytest

from harness import ACCOUNT, REGION, unique
from harness.errors import INVALID_ADDRESS, NO_QUEUE, refused, refused_as_missing
from harness.queue import Queue, entries

NO_QUEUE_TEXT = {
    "json": "The specified queue does not exist.",
    "query": "The specified queue does not exist for this wsdl version.",
}

# Every action that takes a QueueUrl, with its other required inputs.
QUEUE_ACTIONS = {
    "DeleteQueue": {},
    "PurgeQueue": {},
    "GetQueueAttributes": {},
    "SetQueueAttributes": {"Attributes": {"DelaySeconds": "1"}},
    "TagQueue": {"Tags": {"a": "b"}},
    "UntagQueue": {"TagKeys": ["a"]},
    "ListQueueTags": {},
    "AddPermission": {"Label": "l", "AWSAccountIds": [ACCOUNT], "Actions": ["SendMessage"]},
    "RemovePermission": {"Label": "l"},
    "SendMessage": {"MessageBody": "x"},
    "ReceiveMessage": {},
    "DeleteMessage": {"ReceiptHandle": "h"},
    "ChangeMessageVisibility": {"ReceiptHandle": "h", "VisibilityTimeout": 1},
    "SendMessageBatch": {"Entries": entries({"MessageBody": "x"})},
    "DeleteMessageBatch": {"Entries": entries({"ReceiptHandle": "h"})},
    "ChangeMessageVisibilityBatch": {"Entries": entries({"ReceiptHandle": "h", "VisibilityTimeout": 1})},
    "ListDeadLetterSourceQueues": {},
}


def test_url_and_arn(sqs, queue):
    assert queue.url == f"{sqs.endpoint}/{ACCOUNT}/{queue.name}"
    assert queue.arn == f"arn:aws:sqs:{REGION}:{ACCOUNT}:{queue.name}"


@pytest.mark.parametrize("host", ["queues.example.test", "main-broker.platform.svc:9324", "[::1]:8080"])
def test_urls_use_the_host_that_the_caller_reached(sqs, host):
    caller = sqs.but(host=host)
    source, dead = caller.new_pair()
    url = f"http://{host}/{ACCOUNT}/{source.name}"
    assert source.url == url
    assert caller.queue(source.name).url == url
    assert caller.ListQueues(QueueNamePrefix=source.name) == {"QueueUrls": [url]}
    assert dead.ListDeadLetterSourceQueues() == {"queueUrls": [url]}
    assert sqs.queue(source.name).url.startswith(sqs.endpoint)


def test_urls_use_https_behind_a_proxy_that_says_so(sqs, queue):
    request = sqs.request("GetQueueUrl", QueueName=queue.name)
    request.headers["X-Forwarded-Proto"] = "https"
    assert sqs.decode("GetQueueUrl", sqs.send(request)) == {"QueueUrl": queue.url.replace("http:", "https:")}


@pytest.mark.parametrize("origin", [None, "https://queue.amazonaws.com", "https://sqs.us-east-1.amazonaws.com"])
def test_a_queue_is_found_by_path_or_bare_name(sqs, queue, origin):
    Queue(sqs, origin + queue.path if origin else queue.name).send()
    assert queue.counts() == (1, 0, 0)


@pytest.mark.parametrize("url", ["nonsense", "http://example.test/", "not a url/at all", "http://example.test/a/b/c"])
def test_a_nonsense_url_is_a_missing_queue(sqs, url):
    with refused(NO_QUEUE, NO_QUEUE_TEXT[sqs.protocol]):
        Queue(sqs, url).attributes()


def test_an_unknown_account_is_an_invalid_address(sqs, queue):
    with refused(INVALID_ADDRESS, f"The address {sqs.endpoint}/ is not valid for this endpoint."):
        Queue(sqs, f"{sqs.endpoint}/999999999999/{queue.name}").send()


def test_get_queue_url_heeds_the_owner(sqs, queue):
    assert sqs.GetQueueUrl(QueueName=queue.name, QueueOwnerAWSAccountId=ACCOUNT) == {"QueueUrl": queue.url}
    with refused(NO_QUEUE):
        sqs.GetQueueUrl(QueueName=queue.name, QueueOwnerAWSAccountId="999999999999")
    with refused(NO_QUEUE, NO_QUEUE_TEXT[sqs.protocol]):
        sqs.GetQueueUrl(QueueName=unique())


@pytest.mark.parametrize("action", QUEUE_ACTIONS)
def test_every_action_reports_a_missing_queue(sqs, action):
    with refused(NO_QUEUE, NO_QUEUE_TEXT[sqs.protocol]):
        sqs.call(action, QueueUrl=sqs.url(f"/{ACCOUNT}/{unique()}"), **QUEUE_ACTIONS[action])
    with refused_as_missing("QueueUrl"):
        sqs.call(action, **QUEUE_ACTIONS[action])


@pytest.mark.parametrize(
    ("action", "omitted"),
    [
        ("SendMessage", "MessageBody"),
        ("DeleteMessage", "ReceiptHandle"),
        ("ChangeMessageVisibility", "ReceiptHandle"),
        ("ChangeMessageVisibility", "VisibilityTimeout"),
        ("AddPermission", "Label"),
        ("RemovePermission", "Label"),
    ],
)
def test_a_missing_input_of_a_queue_action_is_named(sqs, queue, action, omitted):
    given = {name: value for name, value in QUEUE_ACTIONS[action].items() if name != omitted}
    with refused_as_missing(omitted):
        sqs.call(action, QueueUrl=queue.url, **given)


@pytest.mark.parametrize(
    ("action", "omitted"),
    [
        ("CreateQueue", "QueueName"),
        ("GetQueueUrl", "QueueName"),
        ("StartMessageMoveTask", "SourceArn"),
        ("ListMessageMoveTasks", "SourceArn"),
        ("CancelMessageMoveTask", "TaskHandle"),
    ],
)
def test_a_missing_input_of_another_action_is_named(sqs, action, omitted):
    with refused_as_missing(omitted):
        sqs.call(action)
