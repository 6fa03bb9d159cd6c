"""OpenTofu with the AWS provider. It takes minutes, because the provider waits for changes to settle."""

import json
import shutil
import subprocess
from pathlib import Path

from harness import installed


def test_create_plan_update_and_destroy(new_broker, tmp_path):
    broker = new_broker().start()
    sqs = broker.client()
    shutil.copy(Path(__file__).parent / "main.tf", tmp_path)
    # With only a mirror configured, no registry is contacted.
    settings = tmp_path / "tofurc"
    mirror = json.dumps(str(installed("opentofu/plugins")))
    settings.write_text(f"provider_installation {{\n  filesystem_mirror {{ path = {mirror} }}\n}}\n")
    environment = broker.aws_environment() | {"TF_CLI_CONFIG_FILE": str(settings), "TF_VAR_endpoint": broker.endpoint}

    def tofu(*arguments):
        command = [installed("opentofu/bin/tofu"), *arguments, "-no-color", "-input=false"]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=600)

    tofu("init")
    for team, timeout, receives in [("shop", 45, 3), ("billing", 90, 5)]:
        variables = [f"-var=team={team}", f"-var=visibility_timeout={timeout}", f"-var=max_receives={receives}"]
        tofu("apply", "-auto-approve", *variables)
        tofu("plan", "-detailed-exitcode", *variables)  # Fails unless the plan is empty.
        orders = sqs.queue("orders.fifo")
        found = orders.attributes()
        assert found["VisibilityTimeout"] == str(timeout)
        assert json.loads(found["RedrivePolicy"]) == sqs.queue("orders-dlq.fifo").as_target(receives)
        assert json.loads(found["Policy"])["Statement"][0]["Sid"] == team
        assert orders.ListQueueTags() == {"Tags": {"team": team}}

    tofu("destroy", "-auto-approve", *variables)
    assert sqs.ListQueues() == {}
