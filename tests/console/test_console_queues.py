"""Listing, creating, changing and deleting queues, and the broker's page."""

import json
import re

import yaml
from playwright.sync_api import expect

from harness import eventually, unique
from harness.broker import ROOT_KEY
from harness.cluster import Cluster

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_list_is_live_and_filters_sorts_and_pages(console, sqs):
    prefix = unique()
    queues = [sqs.new_queue(f"{prefix}-{number:02}") for number in range(53)]
    queues[0].set(RedrivePolicy=queues[52].as_target(3))
    names = console.rows.locator("th a")
    console.fill({"Filter by name": prefix.upper()})
    console.sees("1–50 of 53")
    console.press("Next")
    expect(names).to_have_text([queue.name for queue in queues[50:]])

    console.press("Available")
    names.first.focus()
    queues[7].fill(["a", "b", "c"])
    queues[52].send()
    expect(names.nth(1)).to_have_text(queues[52].name)
    expect(console.rows.first.locator("td").first).to_have_text("3")
    expect(names.nth(2)).to_be_focused()

    console.press("With messages")
    expect(names).to_have_text([queues[7].name, queues[52].name])
    console.press("Dead-letter")
    names.get_by_text(queues[52].name).click()
    console.role("link", queues[0].name).click()
    console.sees("after 3 receives")
    console.go()
    expect(names).to_have_text([queues[52].name])
    console.fill({"Filter by name": "no such name"})
    console.sees("No queue matches")


def test_a_fifo_queue_is_created_with_every_setting(console, sqs):
    name, dead = unique(), sqs.new_fifo()
    console.press("Create queue")
    console.press("Add tag")
    settings = {"Visibility timeout": "1m 30s", "Retention": "7d", "Delivery delay": "5", "Receive wait": "20s"}
    settings |= {"Largest message": "256Ki", "Deduplicate by content": "Yes", "Deduplication scope": "Group"}
    settings |= {"Throughput limit": "Per group", "SSE attribute": "Off", "Takes dead letters from": "No queue"}
    settings |= {"Dead-letter queue": dead.name, "Receives before moving": 7, "Tag key": "team", "Tag value": "shop"}
    console.submit("Create", {"Name": name, "Type": "FIFO: in order, and exactly once"} | settings)
    queue = sqs.queue(f"{name}.fifo")
    expected = {"VisibilityTimeout": 90, "MessageRetentionPeriod": 604_800, "DelaySeconds": 5}
    expected |= {"ReceiveMessageWaitTimeSeconds": 20, "MaximumMessageSize": 262_144, "SqsManagedSseEnabled": False}
    expected |= {"ContentBasedDeduplication": True, "DeduplicationScope": "messageGroup"}
    expected |= {"FifoThroughputLimit": "perMessageGroupId"}
    assert queue.attributes(*expected) == queue.as_text(expected)
    assert json.loads(queue.attributes()["RedrivePolicy"]) == dead.as_target(7)
    assert json.loads(queue.attributes()["RedriveAllowPolicy"]) == {"redrivePermission": "denyAll"}
    assert queue.ListQueueTags()["Tags"] == {"team": "shop"}


def test_a_refused_form_says_why_and_keeps_what_was_typed(console, queue):
    console.meets_refusals = True
    console.press("Create queue")
    for name, why in [("not a name", "Can only include alphanumeric"), (queue.name, "already exists")]:
        console.fill({"Name": name})
        console.press("Create")
        expect(console.role("alert")).to_contain_text(why)
        expect(console.field("Name")).to_have_value(name)
    for wrong in ("13h", "1.5m", "soon", "1 2", "-1"):
        console.fill({"Visibility timeout": wrong})
        expect(console.field("Visibility timeout")).to_have_js_property(
            "validationMessage", "Give a value from 0s to 12h."
        )


def test_editing_sends_only_what_changed(console, sqs):
    queue, _ = sqs.new_pair()
    queue.set(MaximumMessageSize=5000)
    console.go_to(queue.name, "settings").press("Edit settings")
    queue.set(DelaySeconds=9)
    console.fill({"Takes dead letters from": "Only these queues", "Source queues": "first,  second"})
    console.fill({"Retention": "1h", "Dead-letter queue": ""})
    console.sees("A shorter retention at once deletes")
    console.submit("Save")
    expect(console.fact("Retention")).to_have_text("1h")
    expect(console.fact("Takes dead letters from")).to_have_text("first, second")
    kept = queue.attributes("DelaySeconds", "MaximumMessageSize", "RedrivePolicy")
    assert kept == {"DelaySeconds": "9", "MaximumMessageSize": "5000"}


def test_tags_are_added_changed_and_removed(console, queue):
    queue.TagQueue(Tags={"gone": "1", "kept": "old"})
    console.go_to(queue.name, "settings").press("Edit tags")
    console.role("button", "Remove this tag").first.click()
    console.fill({"Tag value": "new"})
    console.press("Add tag")
    console.fill({"Tag key": "kept"})
    console.press("Save")
    expect(console.role("alert")).to_contain_text("given twice")

    # No tag may hold markup, so the most that it can do is come back in a refusal.
    console.meets_refusals = True
    console.fill({"Tag key": MARKUP})
    console.press("Save")
    expect(console.role("alert")).to_contain_text(re.compile("tag", re.IGNORECASE))
    expect(console.role("alert")).not_to_contain_text("given twice")
    assert console.page.locator("dialog img").count() == 0
    console.submit("Save", {"Tag key": "__proto__", "Tag value": "javascript:x"})
    expect(console.fact("__proto__")).to_have_text("javascript:x")
    assert queue.ListQueueTags()["Tags"] == {"kept": "new", "__proto__": "javascript:x"}


