"""TFDS's expressions for splits, such as `train[:90%]+test`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphdsl.data.tables import unknown_name
from graphdsl.ops_defs.errors import InvalidArgumentError, quote

_PART = re.compile(r"([\w-]+)(?:\[([^\[\]]+)\])?")
_BOUND = re.compile(r"(?:(-?[\d_.]+)(%|shard)?)?")
_FORMS = "write it as in 'train', 'train[:90%]', 'train[100:]', 'train[:4shard]' or 'train+test'"


class ShardRange(NamedTuple):
    split: str
    shard: int
    start: int
    stop: int


def ranges_of(expression: str, shard_lengths: Mapping[str, Sequence[int]]) -> list[ShardRange]:
    """The examples that an expression selects, in TFDS's order of files."""
    if not isinstance(expression, str):
        raise InvalidArgumentError(f"split must be a string, but is {expression!r:.80}; {_FORMS}")
    ranges: list[ShardRange] = []
    for part in "".join(expression.split()).split("+"):
        if (match := _PART.fullmatch(part)) is None:
            raise _refusal(part, _FORMS)
        name, selector = match.groups()
        if name == "all" and selector:
            raise _refusal(part, "'all' cannot be sliced; slice each split, and join them with +")
        if name != "all" and name not in shard_lengths:
            raise unknown_name(name, list(shard_lengths), "split")
        for split in shard_lengths if name == "all" else [name]:
            lengths = shard_lengths[split]
            ranges += _in_shards(split, lengths, *_bounds(part, selector or ":", lengths))
    if not ranges:
        raise _refusal(expression, "it selects no example; take a larger part")
    return ranges


def _refusal(part: str, problem: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"cannot read the split {quote(part)}: {problem}")


def _bounds(part: str, selector: str, lengths: Sequence[int]) -> tuple[int, int]:
    matches = [found for each in selector.split(":") if (found := _BOUND.fullmatch(each))]
    units = {match[2] for match in matches} - {None}
    if len(matches) != selector.count(":") + 1 or len(matches) > 2 or len(units) > 1:
        raise _refusal(part, _FORMS)
    unit, total = next(iter(units), None), sum(lengths)
    try:
        bounds: list[Any] = [x[1] and (float(x[1]) if unit == "%" else int(x[1])) for x in matches]
    except ValueError:
        raise _refusal(part, _FORMS) from None
    if len(bounds) == 1:
        if unit != "shard":
            raise _refusal(part, _FORMS)
        bounds.append(int(bounds[0]) + 1 or None)
    if unit == "shard":
        shards = range(len(lengths))[slice(*bounds)]
        return sum(lengths[: shards.start]), sum(lengths[: shards.stop])
    if unit == "%":
        if any(abs(each or 0) > 100 for each in bounds):
            raise _refusal(part, "a percentage must be from -100 to 100")
        bounds = [each if each is None else round(each * total / 100) for each in bounds]
    if any(abs(each or 0) > total for each in bounds):
        raise _refusal(part, f"the split has only {total} examples")
    return slice(*bounds).indices(total)[:2]


def _in_shards(split: str, lengths: Sequence[int], start: int, stop: int) -> Iterator[ShardRange]:
    first = 0
    for shard, length in enumerate(lengths):
        own = max(0, start - first), min(length, stop - first)
        if own[0] < own[1]:
            yield ShardRange(split, shard, *own)
        first += length
