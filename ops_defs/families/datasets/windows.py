"""Datasets whose elements are small datasets."""

from __future__ import annotations

from functools import reduce

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import TypeList
from graphdsl.ops_defs.context import RuleContext, all_agree
from graphdsl.ops_defs.dtypes import BOOL, INT64, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    INFINITE,
    UNCOUNTED,
    cardinality_of,
    dataset_of,
    dataset_op,
    declared_dataset,
    source_of,
)
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Dim
from graphdsl.ops_defs.traits import Groups, KeepsOrder, Source
from graphdsl.ops_defs.types import TensorType, show


def check_window(size: int | None, shift: int | None, stride: int | None) -> None:
    for name, value in (("size", size), ("shift", shift), ("stride", stride)):
        if value is not None and value <= 0:
            raise InvalidArgumentError(f"a window's {name} must be above 0, but is {value}")


def window_span(size: int, stride: int) -> int:
    """The elements from a full window's first to its last."""
    return (size - 1) * stride + 1


def window_count(count: int, span: int, shift: int, drop_remainder: bool) -> int:
    """The cardinality after making windows."""
    if count < 0:
        return count
    return max(0, (count - span) // shift + 1) if drop_remainder else -(-count // shift)


def inferred_windows(count: int, size: Dim, shift: Dim, stride: Dim, drops: bool | None) -> int:
    """`window_count`, as far as the numbers are known."""
    check_window(size, shift, stride)
    if size is None or shift is None or stride is None or drops is None:
        return INFINITE if count == INFINITE else UNCOUNTED
    return window_count(count, window_span(size, stride), shift, drops)


@dataset_op(
    "WindowDataset",
    inputs={
        "input_dataset": VARIANT,
        "size": INT64,
        "shift": INT64,
        "stride": INT64,
        "drop_remainder": BOOL,
    },
    traits=[KeepsOrder, Groups],
    builder="data.window_dataset",
)
def window_dataset(c: RuleContext) -> TensorType:
    """Windows of `size` elements that lie `stride` apart; a new one starts every `shift` elements.

    A window has one dataset for each component. Those at the end are short, or else dropped.
    """
    size, shift, stride, drops = map(c.scalar, ("size", "shift", "stride", "drop_remainder"))
    source = source_of(c)
    count = inferred_windows(cardinality_of(source), size, shift, stride, drops)
    if source is None:
        return declared_dataset(c, None, count)
    length = size if size and drops else UNCOUNTED
    return declared_dataset(c, [dataset_of(c, (each,), length) for each in source.elements], count)


@dataset_op(
    "WindowOp",
    inputs={"inputs": "Tinputs"},
    attrs={"Tinputs": TypeList(minimum=1)},
    common=ELEMENT_ATTRS,
    traits=[Source],
    builder="data.window_op",
)
def window_op(c: RuleContext) -> TensorType:
    """A window of `inputs`, of which each element takes as many as `output_types` has."""
    given = c.attrs["Tinputs"]
    dtypes = c.declared("output_types", given[:1])
    width, count = len(dtypes), len(given) // len(dtypes)
    if not count or not all_agree(given[: count * width], dtypes * count):
        raise Fault(
            mistakes.DECLARED_DTYPES,
            f"the inputs must be elements of {show(dtypes)}, but are {show(given)}",
        )
    columns = [c.inputs[index : count * width : width] for index in range(width)]
    return declared_dataset(c, [reduce(TensorType.relax, column) for column in columns], count)
