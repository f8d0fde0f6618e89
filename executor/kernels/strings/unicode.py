"""Decodes, encodes and normalises Unicode text."""

from __future__ import annotations

import codecs
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.kernels.strings import characters
from graphdsl.executor.kernels.strings.normal_forms import case_folded, normal_form
from graphdsl.executor.kernels.strings.rows import Output, by_row, by_string, checked_splits
from graphdsl.executor.native import code_points
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.families.strings.unicode import LAST_CODE_POINT, OUTPUT_WIDTHS, codec_of
from graphdsl.ops_defs.ir import Attrs
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array

# For the encodings that are read natively: the bytes in a unit, whether they are big-endian, and
# whether a byte order mark is read.
_NATIVE = {
    "utf-8": (1, True, False),
    **{f"utf-{8 * width}": (width, True, True) for width in (2, 4)},
    **{f"utf-{8 * width}-be": (width, True, False) for width in (2, 4)},
    **{f"utf-{8 * width}-le": (width, False, False) for width in (2, 4)},
}
_MALFORMED = "\udfff"  # no sound text has a lone surrogate
_MARK_MALFORMED = "graphdsl-mark"


def _mark_malformed(error: UnicodeError) -> tuple[str, int]:
    """In ICU, the gaps from 0x80 to 0x9F of the Windows code pages are control characters."""
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start]
    is_control = error.encoding == "charmap" and 0x80 <= byte <= 0x9F
    return chr(byte) if is_control else _MALFORMED, error.end


codecs.register_error(_MARK_MALFORMED, _mark_malformed)


class Decoded(NamedTuple):
    """Rows of code points. `offsets` is empty unless it was asked for."""

    codes: Array
    offsets: Offsets
    splits: Offsets

    def without(self, is_dropped: Array) -> Decoded:
        is_kept = ~is_dropped
        offsets = self.offsets[is_kept] if self.offsets.size else self.offsets
        return Decoded(self.codes[is_kept], offsets, splits_of(is_kept)[self.splits])


def _byte_offsets(item: bytes, codec: str) -> list[int]:
    """Where each character starts, found by feeding the bytes one at a time."""
    decoder = codecs.getincrementaldecoder(codec)(_MARK_MALFORMED)
    offsets, start = [], 0
    for end in range(1, len(item) + 1):
        if count := len(decoder.decode(item[end - 1 : end], end == len(item))):
            # Several characters come at once after a malformed byte, which they follow.
            offsets += [min(start + index, end - 1) for index in range(count)]
            start = end - len(decoder.getstate()[0])
    return offsets


def _decoded_by_python(input: Strings, codec: str, with_offsets: bool) -> Decoded:
    items = input.items()
    texts = [item.decode(codec, _MARK_MALFORMED) for item in items]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
    offsets = chain.from_iterable(_byte_offsets(item, codec) for item in items if with_offsets)
    return Decoded(
        np.where(codes == ord(_MALFORMED), np.int32(-1), codes),
        np.fromiter(offsets, np.int64),
        splits_of([len(each) for each in texts]),
    )


class _Reader:
    """Decodes as an op's attrs say."""

    def __init__(self, attrs: Attrs, *, with_offsets: bool = False, refuses_controls: bool = False):
        self._codec = codec_of(attrs["input_encoding"])
        self._errors, self._replacement = attrs["errors"], attrs["replacement_char"]
        self._least = 0x20 if attrs["replace_control_characters"] else 0
        self._least_if_strict = self._least if refuses_controls else 0
        self._with_offsets = with_offsets

    def __call__(self, input: Strings) -> Decoded:
        if layout := _NATIVE.get(self._codec):
            decoded = Decoded(*code_points.decode(*input.spans, *layout, self._with_offsets))
        else:
            decoded = _decoded_by_python(input, self._codec, self._with_offsets)
        lowest = decoded.codes.min(initial=self._least)
        if lowest >= self._least:
            return decoded
        if self._errors == b"strict" and lowest < self._least_if_strict:
            first = (decoded.codes < self._least_if_strict).argmax()
            row = int(np.searchsorted(decoded.splits, first, "right")) - 1
            raise InvalidArgumentError(
                f"wanted {self._codec} text, found {quote(input.reshape(-1)[row].item())} "
                f'in string number {row}; mend it, or pass errors="replace"'
            )
        is_bad = decoded.codes < self._least
        if self._errors == b"ignore":
            return decoded.without(is_bad)
        decoded.codes[is_bad] = self._replacement
        return decoded


@kernel_factory("UnicodeDecode")
def unicode_decode(*, keywords: Attrs, Tsplits: DType[Any]) -> Kernel:
    read = _Reader(keywords)

    def run(input: Strings) -> tuple[Array, Array]:
        codes, _, splits = read(input)
        return splits.astype(Tsplits.numpy, copy=False), codes

    return run


@kernel_factory("UnicodeDecodeWithOffsets")
def unicode_decode_with_offsets(*, keywords: Attrs, Tsplits: DType[Any]) -> Kernel:
    read = _Reader(keywords, with_offsets=True)

    def run(input: Strings) -> tuple[Array, Array, Array]:
        codes, offsets, splits = read(input)
        return splits.astype(Tsplits.numpy, copy=False), codes, offsets

    return run


block_rule("UnicodeDecode")(by_string(Output.SPLITS, Output.VALUES, flatten=True))
block_rule("UnicodeDecodeWithOffsets")(
    by_string(Output.SPLITS, Output.VALUES, Output.VALUES, flatten=True)
)


def _encoded(rows: Decoded, encoding: bytes) -> Strings:
    codes = np.ascontiguousarray(rows.codes)
    return Strings.from_offsets(*code_points.encode(codes, rows.splits, OUTPUT_WIDTHS[encoding]))


@kernel_factory("UnicodeTranscode")
def unicode_transcode(*, keywords: Attrs, output_encoding: bytes) -> Kernel:
    read = _Reader(keywords, refuses_controls=True)
    return lambda input: _encoded(read(input), output_encoding).reshape(input.shape)


@kernel("UnicodeEncode")
def unicode_encode(
    codes: Array, splits: Array, *, errors: bytes, output_encoding: bytes, replacement_char: int
) -> Strings:
    rows = Decoded(codes, np.empty(0, np.int64), checked_splits(codes, splits, "input_splits"))
    is_bad = (codes < 0) | (codes > LAST_CODE_POINT) | (codes >> 11 == 0x1B)
    if is_bad.any():
        if errors == b"strict":
            raise InvalidArgumentError(
                f"wanted code points up to 0x10FFFF that are no surrogates, "
                f'found {codes[is_bad][0]:#x}; mend it, or pass errors="replace"'
            )
        replaced = rows._replace(codes=np.where(is_bad, np.int32(replacement_char), codes))
        rows = rows.without(is_bad) if errors == b"ignore" else replaced
    return _encoded(rows, output_encoding)


block_rule("UnicodeEncode")(by_row())
kernel("UnicodeScript")(characters.scripts_of)
kernel("CaseFoldUTF8")(case_folded)


@kernel_factory("NormalizeUTF8")
def normalize_utf8(*, normalization_form: bytes) -> Kernel:
    return normal_form(normalization_form.decode().upper())
