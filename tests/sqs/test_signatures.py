"""Signature Version 4, and STS's GetCallerIdentity on the same port."""

import re
from datetime import UTC, datetime, timedelta
from unittest import mock
from xml.etree import ElementTree

import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import ACCOUNT, REGION
from harness.errors import ACCESS_DENIED, BAD_SIGNATURE, INCOMPLETE_SIGNATURE, UNKNOWN_KEY, SqsError, refused

INVALID_TOKEN = "The security token included in the request is invalid."


def clock_off_by(minutes):
    return mock.patch("botocore.auth.get_current_datetime", lambda: datetime.now(UTC) + timedelta(minutes=minutes))


def caller_identity(client):
    sts = client.but(service="sts")
    return sts.send(sts.form_request("Action=GetCallerIdentity&Version=2011-06-15"))


def test_an_unknown_key_or_token_is_refused(sqs):
    for key in [Credentials("AKIAUNKNOWN", "x"), Credentials(sqs.key.access_key, sqs.key.secret_key, "made-up-token")]:
        with refused(UNKNOWN_KEY, INVALID_TOKEN):
            sqs.but(key=key).ListQueues()


def test_a_wrong_secret_region_or_service_is_refused(sqs):
    with refused(BAD_SIGNATURE):
        sqs.but(key=Credentials(sqs.key.access_key, "wrong")).ListQueues()
    with refused(BAD_SIGNATURE, containing="Credential should be scoped to a valid region"):
        sqs.but(region="eu-west-1").ListQueues()
    for service in ("s3", "sts"):
        with refused(BAD_SIGNATURE):
            sqs.but(service=service).ListQueues()


@pytest.mark.parametrize("part", ["body", "host", "path"])
def test_the_signature_covers_the_body_host_and_path(sqs, queue, part):
    request = sqs.sign(sqs.request("SendMessage", QueueUrl=queue.url, MessageBody="signed"))
    if part == "body":
        request.data = request.data.replace(b"signed", b"edited")
    else:
        request.url = "http://127.0.0.1:1/" if part == "host" else queue.url
    with refused(BAD_SIGNATURE):
        sqs.send_as_is(request).checked()
    assert queue.counts() == (0, 0, 0)


def test_a_declared_payload_hash_does_not_stand_in_for_the_body(sqs, queue):
    request = sqs.request("SendMessage", QueueUrl=queue.url, MessageBody="x")
    request.headers["X-Amz-Content-SHA256"] = "UNSIGNED-PAYLOAD"
    with refused(BAD_SIGNATURE):
        sqs.send(request).checked()


@pytest.mark.parametrize("minutes", [-13, 13])
def test_a_clock_may_be_off_by_up_to_15_minutes(queue, minutes):
    with clock_off_by(minutes):
        assert queue.send()["MessageId"]


def test_a_clock_further_off_is_refused(queue):
    with clock_off_by(-17), pytest.raises(SqsError) as caught:
        queue.send()
    moment = r"\d{8}T\d{6}Z"
    text = rf"Signature expired: {moment} is now earlier than {moment} \({moment} - 15 min\.\)"
    assert re.fullmatch(text, caught.value.message)
    for minutes in (-17, 17):
        with clock_off_by(minutes), refused(BAD_SIGNATURE):
            queue.send()


def test_a_presigned_url_expires(broker):
    sqs = broker.client("query")
    request = AWSRequest("GET", sqs.url("/?Action=ListQueues"))
    with clock_off_by(-20):
        SigV4QueryAuth(sqs.key, "sqs", REGION, expires=60).add_auth(request)
    with refused(BAD_SIGNATURE, containing="Signature expired"):
        sqs.send_as_is(request).checked()


@pytest.mark.parametrize("header", ["AWS4-HMAC-SHA256", "AWS4-HMAC-SHA256 Credential=a", "Basic YTpi"])
def test_a_malformed_authorization_header_is_incomplete(sqs, header):
    request = sqs.sign(sqs.request("ListQueues"))
    request.headers.replace_header("Authorization", header)
    with refused(INCOMPLETE_SIGNATURE):
        sqs.send_as_is(request).checked()


def test_nothing_is_served_without_a_signature(sqs, queue):
    stranger = sqs.but(key=None)
    with refused(ACCESS_DENIED):
        queue.through(stranger).send()
    with pytest.raises(SqsError) as caught:
        stranger.ListQueues()
    assert (caught.value.status, caught.value.code) == (403, "MissingAuthenticationToken")


def test_get_caller_identity_names_the_sender_of_messages(sqs, queue):
    result = ElementTree.fromstring(caller_identity(sqs).checked().body).find("{*}GetCallerIdentityResult")
    assert result.tag == "{https://sts.amazonaws.com/doc/2011-06-15/}GetCallerIdentityResult"
    queue.send()
    assert {field.tag.partition("}")[2]: field.text for field in result} == {
        "Account": ACCOUNT,
        "Arn": f"arn:aws:iam::{ACCOUNT}:root",
        "UserId": queue.take()["Attributes"]["SenderId"],
    }


def test_get_caller_identity_checks_the_key(broker):
    sqs = broker.client()
    for key in (None, Credentials(sqs.key.access_key, "wrong")):
        reply = caller_identity(sqs.but(key=key))
        assert reply.status == 403 and ACCOUNT not in reply.text
