"""SQS's errors, and a way to expect one down to its shape, code, status and text."""

from contextlib import contextmanager
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Kind:
    shape: str
    code: str
    status: int


class SqsError(Exception):
    """`shape` is None over Query, which does not carry it."""

    def __init__(self, status: int, code: str, message: str | None, shape: str | None = None):
        super().__init__(status, code, message, shape)
        self.status, self.code, self.message, self.shape = status, code, message, shape


def _framework(shape, code, status=400):
    return Kind(f"com.amazon.coral.service#{shape}", code, status)


def _service(shape, code=None, status=400):
    return Kind(f"com.amazonaws.sqs#{shape}", code or shape, status)


def _legacy(shape, code=None, status=400):
    return _service(shape, f"AWS.SimpleQueueService.{code or shape}", status)


INVALID_VALUE = _framework("InvalidParameterValueException", "InvalidParameterValue")
MISSING_PARAMETER = _framework("MissingRequiredParameterException", "MissingParameter")
MALFORMED = _framework("SerializationException", "MalformedInput")
INVALID_ACTION = _framework("UnknownOperationException", "InvalidAction")
ACCESS_DENIED = _framework("AccessDeniedException", "AccessDenied", 403)
BAD_SIGNATURE = _framework("InvalidSignatureException", "SignatureDoesNotMatch", 403)
UNKNOWN_KEY = _framework("UnrecognizedClientException", "InvalidClientTokenId", 403)
INCOMPLETE_SIGNATURE = _framework("IncompleteSignatureException", "IncompleteSignature")
NO_QUEUE = _legacy("QueueDoesNotExist", "NonExistentQueue")
DELETED_RECENTLY = _legacy("QueueDeletedRecently")
EMPTY_BATCH = _legacy("EmptyBatchRequest")
TOO_MANY_ENTRIES = _legacy("TooManyEntriesInBatchRequest")
IDS_NOT_DISTINCT = _legacy("BatchEntryIdsNotDistinct")
INVALID_ENTRY_ID = _legacy("InvalidBatchEntryId")
BATCH_TOO_LONG = _legacy("BatchRequestTooLong")
UNSUPPORTED = _legacy("UnsupportedOperation")
PURGE_IN_PROGRESS = _legacy("PurgeQueueInProgress", status=403)
NAME_EXISTS = _service("QueueNameExists", "QueueAlreadyExists")
ATTRIBUTE_NAME = _service("InvalidAttributeName")
ATTRIBUTE_VALUE = _service("InvalidAttributeValue")
INVALID_CONTENTS = _service("InvalidMessageContents")
INVALID_HANDLE = _service("ReceiptHandleIsInvalid", status=404)
INVALID_ADDRESS = _service("InvalidAddress", status=404)
NOT_FOUND = _service("ResourceNotFoundException", status=404)
INVALID_SECURITY = _service("InvalidSecurity", status=403)
OVER_LIMIT = _service("OverLimit", status=403)


@contextmanager
def refused(kind: Kind, message: str | None = None, *, containing: str = ""):
    with pytest.raises(SqsError) as caught:
        yield
    error = caught.value
    assert (error.code, error.status) == (kind.code, kind.status), error.message
    assert error.shape in (None, kind.shape)
    assert containing in (error.message or "")
    if message is not None:
        assert error.message == message


def value_text(parameter: str, value, reason: str) -> str:
    return f"Value {value} for parameter {parameter} is invalid. Reason: {reason}"


def refused_value(parameter: str, value, reason: str):
    return refused(INVALID_VALUE, value_text(parameter, value, reason))


def refused_as_missing(parameter: str, kind: Kind = MISSING_PARAMETER):
    return refused(kind, f"The request must contain the parameter {parameter}.")


def failure(entry_id: str, code: str, message: str) -> dict:
    """An entry of a batch's `Failed`."""
    return {"Id": entry_id, "SenderFault": True, "Code": code, "Message": message}
