"""`queuewright queues`, `status` and `peek`."""

import json
import re
import select
import subprocess
import uuid

from harness import ACCOUNT, LONG, PATIENCE, REGION, unique
from harness.queue import bodies, string
from harness.shell import DENIED, NOT_FOUND, PARTIAL, UNAVAILABLE, USAGE, finish, rows

# SQS forbids ESC in a body, but not the one-character forms of CSI and OSC, nor a carriage return.
OBEYED = "\x9b\x9d\x7f\r\u202e"


def test_queues_gives_counts_and_links_in_the_order_asked_for(shell, sqs):
    prefix = unique()
    dead = sqs.new_queue(f"{prefix}-a")
    busy = sqs.new_queue(f"{prefix}-b", RedrivePolicy=dead.as_target(3))
    busy.fill(["x"] * 1003)
    busy.receive(2)
    busy.send(DelaySeconds=LONG)

    titles, first, second = rows(shell("queues", "--prefix", prefix))
    assert titles == ["NAME", "AVAILABLE", "IN-FLIGHT", "DELAYED", "OLDEST", "SIZE", "DEAD-LETTERS", "MANIFEST"]
    assert first == [dead.name, "0", "0", "0", "-", "0B", "from", "1", "queue", "-"]
    assert second[:4] + second[6:] == [busy.name, "1,001", "2", "1", "to", dead.name, "-"]
    most, least = shell.json("queues", "--prefix", prefix, "--sort", "available")["Queues"]
    assert (most["Url"], most["Available"], most["DeadLetterQueue"]) == (busy.url, 1001, dead.name)
    assert least["Arn"] == dead.arn

    assert shell.json("queues", "--prefix", unique()) == {"Queues": []}
    output, note = shell.run("queues", "--prefix", "absent")
    assert output == "" and "no queue that starts with absent" in note


def test_a_key_sees_its_own_queues_and_is_told_what_it_may_not_do(shell_as):
    application = shell_as("jobs-queue")
    assert [(row[0], row[-1]) for row in rows(application("queues"))[1:]] == [("jobs", "default/jobs")]
    assert "Use the root key" in application.fails(DENIED, "status")
    refusal = application.fails(DENIED, "peek", "jobs")
    assert "sqs:peekmessages" in refusal and "accessPolicy" in refusal


def test_status_points_out_dead_letters_and_backlogs(shell_for, new_broker):
    broker = new_broker().start()
    shell, (source, dead) = shell_for(broker), broker.client().with_dead_letters(["a", "b"])
    source.send()

    summary, replicas, dead_letters, backlogs = shell("status").split("\n\n")
    assert summary.splitlines() == [
        f"{broker.endpoint}: account {ACCOUNT} in {REGION}, 2 queues",
        "Messages: 3 available, 0 in flight, 0 delayed",
    ]
    assert rows(replicas)[1][1] == "Leader"
    assert [rows(dead_letters)[2][:2], rows(backlogs)[2][:2]] == [[dead.name, "2"], [source.name, "1"]]
    document = shell.json("status")
    assert (document["Problems"], document["Messages"]["Available"]) == ([], 3)
    assert [queue["Name"] for queue in document["DeadLetterQueues"]] == [dead.name]


def test_status_fails_with_a_replica_down_and_still_answers_with_no_majority(shell_for, cluster):
    cluster.found(3)
    leader, (first, second) = cluster.roles()
    shell = shell_for(leader)

    def shows_every_role(output, _):
        return sorted(one["Role"] for one in json.loads(output)["Replicas"]) == ["Follower", "Follower", "Leader"]

    def misses_only_the_first(_, problem):
        return f"{first.control} does not answer" in problem and "majority" not in problem

    # A peer has only a second to answer, so any one look may miss a replica that is up.
    shell.until(shows_every_role, "status", "-o", "json")
    first.kill()
    table, _ = shell.until(misses_only_the_first, "status", status=PARTIAL)
    assert [first.control, "Unreachable", "-", "-", "-"] in rows(table)
    second.kill()
    assert "without a majority" in shell.json("status", status=PARTIAL)["Problems"][-1]
    assert "majority" in shell.fails(UNAVAILABLE, "queues", "--wait", 0)


def test_peek_pages_through_a_queue_and_receives_nothing(shell, queue):
    texts = [f"message-{number}" for number in range(250)]
    queue.fill(texts)
    table, note = shell.run("peek", queue.name)
    assert rows(table)[0] == ["ID", "STATE", "AGE", "RECEIVES", "BODY"]
    assert [row[-1] for row in rows(table)[1:]] == texts[:20]
    second = shell.json("peek", queue.url, "--limit", 130, "--after", note.split()[-1])
    last = shell.json("peek", queue.arn, "--all", "--after", second["NextToken"])
    assert (bodies(second["Messages"]), bodies(last["Messages"])) == (texts[20:150], texts[150:])
    assert last["Scanned"] == 100 and "NextToken" not in last
    assert len(rows(shell("peek", queue.name, "--all"))) == 251
    assert {message["Attributes"]["ApproximateReceiveCount"] for message in queue.drain()} == {"1"}
    assert shell.json("peek", queue.name) == {"Messages": [], "Scanned": 0}


