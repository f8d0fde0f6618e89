"""Datasets that only carry settings for TensorFlow's runtime, and pass on every element."""

from __future__ import annotations

from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import PassOn, passing
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Stage, State, as_stage
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.hints import check_threads
from graphdsl.ops_defs.tensors import Tensor, scalar


@dataset_kernel(
    "OptionsDataset",
    "RewriteDataset",
    "ModelDataset",
    "OptimizeDataset",
    "OptimizeDatasetV2",
    "FinalizeDataset",
)
def hinted_dataset(input_dataset: Tensor, *settings: Tensor) -> Stage:
    source = as_stage(input_dataset)
    return passing(source, lambda: PassOn(Feed(source)), kind="")


@dataset_kernel("MaxIntraOpParallelismDataset", "PrivateThreadPoolDataset")
def threaded_dataset(input_dataset: Tensor, threads: Tensor) -> Stage:
    source = as_stage(input_dataset)
    check_threads(scalar(threads, "the number of threads"))
    return passing(source, lambda: PassOn(Feed(source)))


class Unsaved(PassOn):
    def get_state(self) -> State:
        raise errors.UnimplementedError(
            "the dataset is marked as not serializable, so it has no state; remove that stage"
        )


@dataset_kernel("NonSerializableDataset")
def non_serializable_dataset(input_dataset: Tensor) -> Stage:
    source = as_stage(input_dataset)
    return Stage(lambda: Unsaved(Feed(source)), source.cardinality, is_replayable=False)
