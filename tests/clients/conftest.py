import subprocess

import pytest

from harness import PATIENCE


@pytest.fixture
def sqs(broker):
    """For setting up and checking. Each real client chooses its own protocol."""
    return broker.client()


@pytest.fixture
def run(broker):
    """Runs a client program against the broker, and returns what it printed."""

    def run_program(*command, status=0, cwd=None, **variables):
        environment = broker.aws_environment() | variables
        result = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=2 * PATIENCE)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stderr if status else result.stdout

    return run_program
