"""`ops.data`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from graphdsl.building.hints import TextLike
from graphdsl.building.operands import Operand, T
from graphdsl.data import combining, elements, python, sampling, sources
from graphdsl.data.base import all_or_nothing
from graphdsl.data.dataset import Dataset
from graphdsl.data.functions import ElementFunction
from graphdsl.data.selecting import Count
from graphdsl.data.tables import with_tables_as_dicts
from graphdsl.groups.file_sources import FileSources
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT64, VARIANT, DType, TInt64, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.shares import REPEATABLE, TAKES_SHARE
from graphdsl.ops_defs.filesystem.names import path_input
from graphdsl.values.specs import TensorSpec, as_symbolic


class DataOps(FileSources):
    """The sources of a `Dataset`, and the raw dataset and iterator ops."""

    @overload
    def range(self, *args: Count) -> Dataset[Operand[TInt64]]: ...
    @overload
    def range(self, *args: Count, output_type: DType[T]) -> Dataset[Operand[T]]: ...
    @all_or_nothing
    def range(self, *args: Count, output_type: DType[Any] = INT64) -> Dataset:
        """The numbers of Python's `range` with these arguments."""
        if not 1 <= len(args) <= 3:
            raise InvalidArgumentError(f"range takes 1 to 3 arguments, but is given {len(args)}")
        start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        return Dataset(self.range_dataset(start, stop, step, output_types=[output_type]))

    @all_or_nothing
    def counter(self, start: Count = 0, step: int = 1, dtype: DType[Any] = INT64) -> Dataset:
        """Counts from `start` without end."""
        return sources.counter(Dataset, self._ops, start, step, dtype)

    @all_or_nothing
    def random(
        self, seed: Count | None = None, rerandomize_each_iteration: bool = False
    ) -> Dataset[Operand[TInt64]]:
        """Random int64 values without end, which are tf.data's for a seed."""
        return sources.random(Dataset, self._ops, seed, rerandomize_each_iteration)

    @all_or_nothing
    def from_tensors(self, tensors: Any) -> Dataset:
        """A dataset of this one element."""
        element = elements.as_element(self._inner, tensors)
        handle = self.tensor_dataset(elements.encode(self._inner, element))
        return Dataset(handle, elements.specs_of(element))

    @all_or_nothing
    def from_tensor_slices(self, tensors: Any) -> Dataset:
        """One element for each row of the tensors, which may be nested in tuples and dicts.

        An Arrow table or a data frame stands for a dict of its columns, as in `from_parquet`.
        """
        if isinstance(tensors, list) and tensors and isinstance(tensors[0], dict):
            raise InvalidArgumentError(
                "wanted a dict of columns, found a list of dicts; from_list takes one for each row"
            )
        return sources.slices(Dataset, self._ops, with_tables_as_dicts(tensors))

    @all_or_nothing
    def from_list(self, items: Sequence[Any]) -> Dataset:
        """These elements. They share a structure and dtypes, and their shapes may differ."""
        if not (listed := elements.as_elements(self._inner, list(items))):
            raise InvalidArgumentError("from_list needs at least one element to tell their type")
        spec = elements.specs_of(listed[0])
        for index, element in enumerate(listed):
            if (common := elements.common_spec(spec, elements.specs_of(element))) is None:
                raise InvalidArgumentError(
                    f"element {index} is {elements.specs_of(element)}, "
                    f"but those before it are {spec}"
                )
            spec = common
        flat = [each for element in listed for each in elements.encode(self._inner, element)]
        return Dataset(self._add("ListDataset", [flat], elements.element_attrs(spec)).output, spec)

    @all_or_nothing
    def from_generator(
        self,
        generator: Callable[..., Iterable[Any]],
        output_signature: Any,
        args: Sequence[Any] = (),
        *,
        repeatable: bool = False,
        takes_share: bool = False,
    ) -> Dataset:
        """What `generator(*args)` yields, checked against the specs of `output_signature`.

        Each epoch calls it anew, with `args` as numpy values. A resume runs it up to its position.
        It can be split over ranks or workers only with one of these two options.

        Args:
            repeatable: promises that it yields the same elements in the same order in every
                process. Each shard then runs all of it, and keeps its own turns.
            takes_share: calls it with the keywords `num_shards` and `index` too. It must yield
                only that share.
        """
        ops, signature = self._inner, elements.checked_specs(output_signature, "output_signature")
        callback = python.GeneratorCallback(generator, signature)
        arguments, running = [as_symbolic(ops, each) for each in args], TensorSpec(VARIANT)

        whole = [ops.constant([1, 0], INT64)] if takes_share else []

        def begin(*share: Operand[Any]) -> Any:
            return python.call(ops, python.begin_pass, share, running)

        def advance(current: Operand[Any]) -> Any:
            return python.call(ops, callback, [current, *arguments], signature)

        functions = {
            "init_func": ElementFunction(
                self.scope, "generator", begin, elements.specs_of(tuple(whole))
            ),
            "next_func": ElementFunction(self.scope, "generator", advance, (running,)),
            "finalize_func": ElementFunction(self.scope, "generator", lambda _: 0, (running,)),
        }
        attrs: dict[str, Any] = {name: each.reference for name, each in functions.items()}
        attrs |= {
            name: True for name, on in [(REPEATABLE, repeatable), (TAKES_SHARE, takes_share)] if on
        }
        captured = [whole, functions["next_func"].captured, []]
        added = self._add("GeneratorDataset", captured, attrs | elements.element_attrs(signature))
        return Dataset(added.output, signature)

    @all_or_nothing
    def from_sql(
        self,
        database: Operand[TString] | TextLike,
        query: Operand[TString] | TextLike,
        output_types: Any,
    ) -> Dataset:
        """The rows of a query on an SQLite file, which is only read.

        `output_types` has a dtype for each column: a tuple, or a dict in the columns' order.
        """
        is_dict = isinstance(output_types, dict)
        dtypes = list(output_types.values()) if is_dict else nest.flatten(output_types)
        spec = tuple(map(TensorSpec, dtypes))
        inputs = ["sqlite", path_input(database), query]
        added = self._add("SqlDataset", inputs, elements.element_attrs(spec))
        if not is_dict:
            return Dataset(
                added.output, elements.checked_specs(nest.pack(output_types, spec), "output_types")
            )
        return Dataset(added.output, spec).map(
            lambda *row: dict(zip(output_types, row, strict=True))
        )

    def zip(self, *datasets: Any) -> Dataset:
        """One element of each dataset at a time: a tuple, or nested as the one argument is."""
        zipped: Dataset = combining.zip_datasets(
            datasets[0] if len(datasets) == 1 else datasets, self.scope.op_name
        )
        return zipped

    @all_or_nothing
    def choose_from_datasets(
        self,
        datasets: Sequence[Dataset],
        choice_dataset: Dataset,
        stop_on_empty_dataset: bool = True,
    ) -> Dataset:
        """For each int64 of `choice_dataset`, the next element of the dataset at that index."""
        return combining.choose(datasets, choice_dataset, stop_on_empty_dataset)

    @all_or_nothing
    def sample_from_datasets(
        self,
        datasets: Sequence[Dataset],
        weights: Any = None,
        seed: Count | None = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool = False,
    ) -> Dataset:
        """Draws each element from one of the datasets, as tf.data does for a seed.

        `weights` has a number for each dataset, or is a dataset of such vectors.
        """
        return sampling.sample(
            self._inner, datasets, weights, seed, stop_on_empty_dataset, rerandomize_each_iteration
        )
