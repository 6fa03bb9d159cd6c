"""An S3-compatible store on the test cluster's node, where its pods can reach it."""

import contextlib

from harness import REGION
from harness.program import ROOT_VARIABLES
from harness.s3 import BUCKET, local_s3


class Store:
    def __init__(self, client):
        self.client = client

    def secret(self, name, passphrase):
        keys = {variable: ROOT_VARIABLES[variable] for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
        data = keys | {"AWS_REGION": REGION, "AWS_ENDPOINT_URL_S3": self.client.meta.endpoint_url}
        data["passphrase"] = passphrase
        return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}

    def names(self, folder):
        return [item["Key"] for item in self.client.list_objects_v2(Bucket=BUCKET, Prefix=folder).get("Contents", [])]


@contextlib.contextmanager
def running(address, folder):
    with local_s3(folder, address) as client:
        yield Store(client)
