import json

import pytest

from harness.broker import Broker, read_env_file
from harness.cluster import Cluster
from harness.manifests import manifest
from harness.shell import Shell


@pytest.fixture
def sqs(broker):
    """One protocol is enough, since these tests are of the program."""
    return broker.client()


@pytest.fixture
def shell_for(tmp_path):
    """Makes a shell whose AWS_* variables lead to that broker as root, and whose home holds no settings."""
    return lambda broker: Shell(broker.aws_environment(), tmp_path).but(HOME=tmp_path, KUBECONFIG=tmp_path / "none")


@pytest.fixture
def shell(shell_for, broker):
    return shell_for(broker)


@pytest.fixture(scope="session")
def declared(tmp_path_factory):
    """A broker with the Queues jobs and jobs-dlq, and an Identity that may inspect and redrive the second."""
    home = tmp_path_factory.mktemp("declared")
    resources = [
        manifest("Queue", "jobs", redrivePolicy={"deadLetterQueue": "jobs-dlq", "maxReceiveCount": 1}),
        manifest(
            "Queue", "jobs-dlq", accessPolicy={"grants": [{"identity": "oncall", "actions": ["Inspect", "Redrive"]}]}
        ),
        manifest("Identity", "oncall"),
    ]
    (home / "all.yaml").write_text("\n---\n".join(map(json.dumps, resources)))
    with Broker(home, "--queues", home / "all.yaml") as broker:
        yield broker.start()


@pytest.fixture
def shell_as(shell_for, declared):
    """Makes a shell with the variables of one of those resources' Secrets."""
    return lambda secret: shell_for(declared).but(**read_env_file(declared.data / f"credentials/default/{secret}.env"))


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster
