"""`queuewright sidecar`. Its fixture also checks, after every test, that it has written no file."""

from urllib.parse import urlencode

import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from certificates import Certificate
from deployment import boto, boto_refused, pod_grant, user_arn
from json_server import JsonServer
from sidecar import AWS_KEY

from harness import ACCOUNT, MIB, REGION, TRACE, eventually, let_broker_notice
from harness.broker import ROOT_KEY
from harness.errors import ACCESS_DENIED, refused
from harness.operations import UNAVAILABLE
from harness.program import refusal
from harness.queue import bodies


@pytest.fixture
def sidecar(shared, name, new_sidecar):
    shared.declare(name, pod_grant(name, "Send", "Consume"))
    return new_sidecar(shared, name).ready()


def presigned(sidecar, path: str, **parameters) -> AWSRequest:
    request = AWSRequest("GET", f"{sidecar.endpoint}{path}?{urlencode(parameters)}")
    SigV4QueryAuth(AWS_KEY, "sqs", REGION).add_auth(request)
    return request


@pytest.mark.parametrize("protocol", ["json", "query"])
def test_any_key_or_none_acts_as_the_pod_and_as_nobody_else(sidecar, name, protocol):
    for key, body in [(AWS_KEY, "a&Signature=b é+%"), (ROOT_KEY, "x" * MIB), (None, "X-Amz-Date")]:
        client = sidecar.client.but(key=key, protocol=protocol, region="eu-west-1")
        queue = client.queue(name)
        queue.send(body)
        assert bodies(queue.drain()) == [body]
        with refused(ACCESS_DENIED, containing=user_arn(name, "serviceaccount")):
            queue.PurgeQueue()


def test_boto3_sees_queue_urls_that_lead_back_to_it(sidecar, name):
    assert (
        boto("sqs", sidecar.endpoint, AWS_KEY).list_queues()["QueueUrls"].count(f"{sidecar.endpoint}/{ACCOUNT}/{name}")
    )
    assert sidecar.client.but(host="localhost:9324").queue(name).url == f"http://localhost:9324/{ACCOUNT}/{name}"
    assert boto("sts", sidecar.endpoint, AWS_KEY).get_caller_identity()["Arn"] == user_arn(name, "serviceaccount")


def test_a_presigned_url_and_a_trace_header_get_through(sidecar, name):
    queue = sidecar.client.queue(name)
    request = presigned(sidecar, queue.path, Action="SendMessage", MessageBody="a b&c/é")
    request.headers["X-Amzn-Trace-Id"] = TRACE
    sidecar.client.send_as_is(request).checked()
    message = queue.take()
    assert (message["Body"], message["Attributes"]["AWSTraceHeader"]) == ("a b&c/é", TRACE)


@pytest.fixture
def seen():
    return []


@pytest.fixture
def watched(shared, cleanup, new_sidecar, seen):
    """A sidecar whose broker is a stand-in, which adds each request to `seen` and answers it as a login."""

    def answer(request, body):
        seen.append(f"{request.requestline}\n{request.headers}{body}")
        session = {"AccessKeyId": "ASIAOFTHEPOD", "SecretAccessKey": "secret", "SessionToken": "token"}
        result = {"AssumeRoleWithWebIdentityResult": {"Credentials": session, "Region": REGION}}
        return 200, {"AssumeRoleWithWebIdentityResponse": result}

    return new_sidecar(shared, "any", url=cleanup.enter_context(JsonServer(shared.certificate, answer)).url).ready()


@pytest.mark.parametrize("place", ["headers", "query string", "form"])
def test_the_applications_credentials_never_reach_the_broker(watched, seen, place):
    client = watched.client
    version_2 = {"AWSAccessKeyId": AWS_KEY.access_key, "SecurityToken": AWS_KEY.token, "Signature": "planted"}
    form = urlencode({"Action": "ListQueues", **version_2}) + f"&X%2DAmz-Security-Token={AWS_KEY.token}"
    requests = {
        "headers": client.sign(client.request("ListQueues")),
        "query string": presigned(watched, "/", Action="ListQueues"),
        "form": client.form_request(form),
    }
    assert client.send_as_is(requests[place]).status == 200
    _, forwarded = seen
    assert "ListQueues" in forwarded and "Credential=ASIAOFTHEPOD/" in forwarded
    assert "planted" not in forwarded.lower() and forwarded.count("Signature=") == 1


def test_a_login_that_was_meant_for_aws_never_reaches_the_broker(watched, seen):
    role = {"RoleArn": f"arn:aws:iam::{ACCOUNT}:role/real", "RoleSessionName": "pod"}
    with boto_refused("AccessDenied", "forwards no other login"):
        boto("sts", watched.endpoint, None).assume_role_with_web_identity(WebIdentityToken="planted", **role)
    assert len(seen) == 1


def test_a_long_poll_whose_client_left_takes_nothing(shared, sidecar, name):
    queue = sidecar.client.queue(name)
    with sidecar.client.begin("ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=20):
        let_broker_notice()
    # The hang-up has two connections to cross, and a call that follows it gives it the time.
    assert queue.receive(WaitTimeSeconds=2) == []
    shared.queue(name).send()
    let_broker_notice()
    assert queue.take()["Attributes"]["ApproximateReceiveCount"] == "1"


def test_it_carries_on_after_the_broker_restarts_or_is_restored(deploy, new_sidecar, tmp_path):
    broker = deploy()
    broker.declare("jobs", pod_grant("worker", "Send"))
    queue = new_sidecar(broker, "worker").ready().client.queue("jobs")
    broker.first.kill()
    with refused(UNAVAILABLE, containing="cannot reach the broker"):
        queue.send("lost")
    eventually(broker.first.start().is_ready)
    queue.send("restarted")
    broker.restore(broker.back_up(tmp_path / "one.qwbackup"))
    queue.send("restored")
    assert bodies(broker.queue("jobs").drain()) == ["restarted", "restored"]


def test_it_is_ready_only_once_it_has_logged_in_and_says_why_not(shared, name, new_sidecar, tmp_path):
    ca = Certificate(tmp_path / "stranger").ca
    sidecar = new_sidecar(shared, name, ca=ca)
    sidecar.until_logged("invalid peer certificate")
    assert not sidecar.is_ready()
    ca.write_bytes(shared.certificate.ca.read_bytes())
    sidecar.until_logged(f"names the ServiceAccount shop/{name}")
    assert not sidecar.is_ready()
    shared.declare(name, pod_grant(name, "Send"))
    assert sidecar.ready().is_ready()


@pytest.mark.parametrize(
    ("listen", "scheme", "reason"),
    [("0.0.0.0:0", "https", "not a loopback address"), ("127.0.0.1:0", "http", "must be an https:// URL")],
)
def test_it_refuses_to_be_reachable_or_to_send_its_token_in_the_clear(shared, tmp_path, listen, scheme, reason):
    files = ["--ca-file", shared.certificate.ca, "--token-file", tmp_path / "token"]
    assert reason in refusal("sidecar", "--listen", listen, "--broker-url", f"{scheme}://{shared.first.listen}", *files)
