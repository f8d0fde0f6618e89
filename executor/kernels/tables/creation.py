"""Makes a table, or finds the one that has its name."""

from __future__ import annotations

from typing import Any

from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, kernel_factory
from graphdsl.executor.resources import resource_key, string_handle
from graphdsl.executor.tables.kinds import MutableTable, StaticTable, Table
from graphdsl.ops_defs.families.tables.creation import ALL_TABLES, check_reserved_keys, spec_of
from graphdsl.ops_defs.families.tables.handles import TableKind
from graphdsl.ops_defs.ir import Attrs, Site
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.tensors import Tensor


def _new_table(
    site: Site, attrs: Attrs, empty_key: Tensor = None, deleted_key: Tensor = None
) -> Table:
    spec = spec_of(site, attrs, SCALAR if empty_key is None else Shape(empty_key.shape))
    if spec.kind is not TableKind.DENSE:
        return StaticTable(spec) if spec.kind is TableKind.STATIC else MutableTable(spec)
    from graphdsl.executor.tables.dense import DenseTable

    if deleted_key is not None:
        check_reserved_keys(empty_key, deleted_key)
    sizing = attrs["initial_num_buckets"], attrs["max_load_factor"]
    return DenseTable(spec, empty_key, deleted_key, *sizing)


@kernel_factory(*ALL_TABLES)
def make_table(*, site: Site, runtime: Runtime, keywords: dict[str, Any]) -> Kernel:
    if site.node.op.startswith("Anonymous"):
        return lambda *reserved_keys: _new_table(site, keywords, *reserved_keys)
    key = resource_key(
        site, keywords["container"], keywords["shared_name"], keywords["use_node_name_sharing"]
    )
    dtypes = keywords["key_dtype"], keywords["value_dtype"]
    older_handle = None if site.node.op.endswith("V2") else string_handle(key)

    def run(*reserved_keys: Tensor) -> Tensor:
        table = runtime.resources.get_or_create(
            key,
            Table,  # type: ignore[type-abstract]
            lambda: _new_table(site, keywords, *reserved_keys),
        )
        table.expect_dtypes(*dtypes)
        return table if older_handle is None else older_handle

    return run
