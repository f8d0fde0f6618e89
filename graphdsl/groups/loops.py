"""`ops.map_fn` and `ops.scan`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from graphdsl.building.arguments import expect_dense
from graphdsl.building.operands import Operand
from graphdsl.building.tracing import caller_scope
from graphdsl.data import elements
from graphdsl.data.functions import ElementFunction
from graphdsl.groups.base import Group
from graphdsl.groups.lists import ListsOps
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.rebatching import row_count
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.ragged.rows import after, check, is_ragged
from graphdsl.values.specs import TensorSpec, as_symbolic, spec_of


class LoopOps(Group):
    """Loops over the rows of tensors, which may be nested in tuples and dicts."""

    def map_fn(
        self, fn: Callable[[Any], Any], elems: Any, *, fn_output_signature: Any = None
    ) -> Any:
        """Stacks what `fn` returns for each row of `elems`, which may be ragged or sparse.

        Args:
            fn_output_signature: the dtypes or specs of one result, which are otherwise inferred.
                With `RaggedSpec(dtype, [None])`, vectors of any lengths make a ragged tensor, as
                they do by default if `elems` is ragged.
        """
        with self.scope.builder.transaction():
            ops, batches = self._inner, self._batches(elems)
            specs: Any = None

            def encoded(returned: Any) -> Any:
                nonlocal specs
                specs, leaves = self._results(returned, fn_output_signature)
                if fn_output_signature is None and is_ragged(*nest.flatten(batches)):
                    specs = nest.map_leaves(elements.as_ragged, specs)
                pairs = zip(nest.flatten(specs), leaves, strict=True)
                return tuple(spec.encode(ops, leaf) for spec, leaf in pairs)

            rows = elements.unbatched(elements.specs_of(batches))
            inputs = [spec_of(each).encode_rows(ops, each) for each in nest.flatten(batches)]
            count = row_count([each.shape for each in inputs], elements.name_attrs(rows))
            function = ElementFunction(self.scope, "map_fn", fn, (rows,), adapt=encoded)
            scope = caller_scope(self.scope, [function.trace])
            stacks = scope.builder.add(
                scope, "MapDefun", [inputs, function.captured], {"f": function.reference}
            )
            stacked = nest.map_leaves(lambda spec: spec.batched(count), specs)
            return elements.decode(ops, stacked, stacks.outputs)

    def _batches(self, elems: Any) -> Any:
        """As in TensorFlow, a list of operands or arrays is a nest. Any other is one tensor."""
        is_nest = isinstance(elems, list) and any(_has_rows(each) for each in elems)
        return elements.as_element(self._inner, tuple(elems) if is_nest else elems)

    def _results(self, returned: Any, signature: Any) -> tuple[Any, list[Any]]:
        """The specs of what a callback returned, and its leaves."""
        if signature is None:
            element = elements.as_element(
                self._inner, tuple(returned) if isinstance(returned, list) else returned
            )
            return elements.specs_of(element), nest.flatten(element)
        declared = nest.map_leaves(
            lambda each: TensorSpec(each, None) if isinstance(each, DType) else each, signature
        )
        stated = nest.flatten(elements.checked_specs(declared, "fn_output_signature"))
        given = nest.flatten_like(signature, returned, "the result of fn")
        leaves = [
            as_symbolic(self._inner, x, spec.dtype) for x, spec in zip(given, stated, strict=True)
        ]
        return nest.pack(signature, map(self._fitted, stated, leaves)), leaves

    def _fitted(self, stated: Any, leaf: Any) -> Any:
        """The stated spec, with what is known of the result."""
        found: Any = spec_of(leaf)
        if isinstance(stated, RaggedSpec) and isinstance(found, TensorSpec) and found.shape.rank:
            found = RaggedSpec(found.dtype, found.shape, 0, stated.row_splits_dtype)
        if type(found) is not type(stated) or found.dtype is not stated.dtype:
            raise InvalidArgumentError(f"fn_output_signature has {stated}, but fn returns {found}")
        return attrs.evolve(
            found,
            shape=found.shape.merge(
                stated.shape, "the shapes that fn returns and that fn_output_signature has"
            ),
        )

    def scan(
        self,
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        *,
        reverse: bool = False,
    ) -> Any:
        """Stacks each `total = fn(total, row)`, for the rows of dense tensors in turn.

        The total starts as `initializer`, or else as the first row, which is then the first result.
        With `reverse` it runs from the last row to the first, and each total stays at its row.
        """
        with self.scope.builder.transaction():
            if not callable(fn):
                raise InvalidArgumentError(f"scan needs a function, found {fn!r:.80}")
            ops, batches = self._inner, self._batches(elems)
            tensors = nest.flatten(batches)
            start = None if initializer is None else self._batches(initializer)
            for each in (*tensors, *nest.flatten(start)):
                expect_dense(each, "each of elems and initializer")
            known = row_count(
                [each.shape for each in tensors], elements.name_attrs(elements.specs_of(batches))
            )
            counts = ops.stack([ops.shape(each)[0] for each in tensors])
            message = "the tensors of elems must have equally many rows, but have"
            checks = [check(ops, counts == counts[0], message, counts)]
            if start is None:
                checks.append(check(ops, counts > 0, "there is no first row; pass an initializer"))
            count = after(ops, checks, counts[0])

            def place(step: Any) -> Any:
                return count - 1 - step if reverse else step

            def row(step: Any) -> Any:
                return nest.map_leaves(lambda each: ops.gather(each, place(step)), batches)

            def advance(step: Any, total: Any, totals: Any) -> Any:
                returned = nest.flatten_like(total, fn(total, row(step)), "the result of fn")
                return step + 1, nest.pack(total, returned), stored(totals, step, returned)

            def stored(totals: Any, step: Any, values: Any) -> Any:
                return [each.set(place(step), x) for each, x in zip(totals, values, strict=True)]

            first, lists = (
                (row(after(ops, checks, 0)) if start is None else start),
                ListsOps(ops.scope),
            )
            totals = [lists.reserve(x.dtype, count, x.shape) for x in nest.flatten(first)]
            if start is None:
                totals = stored(totals, 0, nest.flatten(first))
            state = int(start is None), first, totals
            totals = ops.while_loop(lambda step, *_: step < count, advance, state)[2]
            results = [each.stack() for each in totals]
            for each in results:
                each.set_shape(each.shape[1:].prepend(known))
            return nest.pack(first, results)


def _has_rows(item: Any) -> bool:
    return item.shape.rank != 0 if isinstance(item, Operand) else isinstance(item, np.ndarray)
