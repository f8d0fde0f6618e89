"""Writes tensors as TensorFlow does in messages, and prints text."""

from __future__ import annotations

import itertools
import logging
import math
import re
import sys
from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.strings.spans import join_entries
from graphdsl.executor.native import text
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import BOOL, FLOAT64, STRING
from graphdsl.ops_defs.errors import printable
from graphdsl.ops_defs.families.strings.printing import FILE_STREAM, template_parts
from graphdsl.ops_defs.filesystem.files import append_to_file
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor, dtype_of, scalar

_SPECIAL = re.compile(rb"""[\x00-\x1f\x7f"'\\]""")
_ESCAPES = {b"\n": rb"\n", b"\r": rb"\r", b"\t": rb"\t", b'"': rb"\"", b"'": rb"\'", b"\\": rb"\\"}
_LOG_LEVELS = {b"log(info)": logging.INFO, b"log(warning)": logging.WARNING}


def _escaped(item: bytes) -> bytes:
    return _SPECIAL.sub(lambda found: _ESCAPES.get(found[0], b"\\%03o" % ord(found[0])), item)


def _float_text(number: float, kind: type[np.floating], digits: tuple[int, int]) -> bytes:
    """With the fewer digits, if they read back as the same number."""
    short = b"%.*g" % (digits[0], number)
    return short if kind(short) == number else b"%.*g" % (digits[1], number)


def _entries(tensor: Tensor, *, quoted: bool) -> list[bytes]:
    """The text of each entry, in row order."""
    dtype = dtype_of(tensor)
    if dtype is STRING:
        return [(b'"%s"' if quoted else b"%s") % _escaped(item) for item in tensor.items()]
    if dtype.is_integer or dtype is BOOL:
        return [b"%d" % number for number in tensor.ravel().tolist()]
    if not dtype.is_floating:
        return [b"?"] * tensor.size
    how = (np.float64, (15, 17)) if dtype is FLOAT64 else (np.float32, (6, 9))
    return [_float_text(number, *how) for number in tensor.ravel().astype(float).tolist()]


def _has_text(tensor: Tensor) -> bool:
    dtype = dtype_of(tensor)
    return not dtype.is_handle and dtype.numpy.kind != "c"


def _question_marks(size: int, limit: int) -> bytes:
    """What TensorFlow shows of the dtypes that it cannot write."""
    return b" ".join([b"?"] * limit) + b"..." * (limit < size)


def _both_ends(tensor: Tensor, limit: int, depth: int = 0) -> bytes:
    """The first and last `limit` entries along each axis."""
    count = len(tensor)
    ends = [tensor[: min(limit, count)], tensor[max(limit, count - limit) :]]
    if tensor.ndim == 1:
        gap, (head, tail) = b" ", (_entries(end, quoted=True) for end in ends)
    else:
        gap = b"\n" * (tensor.ndim - 1) + b" " * (depth + 1)
        head, tail = (
            [_both_ends(end[row], limit, depth + 1) for row in range(len(end))] for end in ends
        )
    rest = [b"..."] * (count > 2 * limit) + tail
    return b"[%s]" % gap.join([gap.join(head), *rest])


def _limit(tensor: Tensor, summarize: int) -> int:
    size: int = tensor.size
    return size if summarize < 0 else min(summarize, size)


def formatted(tensor: Tensor, summarize: int) -> bytes:
    """A tensor as `StringFormat` writes it."""
    limit = _limit(tensor, summarize)
    if dtype_of(tensor) is BOOL and not limit:
        return b""
    if not _has_text(tensor):
        return (b"[%s]" if tensor.ndim else b"%s") % _question_marks(tensor.size, limit)
    if tensor.ndim:
        return _both_ends(tensor, limit)
    return _entries(tensor, quoted=True)[0] if limit else b"..."


def _first_entries(entries: list[bytes], shape: Sequence[int], is_inner: bool = False) -> bytes:
    """The entries that a tensor starts with, with brackets around its rows."""
    if len(shape) < 2:
        return b" ".join(entries) + b"..." * (is_inner and len(entries) < shape[0])
    size = max(math.prod(shape[1:]), 1)
    rows = [entries[at : at + size] for at in range(0, len(entries), size)]
    return b"".join(b"[%s]" % _first_entries(row, shape[1:], True) for row in rows)


def _summary(tensor: Tensor, summarize: int) -> bytes:
    """A tensor as `Print` writes it."""
    limit = _limit(tensor, summarize)
    if dtype_of(tensor) is BOOL and not limit:
        return b""
    if not _has_text(tensor):
        return _question_marks(tensor.size, limit)
    entries = _entries(tensor.reshape(-1)[:limit], quoted=False)
    return _first_entries(entries, tensor.shape) + b"..." * bool(limit < tensor.size)


@kernel("StringFormat")
def string_format(
    inputs: Sequence[Tensor], *, template: bytes, placeholder: bytes, summarize: int
) -> Strings:
    first, *others = _texts(template, placeholder)
    parts = [formatted(each, summarize) + after for each, after in zip(inputs, others, strict=True)]
    return Strings.scalar(b"".join([first, *parts]))


def _texts(template: bytes, placeholder: bytes) -> list[bytes]:
    """TensorFlow takes each as a C string, which ends at a NUL."""
    return [part.partition(b"\0")[0] for part in template_parts(template, placeholder)]


def _scalars(values: Array) -> Strings:
    if dtype_of(values).is_integer:
        return Strings.from_offsets(*text.format_integers(values))
    return Strings.of(_entries(values, quoted=True))


@block_rule("StringFormat")
def _format_on_block(
    run: Kernel, inputs: list[Batched], *, template: bytes, placeholder: bytes, summarize: int
) -> Column | None:
    first, *others = map(Strings.scalar, _texts(template, placeholder))
    parts = [first]
    for each, after in zip(inputs, others, strict=True):
        if not isinstance(each, Column):
            parts += Strings.scalar(formatted(each, summarize)), after
        elif isinstance(each, Dense) and not each.element_shape and summarize:
            parts += _scalars(each.tensor), after
        else:
            return None
    return Dense(join_entries(*parts))


def _show(message: bytes, stream: bytes) -> None:
    """Text from a graph cannot move the cursor."""
    decoded = message.decode(errors="backslashreplace")
    shown = re.sub("[^\n\t]+", lambda found: printable(found[0]), decoded)
    if stream.startswith(b"log"):
        level = _LOG_LEVELS.get(stream, logging.ERROR)
        logging.getLogger("graphdsl").log(level, "%s", shown.removesuffix("\n"))
    else:
        target = sys.stdout if stream == b"stdout" else sys.stderr
        encoding = target.encoding or "utf-8"
        target.write(shown.encode(encoding, "backslashreplace").decode(encoding))
        target.flush()


@kernel_factory("Print")
def print_through(*, message: bytes, first_n: int, summarize: int) -> Kernel:
    calls = itertools.count()

    def run(input: Tensor, data: Sequence[Tensor]) -> Tensor:
        if first_n < 0 or next(calls) < first_n:
            shown = [b"[%s]" % _summary(each, summarize) for each in data]
            _show(b"".join([message, *shown, b"\n"]), b"stderr")
        return input

    return run


@kernel("PrintV2")
def print_text(input: Strings, *, output_stream: bytes, end: bytes) -> None:
    message = scalar(input, "input") + end
    if output_stream.startswith(FILE_STREAM):
        append_to_file(output_stream.removeprefix(FILE_STREAM), message)
    else:
        _show(message, output_stream)
