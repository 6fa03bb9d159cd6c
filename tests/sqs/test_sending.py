"""SendMessage: bodies, sizes, delays and trace headers."""

import re

import pytest

from harness import LONG, MIB, TRACE, UUID, Stopwatch
from harness.digests import attributes_digest, body_digest
from harness.errors import INVALID_CONTENTS, INVALID_VALUE, refused, refused_as_missing, refused_value
from harness.queue import bodies, string

WRONG_TYPE = "The request include parameter that is not valid for this queue type."
TRACED = {"AWSTraceHeader": string(TRACE)}


def too_big(limit):
    text = f"One or more parameters are invalid. Reason: Message must be shorter than {limit} bytes."
    return refused(INVALID_VALUE, text)


def test_a_plain_send_and_receive_have_only_their_plain_fields(queue):
    sent = queue.send("hello")
    assert re.fullmatch(UUID, sent["MessageId"])
    assert sent == {"MessageId": sent["MessageId"], "MD5OfMessageBody": "5d41402abc4b2a76b9719d911017c592"}
    (message,) = queue.ReceiveMessage()["Messages"]
    assert 0 < len(message.pop("ReceiptHandle")) <= 1024
    assert message == {"MessageId": sent["MessageId"], "MD5OfBody": sent["MD5OfMessageBody"], "Body": "hello"}


@pytest.mark.parametrize(
    "body",
    [
        " ",
        "\t\r\n \r",
        "\"&quot;&amp;<a>]]>'",
        "a+b%20c\\u0041",
        "\x7f\x85\u2028\ud7ff\ue000\ufffd\U00010000\U0010ffff",
    ],
    ids=ascii,
)
def test_a_body_survives_exactly(queue, body):
    assert queue.send(body)["MD5OfMessageBody"] == body_digest(body)
    message = queue.take()
    assert (message["Body"], message["MD5OfBody"]) == (body, body_digest(body))


@pytest.mark.parametrize("character", "\0\x08\x0b\x0c\x1f\ufffe\uffff", ids=ascii)
def test_a_forbidden_character_is_refused(queue, character):
    with refused(INVALID_CONTENTS):
        queue.send(f"a{character}b")
    assert queue.counts() == (0, 0, 0)


def test_an_empty_body_is_a_missing_one(queue):
    with refused_as_missing("MessageBody"):
        queue.send("")


def test_one_mebibyte_passes_even_when_escaping_triples_it(queue):
    body = "é" * (MIB // 2)
    queue.send(body)
    assert body_digest(queue.take()["Body"]) == body_digest(body)
    with too_big(MIB):
        queue.send(body + "x")


def test_size_counts_attributes_but_not_system_attributes(sqs):
    queue = sqs.new_queue(MaximumMessageSize=1024)
    attributes = {"s": string("é"), "b": {"DataType": "Binary.x", "BinaryValue": b"123"}}
    room = 1024 - len("sStringé".encode()) - len("bBinary.x123")
    queue.send("x" * room, MessageAttributes=attributes, MessageSystemAttributes=TRACED)
    with too_big(1024):
        queue.send("x" * (room + 1), MessageAttributes=attributes)


@pytest.mark.parametrize("delay", [-1, 901])
def test_delay_range(queue, delay):
    with refused_value("DelaySeconds", delay, "DelaySeconds must be >= 0 and <= 900."):
        queue.send(DelaySeconds=delay)


def test_a_messages_delay_replaces_the_queues(sqs):
    queue = sqs.new_queue(DelaySeconds=LONG)
    queue.send("the queue's delay")
    queue.send("none", DelaySeconds=0)
    assert bodies(queue.receive()) == ["none"]
    clock = Stopwatch()
    queue.send("short", DelaySeconds=1)
    assert bodies(queue.wait()) == ["short"]
    assert clock.reached(1)
    assert queue.counts() == (0, 2, 1)


def test_changing_a_standard_queues_delay_leaves_stored_messages_alone(sqs):
    queue = sqs.new_queue(DelaySeconds=LONG)
    queue.send("old")
    queue.set(DelaySeconds=0)
    queue.send("new")
    assert bodies(queue.receive()) == ["new"]


def test_on_fifo_only_the_queues_delay_applies_and_a_change_reaches_stored_messages(sqs):
    fifo = sqs.new_fifo(DelaySeconds=LONG)
    with refused_value("DelaySeconds", 2, WRONG_TYPE):
        fifo.send(DelaySeconds=2)
    fifo.send("a", DelaySeconds=0)
    fifo.send("b")
    assert (fifo.receive(), fifo.counts()) == ([], (0, 0, 2))
    fifo.set(DelaySeconds=0)
    assert bodies(fifo.receive()) == ["a", "b"]


def test_a_standard_queue_takes_no_deduplication_id(queue):
    with refused_value("MessageDeduplicationId", "d", WRONG_TYPE):
        queue.send(MessageDeduplicationId="d")


def test_a_trace_header_has_its_own_digest(queue):
    attributes = {"k": string("x")}
    sent = queue.send(MessageAttributes=attributes, MessageSystemAttributes=TRACED)
    assert sent["MD5OfMessageAttributes"] == attributes_digest(attributes)
    assert sent["MD5OfMessageSystemAttributes"] == attributes_digest(TRACED)
    message = queue.take()
    assert (message["Attributes"]["AWSTraceHeader"], message["MessageAttributes"]) == (TRACE, attributes)


@pytest.mark.parametrize("explicit", [False, True])
def test_an_http_header_sets_the_trace_header_unless_the_call_does(sqs, queue, explicit):
    ambient = "Root=1-00000001-000000000000000000000002"
    given = {"MessageSystemAttributes": TRACED} if explicit else {}
    request = sqs.request("SendMessage", QueueUrl=queue.url, MessageBody="x", **given)
    request.headers["X-Amzn-Trace-Id"] = ambient
    assert ("MD5OfMessageSystemAttributes" in sqs.decode("SendMessage", sqs.send(request))) == explicit
    assert queue.take()["Attributes"]["AWSTraceHeader"] == (TRACE if explicit else ambient)


@pytest.mark.parametrize(
    "attributes",
    [{"SenderId": string("me")}, {"AWSTraceHeader": string("1", "Number")}, {"AWSTraceHeader": string("x" * 4097)}],
)
def test_no_other_system_attribute_can_be_sent(queue, attributes):
    with refused(INVALID_VALUE):
        queue.send(MessageSystemAttributes=attributes)
