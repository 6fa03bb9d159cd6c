"""amazon-sqs-extended-client, with SeaweedFS as its S3."""

from pathlib import Path

import pytest

from harness import LONG, installed
from harness.s3 import BUCKET, local_s3


@pytest.fixture
def s3_endpoint(tmp_path):
    with local_s3(tmp_path) as s3:
        yield s3.meta.endpoint_url


def test_a_large_message_travels_through_s3(run, sqs, s3_endpoint):
    queue = sqs.new_queue(VisibilityTimeout=LONG)
    program = Path(__file__).parent / "programs/large_payloads.py"
    sizes = run(installed("venv/bin/python"), program, queue.url, BUCKET, AWS_ENDPOINT_URL_S3=s3_endpoint)
    assert sizes.split() == ["5", "3000000"]
    assert queue.counts() == (0, 0, 0)
