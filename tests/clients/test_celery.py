"""A Celery worker, which creates its queue and signs its own receives."""

import subprocess
from pathlib import Path

from harness import PATIENCE, eventually, installed, unique

PROGRAMS = Path(__file__).parent / "programs"


def test_a_worker_retries_tasks_until_they_succeed(broker, sqs, run, tmp_path):
    attempts, name = tmp_path / "attempts", unique()
    attempts.touch()
    variables = {"QUEUE_NAME": name, "ATTEMPTS_FILE": str(attempts)}
    run(installed("venv/bin/python"), "celery_tasks.py", cwd=PROGRAMS, **variables)
    queue = sqs.queue(name)
    assert queue.counts() == (5, 0, 0)

    command = [installed("venv/bin/celery"), "--app", "celery_tasks", "worker", "--concurrency", "2"]
    worker = subprocess.Popen(command, cwd=PROGRAMS, env=broker.aws_environment() | variables)
    try:
        eventually(lambda: len(attempts.read_text().split()) >= 15 and queue.counts() == (0, 0, 0))
    finally:
        worker.terminate()
        worker.wait(PATIENCE)
    assert sorted(attempts.read_text().split()) == [f"{number}:{retry}" for number in range(5) for retry in range(3)]
