"""Reads and changes tables."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.blocks.rules import Batched, by_entry
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.executor.tables.kinds import StaticTable, Table
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.tensors import Tensor


def table_behind(
    handle: Tensor,
    runtime: Runtime,
    keys: DType[Any] | None = None,
    values: DType[Any] | None = None,
) -> Table:
    """The table behind either kind of handle, which must have these dtypes."""
    table = runtime.resources.resolve(handle, Table)  # type: ignore[type-abstract]
    if keys is not None:
        table.expect_dtypes(keys, values)
    return table


@kernel("LookupTableFind", "LookupTableFindV2")
def find(
    handle: Tensor,
    keys: Tensor,
    default: Tensor,
    *,
    runtime: Runtime,
    Tin: DType[Any],
    Tout: DType[Any],
) -> Tensor:
    return table_behind(handle, runtime, Tin, Tout).find(keys, default)


@kernel("LookupTableInsert", "LookupTableInsertV2")
def insert(
    handle: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    runtime: Runtime,
    Tin: DType[Any],
    Tout: DType[Any],
) -> None:
    table_behind(handle, runtime, Tin, Tout).insert(keys, values)


@kernel("LookupTableRemoveV2")
def remove(handle: Tensor, keys: Tensor, *, runtime: Runtime, Tin: DType[Any]) -> None:
    table_behind(handle, runtime, Tin).remove(keys)


@kernel("LookupTableSize", "LookupTableSizeV2")
def size(handle: Tensor, *, runtime: Runtime) -> np.int64:
    return np.int64(table_behind(handle, runtime).count())


@kernel("LookupTableExport", "LookupTableExportV2")
def export(
    handle: Tensor, *, runtime: Runtime, Tkeys: DType[Any], Tvalues: DType[Any]
) -> tuple[Tensor, Tensor]:
    return table_behind(handle, runtime, Tkeys, Tvalues).export()


@kernel("LookupTableImport", "LookupTableImportV2")
def import_(
    handle: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    runtime: Runtime,
    Tin: DType[Any],
    Tout: DType[Any],
) -> None:
    table_behind(handle, runtime, Tin, Tout).restore(keys, values)


_by_key = by_entry(1)


@block_rule("LookupTableFindV2")
def _find_on_block(run: Kernel, table: Batched, keys: Batched, default: Batched) -> Batched | None:
    if isinstance(table, StaticTable) and not isinstance(default, Column) and not default.ndim:
        return _by_key(run, table, keys, default)
    return None
