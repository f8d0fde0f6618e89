from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def split_at_delimiters(
    data: Buffer, starts: Offsets, ends: Offsets, delimiters: bytes, skip_empty: bool
) -> tuple[Offsets, Offsets, Offsets]:
    """StringSplit: the pieces' starts and ends in `data`, and their row splits.

    Each byte of `delimiters` cuts; with none, each byte is a piece. An empty span has no pieces.
    """

def split_at_separator(
    data: Buffer, starts: Offsets, ends: Offsets, separator: bytes, maxsplit: int
) -> tuple[Offsets, Offsets, Offsets]:
    """StringSplitV2: the pieces' starts and ends in `data`, and their row splits.

    This is `bytes.split`, where an empty separator means runs of whitespace, but for two cases:
    a `maxsplit` of 0 keeps leading whitespace, and what follows word number `maxsplit` is a piece
    even if it is empty.
    """

def lower(data: Buffer, starts: Offsets, ends: Offsets) -> tuple[Buffer, Offsets, Offsets]:
    """The spans in a new buffer, with ASCII letters in lower case."""

def upper(data: Buffer, starts: Offsets, ends: Offsets) -> tuple[Buffer, Offsets, Offsets]:
    """The spans in a new buffer, with ASCII letters in upper case."""

def strip(data: Buffer, starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets]:
    """The starts and ends in `data` without the ASCII whitespace around each span."""

def count_characters(data: Buffer, starts: Offsets, ends: Offsets) -> NDArray[np.int32]:
    """Each span's length in UTF-8 characters: the number of bytes that do not continue one."""

def slice_characters(
    data: Buffer, starts: Offsets, ends: Offsets, positions: Offsets, lengths: Offsets
) -> tuple[Offsets, Offsets, int]:
    """Substr by UTF-8 characters: starts and ends in `data`, and the first bad index, or -1.

    `positions` and `lengths` are vectors with an entry for each span, and may be broadcast views.
    A negative position counts from the end; one outside the span is bad. A length is cut to fit.
    A negative length gives nothing, and is bad if the position is negative too.
    """

def equal(
    data: Buffer,
    starts: Offsets,
    ends: Offsets,
    other_data: Buffer,
    other_starts: Offsets,
    other_ends: Offsets,
) -> NDArray[np.bool_]:
    """Whether each span has the same bytes as its partner. Both sides have as many spans."""

def join_rows(
    data: Buffer, starts: Offsets, ends: Offsets, row_splits: Offsets, separator: bytes
) -> tuple[Buffer, Offsets]:
    """One string for each row of spans, as `Strings.from_offsets` takes them."""

def format_integers(numbers: NDArray[np.integer[Any]]) -> tuple[Buffer, Offsets]:
    """Integers of any width and shape in decimal, as `Strings.from_offsets` takes them."""
