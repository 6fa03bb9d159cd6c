"""How long a client of a surviving replica waits when the leader goes."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

from benches.figures import Figure
from harness import PATIENCE, eventually
from harness.cluster import Cluster, Replica
from harness.errors import SqsError
from harness.queue import Queue

TRIALS = 7
SENDS_AFTERWARDS = 20


def longest_wait(cluster: Cluster, queue: Queue, end: Callable[[Replica], None]) -> float:
    """The longest gap between two acknowledged sends, from before the leader is ended until well after its exit."""
    leader, queue = cluster.leader(), queue.through(cluster.followers()[0].client())
    queue.send()
    acknowledged, left = [time.monotonic()], SENDS_AFTERWARDS
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(end, leader)
        while left:
            assert time.monotonic() < acknowledged[-1] + PATIENCE, "service never resumed"
            with suppress(SqsError):
                queue.send()
                acknowledged.append(time.monotonic())
                left -= ending.done()
        ending.result()
    eventually(leader.start().is_ready)
    return max(later - earlier for earlier, later in pairwise(acknowledged))


def failover(home: Path) -> Iterator[Figure]:
    with Cluster(home) as cluster:
        queue = cluster.found(3)[0].client().new_queue()
        for event, end, goal in [("is killed", Replica.kill, 3), ("hands over", Replica.stop, 0.5)]:
            waits = [longest_wait(cluster, queue, end) for _ in range(TRIALS)]
            yield Figure(f"Pause when the leader {event}, median", median(waits), "s")
            yield Figure(f"Pause when the leader {event}, worst of {TRIALS}", max(waits), "s", at_most=goal)
