"""Signing in and out, and what a key with few rights is shown."""

import hashlib
import hmac
import random
import time
from urllib.parse import quote

import pytest
from api_server import ApiServer
from botocore.credentials import Credentials
from browser import UNTRUSTED_HOST, Console
from deployment import Deployment, grant, pod_grant
from playwright.sync_api import expect

from harness import shell
from harness.broker import ROOT_KEY


def stored(console) -> str:
    return console.page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")


def test_a_wrong_key_or_secret_is_named_and_a_right_one_then_works(visit, broker):
    console = visit(broker.endpoint)
    console.meets_refusals = True
    for key, why in [
        (Credentials("AKIAUNKNOWN", "some-secret"), "does not know this access key"),
        (Credentials(ROOT_KEY.access_key, "some-secret"), "secret does not match"),
        (Credentials("ключ", "some-secret"), "only ASCII characters"),
    ]:
        console.offer(key)
        expect(console.role("alert")).to_contain_text(why)
    console.sign_in(Credentials(f" {ROOT_KEY.access_key} ", f"{ROOT_KEY.secret_key} "))


def test_a_sign_in_survives_a_reload_without_the_secret_and_ends_on_signing_out(visit, broker, queue):
    console = visit(broker.endpoint, f"/queues/{queue.name}").sign_in(ROOT_KEY)
    console.page.reload()
    expect(console.role("heading", queue.name)).to_be_visible()
    assert ROOT_KEY.access_key in stored(console) and ROOT_KEY.secret_key not in stored(console)
    console.press("Sign out")
    assert stored(console) == '[{},{},""]' and queue.name not in console.page.content()
    console.page.reload()
    expect(console.role("heading", "Sign in")).to_be_visible()


@pytest.mark.parametrize("failing", ["/", "/console/broker.json"])
def test_a_reload_that_the_broker_fails_offers_to_try_again_or_sign_out(console, failing):
    console.meets_refusals = True

    def reload_behind_a_broken_proxy():
        console.page.route(console.origin + failing, lambda route: route.fulfill(status=502))
        console.page.reload()
        console.sees("Still signed in")
        console.sees("status 502")
        console.page.unroute_all(behavior="wait")

    reload_behind_a_broken_proxy()
    console.press("Try again")
    expect(console.role("heading", "Queues")).to_be_visible()
    reload_behind_a_broken_proxy()
    console.press("Sign out")
    expect(console.role("heading", "Sign in")).to_be_visible()
    assert stored(console) == '[{},{},""]'


def test_a_bad_key_in_the_address_leaves_no_earlier_key_behind_the_form(console):
    console.go("key=not%20a%20key&secret=x").sees("only ASCII characters")
    assert stored(console) == '[{},{},""]'


def test_a_key_in_the_address_signs_in_and_is_removed(visit, new_broker):
    key = Credentials("local", "a+b/c&d=é" * 20)
    broker = new_broker("--region", "eu-north-1", root_key=key).start()
    broker.client().but(region="eu-north-1").new_queue("jobs")
    console = visit(broker.endpoint, f"key=local&secret={quote(key.secret_key)}&queue=jobs")
    expect(console.fact("Available")).to_have_text("0")
    assert console.page.url == f"{broker.endpoint}/console/#/queues/jobs"
    console.page.go_back()
    assert console.page.url == "about:blank"


def test_plain_http_under_another_name_signs_and_copies(visit, broker, queue):
    console = visit(broker.endpoint.replace("127.0.0.1", UNTRUSTED_HOST)).sign_in(ROOT_KEY).go_to(queue.name)
    assert console.page.evaluate("[crypto.subtle, navigator.clipboard]") == [None, None]
    console.press("Send message")
    console.submit("Send", {"Body": "héllo 🙂"})
    assert queue.take()["Body"] == "héllo 🙂"
    console.press("Copy the ARN")
    assert console.clipboard() == queue.arn


def test_our_hashes_agree_with_pythons_at_every_length_around_a_block(visit, broker):
    texts = ["".join(random.Random(size).choices("abc", k=size)) for size in [*range(200), 1 << 20]] + ["é🙂" * 30]
    script = """async texts => {
        const { hex } = await import("./api/encoding.js");
        const { hmac, sha256 } = await import("./api/sha256.js");
        return texts.map(text => [hex(sha256(text)), hex(hmac(text, "signed"))]);
    }"""
    expected = [
        [hashlib.sha256(key).hexdigest(), hmac.digest(key, b"signed", "sha256").hex()] for key in map(str.encode, texts)
    ]
    assert visit(broker.endpoint).page.evaluate(script, texts) == expected


