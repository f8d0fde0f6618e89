"""The rows of a query."""

from __future__ import annotations

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.attributes import DERIVED, ShapeList, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import BOOL, FLOAT64, SIGNED, STRING, UINT8, UINT16
from graphdsl.ops_defs.families.datasets.handles import dataset_op, declared_dataset
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.traits import ReadsFiles, Source
from graphdsl.ops_defs.types import TensorType


def check_driver(name: bytes | None) -> None:
    if name not in (b"sqlite", None):
        raise errors.InvalidArgumentError(
            f"driver_name must be 'sqlite', but is {errors.quote(name or b'')}"
        )


@dataset_op(
    "SqlDataset",
    inputs={"driver_name": STRING, "data_source_name": STRING, "query": STRING},
    common={
        "output_types": TypeList(
            minimum=1, allowed=(STRING, *SIGNED, UINT8, UINT16, BOOL, FLOAT64)
        ),
        "output_shapes": ShapeList(DERIVED, minimum=1),
    },
    traits=[Source, ReadsFiles("data_source_name")],
    builder="data.sql_dataset",
    aliases=["ExperimentalSqlDataset"],
)
def sql_dataset(c: RuleContext) -> TensorType:
    """One element for each row of a query on the SQLite file `data_source_name`.

    `driver_name` is `"sqlite"`. The query may only read. SQLite converts each column to its entry
    of `output_types`, and NULL becomes zero or the empty string.
    """
    c.expect_scalars("data_source_name", "query")
    check_driver(c.scalar("driver_name"))
    return declared_dataset(c, [TensorType(dtype, SCALAR) for dtype in c.attrs["output_types"]])
