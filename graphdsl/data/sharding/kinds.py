"""The dataset ops, by what a split may do to them. An op that is not here is split after."""

from __future__ import annotations

from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with


def _with_any(*kinds: type[traits.Trait]) -> frozenset[str]:
    return frozenset(name for kind in kinds for name in names_with(kind))


DATASETS = _with_any(traits.Count)
SHUFFLES = _with_any(traits.Shuffles)
RANDOM_SOURCES = _with_any(traits.RandomSource)
SEEDED = SHUFFLES | RANDOM_SOURCES
SOURCES = _with_any(traits.Source)
GENERATORS = _with_any(traits.Generates)
MAPS = _with_any(traits.Maps)
SLICES = _with_any(traits.Slices)
CACHES = _with_any(traits.Caches)
INTERLEAVES = _with_any(traits.Interleaves)
EXPANDERS = _with_any(traits.Expands)
FILE_READERS = _with_any(traits.ReadsRecords)
BATCHES = _with_any(traits.Batches)
FILTERS = _with_any(traits.Filters)
PREDICATE_FILTERS = FILTERS - {"IgnoreErrorsDataset"}
DRAWS = _with_any(traits.Draws)
SIDE_INPUTS = _with_any(traits.Consumes)

# They describe the pipeline as it was built, and would not hold for a shard.
ASSERTIONS = _with_any(traits.Asserts)
ORDER_ASSERTIONS = _with_any(traits.AssertsStages)

_ONE_OF_EACH = _with_any(traits.OneToOne) | {"Identity"}
_REPEATS = _with_any(traits.Repeats)

# Element `i` is made of the source's element `i` alone, in the same pass.
ONE_TO_ONE = _ONE_OF_EACH - SHUFFLES - CACHES - ASSERTIONS

# After them, elements that were neighbours are not.
MIXERS = SHUFFLES | _REPEATS | {"GroupByWindowDataset"}

# A part of their source gives a part of their records.
SEPARABLE = _ONE_OF_EACH | BATCHES | FILTERS | MIXERS

# What they give depends on which elements are neighbours.
GROUPING = BATCHES | _with_any(traits.Rebatches) - {"UnbatchDataset"} | {"GroupByWindowDataset"}

# Each component that they give holds the values of the source's component at that place.
KEEP_COMPONENTS = (
    _with_any(traits.PassesOn, traits.Drops, traits.Repeats, traits.Rebatches, traits.Batches)
    - {"MapAndBatchDataset"}
) | {"Identity"}

# Their inputs other than datasets decide how many elements they give.
COUNTED_BY_INPUTS = _with_any(traits.Drops, traits.Repeats) | {"RangeDataset"}

_BLIND = _ONE_OF_EACH | _REPEATS | {"ConcatenateDataset"}

# Which elements they give does not depend on the order of their source.
BLIND_TO_ORDER = _BLIND | FILTERS | INTERLEAVES

# Where an element of their source goes does not depend on its values.
BLIND_TO_VALUES = (
    _BLIND | BATCHES | SLICES | {"ZipDataset", "WindowDataset", "SlidingWindowDataset"}
)
