"""The framing of Query: its ways to send a call, its flattened lists, and replies in XML and JSON."""

from urllib.parse import urlencode

import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest

from harness import REGION, unique
from harness.digests import body_digest
from harness.errors import BAD_SIGNATURE, INVALID_ACTION, refused, refused_as_missing
from harness.queue import bodies, entries, string
from harness.wire import XML_HEAD, XMLNS

ACCEPT_JSON = {"Accept": "application/json"}


@pytest.fixture
def sqs(broker):
    return broker.client("query")


def in_url(sqs, path, parameters, headers=None, method="GET") -> AWSRequest:
    # botocore signs a URL's query as it stands, so it must be in canonical encoding.
    query = urlencode(parameters).replace("+", "%20")
    return AWSRequest(method, sqs.url(f"{path}?{query}" if query else path), headers)


def get(queue, action, parameters=(), headers=None):
    return queue.client.send(in_url(queue.client, queue.path, {"Action": action, **dict(parameters)}, headers))


def presign(sqs, request):
    SigV4QueryAuth(sqs.key, "sqs", REGION, expires=600).add_auth(request)
    return request


def envelope(action, result, reply):
    metadata = f"<ResponseMetadata><RequestId>{reply.request_id}</RequestId></ResponseMetadata>"
    return f"{XML_HEAD}<{action}Response {XMLNS}>{result}{metadata}</{action}Response>"


