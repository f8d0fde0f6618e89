"""What tracing knows of a tensor: a constant, some names, some records, a dataset or a handle."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from graphdsl.checker.wiring import Wired
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.types import Types


class Reach(IntEnum):
    """How much of some data gets to a node."""

    CHOSEN = 0  # what a filter or a branch picks by content, which may be just the sound part
    SOME = 1  # a part that is picked blindly
    ALL = 2


class File(NamedTuple):
    """A path as one node reads it. `settings` are the node's other inputs, if all are constants.

    `length` is how many elements the node expects of it, if it does.
    """

    reader: Wired
    path: bytes
    settings: Types | None = ()
    length: int | None = None

    @property
    def op(self) -> str:
        return op_of(self.reader)


class Span(NamedTuple):
    """The records of a file from `start` to `stop`, or the strings of one `feature` in them."""

    file: File
    reach: Reach
    start: int = 0
    stop: int | None = None
    feature: bytes | None = None


@attrs.frozen
class Records:
    """A tensor whose entries are records of these files."""

    spans: tuple[Span, ...]


@attrs.frozen
class Names:
    """A tensor whose entries are among these strings."""

    paths: tuple[tuple[bytes, Reach], ...]


@attrs.frozen(eq=False)
class Stream:
    """A dataset. An element of constants stands for itself, and any other for many.

    Attributes:
        is_ordered: whether elements come one by one in this order, so that they can be counted.
    """

    elements: Sequence[Values]
    is_ordered: bool = False


@attrs.frozen
class Handle:
    """A queue, an iterator, a reader, a table or a variable."""

    maker: Wired


Value: TypeAlias = Tensor | Names | Records | Stream | Handle | None  # None is unknown
Values: TypeAlias = Sequence[Value]


def op_of(wired: Wired) -> str:
    """The declared name, which is the same for all aliases of an op."""
    return wired.signature.op.name if wired.signature else ""


def is_constant(value: Value) -> bool:
    return isinstance(value, (Strings, np.ndarray, np.generic))


def is_one_element(element: Values) -> bool:
    return all(map(is_constant, element))


def number_in(value: Value) -> int | None:
    is_number = isinstance(value, (np.ndarray, np.generic)) and value.size == 1
    return int(value.item()) if is_number else None  # type: ignore[union-attr]


def paths_in(value: Value) -> Sequence[tuple[bytes, Reach]]:
    if isinstance(value, Strings):
        return [(path, Reach.ALL) for path in value.items()]
    return value.paths if isinstance(value, Names) else ()


def any_of(values: Iterable[Value]) -> Value:
    """A tensor whose entries come from these. What is unknown among them adds nothing."""
    given = list(values)
    spans = [span for each in given if isinstance(each, Records) for span in each.spans]
    if spans:
        return Records(tuple(dict.fromkeys(spans)))
    paths = [path for each in given for path in paths_in(each)]
    return Names(tuple(dict.fromkeys(paths))) if paths else None


def any_element(elements: Sequence[Values]) -> Values:
    return [any_of(column) for column in zip(*elements, strict=False)]


def elements_in(value: Value) -> Sequence[Values]:
    return value.elements if isinstance(value, Stream) else ()


def narrowed(value: Value, reach: Reach) -> Value:
    """The value behind something that lets only part of it through."""
    if isinstance(value, Records):
        return Records(tuple(s._replace(reach=min(s.reach, reach)) for s in value.spans))
    if isinstance(value, Stream):
        return Stream([[narrowed(each, reach) for each in element] for element in value.elements])
    if isinstance(value, (Strings, Names)):
        return Names(tuple((path, min(own, reach)) for path, own in paths_in(value)))
    return value
