import numpy as np
import pytest

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, Loose, as_jagged, column_of
from graphdsl.executor.blocks.rules import as_column, broadcasting, by_entry, count_of, is_uniform


def elements_of(*shapes):
    rng = np.random.default_rng(len(shapes))
    return column_of([rng.integers(0, 50, shape) for shape in shapes])


def by_element(run, *inputs):
    count = count_of(inputs)
    rows = zip(*[as_column(each, count) for each in inputs], strict=True)
    return [run(*row).tolist() for row in rows]


@pytest.mark.parametrize(
    "inputs",
    [
        pytest.param([elements_of((), (), ()), np.arange(3)], id="scalars-and-one-vector"),
        pytest.param([elements_of((2, 1), (2, 1)), elements_of((3,), (3,))], id="two-ranks"),
        pytest.param([elements_of((1,), (3,)), np.int64(2)], id="jagged-and-one-scalar"),
        pytest.param([elements_of((0,), (2,)), elements_of((), ())], id="jagged-and-scalars"),
        pytest.param([elements_of((1, 2), (3, 2)), elements_of((2,), (2,))], id="jagged-and-rows"),
        pytest.param([elements_of((1,), (3,)), elements_of((1,), (3,))], id="same-lengths"),
        pytest.param([elements_of((0,), (3,)), elements_of((1,), (1,))], id="jagged-and-one-row"),
        pytest.param([elements_of((0, 2), (3, 2)), np.ones((1, 2))], id="one-uniform-row"),
        pytest.param([as_jagged(elements_of((2,), (2,))), elements_of((2,), (2,))], id="one-width"),
    ],
)
def test_broadcasting_treats_each_element_on_its_own(inputs):
    found = broadcasting(np.subtract, *inputs)
    assert [each.tolist() for each in found] == by_element(np.subtract, *inputs)


@pytest.mark.parametrize(
    "inputs",
    [
        pytest.param([elements_of((1,), (3,)), elements_of((3,), (1,))], id="other-lengths"),
        pytest.param([elements_of((1,), (3,)), np.arange(4)], id="as-long-as-all-values"),
        pytest.param([elements_of((), (1,)), np.int64(1)], id="loose"),
    ],
)
def test_broadcasting_declines_what_would_mix_elements(inputs):
    assert broadcasting(np.subtract, *inputs) is None


@pytest.mark.parametrize("column", [elements_of((2,), (2,)), elements_of((1,), (3,))])
def test_by_entry_keeps_the_form_for_every_output(column):
    quotients, remainders = by_entry()(np.divmod, column, np.int64(7))
    assert type(quotients) is type(remainders) is type(column)
    assert [each.tolist() for each in remainders] == by_element(np.mod, column, np.int64(7))


def test_by_entry_needs_its_other_inputs_uniform():
    column = elements_of((), ())
    assert by_entry()(np.add, column, column) is None
    assert by_entry(1)(np.add, np.int64(1), Loose(list(column))) is None


def test_uniform_values_become_columns():
    assert is_uniform([np.int64(1)])
    assert not is_uniform([np.int64(1), Jagged.of_lengths(np.arange(1), [1])])
    repeated = as_column(np.arange(2), 3)
    assert isinstance(repeated, Dense)
    assert repeated.tensor.tolist() == [[0, 1]] * 3
    assert Column.of(repeated) is repeated