def test_a_peek_that_fails_midway_still_ends_its_document(shell, queue):
    # A page is more than a pipe holds, so the second is not asked for until the first has been read.
    queue.fill(["x" * 20_000] * 110)
    with shell.launch("peek", queue.name, "--all", "-o", "json") as process:
        assert select.select([process.stdout], [], [], PATIENCE)[0]
        queue.DeleteQueue()
        document = json.loads(finish(process, NOT_FOUND)[0])
    assert len(document["Messages"]) == document["Scanned"] == 100 and "NextToken" in document


def test_peek_searches_by_state_body_attribute_and_id(shell, queue):
    queue.send("taken")
    queue.take()
    red = queue.send("apple --ripe", MessageAttributes={"colour": string("dark red")})["MessageId"]
    green = queue.send("apple", MessageAttributes={"colour": string("green"), "size": string("red")})["MessageId"]
    queue.send("later", DelaySeconds=LONG)

    def found(*filters, **options):
        return bodies(shell.json("peek", queue.name, *filters, **options)["Messages"])

    assert found("--state", "in-flight") == found("--state", "InFlight") == ["taken"]
    assert found("--state", "delayed") == ["later"]
    assert found("--body", "--ripe") == found("--attribute", "colour=red") == ["apple --ripe"]
    assert found("--attribute", "=red") == found("-a", "colour") == ["apple --ripe", "apple"]
    assert found("--body", "apple", "--attribute", "size") == ["apple"]
    assert found("--id", f"{green},{red.upper()}", "--id", green) == ["apple", "apple --ripe"]
    assert "Searched 4 messages" in shell.run("peek", queue.name, "--body", "pear")[1]

    absent = uuid.uuid4()
    assert found("--id", red, "--id", absent, status=NOT_FOUND) == ["apple --ripe"]
    assert f"holds no message {absent}" in shell.fails(NOT_FOUND, "peek", queue.name, "--id", absent)
    assert "UUID" in shell.fails(USAGE, "peek", queue.name, "--id", "12")


def test_an_id_shows_the_whole_message(shell, fifo):
    attributes = {"raw": {"DataType": "Binary", "BinaryValue": b"\0\1"}, "n": string("7", "Number")}
    sent = fifo.send("one\ntwo" + "o" * 300, "north", MessageAttributes=attributes)
    fields, body = shell("peek", fifo.name, "--id", sent["MessageId"]).split("Body:\n")
    fields = dict(re.split(": +", line) for line in fields.splitlines())
    assert body == "  one\n  two" + "o" * 300 + "\n"
    assert fields["Attribute raw (Binary)"] == "AAE=" and fields["Attribute n (Number)"] == "7"
    assert fields["MessageGroupId"] == "north" and re.fullmatch(r"\d{4}-.*T.*Z", fields["SentTimestamp"])
    assert rows(shell("peek", fifo.name))[1][4:] == ["north", "one\\ntw" + "o" * 92 + "…"]


def test_message_text_stays_text(shell, queue):
    text = f"a{OBEYED}2Jz"
    queue.send(text, MessageAttributes={"note": string(text)})
    outputs = [shell("peek", queue.name, *flags) for flags in ([], ["--full"], ["-o", "json"])]
    outputs.append(shell.fails(USAGE, "delete", queue.name, "--state", "available"))
    for output in outputs:
        assert "a\\u009b\\u009d\\u007f\\r\\u202e2Jz" in output and not set(OBEYED) & set(output)
    assert bodies(json.loads(outputs[2])["Messages"]) == [text]
    assert "\x1b" not in shell.run("queues", "--prefix", "\x1b[2J")[1]


def test_a_reader_that_leaves_is_no_error(shell, queue):
    queue.fill(["x" * 50_000] * 120)
    for words in [["peek", queue.name, "--all", "--full"], ["queues"], ["completions", "bash"]]:
        with shell.launch(*words) as process:
            process.stdout.close()
            assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")
    with shell.launch("peek", unique(), stderr=subprocess.STDOUT) as process:
        process.stdout.close()
        assert process.wait(PATIENCE) == NOT_FOUND


def test_a_missing_queue_gets_advice(shell, fifo):
    assert f"Did you mean {fifo.name}?" in shell.fails(NOT_FOUND, "peek", fifo.name.removesuffix(".fifo"))
    assert "`queuewright queues` lists" in shell.fails(NOT_FOUND, "purge", unique(), "--yes")
    assert "not a queue's name" in shell.fails(USAGE, "peek", "a b")
    shell.fails(NOT_FOUND, "peek", fifo.arn.replace(ACCOUNT, "111122223333"))
