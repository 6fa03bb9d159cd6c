"""`queuewright send`."""

import codecs
import json
import signal

import pytest

from harness import LONG, MIB, PATIENCE, eventually
from harness.manifests import manifest
from harness.queue import bodies, string
from harness.shell import FAILED, INTERRUPTED, PARTIAL, USAGE, finish

TEXTS = ['{"name": "Zoë"}', "  indented  ", "last 🙂"]


def lines(texts) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()


def test_an_argument_goes_with_its_attributes_and_delay(shell, queue):
    attributes = ["-a", "url=a=b:c", "-a", "tries:number=3", "--attribute", "raw:Binary.gz=AAE="]
    said = shell("send", queue.name, "hello", *attributes, "--delay", "15m", "--group", "tenant")
    (message,) = queue.peek()
    assert said == f"Sent {message['MessageId']} to {queue.name}.\n"
    assert (message["Body"], message["Attributes"]["MessageGroupId"]) == ("hello", "tenant")
    assert abs(message["VisibleAt"] - int(message["Attributes"]["SentTimestamp"]) - LONG * 1000) < 1000
    raw = {"DataType": "Binary.gz", "BinaryValue": "AAE="}
    assert message["MessageAttributes"] == {"url": string("a=b:c"), "tries": string("3", "Number"), "raw": raw}


def test_a_file_is_one_message_with_its_line_ends(shell, queue, tmp_path):
    text = "one\r\n\ntwo é\n"
    (tmp_path / "body").write_text(text, encoding="utf-8-sig", newline="")
    shell("send", queue.name, "--file", "body")
    shell("send", queue.name, "-f", "-", stdin=text.encode("utf-16"))
    assert bodies(queue.peek()) == [text, text]


@pytest.mark.parametrize(
    "saved",
    [
        lines(TEXTS),
        codecs.BOM_UTF8 + "\r\n".join(TEXTS).encode(),
        "\r".join(TEXTS).encode(),
        "\r\n \t\r\n".join(["", *TEXTS, ""]).encode("utf-16"),
        codecs.BOM_UTF16_BE + "\n".join(TEXTS).encode("utf-16-be"),
    ],
    ids=["plain", "windows", "old-mac", "utf-16-with-blanks", "utf-16-be"],
)
def test_lines_are_the_same_however_they_were_saved(shell, queue, tmp_path, saved):
    (tmp_path / "lines").write_bytes(saved)
    assert shell("send", queue.name, "--lines", "lines") == f"Sent 3 messages to {queue.name}.\n"
    shell("send", queue.name, "--concurrency", 1, stdin=saved)
    stored = bodies(queue.peek())
    assert sorted(stored[:3]) == sorted(TEXTS) and stored[3:] == TEXTS


def test_many_lines_of_any_size_arrive_once_and_their_ids_come_in_order(shell, queue):
    texts = [f"{number} {'x' * (MIB - 10 if number % 400 < 2 else number)}" for number in range(1000)]
    result = shell.json("send", queue.name, stdin=lines(texts))
    stored = {message["MessageId"]: message["Body"] for message in queue.peek()}
    assert result["Sent"] == len(stored) == 1000
    assert [stored[id] for id in result["MessageIds"]] == texts


def test_a_fifo_queue_gets_lines_in_order_and_a_repeat_with_the_same_id_adds_nothing(shell, sqs):
    fifo, texts = sqs.new_fifo(ContentBasedDeduplication=False), [f"{number % 50}" for number in range(200)]
    for _ in range(2):
        shell("send", fifo.name, "-g", "a", "--deduplication-id", "run", stdin=lines(texts))
        shell("send", fifo.name, "lone", "-g", "a", "--deduplication-id", "lone")
    for _ in range(2):
        shell("send", fifo.name, "-g", "a", stdin=b"same\nsame")
    stored = fifo.peek()
    assert bodies(stored) == [*texts, "lone", *["same"] * 4]
    assert [message["Attributes"]["MessageDeduplicationId"] for message in stored[199:201]] == ["run-200", "lone"]


