"""The parsers of `ops.io` that take feature specs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from graphdsl.building.hints import TextLike
from graphdsl.building.operands import Operand, Operation
from graphdsl.generated.groups import IoBuilders
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.declaration import OPS
from graphdsl.ops_defs.dtypes import INT64, STRING, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.parsing.features import CONTEXT, EXAMPLE, LISTS, is_padded
from graphdsl.ops_defs.shapes import SCALAR, Shape, ShapeError
from graphdsl.values.features import Feature, Fixed, Ragged, Sparse
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.sparse import SparseOperand
from graphdsl.values.typed_records import RecordT, features_of, filled

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    ContextT = TypeVar("ContextT", default=dict[str, Any])
    ListsT = TypeVar("ListsT", default=dict[str, Any])

Specs: TypeAlias = Mapping[str, Feature]
Records: TypeAlias = Operand[TString] | TextLike

_KINDS = {"sparse": Sparse, "dense": Fixed, "ragged": Ragged}
_TYPED = ("context_sparse", "feature_list_sparse", "feature_list_dense")


class _Specs:
    """A user's specs for one map of a record, as the parsing ops take them and give them back."""

    def __init__(self, specs: Specs | type | None, prefix: str) -> None:
        self.record = specs if isinstance(specs, type) else None
        if isinstance(specs, type):
            specs = features_of(specs)
        if not isinstance(specs, Mapping | None):
            raise InvalidArgumentError(f"wanted a dict from keys to specs, found {specs!r:.80}")
        self.prefix = prefix
        self.all = dict(specs or {})
        for key, spec in self.all.items():
            if not isinstance(spec, Feature):
                raise InvalidArgumentError(
                    f"feature {key!r}: wanted a spec such as Fixed(float32), Sparse(int64) or "
                    f"Ragged(string), found {spec!r:.80}"
                )
        self.dense = {key: spec for key, spec in self.all.items() if isinstance(spec, Fixed)}

    def keys(self, kind: str) -> list[str]:
        return [key for key, spec in self.all.items() if isinstance(spec, _KINDS[kind])]

    def dtypes(self, kind: str) -> list[Any]:
        return [self.all[key].dtype for key in self.keys(kind)]

    def key_inputs(self) -> list[list[str]]:
        return [self.keys(kind) for kind in _KINDS]

    def defaults(self) -> list[Any]:
        return [spec.default_tensor() for spec in self.dense.values()]

    def attrs(self) -> dict[str, Any]:
        shapes = [spec.shape for spec in self.dense.values()]
        attrs: dict[str, Any] = {
            "sparse_types": self.dtypes("sparse"),
            "ragged_value_types": self.dtypes("ragged"),
            "ragged_split_types": [INT64] * len(self.keys("ragged")),
            "dense_shapes": shapes,
        }
        if self.prefix == LISTS:
            attrs["dense_types"] = self.dtypes("dense")
            attrs["dense_shapes"] = [shape[1:] if is_padded(shape) else shape for shape in shapes]
        return {self.prefix + name: value for name, value in attrs.items()}

    def results(self, outputs: Mapping[str, Any], records: Shape) -> Any:
        def parts(*names: str) -> Any:
            return zip(*(outputs[self.prefix + name] for name in names), strict=True)

        has_steps = self.prefix == LISTS
        shape = records + Shape.of_rank(1 + has_steps)
        found = dict(zip(self.dense, outputs[f"{self.prefix}dense_values"], strict=True))
        sparse = parts("sparse_indices", "sparse_values", "sparse_shapes")
        for key, (indices, values, dense_shape) in zip(self.keys("sparse"), sparse, strict=True):
            found[key] = SparseOperand(indices, values, dense_shape, shape)
        names = (
            ["ragged_outer_splits", "ragged_inner_splits"] if has_steps else ["ragged_row_splits"]
        )
        for key, each in zip(self.keys("ragged"), parts("ragged_values", *names), strict=True):
            if records.rank is None:
                raise ShapeError(
                    f"feature {key!r} is Ragged, so the records must be known to be one or a "
                    "batch; give them the shape [] or [None]"
                )
            values, *splits = each
            splits = splits if records.rank else splits[1:]
            found[key] = RaggedOperand.nested(values, splits, shape) if splits else values
        return filled(self.record, found) if self.record else {key: found[key] for key in self.all}


