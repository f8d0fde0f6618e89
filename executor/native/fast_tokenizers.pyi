import numpy as np
from numpy.typing import NDArray

from graphdsl.executor.formats.tokenizers.flatbuffers import WordpieceModel
from graphdsl.ops_defs.strings import Buffer, Offsets

def normalize(
    data: Buffer,
    starts: Offsets,
    ends: Offsets,
    units: NDArray[np.uint32],
    of_nul: int,
    pool: Buffer,
    with_offsets: bool,
) -> tuple[Buffer, Offsets, Offsets, Offsets]:
    """The new strings as a buffer and offsets; then, if asked, each byte's source, in rows.

    A row of sources ends with the old string's length. Here and below, a damaged model raises
    `ValueError`.
    """

def tokenize(
    data: Buffer, starts: Offsets, ends: Offsets, config: WordpieceModel, kinds: Buffer
) -> tuple[Buffer, Offsets, Offsets, Offsets, Offsets, Offsets]:
    """The pieces as a buffer and offsets, their starts, ends and ids, and their row splits.

    `kinds` has for each code point 1 if it is a space, 2 if it is a word by itself, and else 0.
    """