def test_lines_that_the_queue_drops_as_duplicates_are_mentioned(shell, fifo):
    assert "dropped 2 duplicates" in shell.run("send", fifo.name, "-g", "a", stdin=b"a\na\nb\na\n")[1]
    assert bodies(fifo.peek()) == ["a", "b"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"caf\xe9", "is not valid UTF-8"),
        (b"a\x1bb", "has the character U+001B"),
        (b"x" * 1025, "is longer than the 1024"),
    ],
    ids=["latin-1", "escape", "long"],
)
def test_a_bad_line_keeps_a_whole_file_back_and_stops_a_pipe_there(shell, sqs, tmp_path, bad, cause):
    queue, texts = sqs.new_queue(MaximumMessageSize=1024), [f"{number:02}" for number in range(25)]
    content = lines(["", *texts]) + bad + b"\nafter\n"
    (tmp_path / "lines").write_bytes(content)
    assert f"nothing was sent: line 27 of lines {cause}" in shell.fails(FAILED, "send", queue.name, "-l", "lines")
    assert cause in shell.fails(FAILED, "send", queue.name, "-f", "-", stdin=bad)
    assert queue.counts() == (0, 0, 0)
    refusal = shell.fails(PARTIAL, "send", queue.name, stdin=content)
    assert f"line 27 of standard input {cause}" in refusal and "Nothing after line 26 was sent\n" in refusal
    assert sorted(bodies(queue.peek())) == texts


def test_mistakes_send_nothing(shell, queue, fifo):
    for status, cause, *words in [
        (USAGE, "needs --group", fifo.name, "x"),
        (USAGE, "no --delay", fifo.name, "x", "-g", "a", "--delay", 5),
        (USAGE, "no --deduplication-id", queue.name, "x", "--deduplication-id", "a"),
        (USAGE, "same name", queue.name, "x", "-a", "a=1", "-a", "a=2"),
        (USAGE, "base64", queue.name, "x", "-a", "a:Binary=!"),
        (USAGE, "1m30s", queue.name, "x", "--delay", "soon"),
        (FAILED, "DelaySeconds", queue.name, "x", "--delay", "1h"),
        (FAILED, "refused line 1", queue.name, "-a", "a:Number=one"),
        (FAILED, "is empty", queue.name, ""),
        (FAILED, "cannot read absent", queue.name, "--file", "absent"),
        (FAILED, "is longer than", queue.name, "--lines", "/dev/stdin", "-a", f"a={'x' * 100_000}"),
    ]:
        assert cause in shell.fails(status, "send", *words, stdin=b"x" * MIB if "longer" in cause else b"x\n")
    assert queue.counts() == fifo.counts() == (0, 0, 0)


def test_a_full_queue_leaves_an_exact_account_of_what_was_not_sent(shell_for, new_broker, tmp_path):
    (tmp_path / "small.json").write_text(json.dumps(manifest("Queue", "small", limits={"maxMessages": 95})))
    broker = new_broker("--queues", tmp_path / "small.json").start()
    result = shell_for(broker).json("send", "small", stdin=lines(range(1, 1000)), status=PARTIAL)
    stored = sorted(map(int, bodies(broker.client().queue("small").peek())))
    assert len(stored) == result["Sent"] and result["UnsentLines"]
    assert sorted(stored + result["UnsentLines"]) == list(range(1, result["LastLineTried"] + 1))


def test_a_slow_pipe_is_sent_as_it_comes_through_a_restart_until_it_is_interrupted(shell_for, cluster):
    (replica,) = cluster.found(1)
    fifo = replica.client().new_fifo()
    with shell_for(replica).launch("send", fifo.name, "-g", "a", bufsize=0) as sender:
        sender.stdin.write(b"before\n")
        eventually(fifo.peek)
        replica.kill()
        sender.stdin.write(b"during\n")
        assert b"Trying for up to 60 s" in sender.stderr.readline()
        eventually(replica.start().is_ready)
        eventually(lambda: bodies(fifo.peek()) == ["before", "during"])
        sender.send_signal(signal.SIGINT)
        sender.wait(PATIENCE)
        output, errors = finish(sender, INTERRUPTED)
    assert output.startswith("Sent 2 messages") and "Nothing after line 2 was sent" in errors