def test_a_browser_clock_that_is_wrong_or_jumps_does_no_harm(visit, broker, queue):
    queue.send()
    console = visit(broker.endpoint)
    console.page.clock.set_system_time(time.time() - 400 * 86_400)
    console.sign_in(ROOT_KEY).go_to(queue.name, "messages")
    expect(console.rows).to_contain_text("s ago")
    console.meets_refusals = True
    console.page.clock.set_system_time(time.time() + 9 * 86_400)
    console.press("Send message")
    console.submit("Send", {"Body": "later"})
    assert queue.counts() == (2, 0, 0)


def test_no_auth_needs_no_sign_in_and_says_so(visit, new_broker):
    console = visit(new_broker("--no-auth", root_key=None).start().endpoint)
    console.sees("No sign-in: --no-auth")
    console.sees("No queues yet")
    console.press("Create the first queue")
    console.submit("Create", {"Name": "first"})
    expect(console.role("heading", "first")).to_be_visible()


@pytest.mark.parametrize("flags", [[], ["--no-auth"]])
def test_the_link_from_the_console_command_signs_in(browser, new_broker, tmp_path, flags):
    broker = new_broker(*flags).start()
    queue = broker.client().new_queue()
    with (
        shell.console(shell.Shell(broker.aws_environment(), tmp_path)) as (_, link, relay),
        Console(browser, relay.endpoint) as console,
    ):
        console.page.goto(link)
        console.role("link", queue.name).click()
        console.page.reload()
        console.press("Send message")
        console.submit("Send", {"Body": "relayed"})
    assert queue.take()["Body"] == "relayed"


@pytest.fixture
def deployment(tmp_path_factory):
    with ApiServer(tmp_path_factory.mktemp("api")) as api, Deployment(tmp_path_factory.mktemp("own"), api) as one:
        one.prepare()
        yield one.launch()


def test_a_session_token_works_over_https_and_an_ended_key_is_signed_out(deployment, visit):
    key = deployment.identity("viewer")
    deployment.declare("jobs", pod_grant("worker", "Send"), grant("viewer", "Inspect"))
    console = visit(deployment.first.https, ignore_https_errors=True)
    console.sign_in(deployment.session("worker")).go_to("jobs")
    console.sees("serviceaccount/shop/worker")
    console.press("Send message")
    console.submit("Send", {"Body": "from a pod"})
    console.press("Sign out")

    console.sign_in(key).go_to("jobs", "messages")
    expect(console.previews).to_have_text(["from a pod"])
    console.meets_refusals = True
    deployment.delete_identity("viewer")
    expect(console.role("alert")).to_contain_text("it has been ended")
    assert "from a pod" not in console.page.content()


def test_what_a_key_may_not_do_is_explained_and_never_attempted(visit, shop):
    shop.client().queue("refunds-dlq").send()
    console = visit(shop.endpoint).sign_in(shop.key("refunds-mender")).go_to("refunds-dlq", "messages")
    console.choose("hello")
    for name, why in [
        ("Send message", "lacks sqs:SendMessage on this queue. The Send grant gives it."),
        ("Purge", "lacks sqs:PurgeQueue"),
        ("Delete", "lacks sqs:RemoveMessages"),
    ]:
        expect(console.role("button", name)).to_be_disabled()
        console.role("button", name).press("Enter")
        console.sees(why)
    console.go_to("refunds-dlq", "poll").sees("The Consume grant gives it")
    console.go_to("refunds-dlq", "settings").sees("team")
    console.go_to("refunds-dlq").sees("on failure")
    console.role("link", "refunds").click()
    console.sees("this key has no rights on it")
    console.go("/broker").sees("sqs:DescribeBroker")
    console.press("Sign out")
    console.sign_in(shop.key("stranger")).sees("No queues for this key")


def test_a_key_that_cannot_see_sources_is_not_told_that_there_are_no_dead_letters(visit, shop):
    audit = shop.client().queue("audit")
    audit.send()
    audit.fail_all()
    console = visit(shop.endpoint).sign_in(shop.key("audit-mender"))
    expect(console.fact("Dead letters")).to_have_text("Unknown")
    console.press("Dead-letter")
    console.sees("may not be told which queues take dead letters")
    console.go_to("audit-dlq", "redrive").sees("This key may not redrive")


def test_the_redrive_grant_alone_can_redrive_all(visit, shop):
    mail = shop.client().queue("mail")
    mail.fill(["a", "b"])
    mail.fail_all()
    console = visit(shop.endpoint).sign_in(shop.key("mail-mender"))
    console.go_to("mail-dlq", "messages").sees("The Inspect grant gives it")
    console.go_to("mail-dlq", "redrive").press("Redrive all")
    console.submit("Start")
    console.sees("2 of 2 moved")
    assert mail.counts() == (2, 0, 0)
