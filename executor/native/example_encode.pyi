from graphdsl.ops_defs.strings import Buffer, Offsets

def encode(
    columns: list[tuple[bytes, int, Buffer, Offsets, Offsets, Offsets, Buffer]], count: int
) -> tuple[Buffer, Offsets]:
    """`count` serialized Examples end to end, and their offsets.

    A column is `(key, kind, data, starts, ends, row_splits, present)`. `kind` is the field of
    Feature: 1 for bytes, which are spans of `data`; 2 for floats and 3 for int64s, which are
    `data` itself; 0 for a feature with no list. Records whose flag in `present` is 0 lack the key.
    """
