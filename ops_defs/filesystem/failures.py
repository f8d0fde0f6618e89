"""Turns what a file system or its client raises into an `OpError`, and tells if it may pass."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.names import display_path, is_remote

_EXHAUSTED = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM}


class StoreError(errors.OpError):
    """A remote store kept data back. No record is at fault, so a reader keeps its place."""


class StoreUnavailableError(StoreError, errors.UnavailableError):
    """A fault that may pass, and is tried again."""


class StoreDeniedError(StoreError, errors.PermissionDeniedError):
    pass


class StoreUnauthenticatedError(StoreError, errors.UnauthenticatedError):
    pass


class FileChangedError(StoreError, errors.FailedPreconditionError):
    pass


# What stops a read without any fault in the data, so that the same read may be made again.
STALLS = (StoreError, errors.DeadlineExceededError, errors.CancelledError)

_DENIED = StoreDeniedError, "access is denied; check the credentials and their rights"
_UNAUTHENTICATED = StoreUnauthenticatedError, "not authenticated; give fsspec valid credentials"
_MISSING = errors.NotFoundError, "No such file or directory"
_CHANGED = FileChangedError, "the file changed while it was read; start again from its beginning"
_UNSUPPORTED = errors.UnimplementedError, "this file system does not support the operation"
_UNAVAILABLE = StoreUnavailableError, "the store is unavailable"
_REJECTED = errors.InvalidArgumentError, "the request was rejected; check the URL and the options"
_BY_STATUS: dict[int, tuple[type[errors.OpError], str]] = {
    401: _UNAUTHENTICATED,
    403: _DENIED,
    404: _MISSING,
    408: _UNAVAILABLE,
    410: _MISSING,
    412: _CHANGED,
    429: _UNAVAILABLE,
    501: _UNSUPPORTED,
}
_STATUS_ATTRS = {"ClientResponseError": "status", "HttpError": "code"}  # of aiohttp and gcsfs
# By name, since the clients that define these are optional.
_BY_CLASS: dict[str, tuple[type[errors.OpError], str]] = {
    "FileExpired": _CHANGED,
    "FileNotFoundError": _MISSING,
    "IsADirectoryError": (errors.FailedPreconditionError, "Is a directory"),
    "NotADirectoryError": _MISSING,
    "PermissionError": _DENIED,
    "NoCredentialsError": _UNAUTHENTICATED,
    "NotImplementedError": _UNSUPPORTED,
    "ClientConnectorCertificateError": _REJECTED,
    "ParamValidationError": _REJECTED,
    "TooManyRedirects": _REJECTED,
    "TypeError": _REJECTED,
    "ValueError": _REJECTED,
}


@contextmanager
def reaching(path: bytes) -> Iterator[None]:
    """Any failure of a file system in the block becomes an `OpError` that names the path."""
    if b"\0" in path:
        raise errors.InvalidArgumentError(f"the path {errors.quote(path)} holds a NUL byte")
    try:
        yield
    except errors.OpError:
        raise
    except Exception as error:
        name = display_path(path)
        if isinstance(error, MemoryError):
            raise errors.ResourceExhaustedError(
                f"{name}: the file does not fit in memory"
            ) from None
        if isinstance(error, OSError) and error.errno in _EXHAUSTED:
            raise errors.ResourceExhaustedError(f"{name}: {error.strerror}") from None
        if is_remote(path):
            raise _remote_error(error, name) from None
        if isinstance(error, OSError):
            raise errors.from_os_error(error, name) from None
        raise


def file_changed(path: bytes) -> errors.OpError:
    return FileChangedError(f"{display_path(path)}: {_CHANGED[1]}")


def _remote_error(error: Exception, name: str) -> errors.OpError:
    # fsspec calls any failure of HTTP a missing file, and gives the real one as its cause.
    if isinstance(error, FileNotFoundError) and "http" in name.partition("://")[0]:
        error = error.__cause__ if isinstance(error.__cause__, Exception) else error
    classes = (each.__name__ for each in type(error).__mro__)
    found = next(filter(None, map(_BY_CLASS.get, classes)), None)
    if not found and (status := _status(error) or _status(error.__cause__)):
        found = _BY_STATUS.get(status, _REJECTED if status < 500 else _UNAVAILABLE)
    kind, problem = found or _UNAVAILABLE
    detail = errors.printable(f"{type(error).__name__}: {error}".removesuffix(": "))
    return kind(f"{name}: {problem} ({detail})")


def _status(error: BaseException | None) -> int | None:
    """The HTTP status of a failure, wherever a store's client keeps it."""
    if isinstance(response := getattr(error, "response", None), dict):
        if response.get("Error", {}).get("Code") == "RequestTimeout":  # which S3 sends as 400
            return 408
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:
        status = getattr(error, _STATUS_ATTRS.get(type(error).__name__, "status_code"), None)
        if hasattr(error, "request_info") and not getattr(error, "headers", None):
            return None  # aiohttp gives 400 for a reply that it could not parse
    return status if isinstance(status, int) and 400 <= status < 600 else None
