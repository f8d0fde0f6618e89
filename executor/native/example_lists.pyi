from typing import Any

from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def read_values(
    data: Buffer, starts: Offsets, ends: Offsets, kind: int
) -> tuple[NDArray[Any], Offsets, tuple[int, int, int] | None]:
    """The values of the Feature in each span, their row splits, and any failure.

    `kind` is the field of Feature: 1 for bytes, 2 for floats, 3 for int64s. Bytes come as all
    their starts in `data` followed by all their ends. A failure is the index of the span, an
    `example_scan.Fault`, and the kind that was found.
    """

def find_steps(data: Buffer, starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets, int]:
    """Finds the Features of the FeatureList in each span.

    Gives a row of their starts over a row of their ends, their row splits, and the index of the
    first malformed list, or -1.
    """

def gather_strings(
    data: Buffer, extra: Buffer, starts: Offsets, ends: Offsets
) -> tuple[Buffer, Offsets]:
    """Copies spans end to end, where offsets past `data` go on into `extra`."""
