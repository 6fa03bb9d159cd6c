"""The three batch actions: what fails the whole call, and what fails one entry."""

import pytest

from harness import LONG, MIB, TRACE
from harness.digests import attributes_digest, body_digest
from harness.errors import (
    BATCH_TOO_LONG,
    EMPTY_BATCH,
    IDS_NOT_DISTINCT,
    INVALID_ENTRY_ID,
    INVALID_VALUE,
    TOO_MANY_ENTRIES,
    failure,
    refused,
    refused_as_missing,
    value_text,
)
from harness.queue import bodies, entries, string

ENTRY = {
    "SendMessageBatch": {"MessageBody": "x"},
    "DeleteMessageBatch": {"ReceiptHandle": "h"},
    "ChangeMessageVisibilityBatch": {"ReceiptHandle": "h", "VisibilityTimeout": 0},
}
HANDLE_ACTIONS = ["DeleteMessageBatch", "ChangeMessageVisibilityBatch"]


def call_with_ids(queue, action, ids):
    return getattr(queue, action)(Entries=[{"Id": entry_id, **ENTRY[action]} for entry_id in ids])


def call_with_handles(queue, action, *handles):
    return getattr(queue, action)(Entries=entries(*[ENTRY[action] | {"ReceiptHandle": handle} for handle in handles]))


@pytest.mark.parametrize("action", ENTRY)
def test_a_batch_has_1_to_10_entries(queue, action):
    with refused(EMPTY_BATCH, f"There should be at least one {action}RequestEntry in the request."):
        call_with_ids(queue, action, [])
    for count in (11, 25):
        with refused(TOO_MANY_ENTRIES, f"Maximum number of entries per request are 10. You have sent {count}."):
            call_with_ids(queue, action, map(str, range(count)))


@pytest.mark.parametrize("action", ENTRY)
def test_entry_ids_are_well_formed_and_distinct(queue, action):
    text = (
        "A batch entry id can only contain alphanumeric characters, hyphens and underscores. "
        "It can be at most 80 letters long."
    )
    for bad in ["", "a:b", "é", "x" * 81]:
        with refused(INVALID_ENTRY_ID, text):
            call_with_ids(queue, action, ["good", bad])
    with refused(IDS_NOT_DISTINCT, "Id b repeated."):
        call_with_ids(queue, action, "abba")
    assert queue.counts() == (0, 0, 0)


def test_each_entry_has_the_inputs_and_outputs_of_a_single_send(queue):
    attributes, traced, longest_id = {"k": string("x")}, {"AWSTraceHeader": string(TRACE)}, "A-_9" * 20
    full = {"Id": longest_id, "MessageBody": "a", "MessageAttributes": attributes, "MessageSystemAttributes": traced}
    result = queue.SendMessageBatch(Entries=[full, {"Id": "late", "MessageBody": "b", "DelaySeconds": LONG}])
    assert queue.take()["MessageId"] == result["Successful"][0].pop("MessageId")
    assert result["Successful"][1].pop("MessageId")
    digests = {
        "MD5OfMessageBody": body_digest("a"),
        "MD5OfMessageAttributes": attributes_digest(attributes),
        "MD5OfMessageSystemAttributes": attributes_digest(traced),
    }
    assert result == {
        "Successful": [{"Id": longest_id, **digests}, {"Id": "late", "MD5OfMessageBody": body_digest("b")}]
    }
    assert queue.counts() == (0, 1, 1)