def test_untouched_tags_keep_their_line_breaks(console, queue):
    tags = {"lines": "a\nb\r\nc", "a\nb": "1", "ab": "2", "\n": "3", "renamed": "d\ne"}
    queue.TagQueue(Tags=tags)
    console.go_to(queue.name, "settings").press("Edit tags")
    console.front.locator("input[value=renamed]").fill("new")
    console.submit("Save")
    tags["new"] = tags.pop("renamed")
    assert queue.ListQueueTags()["Tags"] == tags


def test_an_untouched_policy_is_not_written(console, queue):
    statement = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": queue.arn}
    queue.set(Policy={"Version": "2012-10-17", "Statement": [statement]})
    console.go_to(queue.name, "settings").press("Edit policy")
    queue.set(Policy="")
    console.submit("Save")
    assert "Policy" not in queue.attributes()


def test_a_policy_is_set_shown_as_text_and_removed(console, queue):
    console.go_to(queue.name, "settings").press("Edit policy")
    console.press("Start from an example")
    policy = json.loads(console.field("Policy document").input_value())
    policy["Statement"][0]["Condition"] = {"StringEquals": {"aws:UserAgent": MARKUP}}
    console.fill({"Policy document": "{"})
    console.press("Save")
    expect(console.role("alert")).to_contain_text("not JSON")
    console.submit("Save", {"Policy document": json.dumps(policy)})
    assert json.loads(console.role("group", "Policy document").text_content()) == policy
    assert json.loads(queue.attributes()["Policy"]) == policy
    assert console.page.locator("main img").count() == 0
    console.press("Edit policy")
    console.submit("Save", {"Policy document": ""})
    assert "Policy" not in queue.attributes()


def test_purging_and_deleting_wait_for_the_name(console, sqs, queue):
    queue.fill(["a", "b"])
    console.go_to(queue.name, "messages").press("Purge")
    console.sees("2 messages now")
    console.fill({"Type the queue's name to confirm": "yes"})
    console.press("Purge")
    assert queue.counts() == (2, 0, 0)
    console.submit("Purge", {"Type the queue's name to confirm": queue.name})
    assert queue.counts() == (0, 0, 0)
    console.sees("No messages")

    console.meets_refusals = True  # A refresh may be under way as the queue goes.
    console.go_to(queue.name, "settings").press("Delete queue")
    console.submit("Delete", {"Type the queue's name to confirm": queue.name})
    expect(console.role("heading", "Queues")).to_be_visible()
    assert "QueueUrls" not in sqs.ListQueues(QueueNamePrefix=queue.name)


def test_a_managed_queue_is_read_only_and_names_its_manifest(visit, shop):
    console = visit(shop.endpoint).sign_in(ROOT_KEY)
    expect(console.rows.filter(has_text="shop/orders-dlq")).to_have_count(1)
    console.go_to("orders-dlq", "settings").sees("managed by the Queue manifest shop/orders-dlq")
    for name in ("Edit settings", "Edit tags", "Edit policy", "Delete queue"):
        expect(console.role("button", name)).to_be_disabled()


def test_copy_as_manifest(console, sqs):
    queue = sqs.new_queue(VisibilityTimeout=45)
    console.go_to(queue.name).press("Copy as manifest")
    console.press("Copy")
    console.sees("Copied the manifest.")
    manifest = yaml.safe_load(console.clipboard())
    assert (manifest["kind"], manifest["metadata"]["name"]) == ("Queue", queue.name)
    assert manifest["spec"]["visibilityTimeout"] in (45, "45s")


def test_charts_show_the_brokers_history_and_end_with_the_present(console, queue):
    queue.fill(["a", "b", "c"])
    eventually(lambda: queue.own_call("GetQueueHistory")["Samples"][-1]["Available"] == 3)
    queue.take()
    console.go_to(queue.name)
    depth = console.role("slider", "Messages over time")
    expect(depth.locator(".line")).to_have_count(3)
    expect(depth).to_have_attribute("aria-valuetext", "Latest, Available 2, In flight 1, Delayed 0")
    readings = []
    for _ in range(int(depth.get_attribute("aria-valuemax"))):
        depth.press("ArrowLeft")
        readings.append(depth.get_attribute("aria-valuetext"))
    assert any(re.fullmatch(r"\d+:\d\d.*, Available 3, In flight 0, Delayed 0", text) for text in readings), readings


def test_replicas_are_shown_through_failures(tmp_path, visit):
    with Cluster(tmp_path) as cluster:
        cluster.found(3)
        leader, (watched, other) = cluster.roles()
        console = visit(watched.endpoint, "/broker").sign_in(ROOT_KEY)
        console.meets_refusals = True
        expect(console.fact("Health")).to_have_text("Healthy")
        expect(console.role("progressbar", "Disk used")).to_have_count(3)
        other.kill()
        expect(console.fact("Health")).to_have_text("Degraded")
        expect(console.role("region", other.control)).to_contain_text("Unreachable")
        leader.kill()
        console.page.reload()
        expect(console.fact("Health")).to_have_text("No majority")
        watched.kill()
        console.sees("Not up to date, and still trying. The broker does not answer.")
        for replica in cluster.replicas:
            replica.start()
        expect(console.fact("Health")).to_have_text("Healthy")
        expect(console.role("alert")).to_have_count(0)
