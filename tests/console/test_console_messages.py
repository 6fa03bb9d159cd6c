"""Sending, peeking, polling and redriving."""

import json

import pytest
from playwright.sync_api import expect

from harness import LONG, MIB, eventually
from harness.broker import ROOT_KEY
from harness.manifests import manifest
from harness.queue import Queue, bodies, string

MARKUP = "<svg onload=alert(1)><style>*{display:none}</style>"


def test_a_send_carries_attributes_and_they_are_shown_as_text(console, queue):
    console.go_to(queue.name, "messages").press("Send message")
    for name, kind, value in [("note", "String", MARKUP), ("n", "Number", "12"), ("raw", "Binary (base64)", "AAH/")]:
        console.press("Add attribute")
        console.fill({"Attribute name": name, "Attribute type": kind, "Attribute value": value})
    console.submit("Send", {"Body": "hello", "Message group ID": "<i>tenant</i>"})
    expect(console.rows).to_contain_text("group <i>tenant</i>")
    console.previews.click()
    console.sees(MARKUP)
    assert console.page.locator("body style, body i, [onload]").count() == 0
    binary = {"DataType": "Binary", "BinaryValue": b"\0\1\xff"}
    assert queue.take()["MessageAttributes"] == {"note": string(MARKUP), "n": string("12", "Number"), "raw": binary}


def test_fifo_sends_are_not_taken_for_repeats(console, sqs):
    queue = sqs.new_fifo(ContentBasedDeduplication=False)
    console.go_to(queue.name)
    for _ in range(2):
        console.press("Send message")
        console.submit("Send", {"Body": "same", "Message group ID": "g"})
    assert bodies(queue.receive()) == ["same", "same"]


@pytest.mark.parametrize(
    ("first", "second", "arrived"),
    [
        ({}, {}, ["first"]),
        ({}, {"Body": "edited"}, ["first", "edited"]),
        ({"Deduplication ID": "typed"}, {"Body": "edited"}, ["first"]),
    ],
)
def test_after_an_unanswered_send_only_a_changed_message_gets_a_new_id(console, sqs, first, second, arrived):
    queue = sqs.new_fifo(ContentBasedDeduplication=False)
    console.go_to(queue.name).press("Send message")
    console.fill({"Body": "first", "Message group ID": "g"} | first)
    with console.late_reply("SendMessage", "Send", lost=True):
        assert queue.counts() == (1, 0, 0)
    console.sees("The broker does not answer.")
    console.submit("Send", second)
    assert bodies(queue.receive()) == arrived


def test_json_is_laid_out_and_not_altered(console, queue):
    exact = r'{"id":12345678901234567890123,"2":1.10,"1":-0,"id":1E+2,"s":"\u00e9 \"a, b\": [c]\\","e":[],"n":[{}]}'
    deep, large = "[" * 5000 + "]" * 5000, json.dumps(["x" * 1000] * 1000)
    for body in (exact, deep, large, "{not json\r\n\t  }"):
        queue.send(body)
    console.go_to(queue.name, "messages").previews.first.click()
    shown = console.role("group", "Body")
    assert shown.text_content().splitlines() == [
        "{",
        '  "id": 12345678901234567890123,',
        '  "2": 1.10,',
        '  "1": -0,',
        '  "id": 1E+2,',
        r'  "s": "\u00e9 \"a, b\": [c]\\",',
        '  "e": [],',
        '  "n": [',
        "    {}",
        "  ]",
        "}",
    ]
    console.press("Copy")
    console.sees("Copied the body.")
    assert console.clipboard() == exact
    console.press("Raw")
    assert shown.text_content() == exact
    for row, body in enumerate((deep, large, "{not json\r\n\t  }"), 1):
        console.press("Close")
        console.previews.nth(row).click()
        assert shown.text_content() == body


