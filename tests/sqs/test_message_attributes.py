"""Message attributes: their rules, digests and filters."""

import pytest

from harness.digests import attributes_digest
from harness.errors import INVALID_VALUE, refused
from harness.queue import string


def binary(value, data_type="Binary"):
    return {"DataType": data_type, "BinaryValue": value}


def round_trip(queue, attributes):
    """What comes back. A send's digest covers what was sent, and a receive's what is returned."""
    assert queue.send(MessageAttributes=attributes)["MD5OfMessageAttributes"] == attributes_digest(attributes)
    message = queue.take()
    assert message["MD5OfMessageAttributes"] == attributes_digest(message["MessageAttributes"])
    return message["MessageAttributes"]


@pytest.mark.parametrize(
    ("attributes", "digest"),
    [
        ({"k": string("x")}, "a45daa70926828a2f0a1db3418e6feb4"),
        ({"timestamp": string("1493147359900", "Number")}, "235c5c510d26fb653d073faed50ae77c"),
        ({"testname": binary(b"123")}, "4969dd151b0a6c8b619ebb802f76e035"),
        ({"Hello": string("There"), "General": string("Kenobi")}, "fca026605781cb4126a1e9044df24232"),
    ],
)
def test_digests_are_those_of_aws(queue, attributes, digest):
    assert attributes_digest(round_trip(queue, attributes)) == digest


def test_ten_attributes_of_every_kind_survive(queue):
    attributes = {
        "a": string("<é> & \r\n 😀"),
        "A": string(" "),
        "attr.1øßä": string("accents"),
        "n" * 256: string("long name"),
        "long-type": string("x", "String." + "t" * 249),
        "with_label": string("12", "Number.int"),
        "bytes": binary(bytes(range(256))),
        "picture": binary(b"\x89PNG", "Binary.image/png"),
        "AWSome": string("no reserved prefix"),
        "0": string("1.50"),
    }
    assert round_trip(queue, attributes) == attributes


@pytest.mark.parametrize(
    ("sent", "returned"),
    [
        ("1.50", "1.5"),
        ("-0.50", "-0.5"),
        ("0.000", "0"),
        (".5", "0.5"),
        ("100", "100"),
        ("1.2E3", "1200"),
        ("9" * 38, "9" * 38),
    ],
)
def test_numbers_come_back_normalised(queue, sent, returned):
    assert round_trip(queue, {"n": string(sent, "Number")}) == {"n": string(returned, "Number")}


@pytest.mark.parametrize(
    ("attributes", "text"),
    [
        (
            {f"a{number}": string("x") for number in range(11)},
            "Number of message attributes [11] exceeds the allowed maximum [10].",
        ),
        ({"n" * 257: string("x")}, "Message (user) attribute name must be shorter than 256 bytes."),
        ({"n": string("x", "String." + "t" * 250)}, "Message (user) attribute type must be shorter than 256 bytes."),
        ({"n": string("")}, "Message (user) attribute 'n' must contain a non-empty value of type 'String'."),
        (
            {"n": string("9" * 39, "Number")},
            f"Message (user) attribute 'n' number value [{'9' * 39}] must contain fewer than 38 precision digits.",
        ),
    ],
    ids=["count", "name", "type", "empty", "precision"],
)
def test_faults_with_known_texts(queue, attributes, text):
    with refused(INVALID_VALUE, text):
        queue.send(MessageAttributes=attributes)


@pytest.mark.parametrize("name", ["", ".a", "a.", "a..b", "aWs.a", "AMAZON.a", "a b", *'!"§(?'], ids=ascii)
def test_a_bad_name_is_refused(queue, name):
    with refused(INVALID_VALUE):
        queue.send(MessageAttributes={name: string("x")})


@pytest.mark.parametrize(
    "value",
    [
        string("x", "Text"),
        string("x", "Stringy"),
        string("x", "String."),
        string("x", ""),
        {"StringValue": "x"},
        {"DataType": "String"},
        string("a\x08b"),
        string("x", "Binary"),
        binary(b"x", "String"),
        binary(b""),
        string("twelve", "Number"),
        string("NaN", "Number"),
        string("1e127", "Number"),
        string("1e-129", "Number"),
        string("1e99999999999999999999", "Number"),
    ],
    ids=ascii,
)
def test_a_bad_value_is_refused(queue, value):
    with refused(INVALID_VALUE):
        queue.send(MessageAttributes={"n": value})
    assert queue.counts() == (0, 0, 0)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["All"], "General Hello Help.Me"),
        ([".*"], "General Hello Help.Me"),
        (["*"], "General Hello Help.Me"),
        (["Hello", "General", "Hello"], "General Hello"),
        (["Hello", "Unknown"], "Hello"),
        (["Hel.*"], "Hello Help.Me"),
        (["Help", "hello"], ""),
        (["AWS.", "..x"], ""),
        ([], ""),
    ],
    ids=str,
)
def test_filters(queue, filters, expected):
    attributes = {name: string(name.upper()) for name in ["Help.Me", "Hello", "General"]}
    queue.send(MessageAttributes=attributes)
    message = queue.take(MessageAttributeNames=filters)
    matching = {name: attributes[name] for name in expected.split()}
    assert message.get("MessageAttributes") == (matching or None)
    assert message.get("MD5OfMessageAttributes") == (attributes_digest(matching) if matching else None)
