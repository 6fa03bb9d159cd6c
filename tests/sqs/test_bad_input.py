"""Malformed calls get SQS's errors, harm nothing, and leave nothing in the log."""

import json
import random
from urllib.parse import quote

import pytest

from harness import MIB
from harness.errors import INVALID_CONTENTS, INVALID_HANDLE, MALFORMED, SqsError, refused
from harness.queue import entries, string

DEPTH = 100_000


@pytest.fixture
def sqs(broker):
    return broker.client()


def senders_fault(reply):
    with pytest.raises(SqsError) as caught:
        reply.checked()
    assert 400 <= caught.value.status < 500


def send_json(queue, members: bytes):
    body = b'{"QueueUrl":"%s",%s}' % (queue.url.encode(), members)
    return queue.client.send(queue.client.json_request("SendMessage", body))


def send_form(queue, form: str | bytes):
    return queue.client.send(queue.client.form_request(form, queue.path))


@pytest.mark.parametrize("body", [b"{", b"[]", b'"text"', b"{} {}", b"{'a':1}", b"\xff\xfe{\0}\0"], ids=ascii)
def test_a_body_that_is_no_json_object(sqs, body):
    with refused(MALFORMED):
        sqs.send(sqs.json_request("ListQueues", body)).checked()


@pytest.mark.parametrize(
    "members",
    [
        b'"MessageBody":["x"]',
        b'"MessageBody":"\xff"',
        b'"MessageBody":"\\ud800"',
        b'"MessageBody":"x","DelaySeconds":true',
        b'"MessageBody":"x","DelaySeconds":1e400',
        b'"MessageBody":"x","DelaySeconds":4294967297',
        b'"MessageBody":"x","MessageAttributes":[1]',
        b'"MessageBody":"x","MessageAttributes":{"k":null}',
        b'"MessageBody":"x","MessageAttributes":{"k":{"DataType":"Binary","BinaryValue":"not base64!"}}',
    ],
    ids=ascii,
)
def test_a_json_member_of_the_wrong_kind(queue, members):
    senders_fault(send_json(queue, members))
    assert queue.counts() == (0, 0, 0)


@pytest.mark.parametrize("member", [b"MessageAttributes", b"Unknown"])
@pytest.mark.parametrize(("opening", "closing"), [(b"[", b"]"), (b'{"a":', b"}")])
def test_deeply_nested_json(queue, member, opening, closing):
    senders_fault(send_json(queue, b'"%s":%s1%s' % (member, opening * DEPTH, closing * DEPTH)))


@pytest.mark.parametrize("name", ["Policy", "RedrivePolicy", "RedriveAllowPolicy"])
@pytest.mark.parametrize("depth", [4000, DEPTH])
def test_deeply_nested_json_in_an_attribute(sqs, queue, name, depth):
    attributes = {name: "[" * depth + "]" * depth}
    senders_fault(sqs.send(sqs.request("SetQueueAttributes", QueueUrl=queue.url, Attributes=attributes)))


@pytest.mark.parametrize(
    "fields",
    [
        "MessageBody=%ff",
        "MessageBody=%00",
        "MessageBody=x&DelaySeconds=soon",
        "MessageBody=x&DelaySeconds=99999999999999999999",
        "MessageBody=x&DelaySeconds=%00%3C",
        "MessageBody=x&MessageAttribute.1.Name=k",
        "MessageBody=x&MessageAttribute.1.Name=k&MessageAttribute.1.Value.DataType=Binary"
        "&MessageAttribute.1.Value.BinaryValue=!!",
        "MessageBody=x&"
        + "&".join(
            f"MessageAttribute.{index}.{field}"
            for index in (1, 2)
            for field in ("Name=twice", "Value.DataType=String", "Value.StringValue=v")
        ),
    ],
    ids=lambda fields: fields[-40:],
)
def test_a_malformed_form(queue, fields):
    senders_fault(send_form(queue, f"Action=SendMessage&{fields}"))
    assert queue.counts() == (0, 0, 0)


