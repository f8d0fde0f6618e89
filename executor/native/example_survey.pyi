from graphdsl.ops_defs.strings import Buffer, Offsets

class Tally:
    """What all the records added so far hold. One thread at a time may use it."""

    @property
    def records(self) -> int: ...
    @property
    def sequences(self) -> int:
        """How many have the field for feature lists."""

    @property
    def others(self) -> int:
        """How many are neither an Example nor a SequenceExample. They add to no key."""

    @property
    def first_other(self) -> int: ...
    def add(self, data: Buffer, starts: Offsets, ends: Offsets) -> None: ...
    def rows(self) -> list[tuple[bytes, bool, int, list[int], range, range]]:
        """`(key, is_list, present, first_records, values, steps)` for each key.

        `present` counts records; a feature of no kind is absent. `first_records` has the first
        record with bytes, with floats and with int64s, or -1. `values` spans the numbers of values
        in a feature or a step, and `steps` the numbers of steps.
        """
