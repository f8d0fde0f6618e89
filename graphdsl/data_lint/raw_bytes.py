"""Checks that the bytes which reach a `DecodeRaw` fit its dtype, and the shape that it is given."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import attrs

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Instance
from graphdsl.checker.pipelines import MAPS, UNCHANGING, Pipelines
from graphdsl.checker.rules import data
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Edge
from graphdsl.data_lint.parsers import Trial
from graphdsl.data_lint.values import op_of
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import DataLossError, quote
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.mistakes import Mistake
from graphdsl.ops_defs.strings import Strings

_MISTAKES = (data.UNFIT_BYTES, data.REGROUPED_BYTES)


class Layout(NamedTuple):
    """A shape that a node gives to the decoded values. None is a size that is left open."""

    site: Site
    dims: Sequence[int | None]
    strings: int | None  # how many are decoded at once

    @property
    def size(self) -> int:
        return math.prod(filter(None, self.dims))

    def holds(self, values: int) -> bool:
        """Whether strings of this many values can be given the shape."""
        if self.strings is None:  # a batch of unknown size
            return None in self.dims or (values > 0 and self.size % values == 0)
        total = values * self.strings
        return total % self.size == 0 if None in self.dims else total == self.size

    def keeps_rows(self, values: int) -> bool:
        """Whether a batch that is reshaped to `[-1, ...]` has one row for each string."""
        is_by_row = self.strings != 1 and len(self.dims) > 1 and self.dims[0] is None
        return not is_by_row or None in self.dims[1:] or values == self.size


def layouts_of(typed: TypedGraph) -> dict[str, list[Layout]]:
    """The shapes that the values of each `DecodeRaw` are given, by its name."""
    found: defaultdict[str, list[Layout]] = defaultdict(list)
    pipelines = Pipelines(typed)
    for node in typed.nodes("Reshape", "EnsureShape"):
        dims = _stated_dims(node)
        if dims is not None and 0 not in dims and (decoder := _decoder_of(pipelines, node)):
            sizes = [None if each == -1 else each for each in dims]
            layout = Layout(node.site, sizes, decoder.input("bytes").shape.size)
            found[decoder.site.name].append(layout)
    return found


def _stated_dims(node: TypedNode) -> Sequence[int | None] | None:
    if node.op == "EnsureShape":
        dims: Sequence[int | None] | None = node.attrs["shape"].dims
        return dims
    shape = node.input("shape")
    return shape.entries if shape.value is None else shape.value.ravel().tolist()


def _decoder_of(pipelines: Pipelines, node: TypedNode) -> TypedNode | None:
    """The `DecodeRaw` whose values are a node's first input, in its map or in an earlier one."""
    edge, instance = node.wired.inputs[0], node.instance
    while True:
        wired = edge.source
        if wired.signature is None:
            if (earlier := _in_earlier_map(pipelines, edge, instance)) is None:
                return None
            edge, instance = earlier
        elif wired.fault is not None:
            return None
        elif op_of(wired) == "DecodeRaw":
            return TypedNode(wired, wired.signature, instance)
        elif _keeps_shape(TypedNode(wired, wired.signature, instance)):
            edge = wired.inputs[0]
        else:
            return None


def _keeps_shape(node: TypedNode) -> bool:
    op = node.signature.op
    if op.trait(traits.Broadcasts):
        return all(each.shape.rank == 0 for each in node.inputs[1:])
    return node.op == "Identity" or (len(node.inputs) == 1 and bool(op.trait(traits.Entrywise)))


def _in_earlier_map(
    pipelines: Pipelines, edge: Edge, instance: Instance
) -> tuple[Edge, Instance] | None:
    """The result of the map before that an argument of a map's function is."""
    typed, arguments = pipelines.typed, instance.body.arguments
    caller = next((each for each in typed.nodes(*MAPS) if instance in typed.callees(each)), None)
    if caller is None or edge.source not in arguments:
        return None
    maker = pipelines.maker_past(caller.input("input_dataset"), UNCHANGING)
    for callee in typed.callees(maker) if maker and maker.op in MAPS else ():
        index = arguments.index(edge.source)
        if not callee.findings and index < len(callee.results):
            return callee.body.results()[index], callee
    return None


def check_raw_bytes(
    trial: Trial, dtype: DType[Any], layouts: Sequence[Layout]
) -> Iterator[Diagnostic]:
    for feature in dict.fromkeys(each.span.feature for each in trial.portions):
        portions = [each for each in trial.portions if each.span.feature == feature]
        own = attrs.evolve(trial, portions=portions)
        for mistake, layout in [(data.UNFIT_BYTES, None), *product(_MISTAKES, layouts)]:
            if failure := own.failure(partial(_expect_fit, feature, dtype, layout, mistake)):
                notes = {layout.site: "gives the shape"} if layout else {}
                for each in own.report(failure, failure.problem(mistake)):
                    yield attrs.evolve(each, notes={**each.notes, **notes})
                break


def _expect_fit(
    feature: bytes | None,
    dtype: DType[Any],
    layout: Layout | None,
    mistake: Mistake,
    records: Strings,
) -> None:
    fits = Layout.holds if mistake is data.UNFIT_BYTES else Layout.keeps_rows
    subject = "" if feature is None else f": feature {quote(feature)}"
    for index, record in enumerate(records.items()):
        for length in [len(record)] if feature is None else _lengths(record, feature):
            values, rest = divmod(length, dtype.numpy.itemsize)
            has = f"{subject} has {length:,} bytes"
            if rest:
                raise RecordError(
                    index,
                    f"{has}, which is no whole number of {dtype} values; "
                    "decode it with the dtype that it was written in",
                )
            if layout and not fits(layout, values):
                shape = [-1 if each is None else each for each in layout.dims]
                raise RecordError(
                    index,
                    f"{has}, which are {values:,} {dtype} values, but the shape {shape} wants "
                    f"{layout.size:,}; {_fix(length, layout, dtype)}",
                )


def _fix(length: int, layout: Layout, dtype: DType[Any]) -> str:
    width, rest = divmod(length, layout.size)
    if rest or width not in (1, 2, 4, 8) or width == dtype.numpy.itemsize:
        return "give the dtype and the shape that it was written with"
    return f"a dtype of {8 * width} bits would fit, so give the one that it was written in"


def _lengths(record: bytes, feature: bytes) -> list[int]:
    """Of a feature's strings. A record that the parser refuses is reported there."""
    with suppress(DataLossError, UnicodeDecodeError):
        features = schema.parse("SequenceExample", record).context.feature
        if (key := feature.decode()) in features:
            return list(map(len, features[key].bytes_list.value))
    return []
