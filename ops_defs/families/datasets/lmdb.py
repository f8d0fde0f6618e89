"""The dataset of LMDB databases."""

from __future__ import annotations

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.families.datasets.handles import ELEMENT_ATTRS, dataset_op, declared_dataset
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.traits import ReadsRecords, Source
from graphdsl.ops_defs.types import TensorType


@dataset_op(
    "LMDBDataset",
    inputs={"filenames": STRING},
    common=ELEMENT_ATTRS,
    traits=[Source, ReadsRecords("filenames")],
    builder="data.lmdb_dataset",
    aliases=("ExperimentalLMDBDataset",),
)
def lmdb_dataset(c: RuleContext) -> TensorType:
    """The key and the value of each entry of LMDB databases, each named by its folder or its data
    file. It needs the `lmdb` package."""
    c.expect_rank_between("filenames", 0, 1)
    return declared_dataset(c, [TensorType(STRING, SCALAR)] * 2)
