"""The dataset whose elements come from calling a function again and again."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Func, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.families.datasets.handles import dataset_op, declared_dataset
from graphdsl.ops_defs.traits import Generates
from graphdsl.ops_defs.types import TensorType

_ROLES = ("init", "next", "finalize")


@dataset_op(
    "GeneratorDataset",
    inputs={f"{role}_func_other_args": f"T{role}_func_args" for role in _ROLES},
    attrs={
        **{f"{role}_func": Func() for role in _ROLES},
        **{f"T{role}_func_args": TypeList() for role in _ROLES},
    },
    traits=[Generates],
    builder="data.generator_dataset",
)
def generator_dataset(c: RuleContext) -> TensorType:
    """What `next_func` returns, until it fails with `OUT_OF_RANGE`.

    Each pass first calls `init_func`, whose results go to the other two. `finalize_func` runs at
    the end of the pass, or when its iterator is dropped.
    """
    started = c.call(c.attrs["init_func"], c.input_list("init_func_other_args"))
    element = c.call(c.attrs["next_func"], started + c.input_list("next_func_other_args"))
    c.call(c.attrs["finalize_func"], started + c.input_list("finalize_func_other_args"))
    return declared_dataset(c, element)
