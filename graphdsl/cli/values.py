"""Tensors on the command line and in its output, as JSON."""

from __future__ import annotations

import base64
import io
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from graphdsl.executor.blocks.packed_columns import EncodedRagged, SparsePart
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.files import read_file
from graphdsl.ops_defs.filesystem.names import user_path
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.tensors import Array, Opaque, to_python

FEED_HELP = "a value as JSON or as bare text, or @FILE with JSON or a .npy array"
_SPARSE = ("indices", "values", "dense_shape")


def as_json(value: Any) -> str:
    """One line of strict JSON, in ASCII. Bytes that are no UTF-8 become `{"base64": ...}`."""
    return json.dumps(_plain(value))


def _plain(value: Any) -> Any:
    match value:
        case np.ndarray() if value.dtype.kind == "f":
            return _plain(value.astype(str).astype(float).tolist())  # 0.1, not 0.10000000149
        case np.ndarray() if value.size and isinstance(value.flat[0], SparsePart):
            return _plain(_sparse(value))
        case EncodedRagged():
            return _rows(value)
        case np.floating():
            return _plain(float(str(value)))
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case float() if not math.isfinite(value):
            return str(value)
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            with suppress(UnicodeDecodeError):
                return value.decode()
            return {"base64": base64.b64encode(value).decode()}
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case Opaque():
            return f"<{value.noun}>"
    if hasattr(value, "row_splits"):
        return _plain(value.to_list())
    if hasattr(value, "dense_shape"):
        return {part: _plain(getattr(value, part)) for part in _SPARSE}
    return str(value)


def _rows(encoded: EncodedRagged) -> Any:
    *nested, values = encoded.parts
    rows = _plain(to_python(values))
    for lengths in reversed(nested):
        rows = [rows[start:end] for start, end in pairwise(splits_of(lengths).tolist())]
    return rows


def _sparse(parts: Array) -> Any:
    """Three variants are one sparse tensor, and a batch is a list of those."""
    if parts.shape == (3,):
        return {name: to_python(part.tensor) for name, part in zip(_SPARSE, parts, strict=True)}
    return list(parts)


def split_feed(argument: str) -> tuple[str, str]:
    name, has_value, text = argument.partition("=")
    if not has_value:
        raise errors.InvalidArgumentError(f"a feed is NAME=VALUE, found {errors.quote(argument)}")
    return name, text


def parse_value(text: str, *, is_text: bool) -> Any:
    """Where a string is wanted, anything but a JSON string or list stands for itself."""
    if text.startswith("@"):
        return _read_value(text[1:])
    try:
        value = json.loads(text, object_hook=_from_object)
    except ValueError:
        return text
    return text if is_text and not isinstance(value, (str, list, dict)) else value


def _from_object(fields: dict[str, Any]) -> Any:
    """Undoes what `as_json` does to bytes."""
    if set(fields) != {"base64"}:
        return fields
    try:
        return base64.b64decode(fields["base64"], validate=True)
    except (ValueError, TypeError):
        raise errors.InvalidArgumentError(
            f"wanted base64 text, found {fields['base64']!r:.80}"
        ) from None


def _read_value(path: str) -> Any:
    data = read_file(user_path(path))
    try:
        if path.endswith(".npy"):
            return np.load(io.BytesIO(data))
        return json.loads(data, object_hook=_from_object)
    except (ValueError, EOFError) as error:
        raise errors.InvalidArgumentError(f"{path}: wanted JSON or a .npy array: {error}") from None
