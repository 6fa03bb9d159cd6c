"""Replicas as plain processes, set up by `queuewright cluster` as docs/replication.md says."""

import json
import shutil
import signal
import ssl
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

from harness import PATIENCE, eventually
from harness.broker import Broker
from harness.ports import reserve_port
from harness.program import queuewright, refusal


class Replica(Broker):
    """Its ports last across restarts, and `start` does not wait, since it cannot be ready without the others."""

    def __init__(self, home: Path, secrets: Path, reservations: ExitStack, *flags):
        home.mkdir()
        self.secrets, self.keyring = secrets, Path(shutil.copy(secrets / "keyring", home))
        self.listen, self.control = (f"127.0.0.1:{reserve_port(reservations)}" for _ in range(2))
        cluster_flags = ["--control-listen", self.control, "--control-tls-dir", secrets]
        super().__init__(home, *cluster_flags, "--keyring", self.keyring, *flags)
        self.endpoint = f"http://{self.listen}"

    def start(self) -> "Replica":
        invocation = self._invocation()
        invocation["args"][invocation["args"].index("--listen") + 1] = self.listen
        with self.log.open("a") as log:
            self.process = subprocess.Popen(**invocation, stdout=log, stderr=log)
        return self

    def stop(self):
        assert self._end(signal.SIGTERM)[0] == 0, self.log.read_text()

    def lose(self):
        """The process and its volume."""
        self.kill()
        shutil.rmtree(self.data)

    def is_ready(self) -> bool:
        try:
            with closing(HTTPConnection(self.listen, timeout=PATIENCE)) as connection:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
        except OSError:
            return False

    def call(self, path: str, body=None, certificate_from: Path | None = None):
        """A call on the control port, with the certificate in that folder, if any."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(self.secrets / "ca.crt")
        if certificate_from:
            context.load_cert_chain(certificate_from / "tls.crt", certificate_from / "tls.key")
        with closing(HTTPSConnection(self.control, context=context, timeout=PATIENCE)) as connection:
            connection.request("POST", path, json.dumps(body))
            return json.load(connection.getresponse())

    def status(self) -> dict:
        """Empty while it does not answer."""
        try:
            return self.call("/v1/status", certificate_from=self.secrets)
        except OSError:
            return {}


class Cluster(ExitStack):
    def __init__(self, home: Path, *flags):
        super().__init__()
        self.home, self.flags, self.secrets = home, flags, home / "secrets"
        self.replicas: list[Replica] = []
        self.run("secrets")

    def add(self, count: int) -> list[Replica]:
        """Empty replicas, which answer on their control ports."""
        for _ in range(count):
            replica = Replica(self.home / f"replica-{len(self.replicas)}", self.secrets, self, *self.flags)
            self.replicas.append(self.enter_context(replica).start())
        for replica in self.replicas[-count:]:
            eventually(replica.status)
        return self.replicas[-count:]

    def found(self, count: int) -> list[Replica]:
        replicas = self.add(count)
        self.run("init", *replicas)
        return replicas

    def roles(self) -> tuple[Replica, list[Replica]]:
        """The leader and its followers, from one look in which every running replica serves under that leader."""

        def agreed():
            seen = {replica: replica.status() for replica in self.replicas if replica.process}
            if not all(status.get("ready") and status["in_touch"] for status in seen.values()):
                return None
            leaders, followers = ([one for one in seen if seen[one]["role"] == role] for role in ("Leader", "Follower"))
            if len(leaders) != 1 or len(followers) != len(seen) - 1:
                return None
            is_followed = all(seen[one]["leader_id"] == seen[leaders[0]]["node_id"] for one in followers)
            return (leaders[0], followers) if is_followed else None

        return eventually(agreed, "a leader that every running replica is in touch with")

    def leader(self) -> Replica:
        return self.roles()[0]

    def followers(self) -> list[Replica]:
        return self.roles()[1]

    def _arguments(self, verb: str, words) -> list:
        addresses = [word.control if isinstance(word, Replica) else word for word in words]
        return ["cluster", verb, "--control-tls-dir", self.secrets, *addresses]

    def run(self, verb: str, *words) -> str:
        return queuewright(*self._arguments(verb, words))

    def refusal(self, verb: str, *words) -> str:
        return refusal(*self._arguments(verb, words))
