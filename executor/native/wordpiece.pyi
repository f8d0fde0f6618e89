from graphdsl.ops_defs.strings import Buffer, Offsets

class Vocabulary:
    """The pieces that words may be cut into. It never changes."""

    def __init__(self, data: Buffer, starts: Offsets, ends: Offsets) -> None: ...
    def cut(
        self,
        data: Buffer,
        starts: Offsets,
        ends: Offsets,
        suffix: bytes,
        max_bytes: int,
        max_characters: int,
        unknown: bytes | None,
        splits_unknown: bool,
    ) -> tuple[Buffer, Offsets, Offsets, Offsets, Offsets]:
        """The pieces as a buffer and offsets, their starts and ends in their words, and row splits.

        A piece after a word's first is spelled with `suffix` before it. A word that is too long or
        cannot be cut is one piece, `unknown`, or with None itself. With `splits_unknown` only the
        character at fault is. `max_characters` bounds a piece if it is above 0.
        """
