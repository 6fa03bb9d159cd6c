"""The JavaScript v3 SDK with sqs-consumer, set up by environment variables alone."""

import json
import shutil
from pathlib import Path

import pytest

from harness import LONG, installed


@pytest.fixture
def project(tmp_path):
    """The program, beside the packages that it imports."""
    project = shutil.copytree(Path(__file__).parent / "node", tmp_path / "node")
    (project / "node_modules").symlink_to(installed("node/node_modules"))
    return project


@pytest.mark.parametrize("is_fifo", [False, True])
def test_a_consumer_works_off_jobs_and_retries_a_failure(run, sqs, project, is_fifo):
    queue = (sqs.new_fifo if is_fifo else sqs.new_queue)(VisibilityTimeout=LONG)
    deliveries = json.loads(run("node", "consume.js", queue.name, "héllo 😀", "flaky", "last", cwd=project))
    assert deliveries == ["héllo 😀:1", "flaky:1", "flaky:2", "last:1"]
    assert queue.counts() == (0, 0, 0)


def test_the_programs_types_check(run, project):
    options = "--noEmit --allowJs --checkJs --strict --skipLibCheck --module nodenext --types node"
    assert run("node_modules/.bin/tsc", *options.split(), "consume.js", cwd=project) == ""