def test_peeking_pages_filters_and_receives_nothing(console, queue):
    texts = [f"message {number:02}" for number in range(30)]
    queue.fill(texts)
    queue.take()
    tagged = queue.send("tagged", MessageAttributes={"tenant": string("acme-ltd")})
    console.go_to(queue.name, "messages").press("Send message")
    console.submit("Send", {"Body": "delayed", "Delay": "15m"})
    expect(console.previews).to_have_text(texts[:25])
    console.press("Show more")
    expect(console.previews).to_have_text([*texts, "tagged", "delayed"])

    nothing = {"Body contains": "", "Attribute name": "", "Attribute value": "", "Message ID": "", "State": "Any"}
    for filters, found in [
        ({"State": "In flight"}, ["message 00"]),
        ({"Attribute name": "tenant", "Attribute value": "acme"}, ["tagged"]),
        ({"State": "Delayed"}, ["delayed"]),
        ({"Message ID": f" {tagged['MessageId']} "}, ["tagged"]),
        ({"Body contains": "ge 1"}, texts[10:20]),
        ({"Body contains": "absent"}, []),
    ]:
        console.fill(nothing | filters)
        console.press("Search")
        expect(console.previews).to_have_text(found)
    console.sees("No message matches")
    assert {message["Attributes"]["ApproximateReceiveCount"] for message in queue.drain()} == {"1"}


def test_a_search_goes_on_past_what_one_call_scans(console, queue):
    for _ in range(70):
        queue.send("x" * MIB)
    queue.send("x" * 1000 + " needle")
    assert "Messages" not in queue.own_call("PeekMessages", BodyContains="needle")
    console.go_to(queue.name, "messages").fill({"Body contains": "needle"})
    console.press("Search")
    console.sees("1 message shown · 71 scanned · End of the queue")
    expect(console.previews.locator("mark")).to_be_in_viewport()


def test_only_the_chosen_are_deleted_however_many(console, queue):
    queue.fill([f"message {number:03}" for number in range(120)])
    console.go_to(queue.name, "messages")
    for shown in (25, 50, 75, 100):
        expect(console.rows).to_have_count(shown)
        console.press("Show more")
    expect(console.rows).to_have_count(120)
    console.field("Choose all shown").check()
    console.rows.nth(110).get_by_role("checkbox").uncheck()
    console.press("Delete")
    console.sees("Delete 119 messages?")
    console.submit("Delete")
    expect(console.previews).to_have_text(["message 110"])
    assert bodies(queue.receive()) == ["message 110"]


def test_a_redrive_to_another_queue_says_which_messages_failed(console, sqs):
    other, (_, queue) = sqs.new_queue(), sqs.new_pair()
    queue.fill(["busy", "free"])
    queue.take()
    console.go_to(queue.name, "messages").field("Choose all shown").check()
    console.press("Redrive")
    console.submit("Redrive", {"Destination queue": other.name})
    console.sees("Redrove 1 message. 1 message failed")
    expect(console.previews).to_have_text(["busy"])
    expect(console.rows.locator(".failure")).to_contain_text("A receiver holds the message")
    assert bodies(other.receive()) == ["free"]


def test_polled_messages_are_deleted_or_released(console, queue):
    queue.fill([f"message {number:02}" for number in range(13)])
    console.go_to(queue.name, "poll")
    console.fill({"Most messages": 12, "Hide each for at least": LONG})
    console.press("Poll for messages")
    console.sees("Poll ended · 12 messages received")
    console.choose("message 03")
    console.press("Release")
    console.submit("Release")
    assert queue.counts() == (2, 11, 0)
    console.field("Choose all shown").check()
    console.press("Delete")
    console.submit("Delete")
    assert queue.counts() == (2, 0, 0)


def poll_for(console, count: int, hide=LONG):
    """The messages must be available already."""
    console.fill({"Most messages": count, "Poll for": "10m" if count > 10 else 0, "Hide each for at least": hide})
    console.press("Poll for messages")
    console.sees(f"Poll ended · {count} message")


@pytest.mark.parametrize("verb", ["Release", "Delete"])
def test_a_lapsed_poll_leaves_the_message_to_its_consumer(console, queue, verb):
    queue.send("lapsed")
    poll_for(console.go_to(queue.name, "poll"), 1, hide=0)
    console.choose("lapsed")
    console.press(verb)
    queue.wait()
    expect(console.rows).to_contain_text("Available")
    console.submit(verb)
    assert queue.counts() == (0, 1, 0)
    expect(console.rows.locator(".failure")).to_contain_text("Its hide time has passed")


