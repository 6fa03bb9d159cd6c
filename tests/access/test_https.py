"""The HTTPS port."""

import shutil

from botocore.exceptions import SSLError
from certificates import Certificate
from deployment import boto

from harness import eventually
from harness.broker import ROOT_KEY
from harness.errors import INVALID_SECURITY, refused


def is_trusted(broker, certificate: Certificate) -> bool:
    try:
        boto("sqs", broker.first.https, ROOT_KEY, certificate.ca).list_queues()
    except SSLError:
        return False
    return True


def test_a_new_certificate_is_used_without_a_restart_and_a_broken_one_is_not(deploy, tmp_path):
    broker, second, third = deploy(), Certificate(tmp_path / "second"), Certificate(tmp_path / "third")
    live = broker.certificate
    assert not is_trusted(broker, second)
    second.install(live.folder)
    eventually(lambda: is_trusted(broker, second))

    def complaints():
        assert is_trusted(broker, second)
        return broker.first.log.read_text().count("The last good one stays in use")

    # Half of a replacement, an empty file, and none.
    for damage in [lambda: shutil.copy(third.chain, live.chain), lambda: live.chain.write_text(""), live.key.unlink]:
        before = complaints()
        damage()
        eventually(lambda before=before: complaints() > before)
    third.install(live.folder)
    eventually(lambda: is_trusted(broker, third))


def test_a_broker_does_not_start_with_a_key_that_is_not_its_certificates(new_broker, tmp_path):
    certificate = Certificate(tmp_path / "one")
    shutil.copy(Certificate(tmp_path / "other").key, certificate.key)
    broker = new_broker("--https-listen", "127.0.0.1:0", "--tls-dir", certificate.folder)
    assert "cannot use the certificate" in broker.refusal()


def test_with_tls_required_plain_http_serves_only_health_checks(deploy):
    broker = deploy("--tls-required")
    assert broker.first.is_ready()
    assert broker.boto(ROOT_KEY, secure=True).create_queue(QueueName="jobs")["QueueUrl"].startswith(broker.first.https)
    client = broker.first.client()
    for request in [client.request("ListQueues"), client.post("", "/queuewright/backup", {})]:
        with refused(INVALID_SECURITY, containing="only over HTTPS"):
            client.send(request).checked()


def test_tls_cannot_be_required_without_a_port_for_it(new_broker):
    assert "--https-listen" in new_broker("--tls-required").refusal()
