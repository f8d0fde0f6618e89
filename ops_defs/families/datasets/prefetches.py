"""The dataset that works ahead of its consumer."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Int
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import INT64, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import dataset_op, same_elements
from graphdsl.ops_defs.families.datasets.maps import AUTOTUNE
from graphdsl.ops_defs.traits import KeepsOrder, PassesOn
from graphdsl.ops_defs.types import TensorType


def check_prefetched(size: int | None) -> None:
    if size is not None and size < AUTOTUNE:
        raise InvalidArgumentError(f"buffer_size must be 0 or more, or -1 to choose, but is {size}")


@dataset_op(
    "PrefetchDataset",
    inputs={"input_dataset": VARIANT, "buffer_size": INT64},
    attrs={"slack_period": Int(0), "legacy_autotune": Bool(True), "buffer_size_min": Int(0)},
    traits=[KeepsOrder, PassesOn],
    builder="data.prefetch_dataset",
)
def prefetch_dataset(c: RuleContext) -> TensorType:
    """The same elements and errors, made ahead on a thread where that is measured to help.

    `buffer_size` is a hint for how many; 0 asks for none. Stages with effects never run ahead.
    """
    check_prefetched(c.scalar("buffer_size"))
    return same_elements(c, lambda count: count)
