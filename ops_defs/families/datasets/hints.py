"""Datasets that only carry settings for TensorFlow's runtime, and pass on every element."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Int, String, StringList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args
from graphdsl.ops_defs.dtypes import INT64, STRING, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import ELEMENT_ATTRS, dataset_op, same_elements
from graphdsl.ops_defs.traits import KeepsOrder, PassesOn
from graphdsl.ops_defs.types import TensorType

_SOURCE: Args = {"input_dataset": VARIANT}
_CONFIGS = {"optimization_configs": StringList(())}
_THREAD_COUNTS = ("max_intra_op_parallelism", "num_threads")


def check_threads(count: int | None) -> None:
    if count is not None and count < 0:
        raise InvalidArgumentError(f"the number of threads must be 0 or more, but is {count}")


@dataset_op(
    "OptionsDataset",
    inputs=_SOURCE,
    attrs={"serialized_options": String()},
    traits=[KeepsOrder, PassesOn],
    builder="data.options_dataset",
)
@dataset_op(
    "RewriteDataset",
    inputs={**_SOURCE, "rewrite_name": STRING},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
    builder="data.rewrite_dataset",
)
@dataset_op(
    "ModelDataset",
    inputs=_SOURCE,
    attrs={"algorithm": Int(0), "cpu_budget": Int(0), "ram_budget": Int(0)},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
    builder="data.model_dataset",
)
@dataset_op(
    "OptimizeDataset",
    inputs={**_SOURCE, "optimizations": STRING},
    attrs=_CONFIGS,
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
)
@dataset_op(
    "OptimizeDatasetV2",
    inputs={
        **_SOURCE,
        "optimizations_enabled": STRING,
        "optimizations_disabled": STRING,
        "optimizations_default": STRING,
    },
    attrs=_CONFIGS,
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
    builder="data.optimize_dataset",
)
@dataset_op(
    "FinalizeDataset",
    inputs=_SOURCE,
    attrs={"has_captured_ref": Bool(False)},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
    builder="data.finalize_dataset",
)
@dataset_op(
    "MaxIntraOpParallelismDataset",
    inputs={**_SOURCE, "max_intra_op_parallelism": INT64},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
    builder="data.max_intra_op_parallelism_dataset",
    aliases=["ExperimentalMaxIntraOpParallelismDataset"],
)
@dataset_op(
    "PrivateThreadPoolDataset",
    inputs={**_SOURCE, "num_threads": INT64},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
    builder="data.private_thread_pool_dataset",
    aliases=["ExperimentalPrivateThreadPoolDataset"],
)
def hinted_dataset(c: RuleContext) -> TensorType:
    """The same elements. Its settings tune TensorFlow's runtime, and graphdsl ignores them."""
    c.expect_scalars("rewrite_name")
    for name in filter(c.has_input, _THREAD_COUNTS):
        check_threads(c.scalar(name))
    return same_elements(c, lambda count: count)


@dataset_op(
    "NonSerializableDataset",
    inputs=_SOURCE,
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, PassesOn],
    builder="data.non_serializable_dataset",
    aliases=["ExperimentalNonSerializableDataset"],
)
def non_serializable_dataset(c: RuleContext) -> TensorType:
    """The same elements, but an iterator over them refuses to give its state."""
    return same_elements(c, lambda count: count)
