"""Datasets that apply a function to each element."""

from __future__ import annotations

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Func, String, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args
from graphdsl.ops_defs.dtypes import BOOL, INT32, INT64, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    UNCOUNTED,
    call_on_element,
    cardinality_of,
    dataset_op,
    declared_dataset,
    same_elements,
    source_of,
)
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.traits import Filters, KeepsOrder, Maps
from graphdsl.ops_defs.types import TensorType, Types, dtypes_agree, show

AUTOTUNE = -1
DETERMINISTIC = String(b"default", allowed=(b"default", b"true", b"false"))
FUNCTION_INPUTS: Args = {"input_dataset": VARIANT, "other_arguments": "Targuments"}
_MAP_ATTRS = {
    "f": Func(),
    "Targuments": TypeList(),
    "use_inter_op_parallelism": Bool(True),
    "preserve_cardinality": Bool(False),
}


def check_parallelism(calls: int | None, what: str = "num_parallel_calls") -> None:
    if calls is not None and calls <= 0 and calls != AUTOTUNE:
        raise InvalidArgumentError(f"{what} must be above 0, or -1 to choose, but is {calls}")


@dataset_op(
    "MapDataset",
    inputs=FUNCTION_INPUTS,
    attrs={**_MAP_ATTRS, "force_synchronous": Bool(False)},
    traits=[KeepsOrder, Maps],
    builder="data.map_dataset",
)
@dataset_op(
    "ParallelMapDataset",
    inputs={**FUNCTION_INPUTS, "num_parallel_calls": INT32},
    attrs={**_MAP_ATTRS, "sloppy": Bool(False)},
    traits=[KeepsOrder, Maps],
)
@dataset_op(
    "ParallelMapDatasetV2",
    inputs={**FUNCTION_INPUTS, "num_parallel_calls": INT64},
    attrs={**_MAP_ATTRS, "deterministic": DETERMINISTIC, "use_unbounded_threadpool": Bool(False)},
    traits=[KeepsOrder, Maps],
    builder="data.parallel_map_dataset",
)
def map_dataset(c: RuleContext) -> TensorType:
    """What `f` returns for each element, in order. It also takes `other_arguments`."""
    if c.has_input("num_parallel_calls"):
        check_parallelism(c.scalar("num_parallel_calls"))
    source = source_of(c)
    count = cardinality_of(source) if c.attrs["preserve_cardinality"] else UNCOUNTED
    return declared_dataset(c, call_on_element(c, "f", source), count)


def expect_verdict(results: Types, what: str) -> None:
    """A predicate must return one bool."""
    if len(results) != 1 or not dtypes_agree(results[0].dtype, BOOL):
        raise Fault(
            mistakes.FUNCTION_SIGNATURE, f"{what} must return one bool, but returns {show(results)}"
        )
    if results[0].shape.size not in (1, None):
        raise Fault(
            mistakes.SHAPE,
            f"{what} must return a scalar, but returns {results[0]}",
            help="reduce it with reduce_all or reduce_any",
        )


@dataset_op(
    "FilterDataset",
    inputs=FUNCTION_INPUTS,
    attrs={"predicate": Func(), "Targuments": TypeList()},
    traits=[KeepsOrder, Filters],
    builder="data.filter_dataset",
)
@dataset_op(
    "ParallelFilterDataset",
    inputs={**FUNCTION_INPUTS, "num_parallel_calls": INT64},
    attrs={"predicate": Func(), "deterministic": DETERMINISTIC, "Targuments": TypeList()},
    traits=[KeepsOrder, Filters],
    builder="data.parallel_filter_dataset",
)
def filter_dataset(c: RuleContext) -> TensorType:
    """The elements for which `predicate` returns true."""
    if c.has_input("num_parallel_calls"):
        check_parallelism(c.scalar("num_parallel_calls"))
    expect_verdict(call_on_element(c, "predicate", source_of(c)), "the predicate")
    return same_elements(c, lambda _: UNCOUNTED)
