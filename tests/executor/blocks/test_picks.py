import numpy as np
import pytest

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import Dense, LongStrings, Repeated, join_columns
from graphdsl.executor.blocks.picks import Picks, joined_later, picked_later
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import to_python
from tests.support import assert_resumes, elements, plain


def wide(start, count):
    numbers = np.arange(start, start + count)
    long = Strings.of([b"%d" % n * 3000 for n in numbers // 2])
    return Block.of_rows(
        [numbers, -numbers, long, long[np.stack([numbers * 0, numbers - start], 1)]]
    )


def rows(block):
    return plain([list(map(to_python, element)) for element in block])


@pytest.mark.parametrize("seed", range(5))
def test_picks_hold_what_joining_and_selecting_at_once_would(seed):
    rng = np.random.default_rng(seed)
    eager = [wide(10 * n, 6) for n in range(3)]
    lazy = [picked_later(eager[0]), picked_later(eager[1]), eager[2]]
    for _ in range(6):
        chosen = [0, *rng.integers(len(eager), size=2)]
        order = rng.integers(sum(eager[n].count for n in chosen), size=7)
        eager.append(Block.join([eager[n] for n in chosen]).select(order).between(1, 6))
        lazy.append(joined_later([lazy[n] for n in chosen]).select(order).between(1, 6))
    assert isinstance(lazy[-1], Picks)
    assert list(map(rows, lazy)) == list(map(rows, eager))


def test_long_strings_join_without_a_copy_and_are_made_once():
    first, second = (wide(n, 4).columns[3] for n in (0, 4))
    joined = join_columns([first, second])
    assert isinstance(joined, LongStrings)
    assert joined.objects[0, 0] is joined.objects[3, 0]
    assert join_columns([joined, joined]).objects[8, 0] is joined.objects[0, 0]


def test_a_repeated_element_is_held_once():
    column = Repeated(np.zeros(1000), 50)
    assert join_columns([column, column.select(slice(9))]).nbytes == 59
    assert len(join_columns([column, Dense(np.ones((2, 1000)))]).tensor) == 52


def test_wide_elements_are_mixed_shuffled_and_resumed(ops):
    def frames(x):
        numbers = ops.range(x % 4) + x
        text = ops.strings.join([ops.strings.as_string(numbers), "x" * 3000])
        return ops.data.from_tensor_slices((numbers, numbers * 2, numbers * 3, text))

    parts = [ops.data.range(n, n + 6).interleave(frames, 2) for n in (0, 20)]
    assert_resumes(ops.data.sample_from_datasets(parts, seed=1).shuffle(4, seed=1).batch(2).handle)


@pytest.mark.parametrize("length", [1, 3])
def test_a_short_pass_is_repeated_exactly(ops, length):
    repeated = ops.data.range(length).map(lambda x: x + [0, 1]).repeat(9)  # noqa: RUF005
    assert len(elements(repeated.handle)) == 9 * length
    assert_resumes(repeated.zip(ops.data.range(99)).map(lambda a, b: a * b).handle)
