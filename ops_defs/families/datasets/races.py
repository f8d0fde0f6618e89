"""Datasets that time several ways to make the same elements, and go on with the fastest."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import FuncList, Int, IntList, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated
from graphdsl.ops_defs.dtypes import INT64, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    UNCOUNTED,
    cardinality_of,
    dataset_of,
    dataset_op,
    passed_on,
    returned_dataset,
    source_of,
    sources_of,
)
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.traits import EndsEarly, Groups, Joins, KeepsOrder, Reorders
from graphdsl.ops_defs.types import TensorType

ItemT = TypeVar("ItemT")


def common_count(counts: Sequence[int]) -> int:
    known = sorted(set(counts) - {UNCOUNTED})
    if len(known) > 1:
        raise InvalidArgumentError(
            f"the datasets must have equally many elements, but their cardinalities are {known}"
        )
    return known[0] if known else UNCOUNTED


@dataset_op(
    "ChooseFastestDataset",
    inputs={"input_datasets": Repeated("N", VARIANT)},
    attrs={"N": Int(minimum=2), "num_experiments": Int()},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, Joins],
    builder="data.choose_fastest_dataset",
    aliases=["ExperimentalChooseFastestDataset"],
)
def choose_fastest_dataset(c: RuleContext) -> TensorType:
    """Times `num_experiments` elements of datasets that must be equal, then reads the fastest."""
    sources = sources_of(c, "input_datasets")
    return passed_on(c, sources, common_count(list(map(cardinality_of, sources))))


def check_ratio(numerator: int | None, denominator: int | None, per_branch: int) -> None:
    for name, value in ("ratio_numerator", numerator), ("ratio_denominator", denominator):
        if value is not None and value <= 0:
            raise InvalidArgumentError(f"{name} must be above 0, but is {value}")
    if denominator is not None and per_branch % denominator:
        raise InvalidArgumentError(
            f"num_elements_per_branch must be a multiple of ratio_denominator, {denominator}, "
            f"but is {per_branch}"
        )


def by_branch(captured: Sequence[ItemT], lengths: Sequence[int]) -> list[Sequence[ItemT]]:
    return [captured[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


@dataset_op(
    "ChooseFastestBranchDataset",
    inputs={
        "input_dataset": VARIANT,
        "ratio_numerator": INT64,
        "ratio_denominator": INT64,
        "other_arguments": "Targuments",
    },
    attrs={
        "Targuments": TypeList(),
        "num_elements_per_branch": Int(minimum=1),
        "branches": FuncList(minimum=1),
        "other_arguments_lengths": IntList(minimum=1),
    },
    common=ELEMENT_ATTRS,
    traits=[Reorders, Groups, EndsEarly],
    builder="data.choose_fastest_branch_dataset",
)
def choose_fastest_branch_dataset(c: RuleContext) -> TensorType:
    """Lets each of the `branches` make some elements from the source, then keeps to the fastest.

    A branch takes a dataset and its share of `other_arguments`, and returns a dataset. The ratio
    says how many elements it reads for each that it gives.
    """
    ratio = c.scalar("ratio_numerator"), c.scalar("ratio_denominator")
    check_ratio(*ratio, c.attrs["num_elements_per_branch"])
    branches, lengths = c.attrs["branches"], c.attrs["other_arguments_lengths"]
    captured = c.input_list("other_arguments")
    if len(lengths) != len(branches) or min(lengths) < 0 or sum(lengths) > len(captured):
        raise Fault(
            mistakes.ATTR_VALUE,
            f"other_arguments_lengths must share {len(captured)} tensors among "
            f"{len(branches)} branches, but is {list(lengths)}",
        )
    source = source_of(c)
    part = dataset_of(c, source.elements) if source else TensorType(VARIANT, SCALAR)
    results = [
        returned_dataset(c.call(branch, (part, *others)), "a branch")
        for branch, others in zip(branches, by_branch(captured, lengths), strict=True)
    ]
    return passed_on(c, results, UNCOUNTED)
