"""The `queuewright` verbs that run to an end."""

import json
import subprocess

from harness import PATIENCE, failed, succeeded
from harness.broker import BINARY, ROOT_KEY, clean_environment

ROOT_VARIABLES = {"AWS_ACCESS_KEY_ID": ROOT_KEY.access_key, "AWS_SECRET_ACCESS_KEY": ROOT_KEY.secret_key}


def launch(*arguments, **variables) -> subprocess.Popen:
    environment = clean_environment() | {"AWS_EC2_METADATA_DISABLED": "true"} | variables
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([BINARY, *map(str, arguments)], env=environment, text=True, **streams)


def outcome(*arguments, patience: float = 2 * PATIENCE, **variables) -> subprocess.CompletedProcess:
    with launch(*arguments, **variables) as process:
        try:
            output, errors = process.communicate(timeout=patience)
        finally:
            process.kill()
    assert "panicked" not in errors, errors
    return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


def queuewright(*arguments, **options) -> str:
    return succeeded(outcome(*arguments, **options))


def refusal(*arguments, **options) -> str:
    return failed(outcome(*arguments, **options))


def bench_arguments(*brokers, **flags) -> list[str]:
    """`fifo_groups=4` becomes `--fifo-groups=4`."""
    flags = {"endpoint": ",".join(broker.endpoint for broker in brokers), "output": "json"} | flags
    return ["bench", *(f"--{name.replace('_', '-')}={value}" for name, value in flags.items())]


def bench(*brokers, patience: float = 2 * PATIENCE, variables=None, **flags) -> dict:
    variables = ROOT_VARIABLES | (variables or {})
    return json.loads(queuewright(*bench_arguments(*brokers, **flags), patience=patience, **variables))
