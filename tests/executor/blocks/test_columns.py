import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import (
    Column,
    Dense,
    Jagged,
    Loose,
    as_dense,
    as_jagged,
    column_of,
    join_columns,
)
from graphdsl.executor.blocks.packed_columns import (
    EncodedRagged,
    RaggedColumn,
    SparseColumn,
    SparsePart,
    variants,
)
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import to_python


def listed(tensor):
    """A tensor's shape and values, with whatever its variants hold."""
    if isinstance(tensor, SparsePart):
        return listed(tensor.tensor)
    if isinstance(tensor, EncodedRagged):
        return [listed(part) for part in tensor.parts]
    if isinstance(tensor, Strings):
        return tensor.shape, tensor.items()
    if tensor.dtype == object:
        return tensor.shape, [listed(each) for each in tensor.flat]
    return tensor.shape, tensor.ravel().tolist()


def all_listed(tensors):
    return [listed(each) for each in tensors]


def numbers(rng, shape):
    return rng.integers(0, 100, shape)


def words(rng, shape):
    return Strings.of([b"w" * size for size in rng.integers(0, 4, shape).flat], shape)


def sparse(rng):
    count = rng.integers(3)
    parts = numbers(rng, (count, 2)), words(rng, (count,)), numbers(rng, 2)
    return variants(map(SparsePart, parts), (3,))


def ragged(rng):
    lengths = rng.integers(0, 3, rng.integers(3))
    return EncodedRagged([lengths, numbers(rng, lengths.sum())])


# How to make one element, and the class that holds many of them best.
KINDS = {
    "scalars": (lambda rng: numbers(rng, ()), Dense),
    "matrices": (lambda rng: words(rng, (2, 3)), Dense),
    "rows": (lambda rng: numbers(rng, (rng.integers(3), 2)), Column),
    "sentences": (lambda rng: words(rng, (rng.integers(4),)), Column),
    "anything": (lambda rng: numbers(rng, rng.integers(0, 3, rng.integers(1, 3))), Column),
    "sparse": (sparse, SparseColumn),
    "sparse-pairs": (lambda rng: np.stack([sparse(rng), sparse(rng)]), SparseColumn),
    "ragged": (ragged, RaggedColumn),
    "ragged-pairs": (lambda rng: variants([ragged(rng), ragged(rng)], (2,)), RaggedColumn),
}


@st.composite
def columns(draw, count=1):
    """Columns of one kind in any of their forms, each with the plain list of its elements."""
    make, best = KINDS[draw(st.sampled_from(sorted(KINDS)))]
    rng, pairs = np.random.default_rng(draw(st.integers(0, 999))), []
    for _ in range(count):
        items = [make(rng) for _ in range(draw(st.integers(1, 8)))]
        form = draw(st.sampled_from([Loose, column_of, lambda each: best.of(Loose(each))]))
        pairs.append((form(items), items))
    return pairs


@given(columns(), st.data())
def test_selections_agree_with_lists(pairs, data):
    [(column, items)] = pairs
    assert all_listed(column) == all_listed(map(column.at, range(len(column)))) == all_listed(items)
    part = slice(data.draw(st.integers(0, len(items))), data.draw(st.integers(0, 12)))
    assert len(column.select(part)) == len(items[part])
    assert all_listed(column.select(part)) == all_listed(items[part])
    picks = data.draw(st.lists(st.integers(0, len(items) - 1), max_size=6))
    picked = column.select(np.array(picks, np.int64))
    assert all_listed(picked) == all_listed(items[at] for at in picks)


@given(columns(3))
def test_joins_agree_with_lists(pairs):
    joined = join_columns([column for column, _ in pairs])
    assert all_listed(joined) == all_listed(item for _, items in pairs for item in items)
    assert joined.is_packed == any(column.is_packed for column, _ in pairs)


@given(columns(), st.integers(1, 3))
def test_batches_agree_with_lists_and_come_apart_again(pairs, size):
    [(column, items)] = pairs
    size = min(size, len(items))
    items = items[: len(items) - len(items) % size]
    column = column.select(slice(0, len(items)))
    groups = [items[at : at + size] for at in range(0, len(items), size)]
    if any(each.shape != group[0].shape for group in groups for each in group):
        with pytest.raises(ShapeError, match="one shape"):
            column.batched(size)
        return
    batches = column.batched(size)
    assert [all_listed(Dense(batch)) for batch in batches] == list(map(all_listed, groups))
    rows, counts = batches.unbatched()
    assert (all_listed(rows), counts.tolist()) == (all_listed(items), [size] * len(groups))


@pytest.mark.parametrize("kind", ["scalars", "matrices", "rows", "sentences", "anything"])
def test_users_get_the_values_and_own_them(kind):
    rng = np.random.default_rng(1)
    items = [KINDS[kind][0](rng) for _ in range(6)]
    for found, item in zip(column_of(items).to_python(), items, strict=True):
        np.testing.assert_array_equal(found, to_python(item))
        assert not isinstance(found, np.ndarray) or found.base is None or found.dtype == object


@pytest.mark.parametrize(
    ("shapes", "kind"),
    [([(), ()], Dense), ([(1, 2), (3, 2)], Jagged), ([(1, 2), (1, 3)], Loose), ([(), (1,)], Loose)],
)
def test_column_of_picks_the_most_regular_form(shapes, kind):
    assert type(column_of([np.zeros(shape) for shape in shapes])) is kind


def test_a_lone_element_does_not_loosen_the_block_that_it_joins():
    joined = Block.join([Block.of_rows([np.arange(3)]), Block.of([(np.int64(7),)])])
    assert joined.columns[0].tensor.tolist() == [0, 1, 2, 7]


def test_packed_columns_of_different_dtypes_are_not_promoted_by_a_join():
    ints, floats = (RaggedColumn([Dense(np.ones((1, 2), each))], 1) for each in ("i4", "f4"))
    assert [each.parts[0].dtype for each in join_columns([ints, floats])] == ["i4", "f4"]


def test_dense_and_jagged_forms_convert_where_they_can():
    dense = Dense(np.arange(6).reshape(3, 2))
    assert as_jagged(dense).splits.tolist() == [0, 2, 4, 6]
    assert as_dense(as_jagged(dense)).tensor.tolist() == dense.tensor.tolist()
    assert as_jagged(Dense(np.arange(3))) is None
    assert as_dense(Jagged.of_lengths(np.arange(3), [1, 2])) is None


def test_scalars_have_no_rows():
    with pytest.raises(ShapeError, match="rank 1 or more"):
        Dense(np.arange(3)).unbatched()
