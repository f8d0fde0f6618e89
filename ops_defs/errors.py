"""Errors about a graph, a file or a run, each with one of TensorFlow's status codes."""

from __future__ import annotations

from enum import StrEnum
from typing import ClassVar, Self

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "CancelledError",
    "Code",
    "DataLossError",
    "DeadlineExceededError",
    "FailedPreconditionError",
    "InternalError",
    "InvalidArgumentError",
    "NotFoundError",
    "OpError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "SkippedDataWarning",
    "UnauthenticatedError",
    "UnavailableError",
    "UnimplementedError",
    "UnknownError",
]


class Code(StrEnum):
    """A status. It compares equal to TensorFlow's name for it."""

    CANCELLED = "CANCELLED"
    UNKNOWN = "UNKNOWN"
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    DEADLINE_EXCEEDED = "DEADLINE_EXCEEDED"
    NOT_FOUND = "NOT_FOUND"
    ALREADY_EXISTS = "ALREADY_EXISTS"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    RESOURCE_EXHAUSTED = "RESOURCE_EXHAUSTED"
    FAILED_PRECONDITION = "FAILED_PRECONDITION"
    ABORTED = "ABORTED"
    OUT_OF_RANGE = "OUT_OF_RANGE"
    UNIMPLEMENTED = "UNIMPLEMENTED"
    INTERNAL = "INTERNAL"
    UNAVAILABLE = "UNAVAILABLE"
    DATA_LOSS = "DATA_LOSS"
    UNAUTHENTICATED = "UNAUTHENTICATED"


class OpError(Exception):
    """The base of every error that graphdsl raises about a graph, a file or a run.

    Attributes:
        code: the status, such as `"OUT_OF_RANGE"`.
        message: what was wanted and what was found.
        node: the name of the node at fault, if there is one.
        source: the `file:line` that built that node, if it was built in this process.
    """

    code: ClassVar[Code] = Code.UNKNOWN

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.node: str | None = None
        self.source: str | None = None
        self.diagnostic: object = None  # the checker's finding, if that is what was raised

    def __reduce__(self) -> tuple[object, ...]:
        """A worker's error crosses processes without the graph that a finding points into."""
        return type(self), (self.message,), {**vars(self), "diagnostic": None}

    def at(self, node: str, source: object = None) -> Self:
        """Blames a node, unless one nearer to the fault is blamed already."""
        if self.node is None:
            self.node = node
            self.source = None if source is None else str(source)
        return self

    def __str__(self) -> str:
        """Safe to print, as a traceback does: names from files and graphs hold no escape code."""
        text = ": ".join(part for part in (self.source, self.node, self.message) if part)
        return "\n".join(map(printable, text.split("\n")))


class CancelledError(OpError):
    """The queue or session was closed while the op needed it."""

    code = Code.CANCELLED


class UnknownError(OpError):
    """A failure that fits no other status, such as one in a Python callback."""

    code = Code.UNKNOWN


class InvalidArgumentError(OpError):
    """A value, type, shape or attr does not fit the op."""

    code = Code.INVALID_ARGUMENT


class DeadlineExceededError(OpError):
    """The step did not end within its `timeout`."""

    code = Code.DEADLINE_EXCEEDED


class NotFoundError(OpError):
    """A file, node, function or resource does not exist."""

    code = Code.NOT_FOUND


class AlreadyExistsError(OpError):
    """Something that must be new exists already."""

    code = Code.ALREADY_EXISTS


class PermissionDeniedError(OpError):
    """The process may not read or write a file."""

    code = Code.PERMISSION_DENIED


class ResourceExhaustedError(OpError):
    """Memory or disk ran out, or a limit was passed."""

    code = Code.RESOURCE_EXHAUSTED


class FailedPreconditionError(OpError):
    """A table, iterator or variable is not in the state that the op needs."""

    code = Code.FAILED_PRECONDITION


class AbortedError(OpError):
    """The op was given up because of another that ran at the same time."""

    code = Code.ABORTED


class OutOfRangeError(OpError):
    """An iterator or a closed queue has no more elements."""

    code = Code.OUT_OF_RANGE


class UnimplementedError(OpError):
    """The op, or this use of it, is not supported."""

    code = Code.UNIMPLEMENTED


class InternalError(OpError):
    """An invariant is broken."""

    code = Code.INTERNAL


class UnavailableError(OpError):
    """A service cannot be reached for now."""

    code = Code.UNAVAILABLE


class DataLossError(OpError):
    """A file is cut or damaged."""

    code = Code.DATA_LOSS


class UnauthenticatedError(OpError):
    """A service wants credentials that it was not given."""

    code = Code.UNAUTHENTICATED


class SkippedDataWarning(UserWarning):
    """`on_corrupt="skip"` passed over a damaged stretch of a record file.

    Attributes:
        record: the number, from 0, that its first record would have had.
        offset: where it starts, in uncompressed bytes.
        size: its bytes; None for all the rest of a compressed stream that broke.
    """

    file: str
    record: int
    offset: int
    size: int | None


_BY_OS_ERROR: dict[type[OSError], type[OpError]] = {
    FileNotFoundError: NotFoundError,
    FileExistsError: AlreadyExistsError,
    PermissionError: PermissionDeniedError,
    IsADirectoryError: FailedPreconditionError,
    NotADirectoryError: FailedPreconditionError,
}


def from_os_error(error: OSError, path: object) -> OpError:
    """The error that TensorFlow gives for this failure to reach a file."""
    kind = _BY_OS_ERROR.get(type(error), UnknownError)
    return kind(f"{path}: {error.strerror or error}")


def quote(text: bytes | str, limit: int = 80) -> str:
    """Text from a graph or a file, cut and escaped so that a message can show it."""
    if isinstance(text, bytes):
        text = text[: 4 * limit + 1].decode(errors="backslashreplace")
    return repr(text) if len(text) <= limit else f"{text[:limit]!r}..."


def printable(text: str) -> str:
    """One line for a terminal: a name from a graph cannot move the cursor or start a new line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def as_op_error(error: Exception) -> OpError:
    """What a user gets for any exception that leaves a kernel, numpy's included."""
    if isinstance(error, OpError):
        return error
    if isinstance(error, MemoryError):
        return ResourceExhaustedError(f"out of memory: {error}")
    if isinstance(error, RecursionError):
        return ResourceExhaustedError("functions or datasets are nested too deeply")
    if isinstance(error, OSError):
        return from_os_error(error, error.filename or "a file")
    if isinstance(error, (ValueError, IndexError, TypeError, ArithmeticError)):
        return InvalidArgumentError(f"the inputs do not fit the op: {error}")
    internal = InternalError(f"{type(error).__name__}: {error}")
    internal.__cause__ = error
    return internal
