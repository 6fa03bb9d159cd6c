"""`queuewright redrive`, `delete` and `purge`."""

import signal
import uuid

import pytest

from harness import LONG, eventually
from harness.queue import bodies
from harness.shell import DENIED, FAILED, INTERRUPTED, NOT_FOUND, PARTIAL, USAGE, finish

TEXTS = [f"{'odd' if number % 2 else 'even'} {number:03}" for number in range(240)]


@pytest.fixture
def pair(sqs):
    """A queue, and its dead-letter queue with TEXTS in it."""
    return sqs.with_dead_letters(TEXTS)


def held(queue) -> list[str]:
    return sorted(bodies(queue.peek()))


def test_nothing_changes_without_a_yes(shell, pair):
    source, dead = pair
    for words, deed in [
        (["purge"], f"delete everything in {dead.name} on {dead.client.endpoint}: 240 messages"),
        (["redrive"], f"move 240 messages from {dead.name} back"),
        (["redrive", "--body", "odd"], "move 120 messages"),
        (["delete", "--body", "odd", "--limit", 3], "delete 3 messages"),
    ]:
        refusal = shell.fails(USAGE, *words, dead.name, stdin=b"yes\n")
        assert deed in refusal and "--yes" in refusal
        status, screen = shell.at_terminal(*words, dead.name, answer="")
        assert status == FAILED and deed in screen and "nothing was changed" in screen
    # As when a script's variable is unset.
    for words in [[], ["--limit", 3], ["--body", ""], ["--id", ""], ["--attribute", "name="]]:
        shell.fails(USAGE, "delete", dead.name, "--yes", *words)
    assert (source.counts(), dead.counts()) == ((0, 0, 0), (240, 0, 0))


def test_variables_set_for_one_command_choose_nothing_for_another(shell, pair):
    source, dead = pair
    values = {"LIMIT": 3, "ATTRIBUTE": "a=b", "BODY": "odd", "STATE": "delayed", "ID": uuid.uuid4(), "YES": "true"}
    prefixes = ["QUEUEWRIGHT", "QUEUEWRIGHT_PEEK", "QUEUEWRIGHT_SEND"]
    cluttered = shell.but(**{f"{prefix}_{name}": value for prefix in prefixes for name, value in values.items()})
    assert "required arguments" in cluttered.fails(USAGE, "delete", dead.name, "--yes")
    assert "needs --yes" in cluttered.but(QUEUEWRIGHT_DELETE_YES="true").fails(USAGE, "purge", dead.name)

    own = shell.but(QUEUEWRIGHT_DELETE_BODY="odd", QUEUEWRIGHT_DELETE_LIMIT=2, QUEUEWRIGHT_DELETE_YES="true")
    assert own.json("delete", dead.name)["Deleted"] == 2
    assert cluttered.but(QUEUEWRIGHT_DELETE_BODY="odd").json("redrive", dead.name, "--yes")["Moved"] == 238
    assert bodies(own.but(QUEUEWRIGHT_PEEK_BODY="odd 005").json("peek", source.name)["Messages"]) == ["odd 005"]


def test_the_question_names_each_queues_owner(shell_for, declared):
    root = shell_for(declared)
    assert "everything in jobs (Queue default/jobs) on" in root.fails(USAGE, "purge", "jobs")
    root("send", "jobs-dlq", "whose")
    for words in [["redrive"], ["redrive", "--body", "whose"]]:
        question = root.fails(USAGE, *words, "jobs-dlq", "--to", "jobs")
        assert "from jobs-dlq (Queue default/jobs-dlq) to jobs (Queue default/jobs) on" in question
    assert "from jobs-dlq (Queue default/jobs-dlq) on" in root.fails(USAGE, "delete", "jobs-dlq", "--body", "whose")
    root("delete", "jobs-dlq", "--body", "whose", "--yes")


def test_delete_shows_what_it_found_and_takes_just_that(shell, queue):
    queue.fill(TEXTS)
    status, screen = shell.at_terminal("delete", queue.name, "--body", "odd", answer="Y")
    assert status == 0 and "odd 019" in screen and "even" not in screen and "Deleted 120 messages" in screen
    assert held(queue) == TEXTS[::2]

    taken, delayed = queue.take(), queue.send(DelaySeconds=LONG)
    ids = ["--id", taken["MessageId"], "--id", delayed["MessageId"], "--id", uuid.uuid4()]
    assert shell.json("delete", queue.name, *ids, "-y", status=NOT_FOUND) == {"Matched": 2, "Deleted": 2, "Failed": []}
    assert shell("delete", queue.name, "--body", "odd") == f"No message in {queue.name} matches.\n"
    shell("delete", queue.name, "--state", "available", "--limit", 110, "--yes")
    assert held(queue) == TEXTS[222::2]


