"""What volumes, backups and logs must not hold, and what the log must."""

import base64
import json

import pytest
from api_server import BEARER
from botocore.credentials import Credentials
from botocore.exceptions import ClientError
from deployment import PASSPHRASE, grant, pod_grant, user_arn
from sidecar import AWS_KEY

from harness import ACCOUNT, eventually, unique
from harness.broker import ROOT_KEY
from harness.errors import SqsError
from harness.keyrings import SWITCHED, add_key, second_key
from harness.queue import bodies, string


def spellings(secret: str) -> list[bytes]:
    """As text, in hex, as Rust prints bytes, and in base64 from each alignment."""
    raw = secret.encode()[-24:]
    in_base64 = [base64.b64encode(raw[skip:])[:-4] for skip in range(3)]
    return [raw, raw.hex().encode(), str(list(raw))[1:-1].encode(), *in_base64]


@pytest.mark.parametrize("replicas", [1, 3])
def test_no_volume_backup_or_log_holds_a_message_or_a_secret(deploy, new_sidecar, tmp_path, replicas):
    broker = deploy("--log", "trace", replicas=replicas)
    broker.declare("visible-name-dead")
    grants = [grant("billing", "Send", "Consume"), pod_grant("worker", "Send", "Consume")]
    keys = [broker.declare("visible-name", *grants, dead="visible-name-dead"), broker.identity("billing"), ROOT_KEY]
    tokens = [broker.api.token("shop/worker"), broker.api.token("shop/nobody"), broker.api.token("shop/worker", exp=1)]
    keys += [broker.identity("billing", generation=2), broker.log_in(tokens[0])]
    for token, secure in [(tokens[0], False), (tokens[1], True), (tokens[2], True)]:
        with pytest.raises(ClientError):
            broker.log_in(token, secure)
    sidecar = new_sidecar(broker, "worker", "--log", "trace").ready()

    body, value, group = unique("planted-body"), unique("planted-value"), unique("planted-group")
    attributes = {"text": string(value), "bytes": {"DataType": "Binary", "BinaryValue": value.encode()}}
    queues = [broker.queue("visible-name", key, replicas - 1) for key in keys] + [sidecar.client.queue("visible-name")]
    for queue in queues:
        for protocol in ("json", "query"):
            view = queue.through(queue.client.but(protocol=protocol))
            view.send(body, group, MessageAttributes=attributes)
            assert view.take(hide=0)["Body"] == body
            # Refusals quote what they refuse, but only to the caller.
            with pytest.raises(SqsError):
                view.send(body, MessageAttributes={"number": string(value, "Number")})
    for muddled in [Credentials(keys[0].secret_key, "swapped"), Credentials(keys[0].access_key, "wrong"), AWS_KEY]:
        with pytest.raises(SqsError):
            broker.queue("visible-name", muddled).send(body)
    broker.queue("visible-name-dead").PurgeQueue()
    backup = broker.back_up(tmp_path / "one.qwbackup")

    places = {backup: backup.read_bytes(), sidecar.log: sidecar.log.read_bytes()}
    for replica in broker.replicas:
        replica.stop()
        # Zeros that only reserve room would make the search slow.
        places |= {path: data.rstrip(b"\0") for path, data in replica.files().items()}
        places[replica.log] = replica.log.read_bytes()
    # The search can find what is there.
    assert b" DEBUG " in places[broker.replicas[-1].log]
    found = {path for path, data in places.items() if b"visible-name" in data}
    assert {backup, broker.first.log} < found and any(broker.first.data in path.parents for path in found)

    secrets = [body, value, group, BEARER, PASSPHRASE, *tokens, sidecar.token_file.read_text().strip()]
    secrets += [part for key in [*keys, AWS_KEY] for part in (key.secret_key, key.token) if part]
    secrets += [(broker.secrets / "keyring").read_text().split()[-1], broker.certificate.key.read_text().split("\n")[2]]
    needles = [(secret, needle) for secret in secrets for needle in spellings(secret)]
    assert [(path, secret) for path, data in places.items() for secret, needle in needles if needle in data] == []


def audit_lines(broker) -> list[dict]:
    lines = [json.loads(line)["fields"] for line in broker.first.log.read_text().splitlines() if line.startswith("{")]
    return [line for line in lines if line["message"] in ("allowed", "denied")]


def test_denials_and_administrative_actions_are_logged(deploy):
    broker = deploy("--log-format", "json")
    broker.declare("jobs")
    stranger = broker.queue("jobs", broker.identity("billing"))
    broker.queue("jobs").send()
    stranger.client.ListQueues()
    broker.queue("jobs").PurgeQueue()
    for call in [stranger.send, broker.queue("jobs", AWS_KEY).receive, lambda: broker.session("worker")]:
        with pytest.raises((SqsError, ClientError)):
            call()
    fields = ["message", "principal", "action", "queue", "code"]
    assert [[line.get(field) for field in fields] for line in audit_lines(broker)] == [
        ["allowed", "manifest/shop/jobs", "DeclareQueue", "jobs", None],
        ["allowed", "manifest/shop/billing", "DeclareIdentity", None, None],
        ["allowed", f"arn:aws:iam::{ACCOUNT}:root", "PurgeQueue", "jobs", None],
        ["denied", user_arn("billing"), "SendMessage", "jobs", "AccessDenied"],
        ["denied", "unknown", "ReceiveMessage", None, "InvalidClientTokenId"],
        ["denied", user_arn("worker", "serviceaccount"), "AssumeRoleWithWebIdentity", None, "AccessDenied"],
    ]


def test_messages_keys_and_sessions_outlast_a_new_encryption_key(deploy):
    broker = deploy(replicas=3)
    own = broker.declare("jobs", pod_grant("worker", "Send"))
    keys = [own, broker.session("worker")]
    broker.queue("jobs").send("before")
    add_key(second_key(), *(replica.keyring for replica in broker.replicas))
    eventually(lambda: SWITCHED in broker.first.log.read_text())
    for replica, key in enumerate([*keys, broker.session("worker")]):
        broker.queue("jobs", key, replica).send("after")
    assert bodies(broker.queue("jobs", own, 2).drain()) == ["before", "after", "after", "after"]
