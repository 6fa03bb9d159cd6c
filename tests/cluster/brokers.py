"""For tests of a declared Broker, which is called `main`."""

import contextlib
import socket
import ssl

from kube import conditions, eventually, manifest, run

MAIN = {"name": "main"}
BACKUP = {"schedule": "0 0 1 1 *", "destination": "s3://bucket/main", "secretName": "store"}
BACKUP_SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "store"}, "stringData": {"passphrase": "p"}}


def start(space, **spec):
    """Broker `main` with Queue `jobs`, which holds one message."""
    space.apply(manifest("Broker", "main", **spec), manifest("Queue", "jobs", brokerRef=MAIN))
    space.wait("Queue", "jobs")
    queue = space.sqs("jobs-queue")
    queue.send("kept")
    return queue


def settled(space, replicas, broker="main"):
    def probe():
        status = space.wait("Broker", broker)["status"]
        pods = space.broker_pods(broker).values()
        return status["readyReplicas"] == len(pods) == replicas and all(pods) and status.get("leader") and status

    return eventually(probe, f"{replicas} replicas")


def edit(space, reason="Ready", **spec):
    """Returns the status once it gives this reason for the edit."""
    space.patch("Broker", "main", {"spec": spec})
    return space.wait("Broker", "main", reason)["status"]


def message(space, reason):
    return conditions(space.wait("Broker", "main", reason))["Ready"]["message"]


def runs(space):
    """What tells each run of each pod's program from the next."""
    return {pod["metadata"]["name"]: pod["status"]["containerStatuses"][0]["containerID"] for pod in space.list("Pod")}


@contextlib.contextmanager
def unreachable(space, pod):
    """Drops what other pods send to this one. Its probes still pass."""
    address = space.get("Pod", pod)["status"]["podIP"]
    chain = f"chain forward {{ type filter hook forward priority -10; ip daddr {address} drop; }}"
    run("nft", "-f-", stdin=f"table ip unreachable {{\n{chain}\n}}\n")
    try:
        yield
    finally:
        run("nft", "delete", "table", "ip", "unreachable")


def trusts(ca, host, name=None):
    """By the rules that Python applies by default from 3.13."""
    context = ssl.create_default_context(cadata=ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        with (
            socket.create_connection((host, 9443), 20) as plain,
            context.wrap_socket(plain, server_hostname=name or host),
        ):
            return True
    except OSError:
        return False