def test_purge_empties_a_queue_once_a_minute(shell, queue):
    queue.fill(["a", "b", "c"])
    queue.take()
    assert shell.json("purge", queue.name, "--yes") == {"Purged": 3}
    assert queue.counts() == (0, 0, 0)
    assert "every 60 seconds" in shell.fails(FAILED, "purge", queue.name, "--yes")


def test_chosen_messages_go_back_or_elsewhere_and_failures_are_named(shell, sqs, pair):
    (source, dead), other = pair, sqs.new_queue()
    assert shell("redrive", dead.name, "--body", "odd", "-y").startswith(f"Moved 120 messages from {dead.name} back")
    assert (held(source), held(dead)) == (TEXTS[1::2], TEXTS[::2])

    taken, stray = dead.take()["MessageId"], dead.send("stray")["MessageId"]
    result = shell.json("redrive", dead.name, "--limit", 1000, "-y", status=PARTIAL)
    assert (result["Matched"], result["Moved"]) == (121, 119)
    codes = {failure["MessageId"]: failure["Code"] for failure in result["Failed"]}
    assert codes == {taken: "MessageInFlight", stray: "SourceUnknown"}
    assert "--to" in shell.fails(FAILED, "redrive", dead.name, "--id", stray, "-y")
    shell("redrive", dead.name, "--id", stray, "--to", other.name, "-y")
    assert held(other) == ["stray"]


def test_a_redrive_shows_its_progress_at_a_terminal(shell, pair):
    _, dead = pair
    # At one a second, it is still running however late the command looks.
    progress = " of 240 messages moved"
    status, screen = shell.at_terminal("redrive", dead.name, "--rate", 1, answer="yes", interrupt_at=progress)
    assert status == INTERRUPTED and progress in screen
    shell("redrive", dead.name, "--cancel")


def test_a_whole_queue_is_followed_to_its_end(shell, sqs, pair):
    (source, dead), other = pair, sqs.new_queue()
    status, screen = shell.at_terminal("redrive", dead.name, "--rate", 200, answer="yes")
    assert status == 0 and "Moved 240 messages" in screen
    assert (held(source), held(dead)) == (sorted(TEXTS), [])
    assert "no available message" in shell("redrive", dead.name)

    dead.send("stray")
    assert "Name a queue with --to" in shell.fails(FAILED, "redrive", dead.name, "-y")
    output, errors = shell.run("redrive", dead.name, "--to", other.arn, "-y", "-o", "json")
    assert (output, errors) == ('{"Status":"COMPLETED","Moved":1,"Matched":1}\n', "")
    assert held(other) == ["stray"]
    assert "Dead Letter Queue" in shell.fails(FAILED, "redrive", other.name, "-y")


def test_a_redrive_outlives_its_command_until_it_is_cancelled(shell, pair):
    source, dead = pair
    assert "no redrive" in shell.fails(NOT_FOUND, "redrive", dead.name, "--cancel")
    assert shell.json("redrive", dead.name, "--rate", 1, "--detach", "-y")["Status"] == "RUNNING"
    assert "another --to or --rate" in shell.fails(FAILED, "redrive", dead.name, "--rate", 2, "-y")
    with shell.launch("redrive", dead.name, bufsize=0) as follower:
        assert b"running already" in follower.stderr.readline()
        eventually(source.peek)
        follower.send_signal(signal.SIGINT)
        assert "the redrive goes on" in finish(follower, INTERRUPTED)[1]
    result = shell.json("redrive", dead.name, "--cancel")
    assert (result["Status"], result["Moved"]) == ("CANCELLED", len(held(source)))
    assert sorted(held(source) + held(dead)) == sorted(TEXTS)


def test_inspect_and_redrive_grants_are_enough_to_redrive_and_not_to_destroy(shell_as, declared):
    application, oncall, jobs = shell_as("jobs-queue"), shell_as("oncall-identity"), declared.client().queue("jobs")
    application("send", "jobs", stdin=b"one\ntwo\nthree\n")
    jobs.fail_all()
    assert "sqs:removemessages" in oncall.fails(DENIED, "delete", "jobs-dlq", "--body", "one", "-y")
    assert "sqs:purgequeue" in oncall.fails(DENIED, "purge", "jobs-dlq", "-y")
    oncall("redrive", "jobs-dlq", "--body", "two", "-y")
    assert held(jobs) == ["two"]
    oncall("redrive", "jobs-dlq", "-y")
    assert sorted(bodies(jobs.drain())) == ["one", "three", "two"]
