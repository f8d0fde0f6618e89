"""Finds, while a pipeline is built, a stage that surely keeps no index for `global_shuffle`.

What depends on the files, such as their compression, is found when the first pass starts.
"""

from __future__ import annotations

from graphdsl.data.base import DatasetBase
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import ops_with
from graphdsl.ops_defs.families.datasets.global_shuffles import BEFORE_IT, no_index

_LOSE_THE_INDEX = (traits.Filters, traits.Expands, traits.Groups, traits.Accumulates)


def expect_index(dataset: DatasetBase) -> None:
    pending, seen = [dataset], {id(dataset)}
    for each in pending:
        node = each.handle.op.node
        if any(node.op in ops_with(trait) for trait in _LOSE_THE_INDEX):
            raise no_index(node.op, BEFORE_IT).at(node.name, node.source)
        if node.op not in ops_with(traits.Caches):
            pending += [source for source in each._sources if id(source) not in seen]
            seen.update(map(id, each._sources))
