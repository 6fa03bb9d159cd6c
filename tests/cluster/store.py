"""SeaweedFS as an S3-compatible store, on the test cluster's node, where its pods can reach it."""

import contextlib
import os
import subprocess
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from kube import ROOT, eventually

BUCKET = "backups"
PORTS = {"master.port": 7301, "volume.port": 7302, "filer.port": 7303, "s3.port": 7304}
KEYS = {"AWS_ACCESS_KEY_ID": "store-key", "AWS_SECRET_ACCESS_KEY": "store-secret", "AWS_REGION": "us-east-1"}


class Store:
    def __init__(self, address):
        self.endpoint = f"http://{address}:{PORTS['s3.port']}"
        session = boto3.Session(KEYS["AWS_ACCESS_KEY_ID"], KEYS["AWS_SECRET_ACCESS_KEY"], None, KEYS["AWS_REGION"])
        config = Config(retries={"max_attempts": 0}, proxies={})
        self.client = session.client("s3", endpoint_url=self.endpoint, config=config)

    def is_up(self):
        with contextlib.suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket=BUCKET)
        with contextlib.suppress(BotoCoreError, ClientError):
            return self.client.put_object(Bucket=BUCKET, Key="up", Body=bytes(1 << 16))

    def secret(self, name, passphrase):
        data = KEYS | {"AWS_ENDPOINT_URL_S3": self.endpoint, "passphrase": passphrase}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}

    def names(self, folder):
        return [item["Key"] for item in self.client.list_objects_v2(Bucket=BUCKET, Prefix=folder).get("Contents", [])]


@contextlib.contextmanager
def running(address, folder):
    settings = [f"-dir={folder}", f"-ip={address}", f"-ip.bind={address}", "-s3", "-s3.port.iceberg=0"]
    settings += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"]
    command = [ROOT / "target/s3/bin/weed", "server", *settings, *(f"-{name}={port}" for name, port in PORTS.items())]
    with subprocess.Popen(command, cwd=folder, env=os.environ | KEYS, stderr=subprocess.DEVNULL) as server:
        try:
            store = Store(address)
            eventually(store.is_up, "SeaweedFS to start")
            yield store
        finally:
            server.kill()
            # It makes one for each port and for that port's gRPC twin, 10000 higher.
            for socket in Path("/tmp").glob("seaweedfs-*730[1-4].sock"):
                socket.unlink()
