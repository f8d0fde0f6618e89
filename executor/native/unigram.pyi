import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

class Unigram:
    """A unigram model of SentencePiece, with its normaliser. It never changes."""

    def __init__(
        self,
        pieces: list[tuple[bytes, float, int]],
        unknown: tuple[float, int],
        byte_ids: NDArray[np.int32],
        rules: NDArray[np.uint32],
        replacements: bytes,
        space: bytes,
        starts_with_space: bool,
        squeezes: bool,
    ) -> None:
        """A piece is its spelling, score and id. With `byte_ids`, unknown text becomes its bytes.

        `rules` is a double array, whose values are offsets in `replacements`. Each space becomes
        `space`; `squeezes` drops those at either end, and those that follow another.
        """

    def cut(self, data: Buffer, starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets]:
        """The ids of each string's likeliest pieces, and the row splits."""