def test_a_delete_of_held_and_dead_messages_fails_for_just_the_dead(console, sqs):
    queue, dead = sqs.new_pair()
    queue.send("moved")
    poll_for(console.go_to(queue.name, "poll"), 1, hide=0)
    queue.fail_all()
    expect(console.rows).to_contain_text("Available")
    queue.send("held")
    poll_for(console, 1)
    expect(console.rows).to_have_count(2)
    console.field("Choose all shown").check()
    console.press("Delete")
    console.submit("Delete")
    expect(console.previews).to_have_text(["moved"])
    assert (queue.counts(), dead.counts()) == ((0, 0, 0), (1, 0, 0))


def test_polled_messages_outlast_a_visit_to_other_pages_but_not_a_purge(console, sqs):
    queue = sqs.new_fifo()
    queue.fill(["released", "purged"])
    poll_for(console.go_to(queue.name, "poll"), 2, hide="12h")
    console.go_to(queue.name, "settings").go("/broker").sees("Health")
    console.go_to(queue.name, "poll").choose("released")
    console.press("Release")
    console.submit("Release")
    assert queue.counts() == (1, 1, 0)
    console.go_to(queue.name).press("Purge")
    console.submit("Purge", {"Type the queue's name to confirm": queue.name})
    console.go_to(queue.name, "poll").sees("Nothing polled yet")


def test_cancelling_a_delete_spares_the_batches_not_yet_sent(console, queue):
    queue.fill([f"message {number:02}" for number in range(25)])
    poll_for(console.go_to(queue.name, "poll"), 25)
    console.field("Choose all shown").check()
    console.press("Delete")
    with console.late_reply("DeleteMessageBatch", "Delete"):
        console.cancel()
    expect(console.rows.locator(".failure")).to_have_text(["Not tried, because the action was cancelled."] * 15)
    assert queue.counts() == (0, 15, 0)


def test_under_a_retry_backoff_a_release_or_a_lapse_is_shown_to_hide_the_message(visit, new_broker, tmp_path):
    slow = manifest("Queue", "slow", type="FIFO", retryBackoff={"initial": "10m", "max": "1h"})
    (tmp_path / "slow.json").write_text(json.dumps(slow))
    broker = new_broker("--queues", tmp_path / "slow.json").start()
    queue = Queue(broker.client(), "slow.fifo")
    console = visit(broker.endpoint).sign_in(ROOT_KEY).go_to("slow.fifo", "poll")
    console.sees("A release or a lapsed poll counts as a failure")

    def poll(body, hidden_for):
        queue.send(body, group=body, MessageDeduplicationId=body)
        console.fill({"Most messages": 1, "Poll for": 0, "Hide each for at least": hidden_for})
        console.press("Poll for messages")
        expect(console.previews).to_have_text([body])

    poll("released", LONG)
    console.choose("released")
    console.press("Release")
    expect(console.front).to_contain_text("hides the message and its group for at least 10m and at most 1h")
    expect(console.front).not_to_contain_text("at once")
    console.submit("Release")
    assert queue.counts() == (0, 0, 1)
    poll("lapsed", 0)
    expect(console.rows).to_contain_text("Delayed")
    eventually(lambda: queue.counts() == (0, 0, 2))


def test_a_poll_waits_for_messages_receives_each_once_and_can_be_stopped(console, queue):
    console.go_to(queue.name, "poll")
    console.fill({"Poll for": "10m", "Hide each for at least": 0})
    console.press("Poll for messages")
    for sent in (["first"], ["first", "second"]):
        queue.send(sent[-1])
        expect(console.previews).to_have_text(sent)
    console.press("Stop")
    console.sees("Poll ended · 2 messages received")


def test_a_redrive_shows_its_progress_and_can_be_cancelled(console, sqs):
    queue, dead = sqs.new_pair()
    queue.fill(["failed"] * 200)
    queue.fail_all()
    console.go_to(queue.name, "redrive").role("link", dead.name).click()
    console.press("Redrive all")
    console.submit("Start", {"Messages a second": 1})
    expect(console.role("progressbar")).not_to_have_attribute("value", "0")
    console.press("Cancel")
    console.sees("Cancelled")
    left = dead.counts()[0]
    console.sees(f"{200 - left} of 200 moved")
    console.press("Redrive all")
    console.submit("Start")
    console.sees(f"{left} of {left} moved")
    assert queue.counts() == (200, 0, 0)
