from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

MAX_CLASSES: int

class Classes:
    """Remembers the classes of each character. Any number of threads may use it at once."""

    def __init__(self, classify: Callable[[str], int]) -> None:
        """`classify` gives a character's classes, one bit for each."""

    def runs(
        self, data: Buffer, starts: Offsets, ends: Offsets
    ) -> tuple[Offsets, Offsets, Offsets]:
        """The starts and ends in `data` of the runs of class 0, and their row splits.

        ASCII is never of that class. A run takes in the character before it, unless that is `\\n`.
        """

class Pattern:
    """Matches as RE2 does: the leftmost match, the first alternative, the most repeats.

    It declines a span that is malformed, or that would take more than linear time.
    """

    def __init__(
        self, alternatives: Sequence[Sequence[tuple[int, int, int]]], classify: Callable[[str], int]
    ) -> None:
        """Each step of an alternative is a class's number, and its least and most repeats."""

    def find(
        self, data: Buffer, starts: Offsets, ends: Offsets, only_first: bool
    ) -> tuple[Offsets, Offsets, Offsets, Offsets]:
        """The matches' starts and ends in `data`, their row splits, and the declined spans.

        An empty match is not reported.
        """

    def match_whole(
        self, data: Buffer, starts: Offsets, ends: Offsets
    ) -> tuple[NDArray[np.bool_], Offsets]:
        """Whether the whole of each span matches, and the declined spans."""
