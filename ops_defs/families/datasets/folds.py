"""Ops that carry a state from each element of a dataset to the next."""

from __future__ import annotations

from typing import NamedTuple

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Func, TypeList
from graphdsl.ops_defs.context import RuleContext, all_agree
from graphdsl.ops_defs.declaration import Args, AttrSpecs, Effect, op
from graphdsl.ops_defs.dtypes import VARIANT
from graphdsl.ops_defs.families.control import settled
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    METADATA,
    UNCOUNTED,
    DatasetType,
    cardinality_of,
    dataset_op,
    declared_dataset,
    show_count,
    source_of,
)
from graphdsl.ops_defs.ir import FunctionRef
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.traits import Accumulates, KeepsOrder, ReadsToEnd
from graphdsl.ops_defs.types import TensorType, Types, show

NOT_ONE_ELEMENT = Mistake(
    "GD543",
    "not-one-element",
    """A node wants the only element of a dataset that is certain to have none, or several.

    Put `take(1)` before it for the first element, or a `batch` that holds them all.""",
)


class Folded(NamedTuple):
    """What is sure at every step: of the state before it, and of what the function returns.

    More may be known of what the `first` step returns.
    """

    state: Types
    results: Types
    first: Types


def fold(
    c: RuleContext,
    step: FunctionRef,
    state: Types,
    source: DatasetType | None,
    captured: Types,
    *,
    has_outputs: bool = False,
) -> Folded:
    """Follows a function that takes a state and an element, and returns the next state first."""
    function = c.function(step)
    if source is None:
        own = function.arguments[len(state) : max(0, len(function.arguments) - len(captured))]
        others = (*(TensorType(each.dtype, each.shape) for each in own), *captured)
    else:
        others = source.elements + captured
    never_runs = cardinality_of(source) == 0
    results = c.call(step, state + others, trial=never_runs)
    wanted, found = [each.dtype for each in state], [each.dtype for each in results]
    next_state = found[: len(wanted)] if has_outputs else found
    if not all_agree(wanted, next_state) or (has_outputs and len(found) == len(wanted)):
        raise Fault(
            mistakes.FUNCTION_SIGNATURE,
            f"{step} must return the next state {show(wanted)}"
            f"{' and then an element' if has_outputs else ''}, but returns {show(found)}",
            help="give the initial state the dtypes that the function returns",
        )
    if cardinality_of(source) > 1:
        c.call(step, results[: len(state)] + others)
    state = settled(c, step, state, others)
    later = c.call(step, state + others, trial=never_runs)
    return Folded(state, later, later if never_runs else results)


_INPUTS: Args = {
    "input_dataset": VARIANT,
    "initial_state": "Tstate",
    "other_arguments": "Targuments",
}
_ATTRS: AttrSpecs = {"f": Func(), "Tstate": TypeList(minimum=1), "Targuments": TypeList()}


def _fold_inputs(c: RuleContext, source: DatasetType | None, *, has_outputs: bool) -> Folded:
    state, captured = c.input_list("initial_state"), c.input_list("other_arguments")
    return fold(c, c.attrs["f"], state, source, captured, has_outputs=has_outputs)


@dataset_op(
    "ScanDataset",
    inputs=_INPUTS,
    attrs={**_ATTRS, "preserve_cardinality": Bool(False), "use_default_device": Bool(True)},
    traits=[KeepsOrder, Accumulates],
    builder="data.scan_dataset",
    aliases=["ExperimentalScanDataset"],
)
def scan_dataset(c: RuleContext) -> TensorType:
    """A map with a state: `f` takes the state and an element, and returns the next of each."""
    source = source_of(c)
    state, results, first = _fold_inputs(c, source, has_outputs=True)
    count = cardinality_of(source) if c.attrs["preserve_cardinality"] else UNCOUNTED
    dataset = declared_dataset(c, results[len(state) :], count)
    c.declared_elements(first[len(state) :])
    return dataset


@op(
    "ReduceDataset",
    inputs=_INPUTS,
    outputs={"components": "output_types"},
    attrs={**_ATTRS, **ELEMENT_ATTRS, "use_inter_op_parallelism": Bool(True), **METADATA},
    effect=Effect.MUTATES,
    traits=[ReadsToEnd],
    builder="data.reduce_dataset",
)
def reduce_dataset(c: RuleContext) -> Types:
    """The state after `f`, which takes a state and an element, has seen the whole dataset."""
    source = source_of(c)
    state, results, _ = _fold_inputs(c, source, has_outputs=False)
    return c.declared_elements(results if cardinality_of(source) > 0 else state)


@op(
    "DatasetToSingleElement",
    inputs={"dataset": VARIANT},
    outputs={"components": "output_types"},
    attrs={**ELEMENT_ATTRS, **METADATA},
    effect=Effect.MUTATES,
    builder="data.dataset_to_single_element",
)
def dataset_to_single_element(c: RuleContext) -> Types:
    """The only element of a dataset. It fails if there is none, or a second."""
    if (source := source_of(c, "dataset")) is None:
        return c.declared_elements(None)
    elements = c.declared_elements(source.elements, source.origin)
    if source.cardinality not in (1, UNCOUNTED):
        found = f"has {show_count(source.cardinality)}"
        raise Fault(
            NOT_ONE_ELEMENT,
            f"wanted a dataset of one element, but {source.origin.name} {found}",
            help="take(1) or batch it first" if source.cardinality else "",
            notes={source.origin: found},
        )
    return elements
