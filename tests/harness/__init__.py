"""Starts brokers and talks to them. It knows SQS's protocols and the command line, and nothing of the inside."""

import subprocess
import time
import uuid
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
CHART = REPO / "charts/queuewright"
ACCOUNT = "000000000000"
REGION = "us-east-1"
MIB = 1 << 20
TRACE = "Root=1-67891233-abcdef012345678912345678;Parent=53995c3f42cd8ad8;Sampled=1"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# How long to wait for something that must happen. Only a failing test waits this long.
PATIENCE = 60
# A timeout or delay that no test outlasts, so that "still hidden" holds on the slowest machine.
LONG = 900


def installed(path: str) -> Path:
    """Something under target/ that tests/setup provides."""
    found = REPO / "target" / path
    assert found.exists(), f"{found} is missing: run tests/setup"
    return found


def unique(prefix: str = "q") -> str:
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


def eventually(probe, what: str = "a condition", patience: float = PATIENCE, pause: float = 0.05):
    """The first truthy result of `probe`."""
    deadline = time.monotonic() + patience
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what} after {patience} s"
        time.sleep(pause)
    return result


def succeeded(result: subprocess.CompletedProcess) -> str:
    """What a command that must succeed printed."""
    assert result.returncode == 0, f"{result.args}: {result.stdout}{result.stderr}"
    return result.stdout


def failed(result: subprocess.CompletedProcess) -> str:
    """Why a command that must fail did."""
    assert result.returncode > 0, f"{result.args}: {result.stdout}{result.stderr}"
    return result.stderr


class Stopwatch:
    """For lower bounds only: a slow machine makes things late, never early."""

    def __init__(self):
        self.started = time.monotonic()

    def reached(self, seconds: float) -> bool:
        return time.monotonic() - self.started >= seconds - 0.01  # The broker counts whole milliseconds.


def brokers_millis() -> int:
    """The least that a broker's clock shows now. It counts from a whole millisecond, so it can be one behind."""
    return int(time.time() * 1000) - 1


def let_broker_notice():
    """A pause for what no call can show: that a poll has begun to wait, or that its client has gone."""
    time.sleep(0.5)
