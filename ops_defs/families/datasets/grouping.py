"""Datasets that gather elements by an integer key."""

from __future__ import annotations

from typing import Any

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import AttrSpec, Func, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Arg
from graphdsl.ops_defs.dtypes import FLOATS, INT64, STRING, VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.folds import fold
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    INFINITE,
    UNCOUNTED,
    DatasetType,
    call_on_element,
    cardinality_of,
    dataset_of,
    dataset_op,
    declared_dataset,
    returned_dataset,
    source_of,
)
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.traits import Groups, ReadsToEnd, Reorders
from graphdsl.ops_defs.types import TensorType, Types, dtypes_agree, show

_KEY = TensorType(INT64, SCALAR)
_REDUCER_FUNCTIONS = ("key_func", "init_func", "reduce_func", "finalize_func")
_WINDOW_FUNCTIONS = ("key_func", "reduce_func", "window_size_func")


def check_window_size(size: int) -> None:
    if size <= 0:
        raise InvalidArgumentError(f"window_size_func must return a size above 0, but gives {size}")


def _inputs(functions: tuple[str, ...]) -> dict[str, Arg]:
    captured = {f"{name}_other_arguments": f"T{name}_other_arguments" for name in functions}
    return {"input_dataset": VARIANT, **captured}


def _attrs(functions: tuple[str, ...]) -> dict[str, AttrSpec]:
    captured = {f"T{name}_other_arguments": TypeList() for name in functions}
    return {**{name: Func() for name in functions}, **captured}


def _call(c: RuleContext, attr: str, source: DatasetType | None, *arguments: TensorType) -> Types:
    captured = c.input_list(f"{attr}_other_arguments")
    return c.call(c.attrs[attr], arguments + captured, trial=cardinality_of(source) == 0)


def _how_to_make_key(found: DType[Any]) -> str:
    if found is STRING:
        return "look it up in a table, or hash it with ops.strings.to_hash_bucket_fast"
    if found in FLOATS:
        return "a cast would drop its fractions, so use ops.math.bucketize, or // on integers"
    return "cast it to int64"


def _expect_integer(results: Types, attr: str) -> None:
    if len(results) != 1 or not dtypes_agree(results[0].dtype, INT64):
        raise Fault(
            mistakes.FUNCTION_SIGNATURE,
            f"{attr} must return one int64, but returns {show(results)}",
            help=_how_to_make_key(results[0].dtype) if len(results) == 1 else "",
        )
    if results[0].shape.size not in (1, None):
        raise Fault(mistakes.SHAPE, f"{attr} must return a scalar, but returns {results[0]}")


def _keyed_source(c: RuleContext) -> DatasetType | None:
    source = source_of(c)
    _expect_integer(call_on_element(c, "key_func", source, "key_func_other_arguments"), "key_func")
    return source


@dataset_op(
    "GroupByReducerDataset",
    inputs=_inputs(_REDUCER_FUNCTIONS),
    attrs=_attrs(_REDUCER_FUNCTIONS),
    common=ELEMENT_ATTRS,
    traits=[Reorders, Groups, ReadsToEnd],
    builder="data.group_by_reducer_dataset",
    aliases=["ExperimentalGroupByReducerDataset"],
)
def group_by_reducer_dataset(c: RuleContext) -> TensorType:
    """One element for each key that `key_func` gives, in ascending order, once all are read.

    `init_func` makes a key's state from the key, `reduce_func` takes the state and an element and
    returns the next state, and `finalize_func` turns the last state into the element.
    """
    source = _keyed_source(c)
    state = _call(c, "init_func", source, _KEY)
    captured = c.input_list("reduce_func_other_arguments")
    last_state = fold(c, c.attrs["reduce_func"], state, source, captured).results
    return declared_dataset(c, _call(c, "finalize_func", source, *last_state))


@dataset_op(
    "GroupByWindowDataset",
    inputs=_inputs(_WINDOW_FUNCTIONS),
    attrs=_attrs(_WINDOW_FUNCTIONS),
    traits=[Reorders, Groups],
    builder="data.group_by_window_dataset",
    aliases=["ExperimentalGroupByWindowDataset"],
)
def group_by_window_dataset(c: RuleContext) -> TensorType:
    """Gathers the elements of each key that `key_func` gives into windows.

    A window is full at the size that `window_size_func` gives for its key. `reduce_func` then takes
    the key and the window, and returns a dataset whose elements are passed on. The windows that are
    short at the end follow in the order of their keys.
    """
    source = _keyed_source(c)
    sizes = _call(c, "window_size_func", source, _KEY)
    _expect_integer(sizes, "window_size_func")
    if sizes[0].value is not None and cardinality_of(source) != 0:
        check_window_size(sizes[0].value.item())
    window = TensorType(VARIANT, SCALAR) if source is None else dataset_of(c, source.elements)
    reduced = returned_dataset(_call(c, "reduce_func", source, _KEY, window), "reduce_func")
    count = INFINITE if cardinality_of(source) == INFINITE else UNCOUNTED
    if reduced is None:
        return declared_dataset(c, None, count)
    return dataset_of(c, c.declared_elements(reduced.elements, reduced.origin), count)
