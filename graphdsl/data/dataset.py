"""`Dataset`, and the methods that make operands of one."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from graphdsl.building.hints import Text
from graphdsl.building.operands import Operand, Operation
from graphdsl.data import elements
from graphdsl.data.base import all_or_nothing
from graphdsl.data.combining import choose, expect_datasets
from graphdsl.data.exchange.graphs import exported_graph
from graphdsl.data.functions import ElementFunction, step_function
from graphdsl.data.hints import ElementT
from graphdsl.data.resampling import Resampling
from graphdsl.data.sampling import sample
from graphdsl.data.selecting import Count
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import INT64, TInt64, TString
from graphdsl.ops_defs.filesystem.names import path_input
from graphdsl.values.specs import TensorSpec


class Dataset(Resampling[ElementT]):
    """A sequence of elements, with tf.data's methods. `ops.data` makes the sources.

    Each method adds its nodes at once and checks them. Each `iter(dataset)` is the next epoch.
    In `Dataset[E]`, `E` is the type of an element as callbacks get it, such as `Operand[TString]`.

    Attributes:
        element_spec: the type of an element, nested as the element is.
        handle: its operand in the graph.
    """

    @all_or_nothing
    def cardinality(self) -> Operand[TInt64]:
        """The number of elements: -1 if there is no end, and -2 if it is not known."""
        return self._add("DatasetCardinality", [self.handle]).output

    @all_or_nothing
    def get_single_element(self, name: str | None = None) -> ElementT:
        """The operands of the only element."""
        added = self._add("DatasetToSingleElement", [self.handle], name=name)
        return self._element_of(added)

    @all_or_nothing
    def at(self, index: Count, name: str | None = None) -> ElementT:
        """The operands of one element, where every stage allows random access."""
        added = self._add("GetElementAtIndex", [self.handle, index], name=name)
        return self._element_of(added)

    def _element_of(self, added: Operation) -> ElementT:
        element: ElementT = elements.decode(self._ops, self.element_spec, added.outputs)
        return element

    @all_or_nothing
    def reduce(
        self,
        initial_state: Any,
        reduce_func: Callable[[Any, ElementT], Any],
        name: str | None = None,
    ) -> Any:
        """The operands of the last `state = reduce_func(state, element)`."""
        state = elements.as_element(self._ops, initial_state)
        function, specs = step_function(
            self.scope, "reduce", reduce_func, elements.specs_of(state), self.element_spec
        )
        inputs = [self.handle, elements.encode(self._ops, state), function.captured]
        attrs = {"f": function.reference, **elements.element_attrs(specs)}
        added = self._add("ReduceDataset", inputs, attrs, name=name, functions=[function])
        return elements.decode(self._ops, specs, added.outputs)

    @all_or_nothing
    def group_by_reducer(
        self,
        key_func: Callable[..., Any],
        init_func: Callable[[Any], Any],
        reduce_func: Callable[[Any, ElementT], Any],
        finalize_func: Callable[..., Any] = lambda *state: state if len(state) > 1 else state[0],
        name: str | None = None,
    ) -> Dataset:
        """One element for each int64 key, in the keys' order: the reduction of its elements."""
        key = self._function("key", key_func, self._as_key)
        start = ElementFunction(self.scope, "init", init_func, (TensorSpec(INT64),))
        step, specs = step_function(
            self.scope, "reduce", reduce_func, start.result_spec, self.element_spec
        )
        end = ElementFunction(self.scope, "finalize", finalize_func, elements.as_arguments(specs))
        functions = {"key_func": key, "init_func": start, "reduce_func": step, "finalize_func": end}
        return self._grouped("GroupByReducerDataset", functions, end.result_spec, name)

    @all_or_nothing
    def to_tfrecord(
        self,
        filename: Text | os.PathLike[str] | Operand[TString],
        compression_type: Text = "",
        name: str | None = None,
    ) -> Operation:
        """An op that writes the elements, which are scalar strings, to a record file."""
        inputs = [self.handle, path_input(filename), compression_type]
        return self._add("DatasetToTFRecord", inputs, name=name)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes the pipeline, with its tables and its nest, as one file for `load_dataset`.

        The file is a GraphDef. It names the files of the data and of vocabularies, and does not
        hold them. A Python callback is refused.
        """
        exported_graph(self).save(path)

    @staticmethod
    def choose_from_datasets(
        datasets: Sequence[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = True
    ) -> Dataset:
        """See `ops.data.choose_from_datasets`."""
        expect_datasets(datasets)
        with datasets[0].scope.builder.transaction():
            return choose(datasets, choice_dataset, stop_on_empty_dataset)

    @staticmethod
    def sample_from_datasets(
        datasets: Sequence[Dataset],
        weights: Any = None,
        seed: Count | None = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool = False,
    ) -> Dataset:
        """See `ops.data.sample_from_datasets`."""
        expect_datasets(datasets)
        ops = DenseOps(datasets[0].scope.for_inputs())
        with ops.scope.builder.transaction():
            return sample(
                ops, datasets, weights, seed, stop_on_empty_dataset, rerandomize_each_iteration
            )
