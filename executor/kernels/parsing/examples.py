"""The parsers of Examples and SequenceExamples. One kernel serves all their forms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.formats.example.features import Fixed, FixedSteps, Listed, Padded, Steps
from graphdsl.executor.formats.example.parser import (
    ExampleParser,
    FeatureListSpec,
    FeatureSpec,
    SequenceExampleParser,
)
from graphdsl.executor.kernels.parsing.layouts import Layout, OneCall
from graphdsl.executor.kernels.parsing.preparing import Prepared
from graphdsl.executor.origins import Origins
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, block_rule, kernel_factory
from graphdsl.ops_defs.declaration import OPS, OpDef
from graphdsl.ops_defs.families.parsing.examples import MAY_BE_MISSING, RECORD_RANKS, check_names
from graphdsl.ops_defs.families.parsing.features import (
    CONTEXT,
    EXAMPLE,
    KINDS,
    LISTS,
    Section,
    check_count,
    check_default,
    check_distinct,
    is_padded,
)
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.rows import lengths_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, scalar

_NO_NAMES = Strings.of([])


def _keys(section: Section, kind: str, given: Mapping[str, Any]) -> Sequence[bytes]:
    """Keys are an attr, a list of scalar inputs or one input, depending on the op's form."""
    name = f"{section.prefix}{kind}_keys"
    keys = given.get(name, ())
    if isinstance(keys, list):
        return [scalar(key, f"each of {name}") for key in keys]
    listed: Sequence[bytes] = keys.items() if isinstance(keys, Strings) else keys
    check_count(name, len(listed), len(section.dtypes[kind]))
    return listed


def _features(section: Section, given: Mapping[str, Any]) -> Iterator[FeatureSpec]:
    keys, defaults = _keys(section, "dense", given), given[f"{section.prefix}dense_defaults"]
    dense = zip(keys, section.dtypes["dense"], section.dense_shapes, defaults, strict=True)
    for key, dtype, shape, default in dense:
        check_default(key, shape, Shape(default.shape))
        if is_padded(shape):
            yield Padded(key, dtype.numpy, shape[1:].known_dims or (), default)
        else:
            yield Fixed(key, dtype.numpy, shape.known_dims or (), default if default.size else None)


def _feature_lists(section: Section, given: Mapping[str, Any]) -> Iterator[FixedSteps]:
    keys, optional = _keys(section, "dense", given), given[MAY_BE_MISSING]
    if isinstance(optional, (Strings, tuple)):
        listed = optional.items() if isinstance(optional, Strings) else optional
        optional = [key in listed for key in keys]
    flags = np.ravel(optional).tolist()
    check_count(MAY_BE_MISSING, len(flags), len(keys))
    dense = zip(keys, section.dtypes["dense"], section.dense_shapes, flags, strict=True)
    for key, dtype, shape, may_be_missing in dense:
        yield FixedSteps(key, dtype.numpy, shape.known_dims or (), may_be_missing)


def _listed(section: Section, kind: str, given: Mapping[str, Any]) -> list[Listed]:
    keys = _keys(section, kind, given)
    return [Listed(key, dtype.numpy) for key, dtype in zip(keys, section.dtypes[kind], strict=True)]


def feature_specs(section: Section, given: Mapping[str, Any]) -> list[FeatureSpec]:
    """The sparse, dense and ragged features, from a node's attrs and inputs by name."""
    dense = _features(section, given)
    return [*_listed(section, "sparse", given), *dense, *_listed(section, "ragged", given)]


def feature_list_specs(section: Section, given: Mapping[str, Any]) -> list[FeatureListSpec]:
    dense = _feature_lists(section, given)
    return [*_listed(section, "sparse", given), *dense, *_listed(section, "ragged", given)]


