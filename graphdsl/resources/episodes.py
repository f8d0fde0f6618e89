"""`EpisodeTable`: the episodes of a replay buffer, as one table of tensor lists for each slot."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from graphdsl.building.operands import Operand, Operation
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT32, INT64, TInt32, TInt64, TResource
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import merge_dims
from graphdsl.resources.lists import TensorList, spelt
from graphdsl.resources.tables import InTableScope
from graphdsl.values.specs import TensorSpec, as_symbolic

if TYPE_CHECKING:
    from graphdsl.building.hints import IntLike


class EpisodeTable(InTableScope):
    """What `ops.lookup.episode_table` gives. A row that was never written is an empty episode.

    Each method adds ops, which take effect when they run. A write that fails changes no slot.
    Threads may use different rows at once, but must take turns on one row.

    Attributes:
        specs: the type of each slot of one time step.
        handles: the table of each slot, in the flat order of `specs`.
    """

    def __init__(self, ops: DenseOps, specs: Any, handles: Sequence[Operand[TResource]]) -> None:
        super().__init__(ops)
        self.specs = specs
        self.handles = tuple(handles)
        self._slots: list[TensorSpec] = nest.flatten(specs)

    def append(self, row: Operand[TInt64] | IntLike, values: Any) -> Operation:
        """Adds time steps to the end of one row.

        Args:
            values: nested like `specs`. Each tensor has one row for each time step, and all have
                equally many.
        """
        ops = self._ops
        with ops.scope.builder.transaction():
            key = self._keys(row, "row", rank=0)
            given = nest.flatten_like(self.specs, values, "values")
            steps = [self._steps(*each) for each in zip(self._slots, given, strict=True)]
            lists: list[TensorList[Any]] = [
                TensorList(ops.lists.tensor_list_from_tensor(tensor, spelt(slot.shape)))
                for slot, tensor in zip(self._slots, steps, strict=True)
            ]
            return self._add_lists("append", key, lists, self._equally_many(steps))

    def extend(self, rows: Operand[TInt64] | IntLike, lists: Any) -> Operation:
        """Appends whole lists to a vector of distinct rows.

        Args:
            lists: what `get_episode_lists` of any table gives for as many rows. Lists from
                elsewhere must be equally long in all slots, which is not checked.
        """
        ops = self._ops
        with ops.scope.builder.transaction():
            keys = self._keys(rows, "rows", rank=1)
            are_distinct = ops.math.equal(ops.size(ops.unique(keys)[0]), ops.size(keys))
            check = ops.assert_that(are_distinct, ["rows must be distinct, but are", keys])
            given = nest.flatten_like(self.specs, lists, "lists")
            batches = [each if isinstance(each, TensorList) else TensorList(each) for each in given]
            return self._add_lists("extend", keys, batches, [check])

    def get_episode_lists(self, rows: Operand[TInt64] | IntLike) -> Any:
        """For each slot, nested like `specs`, a batch of `TensorList`s in the shape of `rows`."""
        with self._ops.scope.builder.transaction():
            return nest.pack(self.specs, self._find(self._keys(rows, "rows")))

    def get_episode_values(self, row: Operand[TInt64] | IntLike) -> Any:
        """For each slot, nested like `specs`, the time steps of one row as one tensor."""
        with self._ops.scope.builder.transaction():
            lists = self._find(self._keys(row, "row", rank=0))
            return nest.pack(self.specs, [each.stack() for each in lists])

    def length(self, row: Operand[TInt64] | IntLike) -> Operand[TInt32]:
        """The number of time steps in one row."""
        with self._ops.scope.builder.transaction():
            return self._find_in(0, self._keys(row, "row", rank=0)).length()

    def size(self) -> Operand[TInt64]:
        """The number of rows that were written and not cleared since."""
        return self._ops.with_name("size").lookup.lookup_table_size(self.handles[0])

    def clear(self, rows: Operand[TInt64] | IntLike | None = None) -> Operation:
        """Empties one row, several, or by default all of them."""
        ops = self._ops
        with ops.scope.builder.transaction():
            if rows is None:
                keys = ops.lookup.lookup_table_export(self.handles[0]).keys
            else:
                keys = ops.reshape(self._keys(rows, "rows"), [-1])
            removals = [ops.lookup.lookup_table_remove(each, keys) for each in self.handles]
            return ops.with_control_dependencies(removals).with_name("clear").no_op()

    def _keys(self, rows: Any, what: str, rank: int | None = None) -> Operand[TInt64]:
        keys: Operand[Any] = as_symbolic(self._ops, rows, INT64)
        if rank is not None:
            keys.shape.with_rank(rank, what)
        return self._ops.cast(keys, INT64) if keys.dtype is INT32 else keys

    def _steps(self, slot: TensorSpec, value: Any) -> Operand[Any]:
        steps: Operand[Any] = as_symbolic(self._ops, value, slot.dtype)
        wanted = slot.batched(None)
        if steps.dtype is not slot.dtype or not steps.shape.is_compatible_with(wanted.shape):
            raise InvalidArgumentError(
                f"a slot of {slot} takes {wanted}, with one row for each time step, "
                f"but is given {steps.type}"
            )
        return steps

    def _equally_many(self, steps: Sequence[Operand[Any]]) -> list[Operation]:
        """Raises if the slots differ in their number of steps, or gives a check for the run."""
        ops, counts = self._ops, [each.shape[0] for each in steps]
        reduce(lambda a, b: merge_dims(a, b, "the slots' numbers of time steps"), counts)
        if len(counts) == 1 or None not in counts:
            return []
        found = ops.concat([ops.shape(each)[:1] for each in steps], 0)
        are_equal = ops.math.reduce_all(ops.math.equal(found, found[0]), [0])
        message = "the slots' numbers of time steps must be equal, but are"
        return [ops.assert_that(are_equal, [message, found], summarize=len(steps))]

    def _find(self, keys: Operand[TInt64]) -> list[TensorList[Any]]:
        return [self._find_in(index, keys) for index in range(len(self._slots))]

    def _find_in(self, index: int, keys: Operand[TInt64]) -> TensorList[Any]:
        ops, slot = self._ops, self._slots[index]
        empty = ops.lists.empty_tensor_list(spelt(slot.shape), -1, slot.dtype)
        found = ops.with_name("lists").lookup.lookup_table_find(self.handles[index], keys, empty)
        return TensorList(found)

    def _add_lists(
        self,
        name: str,
        keys: Operand[TInt64],
        lists: Sequence[TensorList[Any]],
        checks: Sequence[Operation],
    ) -> Operation:
        ops = self._ops
        joined = [
            ops.lists.tensor_list_concat_lists(old.handle, new.handle, element_dtype=slot.dtype)
            for slot, old, new in zip(self._slots, self._find(keys), lists, strict=True)
        ]
        # No slot is written before all that can fail has run.
        checked = ops.with_control_dependencies([*checks, *joined])
        inserts = [
            checked.lookup.lookup_table_insert(handle, keys, each)
            for handle, each in zip(self.handles, joined, strict=True)
        ]
        return ops.with_control_dependencies(inserts).with_name(name).no_op()

    def __repr__(self) -> str:
        return f"<EpisodeTable {self._ops.scope.prefix.rstrip('/')} {self.specs}>"
