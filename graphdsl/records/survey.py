"""Finds the keys of record files, and a spec that parses them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import attrs

from graphdsl.data.paths import Paths, expand
from graphdsl.executor.native.example_survey import Tally
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import FLOAT32, INT64, STRING, DType
from graphdsl.ops_defs.strings import Strings
from graphdsl.records.opening import AnyReader, open_records
from graphdsl.records.targets import check_count
from graphdsl.values.features import Feature, Fixed, Ragged, Sparse

_BLOCK_RECORDS = 1 << 14
_DTYPES: tuple[DType[Any], ...] = (STRING, FLOAT32, INT64)  # in the order of Feature's fields

BlockSource: TypeAlias = Callable[[AnyReader, int | None], Iterator[Strings]]


def blocks_of(reader: AnyReader, limit: int | None = None) -> Iterator[Strings]:
    """The file's records, or no more than `limit`. What lies beyond that is not checked."""
    with reader:
        while limit != 0 and len(block := reader.read(limit or _BLOCK_RECORDS)):
            yield block
            if limit is not None:
                limit -= len(block)


@attrs.frozen
class Key:
    """What the records hold under the name of one feature or feature list.

    Attributes:
        dtypes: each type that it has, with the first record that shows it.
        values: the numbers of values in a record, or in a step of a feature list.
    """

    name: str
    is_list: bool
    missing: int
    dtypes: dict[DType[Any], str]
    values: range
    steps: range

    @property
    def conflict(self) -> str | None:
        """Why no spec parses it."""
        if len(self.dtypes) < 2:
            return None
        found = " and ".join(f"{dtype} in {record}" for dtype, record in self.dtypes.items())
        return f"{errors.quote(self.name)} is {found}, so no spec parses it in all records"

    def spec(self) -> Feature:
        """`Fixed` if all records have equally many values. A default would hide missing ones."""
        dtype = next(iter(self.dtypes), STRING)
        if self.missing or len(self.values) != 1 or self.values[0] == 0:
            return Ragged(dtype) if self.is_list else Sparse(dtype)
        shape = [] if self.values[0] == 1 else [self.values[0]]
        return Fixed(dtype, [None, *shape] if self.is_list else shape)


@attrs.frozen
class Survey:
    """What some files hold.

    Attributes:
        others: how many records are neither Examples nor SequenceExamples.
        keys: the features and then the feature lists, by name.
    """

    records: int
    others: int
    first_other: str | None
    holds_sequences: bool
    keys: list[Key]

    def specs(self, *, of_lists: bool) -> dict[str, Feature]:
        return {key.name: key.spec() for key in self.keys if key.is_list == of_lists}


def survey(
    paths: Sequence[bytes],
    limit: int | None,
    blocks: BlockSource = blocks_of,
    open_file: Callable[[bytes], AnyReader] = open_records,
) -> Survey:
    tally = Tally()
    labels, starts = [], []
    for path in paths:
        if tally.records == limit:
            break
        reader = open_file(path)
        labels.append(reader.label)
        starts.append(tally.records)
        for block in blocks(reader, limit and limit - tally.records):
            tally.add(*block.spans)

    def place(record: int) -> str:
        file = bisect_right(starts, record) - 1
        return f"{labels[file]} {record - starts[file]}"

    keys = [
        Key(
            name.decode(errors="surrogateescape"),
            is_list,
            tally.records - tally.others - present,
            {dtype: place(at) for dtype, at in zip(_DTYPES, firsts, strict=True) if at >= 0},
            values,
            steps,
        )
        for name, is_list, present, firsts, values, steps in tally.rows()
    ]
    keys.sort(key=lambda key: (key.is_list, key.name))
    first_other = place(tally.first_other) if tally.others else None
    return Survey(tally.records, tally.others, first_other, tally.sequences > 0, keys)


def infer_features(files: Paths, *, max_records: int | None = None) -> dict[str, Feature]:
    """Specs with which `ops.io.parse_features` parses every Example of these record files.

    A key with the same number of values in every record is `Fixed`, and any other is `Sparse`.

    Args:
        max_records: look only at so many, which says nothing of the rest.
    """
    found = _parsable(files, max_records)
    if any(key.is_list for key in found.keys):
        raise errors.InvalidArgumentError(
            "wanted Examples, found SequenceExamples; "
            "use infer_sequence_features and ops.io.parse_sequence_features"
        )
    return found.specs(of_lists=False)


def infer_sequence_features(
    files: Paths, *, max_records: int | None = None
) -> tuple[dict[str, Feature], dict[str, Feature]]:
    """The `context` and the `sequences` for `ops.io.parse_sequence_features`.

    A list in every record whose steps are of one size is `Fixed`, and any other is `Ragged`.
    """
    found = _parsable(files, max_records)
    return found.specs(of_lists=False), found.specs(of_lists=True)


def _parsable(files: Paths, max_records: int | None) -> Survey:
    if max_records is not None:
        check_count("max_records", max_records)
    found = survey(expand(files), max_records)
    if found.first_other:
        raise errors.InvalidArgumentError(
            f"{found.first_other}: wanted an Example or a SequenceExample, found other data in "
            f"{found.others:,} of {found.records:,} records; `graphdsl records head` shows them"
        )
    for key in found.keys:
        if key.conflict:
            raise errors.InvalidArgumentError(
                f"{key.conflict}; `graphdsl records inspect` gives the specs of the other keys"
            )
    return found
