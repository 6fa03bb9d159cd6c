"""Headless Chromium, and a console in it that is watched for anything that must never happen."""

import shutil
from contextlib import contextmanager

from botocore.credentials import Credentials
from playwright.sync_api import Browser, Locator, expect, sync_playwright

from harness import PATIENCE, eventually

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# This machine, under a name that browsers do not trust as they trust localhost.
UNTRUSTED_HOST = "broker.test"

# The reply is read whole before it is held, so that the page's own timeout cannot end it.
HOLD_REPLY = """action => {
    const fetchNow = window.fetch;
    window.fetch = async (path, request) => {
        if (request.headers?.["x-amz-target"] !== `AmazonSQS.${action}`) return fetchNow(path, request);
        window.fetch = fetchNow;
        const reply = await fetchNow(path, request);
        const text = await reply.text();
        if (await new Promise(resolve => (window.endHold = resolve))) throw new TypeError("lost");
        return Object.assign(reply, { text: async () => text });
    };
}"""
END_HOLD = """async lost => {
    window.endHold(lost);
    delete window.endHold;
    await new Promise(resolve => setTimeout(resolve));
}"""

expect.set_options(timeout=1000 * PATIENCE)


@contextmanager
def chromium():
    """It can look up no name, so nothing can leave the machine."""
    flags = [f"--host-resolver-rules=MAP {UNTRUSTED_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["--no-proxy-server", "--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
        yield browser


class Console:
    """One browser tab. Its lookups go by role and label, as a screen reader's do, in the top dialog if one is open."""

    def __init__(self, browser: Browser, origin: str, **options):
        self.origin, self.requests, self.errors = origin, [], []
        self.context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        self.context.set_default_timeout(1000 * PATIENCE)
        self.page = self.context.new_page()
        self.context.on("request", lambda request: self.requests.append(request))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda line: line.type in ("error", "warning") and self.errors.append(line.text))
        # Set by a test whose calls are meant to fail, since Chromium logs each one that does.
        self.meets_refusals = False
        self.secrets = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        sent = [f"{request.url} {request.headers} {request.post_data}" for request in self.requests]
        self.context.close()
        assert [request.url for request in self.requests if not request.url.startswith(f"{self.origin}/")] == []
        assert not any(secret in text for secret in self.secrets for text in sent)
        tolerated = ("Failed to load resource",) if self.meets_refusals else ()
        assert [error for error in self.errors if not error.startswith(tolerated)] == []

    def go(self, fragment: str = "/") -> "Console":
        self.page.goto(f"{self.origin}/console/#{fragment}")
        return self

    def go_to(self, queue_name: str, tab: str = "") -> "Console":
        self.go(f"/queues/{queue_name}/{tab}".rstrip("/"))
        expect(self.page.locator(f".tabs [aria-current=true][href$='{queue_name}{tab and '/'}{tab}']")).to_be_visible()
        return self

    def offer(self, key: Credentials):
        self.secrets.append(key.secret_key)
        self.fill({"Access key ID": key.access_key, "Secret access key": key.secret_key})
        if key.token:
            self.page.get_by_text("Temporary credentials").click()
            self.fill({"Session token": key.token})
        self.press("Sign in")

    def sign_in(self, key: Credentials) -> "Console":
        self.offer(key)
        expect(self.page.get_by_role("navigation", name="Sections")).to_be_visible()
        return self

    @property
    def front(self) -> Locator:
        return self.page.locator("body:not(:has(dialog[open])), dialog[open]:last-of-type")

    def role(self, role: str, name: str | None = None) -> Locator:
        return self.front.get_by_role(role, name=name, exact=True)

    def field(self, label: str) -> Locator:
        return self.front.get_by_label(label, exact=True).last

    def fill(self, values: dict):
        for label, value in values.items():
            control = self.field(label)
            is_list = control.evaluate("control => control.matches('select')")
            control.select_option(label=value) if is_list else control.fill(str(value))

    def press(self, name: str):
        self.role("button", name).click()

    def submit(self, verb: str, values: dict | None = None):
        """Fills in the open dialog, and waits for it to close."""
        self.fill(values or {})
        self.press(verb)
        expect(self.page.locator("dialog")).to_have_count(0)

    def cancel(self):
        self.page.keyboard.press("Escape")
        expect(self.page.locator("dialog")).to_have_count(0)

    @contextmanager
    def late_reply(self, action: str, to_button: str, lost: bool = False):
        """Presses the button. The broker answers `action` before the block, and the page learns of that after it."""
        self.page.evaluate(HOLD_REPLY, action)
        self.press(to_button)
        eventually(lambda: self.page.evaluate("'endHold' in window"))
        yield
        self.page.evaluate(END_HOLD, lost)

    def sees(self, text: str):
        expect(self.front).to_contain_text(text, use_inner_text=True)

    def fact(self, name: str) -> Locator:
        """The value beside a label, in a row of tiles or a list of facts."""
        return self.front.locator(f"dt:text-is('{name}') + dd")

    @property
    def rows(self) -> Locator:
        return self.page.locator("tbody tr")

    @property
    def previews(self) -> Locator:
        return self.rows.locator("code")

    def choose(self, body: str):
        self.rows.filter(has_text=body).get_by_role("checkbox").check()

    def clipboard(self) -> str:
        """By pasting, which needs no permission and works on any origin."""
        scratch = self.context.new_page()
        scratch.set_content("<textarea></textarea>")
        scratch.locator("textarea").press("ControlOrMeta+V")
        text = scratch.locator("textarea").input_value()
        scratch.close()
        return text
