import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from graphdsl.ops_defs.shapes import Shape, ShapeError, as_shape

sizes = st.lists(st.integers(0, 3), max_size=3).map(tuple)


def blurred(dims):
    """Partial shapes that a tensor with these sizes has."""
    partial = st.tuples(*[st.sampled_from([dim, None]) for dim in dims])
    return (partial | st.none()).map(Shape)


@given(sizes, st.data())
def test_a_merge_keeps_all_that_either_knows(dims, data):
    first, second = data.draw(blurred(dims)), data.draw(blurred(dims))
    merged = first.merge(second)
    assert merged.admits(dims)
    assert (merged.relax(first), merged.relax(second)) == (first, second)


@given(sizes, sizes)
def test_a_relaxed_shape_admits_both(first, second):
    relaxed = Shape(first).relax(Shape(second))
    assert relaxed.admits(first) and relaxed.admits(second)


@given(mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3), st.data())
def test_a_broadcast_admits_what_numpy_gives(shapes, data):
    first, second = (data.draw(blurred(dims)) for dims in shapes.input_shapes)
    assert first.broadcast(second).admits(np.broadcast_shapes(*shapes.input_shapes))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Shape([2]).merge(Shape([3])), r"\[2\] and \[3\]"),
        (lambda: Shape([2]).broadcast(Shape([3])), "cannot be broadcast"),
        (lambda: Shape([None]).with_rank(2), r"rank 2, but has shape \[\?\]"),
        (lambda: Shape([2])[1], "out of range for rank 1"),
        (lambda: list(Shape(None)), "unknown rank"),
        (lambda: as_shape(3), "wanted a shape"),
        (lambda: as_shape([-2]), "negative"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ShapeError, match=message):
        mistake()


def test_a_shape_unpacks():
    rows, columns = Shape([None, 8])
    assert (rows, columns) == (None, 8)
