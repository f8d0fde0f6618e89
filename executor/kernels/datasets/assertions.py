"""Datasets that pass on every element, and fail if the pipeline is not as they say."""

from __future__ import annotations

import re
from collections.abc import Iterator

import attrs

from graphdsl.executor.blocks.block import Block, Element
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import PassOn, index_into
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, as_stage
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec.graphs import decode_attr
from graphdsl.ops_defs.codec.text import parse_text
from graphdsl.ops_defs.families.datasets.access import check_index
from graphdsl.ops_defs.families.datasets.handles import INFINITE, show_count
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, scalar


def _texts(transformations: Strings) -> list[str]:
    Shape(transformations.shape).with_rank(1, "transformations")
    return [each.decode(errors="replace") for each in transformations.items()]


def _is_version_of(found: str, wanted: str) -> bool:
    return wanted in (found, re.sub(r"V\d*$", "", found))


def _kinds_after(stage: Stage) -> Iterator[str]:
    later = stage.reader()
    while later is not None:
        by_op = later.site.node.op.removeprefix("Experimental").replace("Dataset", "")
        if kind := by_op if later.kind is None else later.kind:
            yield kind
        later = later.reader()


@dataset_kernel("AssertNextDataset")
def assert_next_dataset(input_dataset: Tensor, transformations: Strings) -> Stage:
    source, wanted = as_stage(input_dataset), _texts(transformations)

    def open(stage: Stage) -> Cursor:
        found = list(_kinds_after(stage))
        if len(found) < len(wanted) or not all(map(_is_version_of, found, wanted)):
            raise errors.InvalidArgumentError(
                f"the next stages are asserted to be {wanted}, but are {found}"
            )
        return PassOn(Feed(stage))

    stage = Stage(lambda: PassOn(Feed(source)), source.cardinality)
    stage.open_around(open)
    return stage


def _expect_node(stage: Stage, assertion: str) -> None:
    wanted, node = parse_text("NameAttrList", assertion), stage.site.node
    if not _is_version_of(node.op.removeprefix("Experimental"), wanted.name):
        raise errors.InvalidArgumentError(
            f"{stage.site.name} is asserted to be a {errors.quote(wanted.name)}, but is a {node.op}"
        )
    for name, proto in wanted.attr.items():
        value, found = decode_attr(proto), node.attrs.get(name, stage.attrs.get(name))
        if type(value) is not type(found) or value != found:
            raise errors.InvalidArgumentError(
                f"{errors.quote(name)} of {stage.site.name} is asserted to be {value!r}, "
                f"but is {'no attr of it' if found is None else repr(found)}"
            )


@dataset_kernel("AssertPrevDataset")
def assert_prev_dataset(input_dataset: Tensor, transformations: Strings) -> Stage:
    source, wanted = as_stage(input_dataset), _texts(transformations)

    def open() -> Cursor:
        earlier = [source]
        while len(earlier) < len(wanted) and earlier[-1].sources:
            earlier.append(earlier[-1].sources[-1])
        for stage, assertion in zip(earlier, wanted, strict=False):
            _expect_node(stage, assertion)
        if len(earlier) < len(wanted):
            raise errors.InvalidArgumentError(
                f"{len(wanted)} stages are asserted to come before, but there are {len(earlier)}"
            )
        return PassOn(Feed(source))

    return Stage(open, source.cardinality)


def _miscounted(stated: int, found: str) -> errors.OpError:
    return errors.FailedPreconditionError(
        f"the dataset is asserted to have {show_count(stated)}, but has {found}"
    )


@attrs.define
class AssertCardinality(Cursor):
    saved = ("source", "count", "has_ended")

    source: Feed
    stated: int
    count: int = 0
    has_ended: bool = False

    def read(self, limit: int) -> Block:
        if self.stated != INFINITE:
            limit = max(1, min(limit, self.stated - self.count))
        block = self.source.read(limit)
        self.count += block.count
        if block.count and self.stated != INFINITE and self.count > self.stated:
            raise _miscounted(self.stated, f"at least {self.count}")
        if not block.count and self.count != self.stated and not self.has_ended:
            self.has_ended = True
            raise _miscounted(self.stated, str(self.count))
        return block


@dataset_kernel("AssertCardinalityDataset")
def assert_cardinality_dataset(input_dataset: Tensor, cardinality: Tensor) -> Stage:
    source, stated = as_stage(input_dataset), scalar(cardinality, "cardinality")

    def element_at(index: int) -> Element:
        check_index(index, stated)
        try:
            return source.get(index)
        except errors.OutOfRangeError:
            raise _miscounted(stated, f"no element {index}") from None

    def recount(count: int) -> int:
        if count != stated:
            raise _miscounted(stated, str(count))
        return count

    return Stage(
        lambda: AssertCardinality(Feed(source), stated),
        stated,
        make_index=index_into(source, recount),
        element_at=element_at,
        checks_index=False,
    )
