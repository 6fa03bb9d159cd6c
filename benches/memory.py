"""What stored messages and deduplication ids take in memory, and what a large backlog does to a restart."""

import time
from collections.abc import Iterator
from pathlib import Path

from benches.figures import Figure, cpu_seconds, memory_bytes, seconds_to_serve
from harness import MIB, eventually
from harness.broker import Broker
from harness.operations import accepts
from harness.program import ROOT_VARIABLES, bench, bench_arguments, launch

BACKLOG = 10_000_000
IDS = 6_000_000
BODY_BYTES = 100
DEDUPLICATION_SECONDS = 300
LIMIT_MIB = 96


def settled_memory(broker: Broker) -> int:
    time.sleep(3)
    return memory_bytes(broker)


def backlog(home: Path) -> Iterator[Figure]:
    with Broker(home) as broker:
        queue = broker.start().client().new_queue()
        empty = memory_bytes(broker)
        bench(broker, queue=queue.name, consumers=0, producers=64, size=BODY_BYTES, messages=BACKLOG, patience=3600)
        full, most = settled_memory(broker), memory_bytes(broker, "VmHWM")
        yield Figure("Memory a message, 10 million stored", (full - empty) / BACKLOG, "bytes", at_most=64)
        yield Figure("The same at its peak", (most - empty) / BACKLOG, "bytes", at_most=64)
        broker.kill()
        yield Figure(
            "From start to first receive, after a crash", seconds_to_serve(broker, queue.name), "s", at_most=30
        )
        stopping = time.monotonic()
        broker.stop()
        yield Figure("A clean stop", time.monotonic() - stopping, "s")
        yield Figure("From start to first receive, after that", seconds_to_serve(broker, queue.name), "s", at_most=5)
        yield Figure("CPU time of that start", cpu_seconds(broker), "s")
        assert sum(queue.through(broker.client()).counts()) == BACKLOG


def deduplication(home: Path) -> Iterator[Figure]:
    with Broker(home) as broker:
        # This fills the log's cache and the connections' buffers, which do not grow with the ids.
        bench(broker.start(), size=BODY_BYTES, messages=IDS // 10)
        before = settled_memory(broker)
        report = bench(broker, queue="ids.fifo", fifo_groups=1024, size=BODY_BYTES, messages=IDS, patience=3600)
        assert report["seconds"] < DEDUPLICATION_SECONDS - 10, "some ids expired before they were measured"
        yield Figure("Memory an id, 6 million remembered", (settled_memory(broker) - before) / IDS, "bytes", at_most=64)


def limit(home: Path) -> Iterator[Figure]:
    with Broker(home, "--memory-limit-mib", LIMIT_MIB) as broker:
        queue = broker.start().client().new_queue()
        arguments = bench_arguments(broker, queue=queue.name, consumers=0, size=BODY_BYTES, messages=BACKLOG)
        with launch(*arguments, **ROOT_VARIABLES) as filler:
            try:
                while accepts(queue):
                    assert filler.poll() is None, "the limit was never reached"
                    time.sleep(0.05)
            finally:
                filler.kill()
        yield Figure(f"Stored when sends are first refused, under {LIMIT_MIB} MiB", queue.counts()[0], "messages")
        yield Figure("Peak resident memory", memory_bytes(broker, "VmHWM") / MIB, "MiB", at_most=LIMIT_MIB)
        queue.PurgeQueue()
        purged = time.monotonic()
        eventually(lambda: accepts(queue))
        yield Figure("From a purge until sends are accepted", time.monotonic() - purged, "s")
