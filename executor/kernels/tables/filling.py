"""Fills immutable tables from tensors, text files and datasets."""

from __future__ import annotations

from typing import Any

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.kernels.tables.access import table_behind
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import kernel
from graphdsl.executor.tables.kinds import StaticTable
from graphdsl.executor.tables.text_files import Fields, split_lines
from graphdsl.executor.tables.vocabularies import read_entries
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.tables.filling import (
    check_pairs,
    column_conflict,
    not_initializable,
)
from graphdsl.ops_defs.filesystem.files import display_path, read_file
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, dtype_of, scalar


def _static_table(handle: Tensor, runtime: Runtime) -> StaticTable:
    table = table_behind(handle, runtime)
    if not isinstance(table, StaticTable):
        raise errors.InvalidArgumentError(f"{not_initializable(table.spec)}; insert the entries")
    return table


@kernel("InitializeTable", "InitializeTableV2")
def initialize_table(
    handle: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    runtime: Runtime,
    Tkey: DType[Any],
    Tval: DType[Any],
) -> None:
    table = _static_table(handle, runtime)
    table.expect_dtypes(Tkey, Tval)
    Shape(keys.shape).with_rank(1, "keys")
    table.restore(keys, values)


@kernel("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")
def initialize_table_from_text_file(
    handle: Tensor,
    filename: Strings,
    *,
    runtime: Runtime,
    key_index: int,
    value_index: int,
    vocab_size: int,
    delimiter: bytes,
    offset: int,
    _graphdsl_encoding: bytes | None = None,
    _graphdsl_strip: bool = False,
    _graphdsl_counts_blanks: bool = False,
) -> None:
    table = _static_table(handle, runtime)
    if not (path := scalar(filename, "filename")):
        raise errors.InvalidArgumentError("filename is empty; feed or set the file's path")
    if conflict := column_conflict(table.spec, key_index, value_index):
        raise errors.InvalidArgumentError(conflict)
    name = display_path(path)
    if _graphdsl_encoding is None:
        lines, numbers = split_lines(read_file(path)), None
    else:
        form = _graphdsl_encoding, _graphdsl_strip, _graphdsl_counts_blanks
        lines, numbers = read_entries(name, read_file(path), *form)
    found = len(lines)
    if vocab_size >= 0:
        lines = lines[:vocab_size]
    # Like TensorFlow, look at only the first entry for a table that is filled already.
    was_filled = table.is_frozen
    lines = lines[:1] if was_filled else lines
    fields = Fields(name, lines, delimiter, offset, numbers=numbers, strip=_graphdsl_strip)
    keys = fields.pick(key_index, table.spec.key_dtype)
    values = fields.pick(value_index, table.spec.value_dtype)
    good, fault = len(fields.lines), fields.fault
    if was_filled and good:
        return
    if fault is None and found < vocab_size:
        fault = errors.InvalidArgumentError(
            f"{name}: vocab_size is {vocab_size}, but the file has {found} lines"
        )
    elif fault is None and not good:
        fault = errors.OutOfRangeError(f"{name}: there is no line to fill the table with")
    if fault is not None:
        table.checked_entries(keys[:good], values[:good], f"{name}, lines")  # an earlier fault
        raise fault
    table.fill(keys, values, f"{name}, lines")


@kernel("InitializeTableFromDataset")
def initialize_table_from_dataset(handle: Tensor, dataset: Tensor, *, runtime: Runtime) -> None:
    table, source = _static_table(handle, runtime), Feed(dataset)
    check_pairs(source.stage.dtypes, source.stage.shapes)
    table.expect_dtypes(*source.stage.dtypes)
    blocks = [source.read(1)]
    if not blocks[0]:
        raise errors.OutOfRangeError("the dataset has no element to fill the table with")
    if table.is_frozen:
        return
    while block := source.read(source.block_size):
        blocks.append(block)
    parts = [column.stacked() for column in Block.join(blocks).columns]
    dtypes = [dtype_of(part) for part in parts]
    check_pairs(dtypes, [Shape(part.shape[1:]) for part in parts])
    table.expect_dtypes(*dtypes)
    table.fill(parts[0], parts[1], "elements")
