"""The dataset of LMDB databases."""

from __future__ import annotations

from graphdsl.executor.kernels.datasets.span_cursors import Spans
from graphdsl.executor.kernels.files import listed_paths
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.readers.lmdb import LmdbOpener
from graphdsl.ops_defs.strings import Strings


@dataset_kernel("LMDBDataset")
def lmdb_dataset(filenames: Strings, *, runtime: Runtime) -> Stage:
    return Spans(listed_paths(filenames, "filenames"), LmdbOpener(), runtime).stage()
