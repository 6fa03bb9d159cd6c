"""A real Prometheus, its promtool, and the chart's files for them."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlencode

import yaml

from harness import CHART, PATIENCE, eventually, installed, succeeded
from harness.metrics import fetch, metrics_address
from harness.operations import cannot_run_here
from harness.ports import reserve_port

RULE_FILES = sorted((CHART / "monitoring/alerts").glob("*.yaml"))
DASHBOARD = json.loads((CHART / "monitoring/dashboard.json").read_text())


def alerts_in(*documents: dict) -> dict:
    return {rule["alert"]: rule for document in documents for group in document["groups"] for rule in group["rules"]}


ALERTS = alerts_in(*(yaml.safe_load(file.read_text()) for file in RULE_FILES))


def program(name: str) -> Path:
    if not shutil.which("apt-get"):
        cannot_run_here("tests/setup takes Prometheus from apt-get")
    return installed(f"prometheus/usr/bin/{name}")


def promtool(*arguments, text: str = ""):
    command = [program("promtool"), *arguments]
    succeeded(subprocess.run(command, input=text, capture_output=True, text=True, timeout=PATIENCE))


@contextmanager
def prometheus(home: Path, brokers: dict[str, list]):
    """Scrapes each Broker's replicas, labelled as the chart's PodMonitor would. Yields a way to call its API."""
    targets = [
        {"targets": [metrics_address(one)], "labels": {"namespace": "shop", "broker": name, "pod": f"{name}-{number}"}}
        for name, replicas in brokers.items()
        for number, one in enumerate(replicas)
    ]
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": list(map(str, RULE_FILES)),
        "scrape_configs": [{"job_name": "queuewright", "static_configs": targets}],
    }
    (home / "settings.yaml").write_text(json.dumps(settings))
    with ExitStack() as stack:
        address = f"127.0.0.1:{reserve_port(stack)}"
        flags = ["--config.file=settings.yaml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        log = stack.enter_context((home / "prometheus.log").open("w"))
        process = stack.enter_context(subprocess.Popen([program("prometheus"), *flags], cwd=home, stderr=log))
        stack.callback(process.kill)

        def is_ready():
            assert process.poll() is None, (home / "prometheus.log").read_text()
            with suppress(URLError):
                return fetch(f"http://{address}/-/ready")

        eventually(is_ready)
        yield lambda path, **query: json.loads(fetch(f"http://{address}/api/v1/{path}?{urlencode(query)}"))["data"]
