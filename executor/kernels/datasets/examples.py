"""The dataset that parses batches of Examples."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from graphdsl.executor.blocks.block import Element
from graphdsl.executor.blocks.packed_columns import EncodedRagged, SparsePart, variants
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.formats.example.parser import ExampleParser
from graphdsl.executor.kernels.parsing.examples import feature_specs, section_outputs
from graphdsl.executor.kernels.parsing.layouts import OneCall
from graphdsl.executor.origins import Origins
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import ElementCursor, Stage, as_stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.families.datasets.examples import order_by_key
from graphdsl.ops_defs.families.datasets.maps import check_parallelism
from graphdsl.ops_defs.families.parsing.features import EXAMPLE, Section
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, describe, scalar


@attrs.define
class Parsed(ElementCursor):
    saved = ("source",)

    source: Feed
    parse: Callable[[Element], Element]

    def next(self) -> Element | None:
        batch = self.source.next()
        return None if batch is None else self.parse(batch)


def _records_in(element: Element) -> Strings:
    if not all(isinstance(component, Strings) for component in element):
        found = ", ".join(map(describe, element))
        raise errors.InvalidArgumentError(f"wanted serialized Examples, found {found}")
    records: Strings = tensors.concatenate([component.reshape(-1) for component in element])
    return records


@dataset_kernel("ExperimentalParseExampleDataset", "ParseExampleDataset", "ParseExampleDatasetV2")
def parse_example_dataset(
    input_dataset: Tensor,
    num_parallel_calls: Tensor,
    dense_defaults: Sequence[Tensor],
    *,
    runtime: Runtime,
    site: Site,
) -> Stage:
    source, origins = as_stage(input_dataset), Origins.of(runtime.resources)
    check_parallelism(scalar(num_parallel_calls, "num_parallel_calls"))
    given = {**site.node.attrs, "dense_defaults": dense_defaults}
    section, order = Section.of(given, EXAMPLE), order_by_key(given)
    parser = ExampleParser(feature_specs(section, given))

    def parse(element: Element) -> Element:
        records = _records_in(element)
        found: dict[str, list[Tensor]]
        try:
            found = section_outputs(section, parser.parse(records), OneCall(records))
        except RecordError as error:
            raise origins.blame(error, records) from None
        sparse = (found[f"sparse_{part}"] for part in ("indices", "values", "shapes"))
        ragged = zip(found["ragged_row_splits"], found["ragged_values"], strict=True)
        features = [
            *(variants(map(SparsePart, parts), [3]) for parts in zip(*sparse, strict=True)),
            *found["dense_values"],
            *(EncodedRagged([np.diff(splits), values]) for splits, values in ragged),
        ]
        return tuple(features[index] for index in order)

    return Stage(lambda: Parsed(Feed(source), parse), source.cardinality)
