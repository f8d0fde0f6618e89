"""The methods that apply a function to each element."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Never, Self, overload

from graphdsl.building.operands import Operand
from graphdsl.data import elements, python, sources
from graphdsl.data.base import DatasetBase, all_or_nothing
from graphdsl.data.combining import Combining
from graphdsl.data.functions import (
    UNPACKING,
    ElementFunction,
    check_arity,
    step_function,
    with_dtypes,
)
from graphdsl.data.hints import ElementT, Members, NamedMembers, ResultT, Untyped, Verdict
from graphdsl.data.selecting import AUTOTUNE, Count
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import BOOL
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.shares import WIDE_CYCLE
from graphdsl.values.specs import TensorSpec
from graphdsl.values.typed_records import RecordT, picked

if TYPE_CHECKING:
    from graphdsl.data.dataset import Dataset

_DETERMINISTIC = {None: "default", True: "true", False: "false"}


def expect_dataset(returned: Any) -> Any:
    if not isinstance(returned, DatasetBase):
        raise InvalidArgumentError(f"the function must return a Dataset, found {returned!r:.80}")
    return returned


class Applying(Combining[ElementT]):
    """Each callback is traced once. It takes a tuple's members as separate arguments."""

    @overload
    def map(
        self: Applying[Never],
        map_func: Callable[..., ResultT | Untyped],
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def map(
        self: Applying[NamedMembers],
        map_func: Callable[[ElementT], ResultT | Untyped],
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def map(
        self: Applying[tuple[*Members]],
        map_func: Callable[[*Members], ResultT | Untyped],
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def map(
        self,
        map_func: Callable[[ElementT], ResultT | Untyped],
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @all_or_nothing
    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Any:
        """What `map_func` returns for each element. The two options are hints: order is kept."""
        function = self._function("map", map_func)
        common = {"f": function.reference, "preserve_cardinality": True}
        inputs = [self.handle, function.captured]
        if num_parallel_calls is None:
            added = self._add("MapDataset", inputs, common, name=name, functions=[function])
        else:
            attrs = {**common, "deterministic": _DETERMINISTIC[deterministic]}
            inputs.append(num_parallel_calls)
            added = self._add(
                "ParallelMapDatasetV2", inputs, attrs, name=name, functions=[function]
            )
        return self._derived(added.output, function.result_spec)

    @all_or_nothing
    def as_record(self, record: type[RecordT], name: str | None = None) -> Dataset[RecordT]:
        """The fields that a `NamedTuple` or `TypedDict` declares, from dicts such as a CSV's rows.

        Their kinds and dtypes are checked now, and mypy knows them from here on.
        """

        def pick_fields(*element: Any) -> Any:
            return picked(record, element[0] if len(element) == 1 else element)

        return self._open.map(pick_fields, name=name)

    @all_or_nothing
    def map_python(
        self,
        map_func: Callable[..., Any],
        output_signature: Any,
        *,
        num_parallel_calls: int | None = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> Dataset:
        """What plain Python returns for the numpy values of each element.

        Args:
            output_signature: the `TensorSpec`s of the result, which each result is checked against.
            num_parallel_calls: the threads that may run ahead, in order; -1 is one for each core.
                Giving it promises that the function has no side effects, as it may then be called
                again for an element, after an error or a resume.
            seed: gives the function the keyword `rng`, a numpy `Generator` of that element and
                epoch alone, so that its draws repeat after a resume.
        """
        signature = elements.checked_specs(output_signature, "output_signature")
        callback = python.ElementCallback(map_func, self.element_spec, signature, seed is not None)
        check_arity(
            "map_python",
            map_func,
            tuple(elements.as_arguments(self.element_spec)),
            [] if seed is None else ["rng"],
            f"{UNPACKING}; the keyword rng comes with a seed",
        )
        threads = python.thread_count(num_parallel_calls)
        source: Any = self
        if seed is not None:
            seeds = sources.random(type(source), self._ops, seed, rerandomize=True).batch(4)
            source = self.zip(seeds)

        def call_python(*arguments: Any) -> Any:
            inputs = nest.flatten_parts(arguments)
            return python.call(self._ops, callback, inputs, signature, threads)

        mapped: Dataset = source.map(call_python, name=name)
        return mapped

    @overload
    def filter(
        self: Applying[Never], predicate: Callable[..., Verdict], name: str | None = None
    ) -> Dataset[ElementT]: ...
    @overload
    def filter(
        self: Applying[NamedMembers],
        predicate: Callable[[ElementT], Verdict],
        name: str | None = None,
    ) -> Dataset[ElementT]: ...
    @overload
    def filter(
        self: Applying[tuple[*Members]],
        predicate: Callable[[*Members], Verdict],
        name: str | None = None,
    ) -> Dataset[ElementT]: ...
    @overload
    def filter(
        self, predicate: Callable[[ElementT], Verdict], name: str | None = None
    ) -> Dataset[ElementT]: ...
    @all_or_nothing
    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Any:
        """The elements for which `predicate` holds."""
        return self._with_predicate("FilterDataset", "filter", predicate, name)

    @overload
    def take_while(
        self: Applying[Never], predicate: Callable[..., Verdict], name: str | None = None
    ) -> Dataset[ElementT]: ...
    @overload
    def take_while(
        self: Applying[NamedMembers],
        predicate: Callable[[ElementT], Verdict],
        name: str | None = None,
    ) -> Dataset[ElementT]: ...
    @overload
    def take_while(
        self: Applying[tuple[*Members]],
        predicate: Callable[[*Members], Verdict],
        name: str | None = None,
    ) -> Dataset[ElementT]: ...
    @overload
    def take_while(
        self, predicate: Callable[[ElementT], Verdict], name: str | None = None
    ) -> Dataset[ElementT]: ...
    @all_or_nothing
    def take_while(self, predicate: Callable[..., Any], name: str | None = None) -> Any:
        """The elements before the first for which `predicate` does not hold."""
        return self._with_predicate("TakeWhileDataset", "take_while", predicate, name)

    def _with_predicate(
        self, op: str, purpose: str, predicate: Callable[..., Any], name: str | None
    ) -> Self:
        def adapt(returned: Any) -> Any:
            verdict = with_dtypes(self.scope, TensorSpec(BOOL), returned, "the verdict")
            if isinstance(verdict, Operand) and verdict.shape.rank and verdict.shape.size is None:
                raise InvalidArgumentError(
                    f"the predicate must return a scalar, but returns {verdict.type}; "
                    f"{purpose} before you batch, or use reduce_all or reduce_any"
                )
            return verdict

        function = self._function(purpose, predicate, adapt)
        return self._then(
            op, function.captured, name=name, functions=[function], predicate=function.reference
        )

    @overload
    def flat_map(
        self: Applying[Never], map_func: Callable[..., Dataset[ResultT]], name: str | None = None
    ) -> Dataset[ResultT]: ...
    @overload
    def flat_map(
        self: Applying[NamedMembers],
        map_func: Callable[[ElementT], Dataset[ResultT]],
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def flat_map(
        self: Applying[tuple[*Members]],
        map_func: Callable[[*Members], Dataset[ResultT]],
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def flat_map(
        self, map_func: Callable[[ElementT], Dataset[ResultT]], name: str | None = None
    ) -> Dataset[ResultT]: ...
    @all_or_nothing
    def flat_map(self, map_func: Callable[..., DatasetBase], name: str | None = None) -> Any:
        """The elements of the dataset that `map_func` returns for each element, in turn."""
        function = self._function("flat_map", map_func, expect_dataset)
        return self._flattened("FlatMapDataset", function, name=name)

    @overload
    def interleave(
        self: Applying[Never],
        map_func: Callable[..., Dataset[ResultT]],
        cycle_length: Count | None = None,
        block_length: Count | None = None,
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def interleave(
        self: Applying[NamedMembers],
        map_func: Callable[[ElementT], Dataset[ResultT]],
        cycle_length: Count | None = None,
        block_length: Count | None = None,
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def interleave(
        self: Applying[tuple[*Members]],
        map_func: Callable[[*Members], Dataset[ResultT]],
        cycle_length: Count | None = None,
        block_length: Count | None = None,
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @overload
    def interleave(
        self,
        map_func: Callable[[ElementT], Dataset[ResultT]],
        cycle_length: Count | None = None,
        block_length: Count | None = None,
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]: ...
    @all_or_nothing
    def interleave(
        self,
        map_func: Callable[..., DatasetBase],
        cycle_length: Count | None = None,
        block_length: Count | None = None,
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Any:
        """Like `flat_map`, taking `block_length` elements in turn from `cycle_length` datasets.

        `cycle_length` is 8 by default on every machine, where tf.data counts the cores.
        """
        function = self._function("interleave", map_func, expect_dataset)
        lengths = (
            AUTOTUNE if cycle_length is None else cycle_length,
            1 if block_length is None else block_length,
        )
        is_stated = isinstance(cycle_length, int) and cycle_length != AUTOTUNE
        attrs = {} if is_stated else {WIDE_CYCLE: True}
        if num_parallel_calls is None:
            return self._flattened("InterleaveDataset", function, *lengths, name=name, **attrs)
        return self._flattened(
            "ParallelInterleaveDatasetV4",
            function,
            *(*lengths, AUTOTUNE, AUTOTUNE, num_parallel_calls),
            name=name,
            **attrs,
            deterministic=_DETERMINISTIC[deterministic],
        )

    def _flattened(self, op: str, function: ElementFunction, *inputs: Any, **attrs: Any) -> Self:
        spec = function.result_spec.element_spec
        attrs |= {"f": function.reference, **elements.element_attrs(spec)}
        return self._then(op, function.captured, *inputs, spec=spec, functions=[function], **attrs)

    @all_or_nothing
    def scan(
        self, initial_state: Any, scan_func: Callable[[Any, ElementT], Any], name: str | None = None
    ) -> Dataset:
        """The outputs of `state, output = scan_func(state, element)`."""
        state = elements.as_element(self._ops, initial_state)
        function, _ = step_function(
            self.scope,
            "scan",
            scan_func,
            elements.specs_of(state),
            self.element_spec,
            has_output=True,
        )
        return self._open._then(
            "ScanDataset",
            elements.encode(self._ops, state),
            function.captured,
            spec=function.result_spec[1],
            name=name,
            functions=[function],
            f=function.reference,
            preserve_cardinality=True,
        )

    def apply(self, transformation_func: Callable[[Self], ResultT]) -> ResultT:
        """`transformation_func(dataset)`, so that a chain of methods can go on."""
        return transformation_func(self)
