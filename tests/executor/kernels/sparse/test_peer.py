"""Each sparse, set and ragged op on random and on bad inputs, beside TensorFlow."""

import numpy as np
import pytest

import graphdsl as gd
from tests.executor.kernels.math.support import assert_as_in_tensorflow

pytestmark = pytest.mark.peer
RNG = np.random.default_rng(0)


def numbers(shape, dtype):
    found = RNG.integers(-3, 9, shape)
    if dtype == "text":
        return np.char.mod(b"%d", found).astype(object)
    return (found * (1 + 2j) if np.dtype(dtype).kind == "c" else found).astype(dtype)


def sparse(shape, dtype="i8", share=0.5, *, mixed=False):
    indices = np.argwhere(RNG.random(shape) < share)
    indices = RNG.permutation(indices) if mixed else indices
    return indices, numbers(len(indices), dtype), np.int64(shape)


def listed(*tensors):
    return [tuple(each[part] for each in tensors) for part in range(3)]


def test_crosses():
    cases = []
    for rows, share, mixed in (4, 0.6, False), (3, 0, False), (0, 1, False), (5, 0.6, True):
        parts = listed(*(sparse((rows, 3), each, share, mixed=mixed) for each in ("text", "i8")))
        dense = numbers((rows, 2), "text"), numbers((rows, 1), "i8")
        for inputs in [*parts, dense], [(), (), (), dense], [*parts, (numbers((9, 1), "i8"),)]:
            cases.append(("SparseCrossV2", [*inputs, "+"], {}))
            for buckets in 0, 7:
                cases.append(
                    (
                        "SparseCrossHashed",
                        [*inputs, np.int64(buckets), False, np.int64([1, -2])],
                        {},
                    )
                )
                for dtype in gd.int64, gd.string:
                    attrs = {
                        "hashed_output": dtype is gd.int64,
                        "num_buckets": buckets,
                        "hash_key": -5,
                    }
                    cases.append(
                        (
                            "SparseCross",
                            inputs,
                            {**attrs, "out_type": dtype, "internal_type": gd.int64},
                        )
                    )
                    ragged = (numbers(2 * rows, "i8"),), (np.arange(rows + 1) * 2,)
                    order = (
                        "DSRSD"
                        if inputs[0] and len(inputs[3]) == 2
                        else "DRSS"
                        if inputs[0]
                        else "DDR"
                    )
                    attrs |= {
                        "input_order": order,
                        "out_values_type": dtype,
                        "out_row_splits_type": gd.int64,
                    }
                    cases.append(("RaggedCross", [*ragged, *inputs], attrs))
        for salt in np.int64([[1, -2], [3, 4]]).ravel(), np.int64([1, -2]):
            cases.append(("SparseCrossHashed", [*parts, dense[:1], np.int64(99), True, salt], {}))
    assert_as_in_tensorflow(cases)


def test_joins():
    cases = []
    for dtype, share, mixed in ("text", 0.5, False), ("f4", 0.5, True), ("i4", 0, False):
        a, b = (sparse(shape, dtype, share, mixed=mixed) for shape in [(2, 5, 3), (2, 1, 3)])
        for axis in range(-4, 4):
            cases.append(("SparseConcat", listed(a, b, a), {"concat_dim": axis}))
            cases += [("SparseSplit", [np.int64(axis), *a], {"num_split": n}) for n in (1, 3)]
        for box in (
            [[0, 1, 1], [2, 3, 9]],
            [[5, 0, 0], [1, 1, 1]],
            [[-1, 0, 0], [2, 2, 0]],
            [[0] * 3, [-1] * 3],
            [[0], [1]],
        ):
            cases.append(("SparseSlice", [*a, *np.int64(box)], {}))
    assert_as_in_tensorflow(cases)


def test_arithmetic():
    cases = []
    for dtype in "i1", "i4", "f4", "f8", "c8":
        for share, mixed in (0.6, False), (0.6, True), (0, False):
            a, b, c = (sparse(x, dtype, share, mixed=mixed) for x in [(3, 4), (3, 4), (3, 5)])
            least = np.array(3, dtype).real
            cases += [("SparseAdd", [*a, *other, least], {}) for other in (b, c)]
            for axes in 0, [], [-1], [0, 1, 1], [2]:
                for op in ["SparseReduceSum", "SparseReduceMax"][: 1 + (dtype != "c8")]:
                    cases += [(op, [*a, np.int32(axes)], {"keep_dims": x}) for x in (False, True)]
            for shape in [(), (4,), (3, 1), (3,), (1, 3, 4)] * (dtype != "c8"):
                cases.append(("SparseDenseCwiseMul", [*a, numbers(shape, dtype)], {}))
            for shape in [(4, 2), (2, 3), (0, 4), (3, 3)] * (dtype != "i1"):
                for flags in np.ndindex(2, 2):
                    attrs = dict(zip(("adjoint_a", "adjoint_b"), map(bool, flags), strict=True))
                    cases.append(("SparseTensorDenseMatMul", [*a, numbers(shape, dtype)], attrs))
    for dtype in gd.bfloat16, gd.float16, gd.float32, gd.float64:
        data = numbers((4, 2, 2), dtype.numpy)
        for picks in [[3, 0, 0], [1, 1, 3]], [[], []], [[4], [0]], [[0, 1], [1, 0]], [[0], [-1]]:
            for end in "Sum", "Mean", "SqrtN":
                cases.append((f"SparseSegment{end}", [data, *np.int32(picks)], {}))
    assert_as_in_tensorflow(cases)


def test_sets():
    cases = []
    for dtype in "text", "i1", "u2", "i8":
        for outer, share, mixed in (
            ((2, 3), 0.6, False),
            ((2,), 0, False),
            ((0,), 1, False),
            ((3,), 0.9, True),
            ((), 1, False),
        ):
            a, b = (sparse((*outer, size), dtype, share, mixed=mixed) for size in (5, 4))
            dense, other = numbers((*outer, 6), dtype), numbers((*outer, 3), dtype)
            cases.append(("SetSize", a, {}))
            for operation in "a-b", "b-a", "intersection", "union":
                attrs = {"set_operation": operation}
                cases.append(("DenseToDenseSetOperation", [dense, other], attrs))
                cases.append(("DenseToDenseSetOperation", [dense, other[1:]], attrs))
                cases.append(("DenseToSparseSetOperation", [dense, *b], attrs))
                cases.append(("SparseToSparseSetOperation", [*a, *b], attrs))
    assert_as_in_tensorflow(cases)


def test_counts_and_filling():
    cases = []
    for shape in (9,), (3, 4), (2, 2, 3), (0, 2):
        indices, signed, dense_shape = sparse(shape, mixed=True)
        splits = np.int64([0, 0, len(signed) // 2, len(signed)])
        for values in signed, abs(signed):
            for weights in np.int32([]), numbers(len(values), "f4"):
                for size, binary in (5, False), (9, True), (0, False), (-1, False):
                    rest, attrs = [np.int64(size), weights], {"binary_output": binary}
                    cases.append(("SparseBincount", [indices, values, dense_shape, *rest], attrs))
                    cases += [
                        ("RaggedBincount", [x, values, *rest], attrs) for x in (splits, splits + 1)
                    ]
        for rows in 1, 2, 12:  # for no rows, TensorFlow gives ids of rank 2, against its own type
            cases.append(("RaggedFillEmptyRows", [indices[:, 0], signed, *np.int64([rows, 7])], {}))
    assert_as_in_tensorflow(cases)
