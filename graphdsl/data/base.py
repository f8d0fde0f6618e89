"""What a dataset is, how it is iterated, and what its methods share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import wraps
from typing import Any, Self, TypeVar, cast

from graphdsl.building.operands import Operand, OperandUseError, Operation
from graphdsl.building.python_numbers import whole_number
from graphdsl.building.scope import Scope
from graphdsl.building.tracing import caller_scope
from graphdsl.data import elements
from graphdsl.data.functions import ElementFunction
from graphdsl.data.iterators import DatasetIterator
from graphdsl.data.seeds import system_seeds
from graphdsl.data.sharding.deals import rewind_deals
from graphdsl.dense_ops.ops import DenseOps, ops_of
from graphdsl.executor.pipeline.epochs import go_to_epoch
from graphdsl.executor.pipeline.explain import explain_stages, profile_pass
from graphdsl.executor.pipeline.iteration import make_stages
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.profiling import Profile
from graphdsl.executor.provenance.recipes import Recipe
from graphdsl.executor.tuning import Tuning, default_tuning
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import VARIANT, TVariant
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import INFINITE, DatasetType
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.types import TensorType, Types, show
from graphdsl.values.specs import CompositeOperand, TensorSpec

MethodT = TypeVar("MethodT", bound=Callable[..., Any])


def all_or_nothing(method: MethodT) -> MethodT:
    """A mistake in a method of a dataset or a group leaves the graph as it was."""

    @wraps(method)
    def guarded(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with self.scope.builder.transaction():
            return method(self, *args, **kwargs)

    return cast("MethodT", guarded)


class DatasetBase(CompositeOperand):
    def __init__(self, handle: Operand[TVariant], element_spec: Any = None) -> None:
        """Wraps a dataset operand. Without `element_spec`, an element is a flat tuple."""
        self.handle = handle
        self._types = _element_types(handle, element_spec)
        if element_spec is None:
            flat = tuple(TensorSpec(each.dtype, each.shape) for each in self._types)
            element_spec = flat[0] if len(flat) == 1 else flat
        self.element_spec: Any = _refined(element_spec, self._types)
        self._tuning = default_tuning()
        self._sources: Sequence[DatasetBase] = ()
        # Its stage is made once, since that holds the epoch and what a cache has seen.
        self._stages: dict[Tuning, Stage] = {}
        system_seeds(self.graph).draw_for_new_nodes(self.graph)

    @property
    def graph(self) -> Graph:
        return self.handle.graph

    @property
    def scope(self) -> Scope:
        """Where its methods add their nodes."""
        return self._ops.scope

    @property
    def _ops(self) -> DenseOps:
        return ops_of(self.handle)

    def __repr__(self) -> str:
        return f"<Dataset {self.handle.op.name} of {self.element_spec!r}>"

    # ---- Building on it

    def _add(
        self,
        op: str,
        inputs: Sequence[Any],
        attrs: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        functions: Sequence[ElementFunction] = (),
    ) -> Operation:
        scope = self.scope if name is None else self.scope.with_name(name)
        scope = caller_scope(scope, [function.trace for function in functions])
        return scope.builder.add(scope, op, inputs, attrs or {})

    def _then(
        self,
        op: str,
        *inputs: Any,
        spec: Any = None,
        name: str | None = None,
        functions: Sequence[ElementFunction] = (),
        **attrs: Any,
    ) -> Self:
        """The dataset of an op whose first input is this one."""
        added = self._add(op, [self.handle, *inputs], attrs, name=name, functions=functions)
        return self._derived(added.output, spec)

    def _derived(
        self, handle: Operand[Any], spec: Any = None, others: Sequence[DatasetBase] = ()
    ) -> Self:
        dataset = type(self)(handle, self.element_spec if spec is None else spec)
        dataset._tuning, dataset._sources = self._tuning, (self, *others)
        return dataset

    def _function(
        self,
        purpose: str,
        callback: Callable[..., Any],
        adapt: Callable[[Any], Any] = lambda returned: returned,
    ) -> ElementFunction:
        """Traces a callback that takes one element."""
        specs = elements.as_arguments(self.element_spec)
        return ElementFunction(self.scope, purpose, callback, specs, self._types, adapt)

    # ---- As a component of an element, or a loop's variable

    @property
    def spec(self) -> elements.DatasetSpec:
        return elements.DatasetSpec(self.element_spec)

    def parts(self) -> Sequence[Any]:
        return [self.handle]

    def with_parts(self, parts: Sequence[Any]) -> Self:
        return type(self)(parts[0], self.element_spec)

    def value_from(self, values: Sequence[Any]) -> Self:
        """A dataset that a step has made already. It stands alone, in a graph of its own."""
        return self._of_stage(values[0], self.element_spec)

    def parts_of(self, value: Any) -> Sequence[Any]:
        if not isinstance(value, DatasetBase):
            raise InvalidArgumentError(f"wanted a Dataset, found {value!r:.80}")
        return [value._stage()]

    @classmethod
    def _of_stage(cls, stage: Stage, element_spec: Any) -> Self:
        dataset = cls(DenseOps(Scope()).placeholder(VARIANT, []), element_spec)
        dataset._tuning = stage.tuning
        dataset._stages[stage.tuning] = stage
        return dataset

    # ---- Running it

    def __iter__(self) -> DatasetIterator:
        """The next epoch, as numpy values."""
        rewind_deals(self._stage())
        pack = elements.value_packer(self.element_spec)
        return DatasetIterator(self._recipe(), pack, self._first_recipes)

    def _recipe(self) -> Recipe:
        flat = self if elements.is_dense(self.element_spec) else self._decoded()
        return Recipe(flat._stage(), self.graph, self.handle.name, {})

    def _first_recipes(self) -> Iterator[Recipe]:
        from graphdsl.data.sharding.migration import first_recipes

        return first_recipes(self)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch, counted from 0, whatever passes came before."""
        go_to_epoch(self._stage(), whole_number(epoch, "epoch", 0))

    def as_numpy_iterator(self) -> DatasetIterator:
        """The same as `iter(dataset)`."""
        return iter(self)

    def _decoded(self) -> Self:
        """A dataset of the flat parts, built apart so that iterating adds nothing to the graph."""
        made = self._of_stage(self._stage(), self.element_spec)
        function = made._function("decode", lambda *element: nest.flatten_parts(element))
        spec = function.result_spec
        return made._then(
            "MapDataset", [], spec=spec, f=function.reference, preserve_cardinality=True
        )

    def _stage(self) -> Stage:
        if self._tuning in self._stages:
            return self._stages[self._tuning]
        self._expect_top_level()
        made, missing = self._lineage()
        feeds = {each.handle.name: each._stages[self._tuning] for each in made}
        names = [each.handle.name for each in missing]
        stages = make_stages(self.scope.builder.session(self._tuning), names, feeds)
        system_seeds(self.graph).apply(stages[0], list(feeds.values()))
        for dataset, stage in zip(missing, stages, strict=True):
            dataset._stages.setdefault(self._tuning, stage)
        return self._stages[self._tuning]

    def _get_epochs(self) -> list[Any] | None:
        """What a copy needs to go on as this would. None if no stage of it has been made."""
        if not self._lineage()[0]:
            return None
        stage = self._stage()
        return [[each.get_state() for each in stage.shared], [each.epoch for each in stage.draws]]

    def _set_epochs(self, epochs: list[Any] | None) -> None:
        if epochs is not None:
            for shared, state in zip(self._stage().shared, epochs[0], strict=True):
                shared.set_state(state)
            for source, epoch in zip(self._stage().draws, epochs[1], strict=True):
                source.epoch = epoch

    def _expect_top_level(self) -> None:
        builder = self.scope.builder
        if self.handle.frame is not builder.top:
            with builder.transaction():
                raise OperandUseError(
                    "a dataset inside a callback has no elements until the graph runs; "
                    "use its methods, such as batch or reduce"
                )

    def _lineage(self) -> tuple[list[DatasetBase], list[DatasetBase]]:
        """The nearest datasets that have a stage, and those from there to here, this one first."""
        made, missing = [], []
        pending: list[DatasetBase] = [self]
        seen = {id(self)}
        for dataset in pending:
            if self._tuning in dataset._stages:
                made.append(dataset)
                continue
            missing.append(dataset)
            pending += [each for each in dataset._sources if id(each) not in seen]
            seen.update(map(id, dataset._sources))
        return made, missing

    def explain(self) -> None:
        """Prints the stages, the passes that apply, and what runs on blocks or threads, and why."""
        print(explain_stages(self._stage()))

    def profile(self, limit: int | None = None) -> Profile:
        """Runs a pass on one thread, prints each stage's time as a bar, and returns the figures.

        The pass is not counted as an epoch. It ends after `limit` elements, which is 1,000 by
        default if the dataset may be endless.
        """
        found = profile_pass(self._stage(), self.__iter__, limit)
        print(found)
        return found

    def __len__(self) -> int:
        held = self.handle.type.handle
        assert isinstance(held, DatasetType)
        if held.cardinality < 0:
            problem = "never ends" if held.cardinality == INFINITE else "has no known length"
            raise OperandUseError(f"{self!r} {problem}; state one with assert_cardinality or take")
        return held.cardinality

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        from graphdsl.data.pickling import reduce_dataset

        return reduce_dataset(self)


