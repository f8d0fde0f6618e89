"""Parses batches of Example and SequenceExample records, as TensorFlow's V2 parsing ops do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.formats.common.reader import MAX_RECORD_BYTES
from graphdsl.executor.formats.example.features import (
    Fixed,
    FixedSteps,
    Listed,
    NestedRows,
    Padded,
    Rows,
    Steps,
    Values,
)
from graphdsl.executor.native import example_lists
from graphdsl.executor.native.example_scan import Fault, Scanner
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.dtypes import as_dtype
from graphdsl.ops_defs.rows import lengths_of
from graphdsl.ops_defs.strings import Buffer, Offsets, Strings

FeatureSpec = Fixed | Padded | Listed
FeatureListSpec = FixedSteps | Listed

# The fields of Feature, which are its kinds.
_BYTES, _FLOAT, _INT64 = 1, 2, 3
_KINDS = {np.dtype(object): _BYTES, np.dtype(np.float32): _FLOAT, np.dtype(np.int64): _INT64}
_KIND_NAMES = {_BYTES: "string", _FLOAT: "float32", _INT64: "int64"}
# The fields of Example and SequenceExample that hold maps.
_FEATURES, _FEATURE_LISTS = 1, 2
_ANY_SIZE, _PADDED_SIZE = -1, -2  # in place of a size, for the scanner
_NO_TEXT: Buffer = np.empty(0, np.uint8)


class _Feature:
    """A checked spec, with the steps that turn the scanner's tables into its result."""

    def __init__(self, spec: FeatureSpec | FeatureListSpec, noun: str) -> None:
        self.spec = spec
        self.title = f"{noun} {errors.quote(spec.key)}"
        self.dtype = np.dtype(spec.dtype)
        if self.dtype not in _KINDS:
            raise errors.InvalidArgumentError(
                f"{self.title} must be float32, int64 or string, found {self.dtype}"
            )
        self.kind = _KINDS[self.dtype]
        self.shape = () if isinstance(spec, Listed) else tuple(spec.shape)
        self.size = math.prod(self.shape)
        if min(self.shape, default=0) < 0 or (isinstance(spec, Padded) and not self.size):
            raise errors.InvalidArgumentError(
                f"{self.title} needs a shape of known, positive sizes, found {list(self.shape)}"
            )
        if math.prod(filter(None, self.shape)) > MAX_RECORD_BYTES:
            raise errors.InvalidArgumentError(
                f"{self.title} has the shape {list(self.shape)}, which no record can fill"
            )
        self.filler: Values | None = None
        if isinstance(spec, Fixed) and spec.default is not None:
            self.filler = self._check_filler(spec.default, self.size)
        self.text = self.filler.data if isinstance(self.filler, Strings) else _NO_TEXT
        self.padding: Values = tensors.zeros([1], as_dtype(self.dtype))
        if isinstance(spec, Padded) and spec.padding is not None:
            self.padding = self._check_filler(spec.padding, 1)

    def _check_filler(self, filler: Values, size: int) -> Values:
        dtype = np.dtype(object) if isinstance(filler, Strings) else filler.dtype
        if dtype != self.dtype or filler.size != size:
            raise errors.InvalidArgumentError(
                f"the default of {self.title} must have {size} of {_KIND_NAMES[self.kind]}, "
                f"found {filler.size} of {'string' if dtype.hasobject else dtype}"
            )
        return filler.reshape(-1).compact() if isinstance(filler, Strings) else filler.reshape(-1)

    def scanner_entry(self) -> tuple[bytes, int, int, bool, bytes]:
        spec, filler = self.spec, self.filler
        if not isinstance(spec, Fixed):
            required = isinstance(spec, FixedSteps) and not spec.allow_missing
            size = _PADDED_SIZE if isinstance(spec, Padded) else _ANY_SIZE
            return spec.key, self.kind, size, required, b""
        if isinstance(filler, Strings):
            filler = np.concatenate([filler.starts, filler.ends])
        default = b"" if filler is None else filler.tobytes()
        return spec.key, self.kind, self.size, filler is None, default

    def fail(self, record: int, fault: int, found: int = 0, step: int = -1) -> RecordError:
        wanted = _KIND_NAMES[self.kind]
        if fault == Fault.MISSING:
            padding = 'b""' if self.dtype.hasobject else "0"
            for_list = f"give its Fixed `default={padding}` to read an absent list as empty"
            fix = "give it a default" if isinstance(self.spec, Fixed) else for_list
            problem = f"is required but absent; check the key, or {fix}"
        elif fault == Fault.WRONG_KIND:
            problem = f"should be {wanted}, found {_KIND_NAMES[found]}; change the spec's dtype"
        elif fault == Fault.WRONG_COUNT:
            multiple = "a multiple of " if isinstance(self.spec, Padded) else ""
            problem = (
                f"should have {multiple}{self.size} of {wanted} for shape {list(self.shape)}, "
                f"found {found}; correct the shape, or parse it as sparse or ragged"
            )
        else:
            problem = "is malformed; check the program that wrote it"
        subject = self.title if step < 0 else f"step {step} of {self.title}"
        return RecordError(record, f": {subject} {problem}")

    def fail_in_step(self, splits: Offsets, step: int, fault: int, found: int) -> RecordError:
        record = int(splits.searchsorted(step, side="right")) - 1
        return self.fail(record, fault, found, step - int(splits[record]))

    def block(self, table: NDArray[Any], row: int, count: int) -> NDArray[Any]:
        """The `[count, *shape]` values that start at a row of one of the scanner's tables."""
        cells = table[row : row + self.size].reshape(-1)
        return cells[: count * self.size].reshape(count, *self.shape)

    def with_defaults(self, data: Buffer, starts: Offsets, ends: Offsets) -> Strings:
        """Strings whose spans run on past `data` into the default: only these bytes are copied."""
        gathered = example_lists.gather_strings(data, self.text, starts.ravel(), ends.ravel())
        return Strings.from_offsets(*gathered).reshape(starts.shape)

    def read_rows(
        self, data: Buffer, starts: Offsets, ends: Offsets, step_splits: Offsets | None = None
    ) -> Rows:
        values, splits, failure = example_lists.read_values(data, starts, ends, self.kind)
        if failure is not None:
            if step_splits is None:
                raise self.fail(*failure)
            raise self.fail_in_step(step_splits, *failure)
        if self.kind == _BYTES:
            return Rows(Strings(data, *values.reshape(2, -1)), splits)
        return Rows(values, splits)

    def read_variable(self, data: Buffer, starts: Offsets, ends: Offsets) -> Rows | Steps:
        rows = self.read_rows(data, starts, ends)
        if isinstance(self.spec, Listed):
            return rows
        if self.size == 1:
            return self.steps(*rows)
        counts = lengths_of(rows.row_splits)
        if (uneven := np.flatnonzero(counts % self.size)).size:
            raise self.fail(int(uneven[0]), Fault.WRONG_COUNT, int(counts[uneven[0]]))
        return self.steps(rows.values, rows.row_splits // self.size)

    def read_steps(self, data: Buffer, starts: Offsets, ends: Offsets) -> Steps | NestedRows:
        steps, step_splits, malformed = example_lists.find_steps(data, starts, ends)
        if malformed >= 0:
            raise self.fail(malformed, Fault.MALFORMED)
        values, splits = self.read_rows(data, steps[0], steps[1], step_splits)
        if isinstance(self.spec, Listed):
            return NestedRows(values, splits, step_splits)
        counts = lengths_of(splits)
        if (uneven := np.flatnonzero(counts != self.size)).size:
            step = int(uneven[0])
            raise self.fail_in_step(step_splits, step, Fault.WRONG_COUNT, int(counts[step]))
        return self.steps(values, step_splits)

    def steps(self, values: Values, splits: Offsets) -> Steps:
        return Steps(values.reshape((int(splits[-1]), *self.shape)), splits, self.padding)


class _MapParser:
    """Parses one of a record's maps: its features, or its feature lists."""

    def __init__(
        self,
        specs: Sequence[FeatureSpec | FeatureListSpec],
        field: int,
        message: str,
        is_strict: bool,
    ) -> None:
        self._message = message
        self._holds_lists = field == _FEATURE_LISTS
        noun = "feature list" if self._holds_lists else "feature"
        self._features = [_Feature(spec, noun) for spec in specs]
        entries = [feature.scanner_entry() for feature in self._features]
        self._scanner = Scanner(entries, field, message == "Example", is_strict)
        self._layout = [
            (index, feature, row, isinstance(feature.spec, Fixed))
            for index, (feature, row) in enumerate(
                zip(self._features, self._scanner.rows, strict=True)
            )
        ]

    def parse(self, records: Strings) -> list[Any]:
        data, record_starts, record_ends = records.spans
        floats, integers, defaulted, failure = self._scanner.scan(data, record_starts, record_ends)
        if failure is not None:
            record, index, fault, found = failure
            if index >= 0:
                raise self._features[index].fail(record, fault, found)
            content = errors.quote(data[record_starts[record] : record_ends[record]].tobytes(), 40)
            raise RecordError(
                record,
                f": wanted a serialized {self._message}, found {content}; "
                "check what the file holds, and that records are passed whole",
            )

        count = len(record_starts)
        # Most features are scalars, for which one index into these views is all the work.
        float_rows, integer_rows = floats[:, :count], integers[:, :count]
        results: list[Any] = []
        for index, feature, row, is_fixed in self._layout:
            if not is_fixed:
                read = feature.read_steps if self._holds_lists else feature.read_variable
                results.append(read(data, integer_rows[row], integer_rows[row + 1]))
            elif feature.kind == _FLOAT:
                results.append(
                    feature.block(floats, row, count) if feature.shape else float_rows[row]
                )
            elif feature.kind == _INT64:
                results.append(
                    feature.block(integers, row, count) if feature.shape else integer_rows[row]
                )
            else:
                if feature.shape:
                    starts = feature.block(integers, row, count)
                    ends = feature.block(integers, row + feature.size, count)
                else:
                    starts, ends = integer_rows[row], integer_rows[row + 1]
                make = feature.with_defaults if defaulted[index] else Strings
                results.append(make(data, starts, ends))
        return results


class ExampleParser:
    """Made once from specs, and then applied to batches. Threads may share one."""

    def __init__(self, specs: Sequence[FeatureSpec]) -> None:
        self._features = _MapParser(specs, _FEATURES, "Example", is_strict=False)

    def parse(self, records: Strings) -> list[Values | Rows | Steps]:
        """A result for each spec, over the records taken as a vector.

        `Fixed` gives `[record, *shape]`, `Padded` gives `Steps`, and `Listed` gives `Rows`.
        """
        return self._features.parse(records)


class SequenceExampleParser:
    """Like `ExampleParser`, but a `Fixed` context feature of no kind is empty, not absent.

    If it `is_strict`, it also refuses a record that ends inside a field that it does not know.
    """

    def __init__(
        self,
        context: Sequence[FeatureSpec],
        feature_lists: Sequence[FeatureListSpec],
        *,
        is_strict: bool = False,
    ) -> None:
        self._context = _MapParser(context, _FEATURES, "SequenceExample", is_strict)
        self._lists = _MapParser(feature_lists, _FEATURE_LISTS, "SequenceExample", is_strict)

    def parse(self, records: Strings) -> tuple[list[Values | Rows], list[Steps | NestedRows]]:
        """The context's results, and `Steps` or `NestedRows` for each feature list."""
        return self._context.parse(records), self._lists.parse(records)
