"""The methods that make one dataset of several."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast, overload

from graphdsl.building.operands import Operand
from graphdsl.data import elements, sources
from graphdsl.data.base import DatasetBase, all_or_nothing
from graphdsl.data.hints import ElementT, ResultT
from graphdsl.data.selecting import Count, Selecting
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError

if TYPE_CHECKING:
    from graphdsl.data.dataset import Dataset

DatasetT = TypeVar("DatasetT", bound=DatasetBase)


class Combining(Selecting, Generic[ElementT]):
    @property
    def _open(self) -> Dataset:
        """This dataset, typed for a method that gives elements of another type."""
        return cast("Dataset", self)

    @overload
    def zip(
        self, other: Dataset[ResultT], /, *, name: str | None = None
    ) -> Dataset[tuple[ElementT, ResultT]]: ...
    @overload
    def zip(self: Any, *others: Any, name: str | None = None) -> Dataset: ...
    def zip(self: Any, *others: Any, name: str | None = None) -> Dataset:
        """One element of each dataset at a time, until the shortest ends.

        `a.zip(b)` and `Dataset.zip(a, b)` give pairs; `Dataset.zip(nest)` gives that nest.
        """
        zipped: Dataset = zip_datasets((self, *others) if others else self, name)
        return zipped

    @all_or_nothing
    def concatenate(self, dataset: DatasetBase, name: str | None = None) -> Self:
        """These elements, and then those of `dataset`."""
        spec = shared_spec([self, dataset])
        added = self._add("ConcatenateDataset", [self.handle, dataset.handle], name=name)
        return self._derived(added.output, spec, [dataset])

    @all_or_nothing
    def enumerate(
        self, start: Count = 0, name: str | None = None
    ) -> Dataset[tuple[Operand[TInt64], ElementT]]:
        """Pairs of an int64 count and an element."""
        return zip_datasets(
            (sources.counter(type(self), self._ops, start), self), name, like=self._open
        )


def expect_datasets(datasets: Sequence[Any]) -> None:
    if not datasets:
        raise InvalidArgumentError("wanted at least one Dataset, found none")
    for each in datasets:
        if not isinstance(each, DatasetBase):
            raise InvalidArgumentError(f"wanted a Dataset, found {each!r:.80}")


def shared_spec(datasets: Sequence[DatasetBase]) -> Any:
    """The spec of an element of any of these datasets."""

    def cover(spec: Any, dataset: DatasetBase) -> Any:
        if (common := elements.common_spec(spec, dataset.element_spec)) is None:
            raise InvalidArgumentError(
                f"the datasets must have elements of one structure and dtypes, but have {spec} "
                f"and {dataset.element_spec}"
            )
        return common

    expect_datasets(datasets)
    return reduce(cover, datasets[1:], datasets[0].element_spec)


def zip_datasets(datasets: Any, name: str | None, like: DatasetT | None = None) -> DatasetT:
    """The result takes its scope and options from `like`, or else from the first dataset."""
    flat = nest.flatten(datasets)
    expect_datasets(flat)
    first: DatasetT = like or flat[0]
    with first.scope.builder.transaction():
        spec = elements.checked_specs(
            nest.map_leaves(lambda each: each.element_spec, datasets), "zip"
        )
        added = first._add("ZipDataset", [[each.handle for each in flat]], name=name)
        return first._derived(added.output, spec, flat)


def choose(
    datasets: Sequence[DatasetT], choices: DatasetBase, stop_on_empty_dataset: bool
) -> DatasetT:
    spec, first = shared_spec(datasets), datasets[0]
    expect_datasets([choices])
    inputs = [choices.handle, [each.handle for each in datasets]]
    attrs = {"stop_on_empty_dataset": stop_on_empty_dataset}
    added = first._add("DirectedInterleaveDataset", inputs, attrs)
    return first._derived(added.output, spec, [*datasets, choices])
