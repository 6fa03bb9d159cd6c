"""Shorthand for calls on one queue."""

import base64
import json
from functools import partial
from urllib.parse import urlsplit

from harness import LONG, PATIENCE, Stopwatch, eventually

COUNTS = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]


def bodies(messages: list[dict]) -> list[str]:
    return [message["Body"] for message in messages]


def entries(*fields: dict) -> list[dict]:
    """Batch entries, with the ids "0", "1" and so on."""
    return [{"Id": str(index), **entry} for index, entry in enumerate(fields)]


def string(value: str, data_type: str = "String") -> dict:
    return {"DataType": data_type, "StringValue": value}


def unknown_task_handle(source_arn: str) -> str:
    """In SQS's format, for a move task that does not exist."""
    task = {"taskId": "3f1c2a9e-5b7d-4c1e-8a2f-6d4e9b0c7a15", "sourceArn": source_arn}
    return base64.b64encode(json.dumps(task, separators=(",", ":")).encode()).decode()


class Queue:
    """`queue.PurgeQueue()` and the like fill in QueueUrl."""

    def __init__(self, client, url: str):
        self.client, self.url = client, url
        self.path = urlsplit(url).path
        self.name = url.rpartition("/")[2]

    def __getattr__(self, action: str):
        return partial(getattr(self.client, action), QueueUrl=self.url)

    def through(self, client) -> "Queue":
        return Queue(client, self.url)

    @staticmethod
    def as_text(attributes: dict) -> dict:
        return {name: value if isinstance(value, str) else json.dumps(value) for name, value in attributes.items()}

    def attributes(self, *names: str) -> dict:
        return self.GetQueueAttributes(AttributeNames=list(names or ["All"])).get("Attributes", {})

    def set(self, **attributes):
        self.SetQueueAttributes(Attributes=self.as_text(attributes))

    @property
    def arn(self) -> str:
        return self.attributes("QueueArn")["QueueArn"]

    def as_target(self, max_receives) -> dict:
        return {"deadLetterTargetArn": self.arn, "maxReceiveCount": max_receives}

    def counts(self) -> tuple[int, ...]:
        """Available, in flight and delayed."""
        found = self.attributes(*COUNTS)
        return tuple(int(found[name]) for name in COUNTS)

    def send(self, body: str = "hello", group: str | None = None, **parameters) -> dict:
        return self.SendMessage(MessageBody=body, **self._group(group), **parameters)

    def fill(self, texts: list[str], group: str | None = None):
        for start in range(0, len(texts), 10):
            batch = [{"MessageBody": text, **self._group(group)} for text in texts[start : start + 10]]
            assert "Failed" not in self.SendMessageBatch(Entries=entries(*batch))

    def _group(self, group: str | None) -> dict:
        if group is None and not self.name.endswith(".fifo"):
            return {}
        return {"MessageGroupId": "g" if group is None else group}

    def receive(self, count: int = 10, hide: int = LONG, **parameters) -> list[dict]:
        """Up to `count` messages, with all their attributes."""
        everything = {"AttributeNames": ["All"], "MessageAttributeNames": ["All"]}
        result = self.ReceiveMessage(MaxNumberOfMessages=count, VisibilityTimeout=hide, **everything | parameters)
        return result.get("Messages", [])

    def take(self, hide: int = LONG, **parameters) -> dict:
        """The next message, which must be available now."""
        (message,) = self.receive(1, hide, **parameters)
        return message

    def wait(self, count: int = 10) -> list[dict]:
        return eventually(lambda: self.receive(count, WaitTimeSeconds=20))

    def drain(self) -> list[dict]:
        drained = []
        while messages := self.receive():
            handles = [{"ReceiptHandle": message["ReceiptHandle"]} for message in messages]
            assert "Failed" not in self.DeleteMessageBatch(Entries=entries(*handles))
            drained += messages
        return drained

    def fail_all(self):
        """Receives without deleting until every message has gone to the dead-letter queue."""
        deadline = Stopwatch()
        while self.receive(hide=0) or self.counts() != (0, 0, 0):
            assert not deadline.reached(PATIENCE)

    def own_call(self, action: str, **parameters) -> dict:
        return self.client.own_call(action, QueueUrl=self.url, **parameters)

    def peek(self, **filters) -> list[dict]:
        """Every message that matches, through all the pages."""
        found, page = [], {"NextToken": None}
        while "NextToken" in page:
            page = self.own_call("PeekMessages", **{"MaxResults": 100, "NextToken": page["NextToken"]} | filters)
            found += page.get("Messages", [])
        return found

    def delete(self, message: dict):
        self.DeleteMessage(ReceiptHandle=message["ReceiptHandle"])

    def hide(self, message: dict, seconds: int):
        self.ChangeMessageVisibility(ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=seconds)