def section_outputs(
    section: Section, results: Sequence[Any], layout: Layout
) -> dict[str, list[Batched]]:
    """An op's outputs by name, from what the parser found for the specs of a section."""
    rest = iter(results)
    sparse, dense, ragged = (list(islice(rest, len(section.dtypes[kind]))) for kind in KINDS)
    outputs = {
        "dense_values": [
            layout.padded(each) if type(each) is Steps else layout.dense(each) for each in dense
        ],
        **_by_part(
            ["sparse_indices", "sparse_values", "sparse_shapes"], map(layout.sparse, sparse)
        ),
    }
    splits = ["ragged_row_splits"]
    if section.prefix == LISTS:
        outputs["dense_lengths"] = [layout.dense(lengths_of(each.row_splits)) for each in dense]
        splits = ["ragged_outer_splits", "ragged_inner_splits"]
    outputs |= _by_part(
        ["ragged_values", *splits], map(layout.ragged, ragged, section.split_dtypes)
    )
    return {section.prefix + name: values for name, values in outputs.items()}


def _by_part(names: list[str], features: Iterator[Sequence[Batched]]) -> dict[str, list[Batched]]:
    listed = list(features)
    return {name: [parts[index] for parts in listed] for index, name in enumerate(names)}


class _Parse:
    def __init__(self, declared: OpDef, attrs: Mapping[str, Any], origins: Origins) -> None:
        self._op = declared
        self._attrs = attrs
        self._origins = origins
        prefixes = [CONTEXT, LISTS] if "Tcontext_dense" in declared.attrs else [EXAMPLE]
        self._sections = [Section.of(attrs, prefix) for prefix in prefixes]
        self._settings = list(declared.inputs)[1:]
        self._parser = Prepared(self._make_parser)

    def _make_parser(self, *settings: Any) -> tuple[ExampleParser | SequenceExampleParser, Strings]:
        """The parser, and the records' names."""
        given = {**self._attrs, **dict(zip(self._settings, settings, strict=True))}
        features = feature_specs(self._sections[0], given)
        if len(self._sections) == 1:
            return ExampleParser(features), given.get("names", _NO_NAMES)
        lists = feature_list_specs(self._sections[1], given)
        is_oldest = self._op.name == "ParseSingleSequenceExample"
        if not is_oldest:
            check_distinct([spec.key for spec in features])
            check_distinct([spec.key for spec in lists])
        return SequenceExampleParser(features, lists, is_strict=is_oldest), given["debug_name"]

    def __call__(self, serialized: Strings, *settings: Any) -> tuple[list[Tensor], ...]:
        parser, names = self._parser(*settings)
        self._check_shape(serialized.shape, names)
        try:
            return self._outputs(parser, OneCall(serialized))
        except RecordError as error:
            raise self._origins.blame(error, serialized, names) from None

    def on_block(self, serialized: Batched, *settings: Any) -> tuple[list[Batched], ...] | None:
        if not all(map(is_uniform, settings)) or (layout := Layout.of_block(serialized)) is None:
            return None
        parser, names = self._parser(*settings)
        if names.size and layout.bounds is not None:
            return None  # each batch must be as long as they are
        self._check_shape(serialized.at(0).shape, names)
        return self._outputs(parser, layout)

    def _check_shape(self, dims: tuple[int, ...], names: Strings) -> None:
        least, most = RECORD_RANKS[self._op.name]
        check_names(Shape(names.shape), Shape(dims).with_rank_between(least, most, "serialized"))

    def _outputs(
        self, parser: ExampleParser | SequenceExampleParser, layout: Layout
    ) -> tuple[list[Batched], ...]:
        parsed: Any = parser.parse(layout.records)
        results = [parsed] if len(self._sections) == 1 else parsed
        outputs: dict[str, list[Batched]] = {}
        for section, found in zip(self._sections, results, strict=True):
            outputs |= section_outputs(section, found, layout)
        return tuple(outputs[name] for name in self._op.outputs)


@kernel_factory(*RECORD_RANKS)
def parse_examples(*, site: Site, runtime: Runtime, keywords: dict[str, Any]) -> Kernel:
    return _Parse(OPS[site.node.op], keywords, Origins.of(runtime.resources))


block_rule(*RECORD_RANKS)(_Parse.on_block)
