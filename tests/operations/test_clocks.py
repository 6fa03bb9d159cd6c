"""A wall clock that jumps, while the monotonic clock goes on as ever."""

import time

import pytest

from harness import Stopwatch
from harness.clock import WallClock
from harness.queue import bodies

DAY = 86_400


@pytest.fixture
def wall_clock(tmp_path):
    return WallClock(tmp_path)


@pytest.fixture
def broker(new_broker, wall_clock):
    # A signature would be too old or too new.
    return new_broker("--no-auth", variables=wall_clock.variables).start()


@pytest.mark.parametrize("jump", [30 * DAY, -30 * DAY], ids=["forwards", "back"])
@pytest.mark.parametrize("when", ["running", "stopped", "crashed"])
def test_a_jump_expires_nothing_and_freezes_nothing(broker, wall_clock, jump, when):
    held, brief, stamped = (broker.client().new_queue() for _ in range(3))
    held.fill(["hidden", "waiting"])
    held.take(hide=3600)
    brief.send("returns")
    clock = Stopwatch()
    brief.take(hide=2)
    if when != "running":
        broker.kill() if when == "crashed" else broker.stop()
    wall_clock.set(jump)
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
