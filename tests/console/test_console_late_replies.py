"""A reply that comes after its dialog was closed leaves the page that is showing alone."""

from playwright.sync_api import expect

from harness import unique


def test_a_manifest_does_not_open_after_signing_out(console, queue):
    with console.go_to(queue.name).late_reply("GetQueueManifest", "Copy as manifest"):
        console.cancel()
        console.press("Sign out")
    assert queue.name not in console.page.content()


def test_deleting_a_queue_does_not_leave_another_page(console, queue):
    console.meets_refusals = True  # A refresh may be under way as the queue goes.
    console.go_to(queue.name, "settings").press("Delete queue")
    console.fill({"Type the queue's name to confirm": queue.name})
    with console.late_reply("DeleteQueue", "Delete"):
        console.go("/broker")
        expect(console.page.locator("dialog")).to_have_count(0)
    assert console.page.evaluate("location.hash") == "#/broker"


def test_creating_a_queue_does_not_leave_another_page(console):
    console.go().press("Create queue")
    console.fill({"Name": unique()})
    with console.late_reply("CreateQueue", "Create"):
        console.cancel()
    assert console.page.evaluate("location.hash") == "#/"


def test_a_queue_is_not_created_once_its_dialog_is_closed(console):
    console.press("Create queue")
    console.fill({"Name": unique()})
    with console.late_reply("ListQueues", "Create"):
        console.cancel()
    console.go("/broker").sees("Health")
    assert "AmazonSQS.CreateQueue" not in [request.headers.get("x-amz-target") for request in console.requests]


def test_deleting_a_message_does_not_close_the_view_of_another(console, queue):
    queue.fill(["deleted", "viewed"])
    console.go_to(queue.name, "messages").choose("deleted")
    console.press("Delete")
    with console.late_reply("RemoveMessages", "Delete"):
        console.cancel()
        console.previews.last.click()
    expect(console.previews).to_have_text(["viewed"])
    expect(console.role("group", "Body")).to_have_text("viewed")
