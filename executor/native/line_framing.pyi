from graphdsl.ops_defs.strings import Buffer, Offsets

def frame_lines(
    data: Buffer, at: int, starts: Offsets, ends: Offsets, final: bool
) -> tuple[int, int]:
    """Fills the spans with the lines from offset `at` on; gives their count and the next offset.

    Every carriage return in those lines is dropped, by moving bytes within `data`. If `final`,
    the file ends with `data`, and any text after the last newline is a line too.
    """

def find_newlines(data: Buffer, found: Offsets) -> None:
    """Fills `found` with the offsets of the first newlines, of which there must be enough."""

def frame_csv(
    data: Buffer,
    at: int,
    starts: Offsets,
    ends: Offsets,
    final: bool,
    delimiter: int,
    quotes: bool,
) -> tuple[int, int]:
    """Like `frame_lines`, for records that end at LF, CR or CRLF outside a quoted field."""