class ParsingOps(IoBuilders):
    """The parsers of `ops.io` that take feature specs."""

    @overload
    def parse_features(self, serialized: Records, specs: Specs) -> dict[str, Any]: ...
    @overload
    def parse_features(self, serialized: Records, specs: type[RecordT]) -> RecordT: ...
    def parse_features(self, serialized: Records, specs: Specs | type) -> Any:
        """The features of one serialized Example, or of a vector of them, by key.

        `Fixed` gives an operand, `Sparse` a `SparseOperand`, and `Ragged` a `RaggedOperand` for a
        batch and a plain vector for one record. `specs` may also be a `NamedTuple` or `TypedDict`
        class whose fields are annotated with those types; the result is then one of it.
        """
        with self.scope.builder.transaction():
            features = _Specs(specs, EXAMPLE)
            if not features.all:
                raise InvalidArgumentError("there are no specs; name at least one feature")
            records = self._operand(serialized, STRING)
            inputs = [records, [], *features.key_inputs(), features.defaults()]
            outputs = self._by_name("ParseExampleV2", inputs, features.attrs())
            return features.results(outputs, records.shape)

    @overload
    def parse_sequence_features(
        self, serialized: Records, context: Specs | None = None, sequences: Specs | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]: ...
    @overload
    def parse_sequence_features(
        self,
        serialized: Records,
        context: type[ContextT] | Specs | None = None,
        sequences: type[ListsT] | Specs | None = None,
    ) -> tuple[ContextT, ListsT]: ...
    def parse_sequence_features(
        self, serialized: Records, context: Any = None, sequences: Any = None
    ) -> tuple[Any, Any]:
        """The context and the feature lists of one SequenceExample, or of a vector of them.

        A feature list has one more axis than a feature, for its steps. For a `Fixed` one, the shape
        is that of a step; a None before it stands for the steps and may be left out. A batch is
        padded with zeros or empty strings. Such a list is required, unless its default is that
        padding. To tell the real steps from padding, parse the list as `Ragged`.
        """
        with self.scope.builder.transaction():
            features, lists = _Specs(context, CONTEXT), _Specs(sequences, LISTS)
            if not (features.all or lists.all):
                raise InvalidArgumentError("there are no specs; name at least one feature")
            _check_sequence_specs(features, lists)
            records = self._operand(serialized, STRING)
            optional = np.array([spec.default is not None for spec in lists.dense.values()], bool)
            keys = [*features.key_inputs(), *lists.key_inputs()]
            outputs = self._by_name(
                "ParseSequenceExampleV2",
                [records, [], *keys, optional, features.defaults()],
                features.attrs() | lists.attrs(),
            )
            return features.results(outputs, records.shape), lists.results(outputs, records.shape)

    def _by_name(self, op: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> dict[str, Any]:
        return dict(
            zip(OPS[op].outputs, self._add(op, inputs, attrs).grouped_outputs(), strict=True)
        )

    def _add(self, op: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Operation:
        if "Tcontext_dense" in (declared := declared_ops()[op]).attrs:
            attrs = _with_counts(op, dict(zip(declared.inputs, inputs, strict=True)), attrs)
        return super()._add(op, inputs, attrs)


def _check_sequence_specs(context: _Specs, lists: _Specs) -> None:
    for key, spec in context.dense.items():
        if is_padded(spec.shape):
            raise ShapeError(
                f"context feature {key!r} must have a known shape, but has {spec.shape}; "
                "parse it as Ragged"
            )
    for key, spec in lists.dense.items():
        if spec.default is not None and np.asarray(spec.default, object).astype(bool).any():
            raise InvalidArgumentError(
                f"feature list {key!r} can only be padded with zeros or empty strings, but is "
                f"{spec}; parse it as Ragged and pad it with to_tensor"
            )


def _with_counts(op: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The counts and shapes of a SequenceExample parser, where they were left at their defaults.

    A type rule cannot derive them, since a saved graph that lacks them means those defaults.
    """
    filled = dict(attrs)
    listed = {
        "context_dense": inputs["context_dense_defaults"],
        **{name: attrs[f"{name}_types"] for name in _TYPED},
    }
    for name, entries in listed.items():
        if not isinstance(entries, Sequence):
            continue  # the builder refuses it
        if f"N{name}" in OPS[op].attrs and op != "ParseSingleSequenceExample":
            filled[f"N{name}"] = attrs.get(f"N{name}") or len(entries)
        if name.endswith("dense") and not attrs[f"{name}_shapes"]:
            filled[f"{name}_shapes"] = [SCALAR] * len(entries)
    return filled
