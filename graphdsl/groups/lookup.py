"""`ops.lookup`."""

from __future__ import annotations

import numbers
import os
from typing import TYPE_CHECKING, Any, Literal

from graphdsl.building.arguments import holds_operand
from graphdsl.building.hints import TensorLike, Text
from graphdsl.building.operands import Operand
from graphdsl.building.scope import Scope
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.executor.tables.kinds import StaticTable
from graphdsl.executor.tables.vocabulary_checks import Checked, VocabularyOptions, check_vocabulary
from graphdsl.generated.groups import LookupBuilders
from graphdsl.groups.base import Group
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING, VARIANT, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.families.tables.creation import (
    LIST_DTYPE_ATTR,
    LIST_SHAPE_ATTR,
    missing_in_tensorflow,
)
from graphdsl.ops_defs.families.tables.handles import TableSpec, TableType
from graphdsl.ops_defs.filesystem.names import user_path
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.tensors import dtype_of, from_python, to_bytes
from graphdsl.resources.episodes import EpisodeTable
from graphdsl.resources.tables import UNKNOWN_WORD, MutableTable, Table, Vocabulary, ops_under
from graphdsl.values.specs import TensorSpec, as_symbolic

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, AnyU


class LookupOps(LookupBuilders, Group):
    """Tables. One that is made inside a callback still lies at the top level, and is made once."""

    def vocabulary(
        self,
        path: Text | os.PathLike[str],
        oov_buckets: int = 0,
        *,
        unknown: int | Text | None = None,
        encoding: str | None = None,
        strip: bool | None = None,
        blank_lines: Literal["skip", "count"] | None = None,
        column: int | Literal["line"] | None = None,
        id_column: int | None = None,
        delimiter: str | None = None,
    ) -> Vocabulary:
        """A table from the word on each line of a file to its id, counted from 0.

        The file is checked now, and read when a session starts. One with spaces around a word,
        blank lines among its words or a column of numbers is refused until an option settles it.

        Args:
            oov_buckets: unknown words are hashed to this many ids after the known ones, as in
                TensorFlow's `StaticVocabularyTable`.
            unknown: with no buckets, the id of unknown words, or a word of the file whose id they
                get, such as `"[UNK]"`. By default -1.
            encoding: such as `"cp1252"`, for a file that is not UTF-8 and has no byte order mark;
                `"bytes"` takes the words as they are.
            strip: whether to drop the spaces around words.
            blank_lines: whether to `"skip"` them or to `"count"` them, so that ids are line
                numbers. The first that counts is the empty word. Those at the end never count.
            column: where the word stands in its line, from 0; or `"line"` for all of it.
            id_column: where its id stands, in place of the line's number.
            delimiter: between the columns; by default the file tells.
        """
        with self.scope.builder.transaction():
            if not isinstance(oov_buckets, numbers.Integral) or oov_buckets < 0:
                raise InvalidArgumentError(
                    f"oov_buckets must be 0 or more, not {oov_buckets!r:.80}"
                )
            filename = user_path(path, "a file's path (static_table takes a list of words)")
            options = VocabularyOptions(encoding, strip, blank_lines, column, id_column, delimiter)
            found = check_vocabulary(filename, options)
            default = _unknown_id(found, unknown, oov_buckets)
            handle = self._top("vocabulary").lookup.hash_table(STRING, INT64)
            filling = self._filling(handle).lookup
            filling._add("InitializeTableFromTextFileV2", [handle, filename], found.attrs)
            return Vocabulary(handle, self._default(handle, default), int(oov_buckets))

    def static_table(
        self,
        keys: Operand[AnyT] | TensorLike,
        values: Operand[AnyU] | TensorLike,
        default: Operand[AnyU] | TensorLike,
        *,
        key_dtype: DType[AnyT] | None = None,
        value_dtype: DType[AnyU] | None = None,
    ) -> Table[AnyT, AnyU]:
        """A table that maps `keys[i]` to `values[i]`, and any other key to the scalar `default`.

        A session fills it when it starts. Without a dtype, Python ints become int64 here, as the
        ids of vocabularies and the integers of parsed records are.
        """
        with self.scope.builder.transaction():
            keys, values = self._entry(keys, key_dtype), self._entry(values, value_dtype)
            handle = self._top("table").lookup.hash_table(keys.dtype, values.dtype)
            spec = _portable_spec(handle)
            self._filling(handle).lookup.initialize_table(handle, keys, values)
            if keys.type.value is not None and values.type.value is not None:
                StaticTable(spec).fill(keys.type.value, values.type.value)  # finds a repeated key
            return Table(handle, self._default(handle, default))

    def mutable_table(
        self, key_dtype: DType[AnyT], value_dtype: DType[AnyU], default: Operand[AnyU] | TensorLike
    ) -> MutableTable[AnyT, AnyU]:
        """A table that starts empty. Its values are scalars or vectors, as `default` is."""
        with self.scope.builder.transaction():
            value = self._entry(default, value_dtype)
            shape = value.shape.with_rank_between(0, 1, "default")
            lookup = self._top("table").lookup
            if shape == SCALAR:
                handle = lookup.mutable_hash_table(key_dtype, value_dtype)
            else:
                handle = lookup.mutable_hash_table_of_tensors(
                    key_dtype, value_dtype, value_shape=shape
                )
            _portable_spec(handle)
            return MutableTable(handle, self._default(handle, value))

    def episode_table(self, specs: Any) -> EpisodeTable:
        """A table from int64 rows to episodes: time steps that are added one after another.

        Args:
            specs: a `TensorSpec` for each slot of one time step, nested in tuples and dicts.
        """
        with self.scope.builder.transaction():
            slots = nest.flatten(specs)
            if not slots or not all(isinstance(each, TensorSpec) for each in slots):
                raise InvalidArgumentError(
                    f"specs must be TensorSpecs in tuples and dicts, but is {specs!r:.80}"
                )
            name = self.scope.op_name or "episodes"
            top = LookupOps(self.scope.with_init_scope().with_sub_scope(name))
            handles = [top._table_of_lists(spec) for spec in slots]
            scope = Scope(self.scope.graph, prefix=top.scope.prefix, device=self.scope.device)
            return EpisodeTable(DenseOps(scope), specs, handles)

    def _table_of_lists(self, element: TensorSpec) -> Operand[Any]:
        attrs = {"key_dtype": INT64, "value_dtype": VARIANT}
        stated = {LIST_DTYPE_ATTR: element.dtype, LIST_SHAPE_ATTR: element.shape}
        return self._top("slot").lookup._add("MutableHashTableV2", [], {**attrs, **stated}).output

    def _top(self, name: str) -> DenseOps:
        """For a table's own node, which lies at the top level but is no initialiser."""
        top = self._ops.with_init_scope().scope.for_inputs()
        return DenseOps(top.with_name(self.scope.op_name or name))

    def _filling(self, handle: Operand[Any]) -> DenseOps:
        waits = self.scope.with_init_scope().control_dependencies
        filling = ops_under(handle).with_init_scope().with_control_dependencies(waits)
        return filling.with_name("initialize")

    def _entry(self, value: Any, dtype: DType[Any] | None) -> Operand[Any]:
        wanted = None if dtype is None else as_dtype(dtype)
        is_untyped = wanted is None and not hasattr(value, "dtype") and not holds_operand(value)
        if is_untyped and dtype_of(from_python(value)) is INT32:
            wanted = INT64
        operand: Operand[Any] = as_symbolic(self._ops.with_init_scope(), value, wanted)
        if wanted not in (None, operand.dtype):
            raise InvalidArgumentError(f"wanted {wanted}, found {operand!r}; cast it")
        return operand

    def _default(self, handle: Operand[Any], default: Any) -> Operand[Any]:
        spec = _spec_of(handle)
        try:
            value = LookupOps(ops_under(handle).scope)._entry(default, spec.value_dtype)
            value.shape.merge(spec.value_shape, "its shape and that of the table's values")
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"default: {error.message}") from None
        return value


