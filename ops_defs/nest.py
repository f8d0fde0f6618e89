"""Values nested in tuples, lists and dicts. The flat order is `tf.nest`'s, with keys sorted."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from operator import itemgetter
from typing import Any, TypeAlias

from graphdsl.ops_defs.errors import InvalidArgumentError

Packer: TypeAlias = Callable[[Sequence[Any]], Any]


class Composite(ABC):
    """A value made of several tensors, such as a sparse one. In a nest it is one leaf."""

    __slots__ = ()

    @abstractmethod
    def parts(self) -> Sequence[Any]:
        """Its tensors, or further composites."""

    @abstractmethod
    def value_from(self, values: Sequence[Any]) -> Any:
        """What a fetch of it gives, from the value of each part."""

    @abstractmethod
    def parts_of(self, value: Any) -> Sequence[Any]:
        """What to feed each part, for a value that is fed in its place."""


def flatten(nest: Any) -> list[Any]:
    if isinstance(nest, Mapping):
        return [leaf for key in sorted(nest) for leaf in flatten(nest[key])]
    if isinstance(nest, (tuple, list)):
        return [leaf for item in nest for leaf in flatten(item)]
    return [nest]


def pack(like: Any, leaves: Iterable[Any]) -> Any:
    """A nest with the structure of `like` and these leaves."""
    return _pack(like, iter(leaves))


def _pack(like: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(like, Mapping):
        filled = {key: _pack(like[key], leaves) for key in sorted(like)}
        return {key: filled[key] for key in like}
    if isinstance(like, (tuple, list)):
        return _sequence_like(like, [_pack(item, leaves) for item in like])
    return next(leaves)


def _sequence_like(like: Any, items: list[Any]) -> Any:
    return type(like)(*items) if hasattr(like, "_fields") else type(like)(items)


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    return pack(nest, map(function, flatten(nest)))


def outline(nest: Any) -> Any:
    """The structure alone, to compare with another or to show: every leaf is `...`."""
    if isinstance(nest, Mapping):
        return {key: outline(nest[key]) for key in sorted(nest)}
    return tuple(map(outline, nest)) if isinstance(nest, (tuple, list)) else ...


def _show_outline(nest: Any) -> str:
    return repr(outline(nest)).replace("Ellipsis", "_")


def flatten_like(like: Any, nest: Any, what: str) -> list[Any]:
    """What `nest` has in the place of each leaf of `like`. That may be a list or a tuple."""
    if isinstance(like, Mapping):
        if not isinstance(nest, Mapping) or set(nest) != set(like):
            raise _mismatch(like, nest, what)
        pairs = [(like[key], nest[key]) for key in sorted(like)]
    elif isinstance(like, (tuple, list)):
        if not isinstance(nest, (tuple, list)) or len(nest) != len(like):
            raise _mismatch(like, nest, what)
        pairs = list(zip(like, nest, strict=True))
    else:
        return [nest]
    return [leaf for wanted, found in pairs for leaf in flatten_like(wanted, found, what)]


def _mismatch(like: Any, nest: Any, what: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{what} must have the structure {_show_outline(like)}, but has {_show_outline(nest):.200}"
    )


def flatten_parts(nest: Any) -> list[Any]:
    """The leaves, with the tensors of each composite in its place."""
    return [
        part
        for leaf in flatten(nest)
        for part in (flatten_parts(list(leaf.parts())) if isinstance(leaf, Composite) else [leaf])
    ]


def pack_parts(like: Any, flat: Iterable[Any], rebuild: Callable[[Any, list[Any]], Any]) -> Any:
    """Undoes `flatten_parts`. `rebuild` takes each composite of `like` and its new parts."""
    remaining = iter(flat)

    def fill(leaf: Any) -> Any:
        if isinstance(leaf, Composite):
            return rebuild(leaf, [fill(part) for part in leaf.parts()])
        return next(remaining)

    return map_leaves(fill, like)


def value_packer(like: Any) -> Packer:
    """A function from the value of each tensor of `like` to what a fetch of it gives.

    It runs for every element of a dataset, so the structure is walked only once.
    """
    return _packer(like, count())


def _packer(like: Any, places: Iterator[int]) -> Packer:
    if isinstance(like, Mapping):
        packers = {key: _packer(like[key], places) for key in sorted(like)}
        entries = [(key, packers[key]) for key in like]
        return lambda flat: {key: packer(flat) for key, packer in entries}
    if isinstance(like, (tuple, list)):
        items = [_packer(item, places) for item in like]
        return lambda flat: _sequence_like(like, [packer(flat) for packer in items])
    if isinstance(like, Composite):
        parts = [_packer(part, places) for part in like.parts()]
        return lambda flat: like.value_from([packer(flat) for packer in parts])
    return itemgetter(next(places))


def flatten_values(like: Any, values: Any, what: str) -> list[Any]:
    """Undoes what `value_packer` gives."""
    flat = []
    for leaf, value in zip(flatten(like), flatten_like(like, values, what), strict=True):
        if isinstance(leaf, Composite):
            flat += flatten_values(list(leaf.parts()), list(leaf.parts_of(value)), what)
        else:
            flat.append(value)
    return flat
