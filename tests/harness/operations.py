"""For tests of a broker in trouble."""

import os
from pathlib import Path

import pytest

from harness import PATIENCE
from harness.broker import Broker
from harness.errors import Kind, SqsError

UNAVAILABLE = Kind("com.amazon.coral.service#ServiceUnavailableException", "ServiceUnavailable", 503)


def cannot_run_here(reason: str):
    """CI must run everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def why_unavailable(queue, body="hello") -> str | None:
    """The text of the 503 that a send gets, if it gets one."""
    try:
        queue.send(body)
    except SqsError as error:
        assert error.status == 503
        return error.message or ""
    return None


def accepts(queue, body="hello") -> bool:
    return why_unavailable(queue, body) is None


def kernel_file(broker: Broker, name: str) -> str:
    return Path(f"/proc/{broker.process.pid}/{name}").read_text()


def last_words(broker: Broker, expected_status: int = 1) -> str:
    """Waits for a broker to stop by itself, with an error."""
    broker.process.communicate(timeout=PATIENCE)
    status, broker.process = broker.process.returncode, None
    assert status == expected_status, broker.log.read_text()
    return broker.log.read_text().splitlines()[-1]
