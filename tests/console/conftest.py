from contextlib import ExitStack

import pytest
import yaml

pytest.register_assert_rewrite("browser")

from browser import CHROMIUM, Console, chromium  # noqa: E402

from harness.broker import ROOT_KEY, Broker, key_in, read_env_file  # noqa: E402
from harness.manifests import in_shop  # noqa: E402
from harness.operations import cannot_run_here  # noqa: E402


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        cannot_run_here("the console's tests need chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, new_broker):
    """Opens a broker's console, not yet signed in. It asks for `new_broker` so as to close before such brokers do."""
    with ExitStack() as tabs:
        yield lambda origin, at="/", **options: tabs.enter_context(Console(browser, origin, **options)).go(at)


@pytest.fixture
def console(visit, broker):
    """The shared broker's console, as root."""
    return visit(broker.endpoint).sign_in(ROOT_KEY)


@pytest.fixture
def sqs(broker):
    return broker.client()


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A broker with managed queues. `shop.key(name)` is an Identity's key. Each test uses its own queues."""

    def with_dead_letters(name, *actions):
        grants = [{"identity": f"{name}-mender", "actions": list(actions)}]
        yield in_shop("Queue", name, redrivePolicy={"deadLetterQueue": f"{name}-dlq", "maxReceiveCount": 1})
        yield in_shop("Queue", f"{name}-dlq", accessPolicy={"grants": grants}, tags={"team": "shop"})
        yield in_shop("Identity", f"{name}-mender")

    manifests = [
        *with_dead_letters("orders", "Inspect", "Redrive"),
        *with_dead_letters("refunds", "Inspect", "Redrive"),
        *with_dead_letters("mail", "Redrive"),
        *with_dead_letters("audit", "Send"),
        in_shop("Identity", "stranger"),
    ]
    home = tmp_path_factory.mktemp("shop")
    (home / "manifests.yaml").write_text(yaml.safe_dump_all(manifests))
    with Broker(home, "--queues", home / "manifests.yaml") as shop:
        shop.key = lambda name: key_in(read_env_file(shop.data / f"credentials/shop/{name}-identity.env"))
        yield shop.start()
