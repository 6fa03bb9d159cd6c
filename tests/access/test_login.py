"""ServiceAccount login, by STS AssumeRoleWithWebIdentity."""

import hmac
import subprocess
import sys
import time

import pytest
from api_server import AUDIENCE, SigningKey, claims_of, jwt
from deployment import boto_refused, grant, pod_grant, policy, statement, user_arn

from harness import ACCOUNT, PATIENCE
from harness.errors import UNKNOWN_KEY, refused
from harness.queue import bodies

APPLICATION = """
import sys, boto3
sqs = boto3.client("sqs")
url = sqs.get_queue_url(QueueName=sys.argv[1])["QueueUrl"]
sqs.send_message(QueueUrl=url, MessageBody="from a pod")
print(boto3.client("sts").get_caller_identity()["Arn"], url)
"""


def test_unchanged_boto3_logs_in_with_its_token_file(shared, name, tmp_path):
    shared.declare(f"mail/{name}", pod_grant(name, "Send"))
    (tmp_path / "token").write_text(shared.api.token(f"shop/{name}"))
    variables = {name: value for name, value in shared.first.aws_environment().items() if "ACCESS_KEY" not in name}
    variables |= {f"AWS_ENDPOINT_URL{service}": shared.first.https for service in ("", "_SQS", "_STS")} | {
        "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"),
        "AWS_ROLE_ARN": f"arn:aws:iam::{ACCOUNT}:role/pod",
        "AWS_CA_BUNDLE": str(shared.certificate.ca),
        "NO_PROXY": "127.0.0.1",
    }
    command = [sys.executable, "-c", APPLICATION, name]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=PATIENCE)
    expected = [user_arn(name, "serviceaccount"), f"{shared.first.https}/{ACCOUNT}/{name}"]
    assert result.stdout.split() == expected, result.stderr
    assert bodies(shared.queue(name).drain()) == ["from a pod"]


@pytest.fixture
def account(shared, name):
    """A ServiceAccount that may log in."""
    shared.declare(name, pod_grant(name, "Send"))
    return f"shop/{name}"


BAD_CLAIMS = {
    "the cluster's own audience": ({"aud": ["https://kubernetes.default.svc"]}, "audience"),
    "another Broker": ({"aud": [f"{AUDIENCE}2"]}, "audience"),
    "another namespace's Broker": ({"aud": "queuewright.dev/shop/main"}, "audience"),
    "an empty audience": ({"aud": []}, "audience"),
    "no audience": ({"aud": None}, "lacks a claim"),
    "another issuer": ({"iss": "https://127.0.0.1:0/other"}, "did not sign"),
    "no issuer": ({"iss": None}, "lacks a claim"),
    "no expiry": ({"exp": None}, "lacks a claim"),
    "not yet valid": ({"nbf": int(time.time()) + 43_200}, "not come yet"),
    "a person": ({"sub": "alice"}, "not a ServiceAccount's"),
}


@pytest.mark.parametrize("case", BAD_CLAIMS)
def test_a_token_with_the_wrong_claims_is_refused(shared, account, case):
    changes, reason = BAD_CLAIMS[case]
    with boto_refused("InvalidIdentityToken", reason):
        shared.log_in(shared.api.token(account, **changes))


def test_an_expired_token_is_refused(shared, account):
    with boto_refused("ExpiredTokenException"):
        shared.log_in(shared.api.token(account, exp=int(time.time()) - 120))


def test_a_token_that_the_cluster_did_not_sign_is_refused(shared, account, tmp_path):
    ours, stranger, claims = shared.api.keys[0], SigningKey(tmp_path), claims_of(account)
    header, _, signature = ours.token("shop/someone-else").split(".")
    for token in [
        "not a token",
        jwt({"alg": "none", "kid": ours.id}, claims, lambda _: b""),
        jwt({"alg": "HS256", "kid": ours.id}, claims, lambda data: hmac.digest(ours.public, data, "sha256")),
        jwt({"alg": "RS256", "kid": ours.id}, claims, ours.sign),
        jwt({"alg": "ES256", "kid": ours.id, "jwk": stranger.jwk()}, claims, stranger.sign),
        jwt({"alg": "ES256"}, claims, ours.sign),
        ".".join([header, ours.token(account).split(".")[1], signature]),
        stranger.token(account),
    ]:
        with boto_refused("InvalidIdentityToken"):
            shared.log_in(token)


def test_plain_http_and_session_policies_are_refused(shared, account):
    token = shared.api.token(account)
    with boto_refused("AccessDenied", "HTTPS"):
        shared.log_in(token, secure=False)
    for narrowing in [{"Policy": policy(statement("Deny"))}, {"PolicyArns": [{"arn": "arn:aws:iam::aws:policy/x"}]}]:
        with boto_refused("ValidationError", "Session policies"):
            shared.log_in(token, **narrowing)


def test_a_service_account_logs_in_only_while_a_queue_names_it(shared, name):
    def is_refused():
        with boto_refused("AccessDenied", f"names the ServiceAccount shop/{name}"):
            shared.session(name)

    near_misses = [grant(name, "Send"), pod_grant(f"mail/{name}", "Send"), pod_grant(f"{name}x", "Send")]
    everyone_and_another = [statement("Allow", "*"), statement("Allow", user_arn(f"{name}x", "serviceaccount"))]
    shared.declare(name, *near_misses, statements=everyone_and_another)
    is_refused()
    shared.declare(name, statements=[statement("Allow", user_arn(name, "serviceaccount"))])
    assert shared.queue(name, shared.session(name)).send()["MessageId"]
    shared.release(name)
    is_refused()


def test_logins_follow_the_clusters_keys_and_outlast_its_api_server(deploy, api):
    api.away = True
    broker = deploy()
    broker.declare("jobs", pod_grant("worker", "Send"))
    with boto_refused("IDPCommunicationError"):
        broker.session("worker")
    api.away = False
    old_token, session = api.token("shop/worker"), broker.session("worker")

    api.keys = [SigningKey(api.folder, "RS256")]
    api.token_file.write_text("the-kubelet-replaced-it")
    broker.session("worker")
    api.away = True
    with boto_refused("InvalidIdentityToken"):
        broker.log_in(old_token)
    for key in (session, broker.session("worker")):
        assert broker.queue("jobs", key).send()["MessageId"]


def test_a_session_outlasts_a_restart_but_is_nothing_to_another_broker_with_the_same_keyring(deploy):
    broker = deploy()
    twin = deploy(keyring=broker.secrets / "keyring")
    for one in (broker, twin):
        one.declare("jobs", pod_grant("worker", "Send"))
    session = broker.session("worker")
    broker.restart()
    assert broker.queue("jobs", session).send()["MessageId"]
    with refused(UNKNOWN_KEY):
        twin.queue("jobs", session).send()
