from graphdsl.ops_defs.strings import Buffer, Offsets

def replace(
    data: Buffer,
    starts: Offsets,
    ends: Offsets,
    cut_starts: Offsets,
    cut_ends: Offsets,
    splits: Offsets,
    new_data: Buffer,
    new_starts: Offsets,
    new_ends: Offsets,
) -> tuple[Buffer, Offsets]:
    """The spans with a new string in place of each cut, as `Strings.from_offsets` takes them.

    Here and below, cuts are parts of the spans, in order, and `splits` gives a row to each span.
    """

def split_around(
    starts: Offsets,
    ends: Offsets,
    cut_starts: Offsets,
    cut_ends: Offsets,
    splits: Offsets,
    is_kept: Buffer,
) -> tuple[Offsets, Offsets, Offsets]:
    """The starts, ends and row splits of the kept cuts and of what is not empty between cuts."""

def ngrams(
    data: Buffer,
    starts: Offsets,
    ends: Offsets,
    splits: Offsets,
    widths: Offsets,
    pads: Offsets,
    short_pad: int,
    separator: bytes,
    left: bytes,
    right: bytes,
) -> tuple[Buffer, Offsets, Offsets, Offsets]:
    """The n-grams of each row of spans: a buffer, their starts and ends, and their row splits.

    For each width a row has so many pads at either end. One that has words but no n-gram is given
    whole, between `short_pad` pads, unless that is negative.
    """
