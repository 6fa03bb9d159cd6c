"""The framing of JSON 1.0."""

import json

import pytest

from harness import unique
from harness.errors import INVALID_ACTION, MALFORMED, NO_QUEUE, refused
from harness.queue import bodies
from harness.wire import JSON_TYPE


@pytest.fixture
def sqs(broker):
    return broker.client("json")


def post(queue, action, **members):
    return queue.client.send(queue.client.json_request(action, json.dumps({"QueueUrl": queue.url, **members})))


def test_each_reply_has_its_own_request_id(queue):
    assert len({post(queue, "ListQueueTags").checked().request_id for _ in range(20)}) == 20


def test_a_call_may_go_to_a_queues_path(sqs, queue):
    body = json.dumps({"QueueUrl": queue.url, "MessageBody": "by path"})
    sqs.send(sqs.json_request("SendMessage", body, queue.path)).checked()
    assert bodies(queue.receive()) == ["by path"]


def test_an_action_with_no_output_has_an_empty_body(queue):
    queue.send()
    handle = queue.take()["ReceiptHandle"]
    for action, members in {
        "SetQueueAttributes": {"Attributes": {"DelaySeconds": "1"}},
        "TagQueue": {"Tags": {"a": "b"}},
        "UntagQueue": {"TagKeys": ["a"]},
        "AddPermission": {"Label": "l", "AWSAccountIds": ["111122223333"], "Actions": ["SendMessage"]},
        "RemovePermission": {"Label": "l"},
        "ChangeMessageVisibility": {"ReceiptHandle": handle, "VisibilityTimeout": 5},
        "DeleteMessage": {"ReceiptHandle": handle},
        "PurgeQueue": {},
        "DeleteQueue": {},
    }.items():
        reply = post(queue, action, **members)
        assert (action, reply.status, reply.body, reply.headers["Content-Type"]) == (action, 200, b"", JSON_TYPE)


@pytest.mark.parametrize("action", ["ReceiveMessage", "ListQueueTags", "GetQueueAttributes", "ListQueues"])
def test_an_empty_result_is_an_empty_object(queue, action):
    reply = post(queue, action, QueueNamePrefix=unique())
    assert (reply.status, reply.body, reply.headers["Content-Type"]) == (200, b"{}", JSON_TYPE)


def test_binary_values_are_base64_and_system_attributes_are_strings(queue):
    attributes = {"b": {"DataType": "Binary", "BinaryValue": "AP/+"}}
    post(queue, "SendMessage", MessageBody="x", MessageAttributes=attributes).checked()
    (message,) = post(queue, "ReceiveMessage", AttributeNames=["All"], MessageAttributeNames=["All"]).json()["Messages"]
    assert message["MessageAttributes"] == attributes
    assert {type(value) for value in message["Attributes"].values()} == {str}


def test_unknown_members_and_nulls_are_ignored(queue):
    post(queue, "SendMessage", MessageBody="x", Surprise={"a": [1, None]}, DelaySeconds=None).checked()
    assert queue.counts() == (1, 0, 0)


def test_a_whole_float_passes_as_an_integer(queue):
    queue.fill(list("abcdef"))
    assert len(post(queue, "ReceiveMessage", MaxNumberOfMessages=5.0).json()["Messages"]) == 5


def test_a_string_is_no_integer(queue):
    with refused(MALFORMED, "STRING_VALUE cannot be converted to Integer"):
        post(queue, "ReceiveMessage", MaxNumberOfMessages="5").checked()


def test_escaped_characters_are_decoded(queue):
    text = 'é 😀 "quoted" \\ / \t\r\n'
    post(queue, "SendMessage", MessageBody=text).checked()
    assert queue.take()["Body"] == text


@pytest.mark.parametrize("content_type", [{}, {"Content-Type": "application/x-amz-json-1.1"}])
def test_another_content_type_is_an_unknown_operation(sqs, content_type):
    reply = sqs.send(sqs.post("{}", "/", {"X-Amz-Target": "AmazonSQS.ListQueues", **content_type}))
    assert (reply.status, reply.text.strip()) == (404, "<UnknownOperationException/>")
    assert "Content-Type" not in reply.headers
    assert reply.request_id


def test_an_unknown_action_has_a_type_and_no_message(sqs):
    reply = sqs.send(sqs.json_request("MakeTea", "{}"))
    assert reply.json() == {"__type": INVALID_ACTION.shape}
    with refused(INVALID_ACTION):
        reply.checked()


@pytest.mark.parametrize("query_mode", [True, False])
def test_an_error_names_its_query_code_in_a_header(sqs, query_mode):
    request = sqs.request("GetQueueUrl", QueueName=unique())
    if query_mode:
        request.headers["x-amzn-query-mode"] = "true"
    reply = sqs.send(request)
    assert reply.headers["x-amzn-query-error"] == "AWS.SimpleQueueService.NonExistentQueue;Sender"
    assert reply.json() == {"__type": NO_QUEUE.shape, "message": "The specified queue does not exist."}


def test_both_system_attribute_filters_add_up(queue):
    queue.send()
    both = queue.take(0, AttributeNames=["SenderId"], MessageSystemAttributeNames=["SentTimestamp"])
    assert set(both["Attributes"]) == {"SenderId", "SentTimestamp"}
    assert len(queue.take(0, AttributeNames=["SenderId"], MessageSystemAttributeNames=["All"])["Attributes"]) == 4