def test_a_send_batch_totals_at_most_one_mebibyte(queue):
    half = {"MessageBody": "x" * (MIB // 2)}
    with refused(BATCH_TOO_LONG, f"Batch requests cannot be longer than 1048576 bytes. You have sent {MIB + 8} bytes."):
        queue.SendMessageBatch(Entries=entries(half, half | {"MessageAttributes": {"k": string("x")}}))
    assert len(queue.SendMessageBatch(Entries=entries(half, half))["Successful"]) == 2


def test_a_faulty_entry_fails_alone(sqs):
    queue = sqs.new_queue(MaximumMessageSize=1024)
    texts = ["a" * 1024, "", "x" * 1025, "\1", "b" * 1024]
    faults = [{"DelaySeconds": 901}, {"MessageAttributes": {"k": string("")}}]
    batch = [{"MessageBody": text} for text in texts] + [{"MessageBody": "x", **fault} for fault in faults]
    result = queue.SendMessageBatch(Entries=entries(*batch))
    assert [entry["Id"] for entry in result["Successful"]] == ["0", "4"]
    empty, big, unprintable, late, attribute = result["Failed"]
    assert empty == failure("1", "EmptyValue", "No Value Found for SendMessageBatchRequestEntry.2.MessageBody.")
    text = "One or more parameters cannot be validated. Reason: Message must be shorter than 1024 bytes."
    assert big == failure("2", "InvalidParameterValue", text)
    assert unprintable == failure("3", "InvalidMessageContents", unprintable["Message"])
    assert (late["Code"], attribute["Code"]) == ("InvalidParameterValue", "InvalidParameterValue")
    assert bodies(queue.receive()) == [texts[0], texts[4]]


def test_a_fifo_entry_without_its_ids_fails_the_whole_call(sqs):
    fifo = sqs.new_fifo(ContentBasedDeduplication=False)
    whole = {"MessageBody": "x", "MessageGroupId": "g", "MessageDeduplicationId": "d"}
    with refused_as_missing("MessageGroupId", INVALID_VALUE):
        fifo.SendMessageBatch(Entries=entries(whole, {"MessageBody": "x", "MessageDeduplicationId": "e"}))
    with refused(INVALID_VALUE, containing="The queue should either have ContentBasedDeduplication enabled or "):
        fifo.SendMessageBatch(Entries=entries(whole, {"MessageBody": "x", "MessageGroupId": "g"}))
    assert fifo.counts() == (0, 0, 0)


def test_fifo_entries_keep_their_order_and_are_deduplicated_among_themselves(fifo):
    batch = [{"MessageBody": text, "MessageGroupId": "g"} for text in "cbca"]
    sent = fifo.SendMessageBatch(Entries=entries(*batch))["Successful"]
    assert sent[2] == sent[0] | {"Id": "2"}
    assert bodies(fifo.receive()) == list("cba")


@pytest.mark.parametrize("action", HANDLE_ACTIONS)
def test_a_bad_handle_fails_alone(sqs, queue, action):
    other = sqs.new_queue()
    queue.send()
    other.send()
    foreign = other.take()["ReceiptHandle"]
    assert call_with_handles(queue, action, "garbage", queue.take()["ReceiptHandle"], foreign) == {
        "Successful": [{"Id": "1"}],
        "Failed": [
            failure("0", "ReceiptHandleIsInvalid", 'The input receipt handle "garbage" is not a valid receipt handle.'),
            failure("2", "ReceiptHandleIsInvalid", f'The receipt handle "{foreign}" is not valid for this queue.'),
        ],
    }
    assert queue.counts() == ((0, 0, 0) if action == "DeleteMessageBatch" else (1, 0, 0))
    assert other.counts() == (0, 1, 0)


@pytest.mark.parametrize("action", HANDLE_ACTIONS)
def test_an_expired_fifo_handle_fails_alone(fifo, action):
    fifo.send()
    old, latest = fifo.take(hide=0), fifo.take()
    assert call_with_handles(fifo, action, old["ReceiptHandle"], latest["ReceiptHandle"]) == {
        "Successful": [{"Id": "1"}],
        "Failed": [failure("0", "ReceiptHandleIsInvalid", "The receipt handle has expired")],
    }


def test_each_entry_has_its_own_timeout(queue):
    queue.fill(list("abc"))
    changes = [
        {"ReceiptHandle": message["ReceiptHandle"], "VisibilityTimeout": seconds}
        for message, seconds in zip(queue.receive(), [LONG, 0, 43201], strict=True)
    ]
    text = value_text("VisibilityTimeout", 43201, "VisibilityTimeout must be an integer between 0 and 43200.")
    assert queue.ChangeMessageVisibilityBatch(Entries=entries(*changes)) == {
        "Successful": [{"Id": "0"}, {"Id": "1"}],
        "Failed": [failure("2", "InvalidParameterValue", text)],
    }
    assert bodies(queue.receive()) == ["b"]