def _unknown_id(found: Checked, unknown: int | Text | None, oov_buckets: int) -> int:
    if oov_buckets and unknown is not None:
        raise InvalidArgumentError("unknown and oov_buckets both place unknown words; pass one")
    if oov_buckets and not 0 <= found.ids.min() <= found.ids.max() < len(found.ids):
        raise InvalidArgumentError(
            f"the buckets would start at id {len(found.ids)}, but the file's ids go from "
            f"{found.ids.min()} to {found.ids.max()}; number them from 0, or pass unknown instead"
        )
    if not isinstance(unknown, (str, bytes)):
        return UNKNOWN_WORD if unknown is None else unknown
    if (word := to_bytes(unknown)) not in (words := found.words.items()):
        raise InvalidArgumentError(
            f"unknown is {quote(word)}, which the file lacks; pass one of its words, or an id"
        )
    return int(found.ids[words.index(word)])


def _spec_of(handle: Operand[Any]) -> TableSpec:
    assert isinstance(handle.type.handle, TableType)
    return handle.type.handle.spec


def _portable_spec(handle: Operand[Any]) -> TableSpec:
    spec = _spec_of(handle)
    if problem := missing_in_tensorflow(handle.op.node.op, spec):
        raise InvalidArgumentError(f"{problem}; choose other dtypes")
    return spec