def _element_types(handle: Operand[Any], element_spec: Any) -> Types:
    """What the operand is known to hold. If nothing is, it learns that from the spec."""
    if not isinstance(handle, Operand) or handle.dtype is not VARIANT:
        raise InvalidArgumentError(f"wanted the operand of a dataset, found {handle!r:.80}")
    held = handle.type.handle
    if held is None and element_spec is not None:
        origin = Site(handle.op.node, handle.frame.name)
        held = DatasetType(elements.flat_types(element_spec), origin=origin)
        handle.type = TensorType(VARIANT, SCALAR, handle=held)
    if not isinstance(held, DatasetType):
        problem = f"is {held.noun}" if held else "has elements of unknown types; pass element_spec"
        raise InvalidArgumentError(f"wanted a dataset, but {handle.name} {problem}")
    return held.elements


def _refined(element_spec: Any, types: Types) -> Any:
    """The spec with all that inference knows of the dense components."""
    specs = nest.flatten(element_spec)
    if [each.dtype for each in elements.flat_types(specs)] != [each.dtype for each in types]:
        raise InvalidArgumentError(
            f"element_spec is {element_spec}, but the op gives {show(types)}"
        )
    refined = [
        TensorSpec(spec.dtype, spec.shape.merge(found.shape))
        if isinstance(spec, TensorSpec)
        else spec
        for spec, found in zip(specs, types, strict=True)
    ]
    return nest.pack(element_spec, refined)
