"""The error of a decoder that meets a bad record."""

from __future__ import annotations

from graphdsl.ops_defs.errors import InvalidArgumentError


class RecordError(InvalidArgumentError):
    """A decoder knows only the record's place among those it was given; its caller may know more.

    Attributes:
        index: that place.
        predicate: the message, without the words that name the record.
    """

    def __init__(self, index: int, predicate: str) -> None:
        super().__init__(f"record {index}{predicate}")
        self.index = index
        self.predicate = predicate

    def about(self, record: str) -> InvalidArgumentError:
        """The same error, with these words for the record."""
        return InvalidArgumentError(record + self.predicate)
