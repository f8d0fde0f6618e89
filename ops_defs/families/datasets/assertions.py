"""Datasets that pass on every element, and fail if the pipeline is not as they say."""

from __future__ import annotations

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args
from graphdsl.ops_defs.dtypes import INT64, STRING, VARIANT
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    UNCOUNTED,
    dataset_op,
    same_elements,
    show_count,
    source_of,
)
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.traits import Asserts, AssertsStages, KeepsOrder
from graphdsl.ops_defs.types import TensorType

WRONG_CARDINALITY = Mistake(
    "GD501",
    "wrong-cardinality",
    """A dataset is asserted to have another number of elements than it has.

    The assertion fails at the first element too many, or at the early end. Correct the number, and
    mind that it counts batches after `batch`.""",
    raises=errors.FailedPreconditionError,
)

_NAMED: Args = {"input_dataset": VARIANT, "transformations": STRING}


@dataset_op(
    "AssertNextDataset",
    inputs=_NAMED,
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, AssertsStages],
    builder="data.assert_next_dataset",
    aliases=["ExperimentalAssertNextDataset"],
    doc="Fails unless the next stages have these names, such as `Map`, `Batch` or `FiniteTake`.",
)
@dataset_op(
    "AssertPrevDataset",
    inputs=_NAMED,
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, AssertsStages],
    builder="data.assert_prev_dataset",
    doc="Fails unless the stages before, nearest first, have these ops and attrs.\n\n"
    'Each is a `NameAttrList` in text format, such as `name: "MapDataset"`.',
)
def assert_neighbours(c: RuleContext) -> TensorType:
    c.expect_rank("transformations", 1)
    return same_elements(c, lambda count: count)


@dataset_op(
    "AssertCardinalityDataset",
    inputs={"input_dataset": VARIANT, "cardinality": INT64},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, Asserts],
    builder="data.assert_cardinality_dataset",
)
def assert_cardinality_dataset(c: RuleContext) -> TensorType:
    """States the number of elements, or -1 for no end. Reading fails where that proves wrong."""
    stated, source = c.scalar("cardinality"), source_of(c)
    result = same_elements(c, lambda found: found if stated is None else max(stated, UNCOUNTED))
    if source and stated is not None and source.cardinality not in (UNCOUNTED, stated):
        found = show_count(source.cardinality)
        raise Fault(
            WRONG_CARDINALITY,
            f"the dataset is asserted to have {show_count(stated)}, but has {found}",
            help=f"set the cardinality to {source.cardinality}",
            notes={source.origin: f"gives {found}"},
        )
    return result
