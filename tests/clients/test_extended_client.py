"""amazon-sqs-extended-client, with SeaweedFS as its S3."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from harness import LONG, REGION, eventually, installed
from harness.broker import ROOT_KEY

BUCKET = "payloads"


def reserve_port(reservations: ExitStack) -> int:
    """Bound but not listening: the kernel gives this port to nobody else, yet a server that asks for it can bind."""
    holder = reservations.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def remove_sockets(ports):
    """SeaweedFS puts these in /tmp, whatever its directory, and leaves them there when killed."""
    for port in ports:
        for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            path.unlink()


def accepts_objects(s3) -> bool:
    try:
        if not s3.list_buckets()["Buckets"]:
            s3.create_bucket(Bucket=BUCKET)
        s3.put_object(Bucket=BUCKET, Key="probe", Body=b"x" * 100_000)
        s3.delete_object(Bucket=BUCKET, Key="probe")
    except (BotoCoreError, ClientError):
        return False
    return True


@pytest.fixture
def s3_endpoint(broker, tmp_path):
    with ExitStack() as cleanup:
        parts = ["master", "volume", "filer", "s3"]
        ports = {f"{part}.port{kind}": reserve_port(cleanup) for part in parts for kind in ("", ".grpc")}
        cleanup.callback(remove_sockets, ports.values())
        options = ports | {
            "dir": tmp_path,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.minFreeSpace": 0,
            "s3": "true",
            "s3.port.iceberg": 0,
        }
        command = [installed("s3/bin/weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
        # SeaweedFS takes its own key from the AWS variables.
        server = cleanup.enter_context(subprocess.Popen(command, cwd=tmp_path, env=broker.aws_environment()))
        cleanup.callback(server.kill)
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        session = boto3.Session(ROOT_KEY.access_key, ROOT_KEY.secret_key, region_name=REGION)
        s3 = session.client("s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}, proxies={}))
        eventually(lambda: accepts_objects(s3))
        yield endpoint


def test_a_large_message_travels_through_s3(run, sqs, s3_endpoint):
    queue = sqs.new_queue(VisibilityTimeout=LONG)
    program = Path(__file__).parent / "programs/large_payloads.py"
    sizes = run(installed("venv/bin/python"), program, queue.url, BUCKET, AWS_ENDPOINT_URL_S3=s3_endpoint)
    assert sizes.split() == ["5", "3000000"]
    assert queue.counts() == (0, 0, 0)