WAYS = {
    "get": lambda sqs, path, call: sqs.sign(in_url(sqs, path, call)),
    "form": lambda sqs, path, call: sqs.sign(sqs.form_request(urlencode(call), path)),
    "form without charset": lambda sqs, path, call: sqs.sign(
        sqs.post(urlencode(call), path, {"Content-Type": "application/x-www-form-urlencoded"})
    ),
    "post with a query string": lambda sqs, path, call: sqs.sign(in_url(sqs, path, call, method="POST")),
    "presigned": lambda sqs, path, call: presign(sqs, in_url(sqs, path, call)),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("on_path", [True, False])
def test_every_way_to_send_a_call_works_without_a_version(sqs, queue, way, on_path):
    text = "a b+c&d=e%20f/é~*"
    call = {"Action": "SendMessage", "MessageBody": text} | ({} if on_path else {"QueueUrl": queue.url})
    sqs.send_as_is(WAYS[way](sqs, queue.path if on_path else "/", call)).checked()
    assert bodies(queue.receive()) == [text]


def test_a_presigned_url_cannot_be_altered(sqs, queue):
    request = presign(sqs, in_url(sqs, queue.path, {"Action": "SendMessage", "MessageBody": "signed"}))
    request.url = request.url.replace("=signed", "=altered")
    with refused(BAD_SIGNATURE):
        sqs.send_as_is(request).checked()


def test_the_queue_url_parameter_beats_the_path(sqs, queue):
    other = sqs.new_queue()
    get(queue, "SendMessage", {"MessageBody": "x", "QueueUrl": other.url}).checked()
    assert (queue.counts(), other.counts()) == ((0, 0, 0), (1, 0, 0))


def test_a_queues_path_finds_the_url_of_any_queue(sqs, queue):
    other = sqs.new_queue()
    reply = get(queue, "GetQueueUrl", {"QueueName": other.name})
    result = f"<GetQueueUrlResult><QueueUrl>{other.url}</QueueUrl></GetQueueUrlResult>"
    assert (reply.text, reply.headers["Content-Type"]) == (envelope("GetQueueUrl", result, reply), "text/xml")


@pytest.mark.parametrize("action", ["CreateQueue", "ListQueues", "MakeTea"])
def test_some_actions_are_invalid_on_a_queues_path(queue, action):
    with refused(INVALID_ACTION, f"The action {action} is not valid for this endpoint."):
        get(queue, action, {"QueueName": unique()}).checked()


@pytest.mark.parametrize("headers", [{}, ACCEPT_JSON])
def test_no_action_is_an_unknown_operation(sqs, queue, headers):
    reply = sqs.send(in_url(sqs, queue.path, {}, headers))
    assert (reply.status, reply.text.strip()) == (404, "<UnknownOperationException/>")


def test_a_missing_parameter_is_named(queue):
    with refused_as_missing("MessageBody"):
        get(queue, "SendMessage").checked()


@pytest.mark.parametrize(("action", "result"), [("PurgeQueue", ""), ("ReceiveMessage", "<ReceiveMessageResult/>")])
def test_empty_results(queue, action, result):
    reply = get(queue, action)
    assert reply.text == envelope(action, result, reply)


def test_repeated_elements_have_no_wrapper(sqs, queue):
    reply = get(queue, "GetQueueAttributes", {"AttributeName.1": "VisibilityTimeout"})
    pair = "<Attribute><Name>VisibilityTimeout</Name><Value>30</Value></Attribute>"
    assert f"<GetQueueAttributesResult>{pair}</GetQueueAttributesResult>" in reply.text

    queue.TagQueue(Tags={"a": "b"})
    assert "<ListQueueTagsResult><Tag><Key>a</Key><Value>b</Value></Tag></" in get(queue, "ListQueueTags").text

    batch = entries({"MessageBody": "x", "MessageAttributes": {"k": string("v")}}, {"MessageBody": "\1"})
    text = sqs.send(sqs.request("SendMessageBatch", QueueUrl=queue.url, Entries=batch)).text
    assert "<SendMessageBatchResultEntry><Id>0</Id>" in text
    assert "<BatchResultErrorEntry><Id>1</Id>" in text

    text = get(queue, "ReceiveMessage", {"MessageAttributeName.1": "All"}).text
    assert "<ReceiveMessageResult><Message>" in text
    assert "<MessageAttribute><Name>k</Name><Value>" in text


def test_a_carriage_return_is_written_as_a_reference(queue):
    queue.send("a\r\n<&quot;")
    assert "<Body>a&#xD;\n&lt;&amp;quot;</Body>" in get(queue, "ReceiveMessage").text


def test_lists_and_maps_may_come_without_an_index(queue):
    get(queue, "SetQueueAttributes", {"Attribute.Name": "VisibilityTimeout", "Attribute.Value": "35"}).checked()
    assert "<Value>35</Value>" in get(queue, "GetQueueAttributes", {"AttributeName": "VisibilityTimeout"}).text
    get(queue, "TagQueue", {"Tag.Key": "team", "Tag.Value": "shop"}).checked()
    assert queue.ListQueueTags() == {"Tags": {"team": "shop"}}


@pytest.mark.parametrize("key", ["AttributeName", "AttributeNames", "MessageAttributeName", "MessageAttributeNames"])
def test_a_bare_key_is_an_empty_list(sqs, queue, key):
    queue.send(MessageAttributes={"k": string("v")})
    (message,) = sqs.decode("ReceiveMessage", get(queue, "ReceiveMessage", {key: ""}))["Messages"]
    assert set(message) == {"MessageId", "ReceiptHandle", "MD5OfBody", "Body"}


def test_entries_are_in_the_order_of_their_numbers(fifo):
    fields = {}
    for number in range(10, 0, -1):
        entry = {"Id": f"id{number}", "MessageBody": number, "MessageGroupId": "g"}
        fields |= {f"SendMessageBatchRequestEntry.{number}.{name}": value for name, value in entry.items()}
    get(fifo, "SendMessageBatch", fields).checked()
    assert bodies(fifo.receive()) == [str(number) for number in range(1, 11)]


def test_accept_json_gives_attributes_as_a_list(queue):
    reply = get(queue, "GetQueueAttributes", {"AttributeName.1": "DelaySeconds"}, ACCEPT_JSON)
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.json() == {
        "GetQueueAttributesResponse": {
            "GetQueueAttributesResult": {"Attributes": [{"Name": "DelaySeconds", "Value": "0"}]},
            "ResponseMetadata": {"RequestId": reply.request_id},
        }
    }


def test_accept_json_gives_messages_in_lower_case(queue):
    sent = get(queue, "SendMessage", {"MessageBody": "x"}, ACCEPT_JSON).json()["SendMessageResponse"]
    assert sent["SendMessageResult"]["MD5OfMessageBody"] == body_digest("x")
    received = get(queue, "ReceiveMessage", headers=ACCEPT_JSON).json()["ReceiveMessageResponse"]
    assert bodies(received["ReceiveMessageResult"]["messages"]) == ["x"]


def test_accept_json_gives_errors_in_json(queue):
    reply = get(queue, "ListQueues", headers=ACCEPT_JSON)
    message = "The action ListQueues is not valid for this endpoint."
    error = {"Code": "InvalidAction", "Message": message, "Type": "Sender"}
    assert (reply.status, reply.headers["Content-Type"]) == (400, "application/json")
    assert reply.json() == {"Error": error, "RequestId": reply.request_id}
