"""A wall clock that jumps, while the monotonic clock goes on as ever."""

import time

import pytest

from harness import REPO, Stopwatch
from harness.operations import cannot_run_here
from harness.queue import bodies

DAY = 86_400


@pytest.fixture
def set_clock(tmp_path):
    def set_to(seconds_ahead: int):
        (tmp_path / "draft").write_text(f"{seconds_ahead:+}\n")
        (tmp_path / "draft").replace(tmp_path / "clock")

    set_to(0)
    return set_to


@pytest.fixture
def broker(new_broker, set_clock, tmp_path):
    library = next((REPO / "target/faketime").rglob("libfaketimeMT.so.1"), None)
    if not library:
        cannot_run_here("libfaketime is missing: tests/setup installs it on Debian and Ubuntu")
    variables = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "clock"),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    # A signature would be too old or too new.
    return new_broker("--no-auth", variables=variables).start()


@pytest.mark.parametrize("jump", [30 * DAY, -30 * DAY], ids=["forwards", "back"])
@pytest.mark.parametrize("when", ["running", "stopped", "crashed"])
def test_a_jump_expires_nothing_and_freezes_nothing(broker, set_clock, jump, when):
    held, brief, stamped = (broker.client().new_queue() for _ in range(3))
    held.fill(["hidden", "waiting"])
    held.take(hide=3600)
    brief.send("returns")
    clock = Stopwatch()
    brief.take(hide=2)
    if when != "running":
        broker.kill() if when == "crashed" else broker.stop()
    set_clock(jump)
    sqs = (broker if broker.process else broker.start()).client()
    held, brief, stamped = (queue.through(sqs) for queue in (held, brief, stamped))

    assert bodies(brief.wait()) == ["returns"]
    # Only the wall clock can say how long a broker was down, so a little of a jump forwards counts as downtime.
    assert clock.reached(2) or when != "running" and jump > 0
    assert held.counts() == (1, 1, 0)
    assert int(held.take()["Attributes"]["SentTimestamp"]) / 1000 == pytest.approx(time.time(), abs=600)

    clock = Stopwatch()
    stamped.send(DelaySeconds=1)
    (message,) = stamped.wait()
    assert clock.reached(1)
    assert int(message["Attributes"]["SentTimestamp"]) / 1000 == pytest.approx(time.time() + jump, abs=600)
