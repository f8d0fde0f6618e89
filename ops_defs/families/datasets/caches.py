"""Datasets that keep their source's elements for later passes."""

from __future__ import annotations

from typing import ClassVar

import attrs

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, op
from graphdsl.ops_defs.dtypes import RESOURCE, STRING, VARIANT
from graphdsl.ops_defs.families.datasets.handles import dataset_op, same_elements
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.traits import Caches, KeepsOrder, WritesFiles
from graphdsl.ops_defs.types import HandleType, TensorType

_INPUTS: Args = {"input_dataset": VARIANT, "filename": STRING}


@attrs.frozen
class MemoryCacheType(HandleType):
    noun: ClassVar[str] = "a memory cache"


@op("DummyMemoryCache", outputs={"handle": RESOURCE}, builder="data.dummy_memory_cache")
def dummy_memory_cache(c: RuleContext) -> TensorType:
    """A `cache` that holds nothing, so that the dataset makes its own."""
    return TensorType(RESOURCE, SCALAR, handle=MemoryCacheType(origin=c.site))


@dataset_op("CacheDataset", inputs=_INPUTS, traits=[KeepsOrder, Caches, WritesFiles("filename")])
@dataset_op(
    "CacheDatasetV2",
    inputs={**_INPUTS, "cache": RESOURCE},
    traits=[KeepsOrder, Caches, WritesFiles("filename")],
    builder="data.cache_dataset",
)
def cache_dataset(c: RuleContext) -> TensorType:
    """Keeps the elements of the first whole pass, and gives those in all later passes.

    With an empty `filename` they stay in memory. Otherwise they go to the file
    `filename + ".graphdsl-cache"`, which later programs read too: delete it when the data changes.
    """
    c.expect_scalars("filename")
    return same_elements(c, lambda count: count)
