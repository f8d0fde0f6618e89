"""Tables as objects: what `ops.lookup.vocabulary`, `static_table` and `mutable_table` give."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar, overload

import attrs

from graphdsl.building.operands import Operand, Operation
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import INT64, DType, TInt64, TResource, TString, TType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.tables.handles import TableType
from graphdsl.ops_defs.shapes import Shape
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.sparse import SparseOperand
from graphdsl.values.specs import as_symbolic

if TYPE_CHECKING:
    from graphdsl.building.hints import TensorLike

K = TypeVar("K", bound=TType)
V = TypeVar("V", bound=TType)

UNKNOWN_WORD = -1


class Entries(NamedTuple, Generic[K, V]):
    """All keys of a table, and the value of each."""

    keys: Operand[K]
    values: Operand[V]


class InTableScope:
    """Adds ops under the name of a table."""

    def __init__(self, ops: DenseOps) -> None:
        self._ops = ops

    def with_control_dependencies(self, ops: Iterable[Operation | Operand[Any]]) -> Self:
        """The same table, whose ops wait for these: a lookup for an insert, say.

        Inside a callback there is no need, since ops on tables run in the order written.
        """
        view = copy.copy(self)
        view._ops = self._ops.with_control_dependencies(ops)
        return view


def ops_under(handle: Operand[Any]) -> DenseOps:
    """Builders that name their ops `table/...`, and ask for the table's device."""

    return DenseOps(attrs.evolve(handle.op.scope.for_methods, prefix=f"{handle.op.name}/"))


class Table(InTableScope, Generic[K, V]):
    """A map from keys to values. Each method adds ops, which take effect when they run.

    Attributes:
        handle: the table's resource, for the builders of `ops.lookup`.
    """

    def __init__(self, handle: Operand[TResource], default: Operand[V]) -> None:
        super().__init__(ops_under(handle))
        assert isinstance(handle.type.handle, TableType)
        spec = handle.type.handle.spec
        self.handle = handle
        self.key_dtype: DType[K] = spec.key_dtype
        self.value_dtype: DType[V] = spec.value_dtype
        self.value_shape: Shape = spec.value_shape
        self._default = default

    @overload
    def lookup(self, keys: SparseOperand[K]) -> SparseOperand[V]: ...
    @overload
    def lookup(self, keys: RaggedOperand[K]) -> RaggedOperand[V]: ...
    @overload
    def lookup(self, keys: Operand[K] | TensorLike) -> Operand[V]: ...
    def lookup(self, keys: Any) -> Any:
        """The value of each key, or the default. Sparse and ragged keys keep their structure."""
        with self._ops.scope.builder.transaction():
            keys = as_symbolic(self._ops, keys, self.key_dtype)
            if isinstance(keys, Operand):
                return self._find(keys)
            if isinstance(keys, RaggedOperand):
                return keys.with_flat_values(self._find(keys.flat_values))
            if isinstance(keys, SparseOperand):
                return keys.with_values(self._find(keys.values))
            raise InvalidArgumentError(f"keys must be dense, sparse or ragged, but is {keys!r:.80}")

    def _find(self, keys: Operand[K]) -> Operand[V]:
        named = self._ops.with_name("lookup")
        return named.lookup.lookup_table_find(self.handle, keys, self._default)

    def size(self) -> Operand[TInt64]:
        """The number of entries."""
        return self._ops.with_name("size").lookup.lookup_table_size(self.handle)

    def export(self) -> Entries[K, V]:
        """A vector of all keys, in no particular order, and one row of values for each."""
        beside = self._ops.colocate_with(self.handle).with_name("export")
        return Entries(*beside.lookup.lookup_table_export(self.handle))

    def __repr__(self) -> str:
        kind, name = type(self).__name__, self.handle.op.name
        return f"<{kind} {name} {self.key_dtype} -> {self.value_dtype}{self.value_shape}>"


class MutableTable(Table[K, V]):
    """A table that starts empty in each session, and can change at any time."""

    def insert(self, keys: Operand[K] | TensorLike, values: Operand[V] | TensorLike) -> Operation:
        """Sets the value of each key. Of a repeated key, the last value stays."""
        return self._ops.with_name("insert").lookup.lookup_table_insert(self.handle, keys, values)

    def remove(self, keys: Operand[K] | TensorLike) -> Operation:
        """Removes those of the keys that the table has."""
        ops = self._ops
        with ops.scope.builder.transaction():
            given = as_symbolic(ops, keys, self.key_dtype)
            listed = given if given.shape.rank else ops.reshape(given, [-1])
            return ops.with_name("remove").lookup.lookup_table_remove(self.handle, listed)


class Vocabulary(Table[TString, TInt64]):
    """A table from the words of a file to their ids.

    Attributes:
        oov_buckets: how many further ids the unknown words are hashed to.
    """

    def __init__(
        self, handle: Operand[TResource], default: Operand[TInt64], oov_buckets: int
    ) -> None:
        super().__init__(handle, default)
        self.oov_buckets = oov_buckets

    def _find(self, keys: Operand[TString]) -> Operand[TInt64]:
        ops = self._ops
        if not self.oov_buckets:
            return super()._find(keys)
        ids = ops.with_name("find").lookup.lookup_table_find(self.handle, keys, self._default)
        buckets = ops.strings.string_to_hash_bucket_fast(keys, self.oov_buckets)
        beyond = ops.math.add(buckets, ops.lookup.lookup_table_size(self.handle))
        return ops.with_name("lookup").select(ops.math.not_equal(ids, self._default), ids, beyond)

    def size(self) -> Operand[TInt64]:
        """The number of ids: one for each word and one for each bucket."""
        ops = self._ops
        if not self.oov_buckets:
            return super().size()
        words = ops.lookup.lookup_table_size(self.handle)
        return ops.with_name("size").math.add(words, ops.constant(self.oov_buckets, INT64))