@pytest.mark.parametrize("index", ["4294967295", "9" * 40, "-1", "0", "1" + ".1" * DEPTH], ids=lambda index: index[:12])
def test_an_odd_list_index_is_answered_without_making_a_list_that_long(queue, index):
    entry = f"SendMessageBatchRequestEntry.{index}"
    reply = send_form(queue, f"Action=SendMessageBatch&{entry}.Id=a&{entry}.MessageBody=x")
    assert reply.status in (200, 400)
    assert queue.counts() == (int(reply.status == 200), 0, 0)


@pytest.mark.parametrize("protocol", ["json", "query"])
def test_a_very_long_list_is_refused(broker, queue, protocol):
    sqs = broker.client(protocol)
    batch = entries(*[{"MessageBody": "x"}] * 20_000)
    senders_fault(sqs.send(sqs.request("SendMessageBatch", QueueUrl=queue.url, Entries=batch)))


@pytest.mark.parametrize("handle", ["A" * MIB, "\0", "====", " "], ids=lambda handle: ascii(handle[:8]))
@pytest.mark.parametrize("protocol", ["json", "query"])
def test_a_malformed_handle(broker, queue, protocol, handle):
    with refused(INVALID_HANDLE):
        queue.through(broker.client(protocol)).DeleteMessage(ReceiptHandle=handle)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("X-Amz-Target", "AmazonSQS."),
        ("X-Amz-Target", "\xff"),
        ("X-Amz-Date", "99999999T999999Z"),
        ("X-Amz-Date", "\xe9" * 16),
        ("Authorization", "AWS4-HMAC-SHA256 Credential=////, SignedHeaders=;;, Signature=\xff"),
        ("Authorization", "AWS4-HMAC-SHA256 " + "," * 5000),
        ("Content-Type", ";"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_a_malformed_header(sqs, name, value):
    request = sqs.sign(sqs.request("ListQueues"))
    request.headers.replace_header(name, value)
    assert sqs.send_as_is(request).status in (400, 403, 404)


@pytest.mark.parametrize("protocol", ["json", "query"])
def test_mangled_calls_never_cause_a_server_error(new_broker, protocol):
    sqs = new_broker().start().client(protocol)
    queue = sqs.new_queue("mangled")
    policy = json.dumps({"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:*", "Resource": "*"}]})
    entry = {"MessageBody": "é", "DelaySeconds": 1, "MessageAttributes": {"n": string("-1.5e3", "Number")}}
    calls = [
        ("SendMessageBatch", {"Entries": entries(entry, entry)}),
        ("SetQueueAttributes", {"Attributes": {"Policy": policy, "RedrivePolicy": json.dumps(queue.as_target(2))}}),
        ("ReceiveMessage", {"MaxNumberOfMessages": 10, "MessageAttributeNames": ["n.*"], "WaitTimeSeconds": 0}),
        ("TagQueue", {"Tags": {"a": "b"}}),
    ]
    pieces = [*(bytes([byte]) for byte in b'"\\{}[]:,.&=%-\0\xff'), b"null", b"9" * 20, quote("é").encode(), b""]
    dice = random.Random(20121105)
    for _ in range(600):
        action, parameters = dice.choice(calls)
        request = sqs.request(action, QueueUrl=queue.name, **parameters)
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(len(request.data))
            request.data = request.data[:at] + dice.choice(pieces) + request.data[at + dice.randint(0, 3) :]
        assert sqs.send(request).status < 500, request.data


def test_refused_calls_do_not_reach_the_log(new_broker):
    broker = new_broker().start()
    queue = broker.client().new_queue()

    def bytes_stored():
        return sum(len(content.rstrip(b"\0")) for content in broker.files().values())

    before = bytes_stored()
    for _ in range(200):
        with refused(INVALID_CONTENTS):
            queue.send("\0" * 1000)
        senders_fault(send_json(queue, b'"MessageBody":"x","DelaySeconds":901'))
        senders_fault(send_form(queue, "Action=DeleteMessage&ReceiptHandle=garbage"))
        senders_fault(send_form(queue, "Action=SetQueueAttributes&Attribute.Name=DelaySeconds&Attribute.Value=-1"))
    # A new broker writes a few small entries of its own. An entry for each call of one kind would take more.
    assert bytes_stored() - before < 1000
