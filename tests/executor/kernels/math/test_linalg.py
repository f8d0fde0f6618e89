import numpy as np
import pytest

import graphdsl as gd
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import assert_runs_on_blocks, evaluate, plain

RNG = np.random.default_rng(0)
SHEAR = [[1.0, 2.0], [0.0, 1.0]]


def test_values():
    assert_gives("Cross", [[1, 0, 0], [0, 2, 0]], [0, 0, 2])
    assert_gives("MatrixInverse", [SHEAR], [[1, -2], [0, 1]])
    assert_gives("MatrixInverse", [np.complex64([[2j]])], [[0.5j]], adjoint=True)
    assert_gives("MatrixSolve", [SHEAR, [[5.0], [2.0]]], [[1], [2]])
    assert_gives("MatrixSolve", [SHEAR, [[5.0], [2.0]]], [[5], [-8]], adjoint=True)
    assert_gives("Einsum", [([1, 2],)], [[1, 0], [0, 2]], equation="i->ii")


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk->ki", [(2, 3), (3, 4)]),
        ("...ij,...jk->...ik", [(5, 1, 2, 3), (4, 3, 2)]),
        ("a...b,b...->...a", [(2, 1, 3), (3, 4, 5)]),
        ("iij,jkl->ki", [(2, 2, 3), (3, 4, 2)]),
        ("bi,bi->b", [(2, 0), (2, 0)]),
        ("ii->", [(3, 3)]),
        (",->", [(), ()]),
    ],
)
def test_einsum_is_numpys(equation, shapes):
    inputs = tuple(RNG.integers(-9, 9, dims) for dims in shapes)
    assert_gives("Einsum", [inputs], np.einsum(equation, *inputs), equation=equation)


def test_einsum_knows_what_it_can_of_a_shape(ops):
    x = ops.placeholder(gd.float32, [None, 1, None, 3])
    assert ops.linalg.einsum("...ij, ...ik -> ...ik", x, np.ones((5, 2, 4), "f4")).shape.dims == (
        None,
        5,
        2,
        4,
    )
    assert ops.linalg.einsum("ij->j", ops.placeholder(gd.float32)).shape.dims == (None,)


def test_errors():
    assert_refuses("Cross", [[1, 2], [3, 4]], "of three", "FAILED_PRECONDITION")
    assert_refuses("MatrixInverse", [[[1.0, 2.0], [2.0, 4.0]]], "not invertible")
    assert_refuses("MatrixInverse", [[[1.0, 2.0]]], "rows and columns")
    assert_refuses("MatrixSolve", [SHEAR, [[1.0]]], "leading sizes")
    assert_refuses("Einsum", [([[1]], [1, 2])], "sizes of 'j'", equation="ij,j->i")
    assert_refuses("Einsum", [([1],)], "has the label 'j'", equation="i->j")
    assert_refuses("Einsum", [([1],)], "wanted an equation", equation="i")
    assert_refuses("Einsum", [([[1]],)], "needs a '...'", equation="...i->i")


def test_diagonals(ops):
    matrix, linalg = ops.constant([[1, 2, 3], [4, 5, 6]]), ops.linalg
    band = linalg.diag_part(matrix, k=[-1, 2], padding_value=9)
    found = [
        band,
        linalg.diag_part(matrix, k=[-1, 2], align="LEFT_RIGHT"),
        linalg.diag(band, k=[-1, 2], num_rows=2, num_cols=3),
        linalg.diag([1, 2], k=-1),
        linalg.set_diag(matrix, [7, 8], k=1),
        linalg.band_part(matrix, -1, 0),
    ]
    assert plain(evaluate(found)) == [
        [[9, 3], [2, 6], [1, 5], [4, 9]],
        [[3, 0], [2, 6], [1, 5], [0, 4]],
        [[1, 2, 3], [4, 5, 6]],
        [[0, 0, 0], [1, 0, 0], [0, 2, 0]],
        [[1, 7, 3], [4, 5, 8]],
        [[1, 0, 0], [4, 5, 0]],
    ]


def test_errors_of_diagonals():
    assert_refuses("MatrixDiagPartV3", [SHEAR, 2, 0.0], "no diagonal 2")
    assert_refuses("MatrixDiagPartV3", [SHEAR, [1, 0], 0.0], "the lowest and the highest")
    assert_refuses("MatrixDiagV3", [[1, 2], 0, 3, 3, 0], "do not fit")
    assert_refuses("MatrixSetDiagV3", [SHEAR, [1.0], 0], "must be equal")
    assert_refuses("MatrixBandPart", [SHEAR, 3, 0], "at most 2")


@pytest.mark.parametrize("lengths", [[2, 2, 2], [2, 1, 4]])
def test_runs_on_blocks(ops, lengths):
    def body(x):
        linalg = ops.linalg
        results = [linalg.inv(x), linalg.solve(x, x * x), linalg.cross(x[:, 0], x[:, 1])]
        results += [linalg.band_part(x[:, 0], 1, 0), linalg.diag_part(x, k=[0, 1])]
        results += [linalg.diag(x[:, 0, 0]), linalg.set_diag(x, x[:, 0])]
        if len(set(lengths)) == 1:
            results.append(linalg.einsum("...ij,jk->...ki", x, RNG.random((3, 5), "f4")))
            results += [linalg.einsum("aij,aji->a", x, x), linalg.einsum("aij->j", x)]
        return results

    assert_runs_on_blocks(ops, body, [RNG.random((length, 3, 3), "f4") for length in lengths])
