"""compose.yaml, as Compose reads it, run against the real program with no container around it."""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from botocore.credentials import Credentials

from harness import PATIENCE, REPO, eventually, succeeded
from harness.broker import BINARY, clean_environment
from harness.client import Client
from harness.errors import UNKNOWN_KEY, refused
from harness.ports import reserve_port
from harness.tools import tool


def service(**variables):
    config = succeeded(tool("docker-compose", "--env-file=/dev/null", "config", "--format=json", **variables))
    return json.loads(config)["services"]["queuewright"]


def image_instruction(name):
    last_stage = (REPO / "Dockerfile").read_text().replace("\\\n", "").rsplit("\nFROM ", 1)[1]
    return re.search(rf"^{name} (.*)", last_stage, re.MULTILINE)[1]


class Container:
    """The service's command and environment, with its mounts and its published port moved to this machine's."""

    def __init__(self, service, volumes, port):
        self.service, self.address = service, f"127.0.0.1:{port}"
        [published] = service["ports"]
        self.moves = {f"0.0.0.0:{published['target']}": self.address}
        for mount in service["volumes"]:
            self.moves[mount["target"]] = str(volumes / mount["source"])
        variables = dict(pair.split("=", 1) for pair in shlex.split(image_instruction("ENV"))) | service["environment"]
        self.variables = {name: self.moved(value) for name, value in variables.items()}
        assert self.variables["QUEUEWRIGHT_LISTEN"] == self.address
        assert self.variables["QUEUEWRIGHT_DATA_DIR"].startswith(str(volumes))

    def moved(self, text):
        return next((new + text.removeprefix(old) for old, new in self.moves.items() if text.startswith(old)), text)

    def command(self, program, *arguments):
        assert program == "queuewright"
        return [BINARY, *map(self.moved, arguments)]

    def is_healthy(self):
        form, *command = self.service["healthcheck"]["test"]
        assert form == "CMD", "the image has no shell"
        return tool(*self.command(*command), **self.variables).returncode == 0

    @contextmanager
    def up(self):
        command = self.command(*json.loads(image_instruction("ENTRYPOINT")), *self.service["command"])
        with subprocess.Popen(command, env=clean_environment() | self.variables) as process:
            try:
                eventually(lambda: process.poll() is not None or self.is_healthy())
                assert process.poll() is None
                yield
            finally:
                process.terminate()
            assert process.wait(PATIENCE) == 0

    def client(self, key_id, secret):
        return Client(f"http://{self.address}", Credentials(key_id, secret))


@pytest.fixture
def container(tmp_path):
    with ExitStack() as ports:
        port = reserve_port(ports)
        yield lambda **variables: Container(service(**variables), tmp_path, port)


def test_the_port_is_published_on_loopback_alone():
    assert [(port["host_ip"], port["published"]) for port in service()["ports"]] == [("127.0.0.1", "9324")]


def test_the_service_serves_the_examples_and_keeps_messages_in_its_volume(container):
    first = container()
    assert not first.is_healthy()
    with first.up():
        sqs = first.client("local", "local-secret")
        sqs.queue("jobs").send("kept")
        from_another_service = sqs.but(host="queuewright:9324").GetQueueUrl(QueueName="jobs")
        assert from_another_service["QueueUrl"] == "http://queuewright:9324/000000000000/jobs"

    second = container(QUEUEWRIGHT_ROOT_ACCESS_KEY_ID="mine", QUEUEWRIGHT_ROOT_SECRET_ACCESS_KEY="my-secret")
    with second.up():
        assert second.client("mine", "my-secret").queue("jobs").take()["Body"] == "kept"
        with refused(UNKNOWN_KEY):
            sqs.ListQueues()
