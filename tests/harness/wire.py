"""Requests and replies as they are on the wire."""

import json
import re
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from urllib.parse import urlsplit
from xml.etree import ElementTree

from botocore.awsrequest import AWSRequest

from harness import PATIENCE, UUID
from harness.errors import SqsError

JSON_TYPE = "application/x-amz-json-1.0"
FORM_TYPE = "application/x-www-form-urlencoded; charset=utf-8"
XML_HEAD = '<?xml version="1.0"?>'
XMLNS = 'xmlns="http://queue.amazonaws.com/doc/2012-11-05/"'


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def request_id(self) -> str:
        return self.headers["x-amzn-RequestId"]

    def json(self):
        return json.loads(self.body)

    def checked(self) -> "Reply":
        """Raises the error that this reply holds, if any. Every reply in every test has its envelope checked here."""
        assert re.fullmatch(UUID, self.request_id or ""), self
        if self.status == 200:
            return self
        raise self._json_error() if self.headers["Content-Type"] == JSON_TYPE else self._xml_error()

    @property
    def _fault(self) -> str:
        return "Receiver" if self.status >= 500 else "Sender"

    def _json_error(self) -> SqsError:
        code, fault = self.headers["x-amzn-query-error"].split(";")
        assert fault == self._fault
        document = self.json()
        shape = document.pop("__type")
        message = document.pop("Message" if shape.endswith("#SerializationException") else "message", None)
        assert not document
        return SqsError(self.status, code, message, shape)

    def _xml_error(self) -> SqsError:
        head = f"{XML_HEAD}<ErrorResponse {XMLNS}><Error><Type>{self._fault}</Type><Code>"
        tail = f"</Message><Detail/></Error><RequestId>{self.request_id}</RequestId></ErrorResponse>"
        assert self.headers["Content-Type"] == "text/xml", self
        assert self.text.startswith(head) and self.text.endswith(tail), self.text
        error = ElementTree.fromstring(self.body)
        return SqsError(self.status, error.findtext(".//{*}Code"), error.findtext(".//{*}Message"))


class Connection:
    """One connection to `endpoint`. Whatever host a request names, it goes here."""

    def __init__(self, endpoint: str):
        self.http = HTTPConnection(urlsplit(endpoint).netloc, timeout=PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def send(self, request: AWSRequest):
        url = urlsplit(request.url)
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        self.http.request(request.method, target, request.data or None, {"Host": url.netloc, **request.headers})

    def reply(self) -> Reply:
        response = self.http.getresponse()
        return Reply(response.status, response.headers, response.read())

    def exchange(self, request: AWSRequest) -> Reply:
        self.send(request)
        return self.reply()
