"""SeaweedFS, as a local S3 with one bucket."""

import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from harness import REGION, eventually, installed
from harness.broker import ROOT_KEY, clean_environment
from harness.ports import reserve_port
from harness.program import ROOT_VARIABLES

BUCKET = "payloads"


def _remove_sockets(ports):
    """SeaweedFS puts these in /tmp, whatever its directory, and leaves them there when killed."""
    for port in ports:
        for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            path.unlink()


def _accepts_objects(s3) -> bool:
    try:
        if not s3.list_buckets()["Buckets"]:
            s3.create_bucket(Bucket=BUCKET)
        s3.put_object(Bucket=BUCKET, Key="probe", Body=b"x" * 100_000)
        s3.delete_object(Bucket=BUCKET, Key="probe")
    except (BotoCoreError, ClientError):
        return False
    return True


@contextmanager
def local_s3(home: Path, address: str = "127.0.0.1"):
    """Yields a boto3 client. The store's key is the brokers' root key."""
    with ExitStack() as cleanup:
        parts = ["master", "volume", "filer", "s3"]
        ports = {f"{part}.port{kind}": reserve_port(cleanup) for part in parts for kind in ("", ".grpc")}
        cleanup.callback(_remove_sockets, ports.values())
        options = ports | {
            "ip": address,
            "ip.bind": address,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.minFreeSpace": 0,
            "s3": "true",
            "s3.port.iceberg": 0,
        }
        command = [installed("s3/bin/weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
        environment = clean_environment() | ROOT_VARIABLES | {"AWS_EC2_METADATA_DISABLED": "true"}
        session = boto3.Session(ROOT_KEY.access_key, ROOT_KEY.secret_key, region_name=REGION)
        config = Config(retries={"max_attempts": 0}, proxies={})
        s3 = session.client("s3", endpoint_url=f"http://{address}:{ports['s3.port']}", config=config)

        def starts(folder: Path) -> bool:
            folder.mkdir()
            server = cleanup.enter_context(subprocess.Popen([*command, f"-dir={folder}"], cwd=folder, env=environment))
            cleanup.callback(server.kill)
            eventually(lambda: server.poll() is not None or _accepts_objects(s3))
            return server.poll() is None

        # Its master now and then crashes on a race of its own, as it elects itself.
        assert any(starts(home / f"seaweedfs-{attempt}") for attempt in range(5)), "SeaweedFS does not start"
        yield s3
