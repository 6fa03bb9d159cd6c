"""Runs the programs that users deliver Queuewright with, and renders the chart with no cluster."""

import json
import os
import subprocess

import yaml

from harness import CHART, PATIENCE, REPO, installed, succeeded
from harness.broker import clean_environment


def tool(*command, stdin: str | None = None, **variables) -> subprocess.CompletedProcess:
    path = os.pathsep.join([str(installed("linters/bin")), str(installed("delivery/bin")), os.environ["PATH"]])
    environment = clean_environment() | {"PATH": path, "KUBECONFIG": os.devnull} | variables
    return subprocess.run(
        command, input=stdin, env=environment, cwd=REPO, capture_output=True, text=True, timeout=PATIENCE, check=False
    )


def helm_template(values: dict, *flags: str) -> subprocess.CompletedProcess:
    command = ["helm", "template", "qw", CHART, "--namespace=operators", "--values=-", *flags]
    return tool(*command, stdin=json.dumps(values))


def render(**values) -> list[dict]:
    return [item for item in yaml.safe_load_all(succeeded(helm_template(values))) if item]


def of_kind(objects, kind: str) -> list[dict]:
    return [item for item in objects if item["kind"] == kind]
