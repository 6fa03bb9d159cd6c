"""Producers and consumers that run while a test breaks things, and the check that nothing was lost."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from botocore.exceptions import BotoCoreError, ClientError
from kube import eventually

PAUSE = 0.05


def attempt(call, **arguments):
    """The answer, or None after an error that an application would retry. Any other error fails the test."""
    try:
        return call(**arguments)
    except BotoCoreError:
        return None
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] < 500:
            raise
        return None


class Traffic:
    """Sends 0, 1, 2 and so on to one queue, each until it is acknowledged, and notes what comes out."""

    def __init__(self, queue):
        self.queue, self.sent, self.received = queue, 0, []
        self.is_fifo = queue.url.endswith(".fifo")
        self.stop_sending, self.stop_receiving = threading.Event(), threading.Event()
        self.sender, self.receiver = queue.client(), queue.client()

    def produce(self):
        while not self.stop_sending.wait(PAUSE):
            body = str(self.sent)
            order = {"MessageGroupId": "all", "MessageDeduplicationId": body} if self.is_fifo else {}
            if attempt(self.sender.send_message, QueueUrl=self.queue.url, MessageBody=body, **order):
                self.sent += 1

    def consume(self):
        while not self.stop_receiving.wait(PAUSE):
            url, client = self.queue.url, self.receiver
            answer = attempt(client.receive_message, QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=1)
            messages = (answer or {}).get("Messages", [])
            self.received += [int(message["Body"]) for message in messages]
            entries = [{"Id": str(n), "ReceiptHandle": message["ReceiptHandle"]} for n, message in enumerate(messages)]
            if entries:
                attempt(client.delete_message_batch, QueueUrl=url, Entries=entries)

    def check(self):
        eventually(lambda: set(range(self.sent)) <= set(self.received), f"all {self.sent} messages to arrive")
        if self.is_fifo:
            first_deliveries = list(dict.fromkeys(self.received))
            assert first_deliveries == list(range(len(first_deliveries)))


@contextlib.contextmanager
def load(*queues):
    """Yields a function that waits until each queue has carried some more messages."""
    flows = [Traffic(queue) for queue in queues]
    with ThreadPoolExecutor(2 * len(flows)) as pool:
        workers = [pool.submit(work) for flow in flows for work in (flow.produce, flow.consume)]

        def flows_on():
            marks = [flow.sent + 5 for flow in flows]

            def probe():
                for worker in filter(lambda worker: worker.done(), workers):
                    worker.result()
                return all(mark in flow.received for flow, mark in zip(flows, marks, strict=True))

            eventually(probe, "messages to flow")

        try:
            flows_on()
            yield flows_on
            flows_on()
            for flow in flows:
                flow.stop_sending.set()
            for flow in flows:
                flow.check()
        finally:
            for event in itertools.chain.from_iterable((flow.stop_sending, flow.stop_receiving) for flow in flows):
                event.set()
    for worker in workers:
        worker.result()
