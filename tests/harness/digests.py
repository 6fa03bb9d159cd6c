"""SQS's digests, computed as the SDKs that check them do."""

import hashlib


def body_digest(body: str) -> str:
    return hashlib.md5(body.encode()).hexdigest()


def attributes_digest(attributes: dict) -> str:
    def sized(data: bytes) -> bytes:
        return len(data).to_bytes(4, "big") + data

    digest = hashlib.md5()
    for name, value in sorted(attributes.items()):
        digest.update(sized(name.encode()) + sized(value["DataType"].encode()))
        if "BinaryValue" in value:
            digest.update(b"\2" + sized(value["BinaryValue"]))
        else:
            digest.update(b"\1" + sized(value["StringValue"].encode()))
    return digest.hexdigest()
