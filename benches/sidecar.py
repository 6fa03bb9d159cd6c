"""What the sidecar adds to a pod."""

import time
from collections.abc import Iterator
from pathlib import Path

from api_server import ApiServer
from deployment import Deployment, pod_grant
from sidecar import Sidecar

from benches.figures import Figure, memory_bytes
from harness import MIB

ROUND_TRIPS = 200


def idle_memory(home: Path) -> Iterator[Figure]:
    for name in ("api", "broker", "sidecar"):
        (home / name).mkdir()
    with ApiServer(home / "api") as api, Deployment(home / "broker", api) as deployment:
        deployment.prepare()
        deployment.launch().declare("jobs", pod_grant("worker", "Send", "Consume"))
        token = api.token("shop/worker")
        with Sidecar(home / "sidecar", deployment.first.https, deployment.certificate.ca, token) as sidecar:
            queue = sidecar.ready().client.queue("jobs")
            for _ in range(ROUND_TRIPS):
                queue.send("x" * 1024)
                queue.drain()
            time.sleep(2)
            yield Figure("Resident memory when idle", memory_bytes(sidecar, "VmRSS") / MIB, "MiB", at_most=15)
