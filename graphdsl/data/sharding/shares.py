"""Makes a share of a `Dataset`, for `auto_shard` and for the loaders."""

from __future__ import annotations

from typing import TypeVar

from graphdsl.data.base import DatasetBase
from graphdsl.data.sharding.agreement import refusal
from graphdsl.data.sharding.copies import Link, link_to
from graphdsl.data.sharding.origins import Origin, origins_of
from graphdsl.data.sharding.rewrite import Rewrite, first_shared
from graphdsl.data.sharding.wishes import Part, Split, Whole
from graphdsl.ops_defs.families.datasets.shares import SHARE

DatasetT = TypeVar("DatasetT", bound=DatasetBase)


def share_of(dataset: DatasetT, split: Split) -> DatasetT:
    """A sole share is the dataset itself. A share may be split again."""
    if split.count == 1:
        return dataset
    with dataset.scope.builder.transaction():
        handle = dataset._ops.operand(Rewrite(split).grant(_link_to(dataset), Part()))
        share = type(dataset)(handle, dataset.element_spec)
    share._tuning = dataset._tuning
    origins_of(share.graph)[handle.op.name] = Origin(dataset.handle.name, split)
    return share


def expect_no_share(dataset: DatasetBase, fix: str) -> None:
    if (first := first_shared(_link_to(dataset))) is not None:
        count, index = first.node.attrs[SHARE]
        raise refusal(first, _already(count, index), fix)


def expect_not_split_by_hand(dataset: DatasetBase, split: Split, fix: str) -> None:
    """Any other `shard` is taken to choose a part of the data, such as a fold."""
    for link in _link_to(dataset).needs():
        share = (link.scalar("num_shards"), link.scalar("index"))
        if link.op == "ShardDataset" and share == (split.count, split.index):
            raise refusal(link, _already(split.count, split.index), fix)


def expect_one_order(dataset: DatasetBase) -> None:
    """For a split that others make of its elements: it must be the same in every process."""
    with dataset.scope.builder.transaction():
        Rewrite(Split(1, 0)).grant(_link_to(dataset), Whole(in_order=True, with_values=False))


def _already(count: int, index: int) -> str:
    return (
        f"it is shard {index} of {count} already, and if every rank splits its own shard again, "
        "most records are read by none"
    )


def _link_to(dataset: DatasetBase) -> Link:
    dataset._expect_top_level()
    return link_to(dataset.scope.builder, dataset.handle.name, dataset._tuning)
