"""Queue tags."""

import pytest

from harness import unique
from harness.errors import INVALID_VALUE, refused


def test_tagging_merges_and_overwrites_and_is_case_sensitive(sqs):
    name = unique()
    sqs.CreateQueue(QueueName=name, tags={"kept": "1", "team": "shop"})
    queue = sqs.queue(name)
    queue.TagQueue(Tags={"team": "mail", "Team": "other", "empty": ""})
    assert queue.ListQueueTags() == {"Tags": {"kept": "1", "team": "mail", "Team": "other", "empty": ""}}


def test_untagging_passes_over_unknown_keys(queue):
    queue.TagQueue(Tags={"a": "1", "b": "2"})
    queue.UntagQueue(TagKeys=["a", "unknown"])
    assert queue.ListQueueTags() == {"Tags": {"b": "2"}}
    queue.UntagQueue(TagKeys=["b"])
    assert queue.ListQueueTags() == {}


def test_tags_are_measured_in_characters(queue):
    tags = {"é" * 128: "語" * 256, "a _.:/=+-@9": "a _.:/=+-@9"} | {f"key{number}": "v" for number in range(48)}
    queue.TagQueue(Tags=tags)
    assert queue.ListQueueTags() == {"Tags": tags}


@pytest.mark.parametrize("tags", [{"": "v"}, {"k" * 129: "v"}, {"k": "v" * 257}, {"aws:k": "v"}, {"k!": "v"}])
def test_a_bad_tag_is_refused(sqs, queue, tags):
    with refused(INVALID_VALUE):
        queue.TagQueue(Tags=tags)
    with refused(INVALID_VALUE):
        sqs.CreateQueue(QueueName=unique(), tags=tags)
    assert queue.ListQueueTags() == {}


def test_a_queue_has_at_most_200_tags(queue):
    queue.TagQueue(Tags={str(number): "v" for number in range(200)})
    queue.TagQueue(Tags={"0": "overwritten"})
    with refused(INVALID_VALUE, containing="200"):
        queue.TagQueue(Tags={"one more": "v"})


def test_creating_again_neither_compares_nor_changes_tags(sqs, queue):
    assert sqs.CreateQueue(QueueName=queue.name, tags={"a": "b"}) == {"QueueUrl": queue.url}
    assert queue.ListQueueTags() == {}
