"""Formats numbers, and parses and hashes strings."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.arrays.views import tidied
from graphdsl.executor.native import hashes, number_parsing, text
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import BOOL, COMPLEXES, STRING, UNSIGNED, VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError, UnimplementedError, quote
from graphdsl.ops_defs.families.strings.conversions import check_method
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor, scalar

_TRUTH_WORDS = Strings.of([b"false", b"true"])


@kernel_factory("AsString")
def as_string(
    *, T: DType[Any], precision: int, scientific: bool, shortest: bool, width: int, fill: bytes
) -> Kernel:
    if T is VARIANT:
        raise UnimplementedError("graphdsl has no text for a variant")
    if T is BOOL:
        return lambda input: _TRUTH_WORDS[input.astype(np.intp)]
    if T is STRING and width <= 0:
        return lambda input: input
    flag = b"" if T in UNSIGNED and fill in b" +" else fill
    if T.is_integer and width <= 0 and flag not in (b" ", b"+"):
        return _decimal
    sizes = (b"%d" % width if width > 0 else b"") + (b".%d" % precision if precision >= 0 else b"")
    if T is STRING:
        spec = b"%" + flag + sizes + b"s"
        return lambda input: Strings.of([spec % item for item in input.items()], input.shape)
    letter = b"d" if T.is_integer else b"g" if shortest else b"e" if scientific else b"f"
    write = _printf(flag, width, b"%" + flag + sizes + letter)
    if T in COMPLEXES:
        return _on_entries(lambda number: b"(%s,%s)" % (write(number.real), write(number.imag)))
    return _on_entries(write)


def _decimal(input: Array) -> Strings:
    return Strings.from_offsets(*text.format_integers(input)).reshape(input.shape)


def _on_entries(write: Callable[[Any], bytes]) -> Kernel:
    return lambda input: Strings.of(list(map(write, input.ravel().tolist())), input.shape)


def _printf(flag: bytes, width: int, spec: bytes) -> Callable[[float], bytes]:
    """Unlike Python, C pads `inf` and `nan` with spaces only, and shows the sign of a NaN."""

    def write(number: float) -> bytes:
        if math.isfinite(number):
            return spec % number
        sign = b"-" if math.copysign(1, number) < 0 else flag if flag in b" +" else b""
        word = sign + (b"nan" if math.isnan(number) else b"inf")
        return word.ljust(width) if flag == b"-" else word.rjust(width)

    return write


@kernel("StringToNumber")
def string_to_number(input: Strings, *, out_type: DType[Any]) -> Array:
    numbers, bad = number_parsing.parse_numbers(*input.spans, out_type.numpy)
    if bad >= 0:
        found = quote(input.reshape(-1)[bad].item())
        raise InvalidArgumentError(f"wanted the text of one {out_type}, found {found}")
    return numbers.reshape(input.shape)


@kernel("StringToHashBucket")
def to_hash_bucket(input: Strings, *, num_buckets: int) -> Array:
    return hashes.murmur_buckets(*input.spans, num_buckets).reshape(input.shape)


@kernel("StringToHashBucketFast")
def to_hash_bucket_fast(input: Strings, *, num_buckets: int) -> Array:
    return hashes.fingerprint_buckets(*input.spans, num_buckets).reshape(input.shape)


@kernel("StringToHashBucketStrong")
def to_hash_bucket_strong(input: Strings, *, num_buckets: int, key: tuple[int, int]) -> Array:
    return hashes.sip_buckets(*input.spans, num_buckets, *key).reshape(input.shape)


def _of_rows(rows: Array) -> Array:
    """The fingerprint of the bytes in each row of a matrix."""
    data = np.ascontiguousarray(rows).view(np.uint8)
    offsets = np.arange(len(rows) + 1) * data.shape[1]
    return hashes.fingerprints(*Strings.from_offsets(data.ravel(), offsets).spans)


@kernel("Fingerprint")
def fingerprint(data: Tensor, method: Strings) -> Array:
    check_method(scalar(method, "method"))
    Shape(data.shape).with_rank_between(1, None, "data")
    rows = data.reshape((len(data), math.prod(data.shape[1:])))
    if isinstance(rows, Strings):
        each = hashes.fingerprints(*rows.spans).reshape(rows.shape)
        hashed = each if rows.shape[1] == 1 else _of_rows(each)
    else:
        hashed = _of_rows(rows)
    return hashed.reshape(-1).view(np.uint8).reshape(-1, 8)


@block_rule("Fingerprint")
def _fingerprint_on_block(run: Kernel, data: Batched, method: Batched) -> Column | None:
    if isinstance(method, Column) or (rows := as_jagged(data)) is None:
        return None
    return tidied(Jagged(run(rows.values, method), rows.splits))
