"""Oversized, slow and too many requests are refused, and the broker goes on serving."""

import re
import socket
import time
from contextlib import ExitStack, suppress
from http.client import HTTPException
from urllib.parse import urlsplit

import pytest

from harness import MIB, PATIENCE, eventually
from harness.wire import JSON_TYPE, Connection

CLOSED = None


def connect(broker) -> socket.socket:
    address = urlsplit(broker.endpoint)
    return socket.create_connection((address.hostname, address.port), timeout=PATIENCE)


def head(*headers: str) -> bytes:
    fixed = ["POST / HTTP/1.1", "Host: localhost", f"Content-Type: {JSON_TYPE}", "X-Amz-Target: AmazonSQS.ListQueues"]
    return "\r\n".join([*fixed, *headers, "", ""]).encode()


def offer(connection, data: bytes):
    """The broker may hang up before it has read everything."""
    with suppress(ConnectionError):
        connection.sendall(data)


def outcome(connection) -> int | None:
    """The reply's status, or CLOSED."""
    with suppress(ConnectionError):
        if reply := connection.recv(4096):
            return int(re.match(rb"HTTP/1\.[01] (\d{3})", reply)[1])
    return CLOSED


def attempt(sqs, size: int = 0) -> int | None:
    """The status of a sound call with a body of this size, or CLOSED."""
    try:
        return sqs.send(sqs.json_request("ListQueues", "{}".ljust(size))).status
    except (ConnectionError, HTTPException):
        return CLOSED


@pytest.mark.parametrize(
    "data",
    [
        head(f"Content-Length: {8 * MIB + 1}"),
        head(f"Content-Length: {2**63}"),
        head("Transfer-Encoding: chunked") + (b"100000\r\n" + b" " * MIB + b"\r\n") * 9,
        head("Transfer-Encoding: chunked") + b"zz\r\n",
        head("Content-Length: -1"),
        head("Content-Length: 1", "Content-Length: 2"),
        head("X-Padding: " + "x" * MIB),
        head(*(f"X-{number}: x" for number in range(5000))),
        b"GET /" + b"x" * MIB,
        b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03\r\n\r\n",
    ],
    ids=["8 MiB", "huge", "chunked", "chunk size", "negative", "two lengths", "header", "headers", "target", "TLS"],
)
def test_oversized_or_malformed_http_is_refused_without_waiting_for_the_rest(new_broker, data):
    broker = new_broker("--request-timeout", 10 * PATIENCE).start()
    with connect(broker) as connection:
        offer(connection, data)
        assert outcome(connection) in (CLOSED, 400, 413, 414, 431)
    assert broker.client().ListQueues() == {}


def test_a_body_of_8_mib_is_read(broker):
    assert attempt(broker.client(), 8 * MIB) == 200


@pytest.mark.parametrize(
    "data", [b"", b"POST / HTTP/1.1\r\nHo", head("Content-Length: 100") + b"{"], ids=["silent", "headers", "body"]
)
def test_a_stalled_request_is_dropped(new_broker, data):
    with connect(new_broker("--request-timeout", 1).start()) as connection:
        offer(connection, data)
        assert outcome(connection) in (CLOSED, 400, 408)


def test_trickling_a_body_does_not_extend_its_time(new_broker):
    with connect(new_broker("--request-timeout", 1).start()) as connection, pytest.raises(ConnectionError):
        connection.sendall(head("Content-Length: 100000"))
        for _ in range(10 * PATIENCE):
            connection.sendall(b" ")
            time.sleep(0.1)


def test_a_long_poll_may_outlast_the_request_timeout(new_broker):
    queue = new_broker("--request-timeout", 3).start().client().new_queue()
    assert queue.receive(WaitTimeSeconds=4) == []


def test_past_the_connection_cap_callers_get_a_retryable_error(new_broker):
    broker = new_broker("--max-connections", 4, "--request-timeout", 10 * PATIENCE).start()
    sqs = broker.client()
    with ExitStack() as held:
        connections = [held.enter_context(Connection(broker.endpoint)) for _ in range(4)]
        for connection in connections:
            connection.exchange(sqs.sign(sqs.request("ListQueues"))).checked()
        assert attempt(sqs) in (CLOSED, 503)
        connections[0].exchange(sqs.sign(sqs.request("ListQueues"))).checked()
    eventually(lambda: attempt(sqs) == 200)


def test_past_the_cap_on_buffered_bytes_callers_get_a_retryable_error(new_broker):
    broker = new_broker("--max-buffered-mib", 16, "--request-timeout", 10 * PATIENCE).start()
    sqs = broker.client()
    with ExitStack() as held:

        def is_refused_after_one_more_unfinished_body():
            offer(held.enter_context(connect(broker)), head(f"Content-Length: {6 * MIB}") + b" " * (6 * MIB - 1))
            return attempt(sqs, 7 * MIB) in (CLOSED, 503)

        assert any(is_refused_after_one_more_unfinished_body() for _ in range(8))
    eventually(lambda: attempt(sqs, 7 * MIB) == 200)
