"""Calls on ragged tensors, written once for our builders and for TensorFlow's.

In each, `o` has the builders, and the capitals are the tensors of `TENSORS`.
"""

import numpy as np

# The rows, the dtype and the ragged rank, which is 0 for a dense tensor.
TENSORS = {
    "A": ([[3, 1, 4], [], [1], [5, 9]], "int32", 1),
    "B": ([[7], [8, 9], [], [6, 2]], "int32", 1),
    "F": ([[1.0, 4.0], [9.0], [0.25, 16.0, 1.0]], "float32", 1),
    "N": ([[[1, 2], [3]], [], [[], [4, 5, 6], [7]]], "int32", 2),
    "P": ([[[1.0, 2.0], [3.0, 5.0]], [], [[7.0, 6.0]]], "float32", 1),
    "W": ([["to", "be"], [], ["Or", "not", "12"]], "string", 1),
    "E": ([[1, 2], [3, 4]], "int32", 1),
    "K": ([[2, 0], [], [0, 0], [1]], "int32", 1),
    "D": ([[1, 2], [3, 4], [5, 6], [7, 8]], "int32", 0),
}

# Each call, and what TensorFlow gives for it.
CASES = {
    "o.cast(A, F.dtype)": [[3.0, 1.0, 4.0], [], [1.0], [5.0, 9.0]],
    "o.identity(N)": [[[1, 2], [3]], [], [[], [4, 5, 6], [7]]],
    "o.ones_like(A)": [[1, 1, 1], [], [1], [1, 1]],
    "o.math.sqrt(F)": [[1.0, 2.0], [3.0], [0.5, 4.0, 1.0]],
    "o.math.abs(o.math.complex(F * 3, F * 4))": [[5.0, 20.0], [45.0], [1.25, 80.0, 5.0]],
    "o.math.imag(F)": [[0.0, 0.0], [0.0], [0.0, 0.0, 0.0]],
    "o.math.maximum(2, A)": [[3, 2, 4], [], [2], [5, 9]],
    "o.math.less(A, [[2], [0], [2], [6]])": [[False, True, False], [], [True], [True, False]],
    "o.math.multiply(N, N)": [[[1, 4], [9]], [], [[], [16, 25, 36], [49]]],
    "o.math.add_n([A, A, A])": [[9, 3, 12], [], [3], [15, 27]],
    "o.math.clip_by_value(A, 2, 4)": [[3, 2, 4], [], [2], [4, 4]],
    "o.math.softmax(F)": [[0.047426, 0.95257], [1.0], [1.445e-07, 1.0, 3.059e-07]],
    "o.math.softmax(P)": [[[0.26894, 0.73106], [0.1192, 0.8808]], [], [[0.73106, 0.26894]]],
    "o.math.matmul(P, np.ones((3, 2, 1), 'f4'))": [[[3.0], [8.0]], [], [[13.0]]],
    "o.math.matmul(P, P, transpose_b=True)": [[[5.0, 13.0], [13.0, 34.0]], [], [[85.0]]],
    "o.math.matmul(D, E)": [[7, 10], [15, 22], [23, 34], [31, 46]],
    "o.math.matmul(E, E, transpose_a=True)": [[10, 14], [14, 20]],
    "o.math.bincount(K, 4, np.zeros(0, 'i4'))": [3, 1, 1, 0],
    "o.bitcast(o.bitcast(A, F.dtype), A.dtype)": [[3, 1, 4], [], [1], [5, 9]],
    "E + [[10, 20], [30, 40]]": [[11, 22], [33, 44]],
    "N - o.math.reduce_min(N, 2, keepdims=True)": [[[0, 1], [0]], [], [[], [0, 1, 2], [0]]],
    "P - o.math.reduce_sum(P, 1, keepdims=True)": [[[-3.0, -5.0], [-1.0, -2.0]], [], [[0.0, 0.0]]],
    "A[:, None] * A[:, :, None]": [
        [[9, 3, 12], [3, 1, 4], [12, 4, 16]],
        [],
        [[1]],
        [[25, 45], [45, 81]],
    ],
    "E[None] + [[[0]], [[10]]]": [[[1, 2], [3, 4]], [[11, 12], [13, 14]]],
    "E + np.array([[[0]], [[10]]], 'i4')": [[[1, 2], [3, 4]], [[11, 12], [13, 14]]],
    "P * P[:, :, :1]": [[[1.0, 2.0], [9.0, 15.0]], [], [[49.0, 42.0]]],
    "o.select(A > 2, A, 0)": [[3, 0, 4], [], [0], [5, 9]],
    "o.select(A > 2, -1, A * A)": [[-1, 1, -1], [], [1], [-1, -1]],
    "o.select([[True], [True], [False], [False]], A, -A)": [[3, 1, 4], [], [-1], [-5, -9]],
    "o.where(N > 3)": [[2, 1, 0], [2, 1, 1], [2, 1, 2], [2, 2, 0]],
    "o.size(P)": 6,
    "o.rank(P)": 3,
    "o.reshape(N, [-1, 1])": [[1], [2], [3], [4], [5], [6], [7]],
    "o.expand_dims(A, 0)": [[[3, 1, 4], [], [1], [5, 9]]],
    "o.expand_dims(A, 1)": [[[3, 1, 4]], [[]], [[1]], [[5, 9]]],
    "o.expand_dims(A, -1)": [[[3], [1], [4]], [], [[1]], [[5], [9]]],
    "o.squeeze(o.expand_dims(N, 2), [2])": [[[1, 2], [3]], [], [[], [4, 5, 6], [7]]],
    "o.squeeze(A[:1], [0])": [3, 1, 4],
    "o.squeeze(F[:, :1], [1])": [1.0, 9.0, 0.25],
    "o.reverse(N, [0, 2])": [[[], [6, 5, 4], [7]], [], [[2, 1], [3]]],
    "o.reverse(P, [-1])": [[[2.0, 1.0], [5.0, 3.0]], [], [[6.0, 7.0]]],
    "o.concat([A, B], 0)": [[3, 1, 4], [], [1], [5, 9], [7], [8, 9], [], [6, 2]],
    "o.concat([A, B, A], 1)": [[3, 1, 4, 7, 3, 1, 4], [8, 9], [1, 1], [5, 9, 6, 2, 5, 9]],
    "o.concat([D, A], 0)": [[1, 2], [3, 4], [5, 6], [7, 8], [3, 1, 4], [], [1], [5, 9]],
    "o.concat([[[0], [0], [0], [0]], A], -1)": [[0, 3, 1, 4], [0], [0, 1], [0, 5, 9]],
    "o.concat([N, N], 1)": [
        [[1, 2], [3], [1, 2], [3]],
        [],
        [[], [4, 5, 6], [7], [], [4, 5, 6], [7]],
    ],
    "o.concat([N, -N], 2)": [[[1, 2, -1, -2], [3, -3]], [], [[], [4, 5, 6, -4, -5, -6], [7, -7]]],
    "o.concat([P, P], 2)": [
        [[1.0, 2.0, 1.0, 2.0], [3.0, 5.0, 3.0, 5.0]],
        [],
        [[7.0, 6.0, 7.0, 6.0]],
    ],
    "o.concat([A[:0], A[:0]], 1)": [],
    "o.stack([A, E])": [[[3, 1, 4], [], [1], [5, 9]], [[1, 2], [3, 4]]],
    "o.stack([A, B], 1)": [[[3, 1, 4], [7]], [[], [8, 9]], [[1], []], [[5, 9], [6, 2]]],
    "o.stack([A, -A], 2)": [[[3, -3], [1, -1], [4, -4]], [], [[1, -1]], [[5, -5], [9, -9]]],
    "o.stack([A, D], 1)": [[[3, 1, 4], [1, 2]], [[], [3, 4]], [[1], [5, 6]], [[5, 9], [7, 8]]],
    "o.ragged.stack([D[0], D[:, 0]])": [[1, 2], [1, 3, 5, 7]],
    "o.tile(A, [2, 2])": [
        [3, 1, 4, 3, 1, 4],
        [],
        [1, 1],
        [5, 9, 5, 9],
        [3, 1, 4, 3, 1, 4],
        [],
        [1, 1],
        [5, 9, 5, 9],
    ],
    "o.tile(N, [1, 2, 2])": [
        [[1, 2, 1, 2], [3, 3], [1, 2, 1, 2], [3, 3]],
        [],
        [[], [4, 5, 6, 4, 5, 6], [7, 7], [], [4, 5, 6, 4, 5, 6], [7, 7]],
    ],
    "o.tile(P, [1, 1, 2])": [
        [[1.0, 2.0, 1.0, 2.0], [3.0, 5.0, 3.0, 5.0]],
        [],
        [[7.0, 6.0, 7.0, 6.0]],
    ],
    "o.tile(A, [1, 0])": [[], [], [], []],
    "o.tile(A, o.stack([1, o.size(E) // 2]))": [[3, 1, 4, 3, 1, 4], [], [1, 1], [5, 9, 5, 9]],
    "o.split(A, 2)": [[[3, 1, 4], []], [[1], [5, 9]]],
    "o.split(A, [1, 3])": [[[3, 1, 4]], [[], [1], [5, 9]]],
    "o.split(P, 2, 2)": [[[[1.0], [3.0]], [], [[7.0]]], [[[2.0], [5.0]], [], [[6.0]]]],
    "o.gather(A, [3, 0, 1])": [[5, 9], [3, 1, 4], []],
    "o.gather(A, 3)": [5, 9],
    "o.gather(A, [[3], [2]])": [[[5, 9]], [[1]]],
    "o.gather(D, K)": [[[5, 6], [1, 2]], [], [[1, 2], [1, 2]], [[3, 4]]],
    "o.gather(A, K)": [[[1], [3, 1, 4]], [], [[3, 1, 4], [3, 1, 4]], [[]]],
    "o.gather(F, [0, 0], axis=1)": [[1.0, 1.0], [9.0, 9.0], [0.25, 0.25]],
    "o.gather(F, 0, axis=1)": [1.0, 9.0, 0.25],
    "o.gather(P, [1], axis=2)": [[[2.0], [5.0]], [], [[6.0]]],
    "o.gather(A, K, batch_dims=1)": [[4, 3], [], [1, 1], [9]],
    "o.gather(F, [[1], [0], [2]], batch_dims=1)": [[4.0], [9.0], [1.0]],
    "o.gather(F, [1, 0, 2], axis=1, batch_dims=1)": [4.0, 9.0, 1.0],
    "o.gather(D, K % 2, batch_dims=1)": [[1, 1], [], [5, 5], [8]],
    "o.gather(N, N * 0, batch_dims=2)": [[[1, 1], [3]], [], [[], [4, 4, 4], [7]]],
    "o.gather(P, [[1], [0], [0]], axis=2, batch_dims=1)": [[[2.0], [5.0]], [], [[7.0]]],
    "o.gather_nd(N, [[2, 1], [0, 1]])": [[4, 5, 6], [3]],
    "o.gather_nd(N, [2, 1, 2])": 6,
    "o.gather_nd(A, [[[3, 1]], [[0, 0]]])": [[9], [3]],
    "o.gather_nd(A, o.expand_dims(K, -1))": [[[1], [3, 1, 4]], [], [[3, 1, 4], [3, 1, 4]], [[]]],
    "o.ragged.boolean_mask(A, A > 2)": [[3, 4], [], [], [5, 9]],
    "o.ragged.boolean_mask(N, N % 2 == 1)": [[[1], [3]], [], [[], [5], [7]]],
    "o.ragged.boolean_mask(D, D > 3)": [[], [4], [5, 6], [7, 8]],
    "o.ragged.boolean_mask(P, P[:, :, 0] > 2)": [[[3.0, 5.0]], [], [[7.0, 6.0]]],
    "o.dynamic_partition(A, [1, 0, 1, 0], 2)": [[[], [5, 9]], [[3, 1, 4], [1]]],
    "o.dynamic_partition(A, A % 2, 2)": [[4], [3, 1, 1, 5, 9]],
    "o.one_hot(K, 3)": [
        [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]],
        [],
        [[1.0, 0.0, 0.0], [1.0, 0.0, 0.0]],
        [[0.0, 1.0, 0.0]],
    ],
    "o.one_hot(K, 2, 'y', 'n', axis=2)": [
        [[b"n", b"n"], [b"y", b"n"]],
        [],
        [[b"y", b"n"], [b"y", b"n"]],
        [[b"n", b"y"]],
    ],
    "o.math.reduce_sum(N)": 28,
    "o.math.reduce_sum(A, 0)": [9, 10, 4],
    "o.math.reduce_sum(A, 1)": [8, 0, 1, 14],
    "o.math.reduce_sum(A, -1, keepdims=True)": [[8], [0], [1], [14]],
    "o.math.reduce_sum(A, 0, keepdims=True)": [[9, 10, 4]],
    "o.math.reduce_sum(A, keepdims=True)": [[23]],
    "o.math.reduce_sum(N, 0)": [[1, 2], [7, 5, 6], [7]],
    "o.math.reduce_sum(N, 1)": [[4, 2], [], [11, 5, 6]],
    "o.math.reduce_sum(N, 2)": [[3, 3], [], [0, 15, 7]],
    "o.math.reduce_sum(N, [0, 2])": [3, 18, 7],
    "o.math.reduce_sum(N, [])": [[[1, 2], [3]], [], [[], [4, 5, 6], [7]]],
    "o.math.reduce_sum(P, 1)": [[4.0, 7.0], [0.0, 0.0], [7.0, 6.0]],
    "o.math.reduce_sum(P, 2)": [[3.0, 8.0], [], [13.0]],
    "o.math.reduce_sum(A[:0], 0)": [],
    "o.math.reduce_prod(A, 1)": [12, 1, 1, 45],
    "o.math.reduce_max(A, 1)": [4, -2147483648, 1, 9],
    "o.math.reduce_min(N, 0)": [[1, 2], [3, 5, 6], [7]],
    "o.math.reduce_max(P, 1)": [[3.0, 5.0], [-3.4028e38, -3.4028e38], [7.0, 6.0]],
    "o.math.reduce_mean(A, 1)": [2.6667, np.nan, 1.0, 7.0],
    "o.math.reduce_mean(F)": 5.2083,
    "o.math.reduce_mean(P, [0, 1])": [3.6667, 4.3333],
    "o.math.reduce_mean(N, 1)": [[2.0, 2.0], [], [5.5, 5.0, 6.0]],
    "o.math.reduce_all(A > 1, 1)": [False, True, False, True],
    "o.math.reduce_any(N > 3, 2)": [[False, False], [], [False, True, True]],
    "o.math.reduce_any(A > 8)": True,
    "o.math.reduce_variance(F, 1)": [2.25, 0.0, 52.625],
    "o.math.reduce_variance(A, 0)": [2.6667, 16.0, 0.0],
    "o.math.reduce_std(F)": 5.6613,
    "o.math.cumsum(A, 1)": [[3, 4, 8], [], [1], [5, 14]],
    "o.math.cumsum(A, 0, exclusive=True)": [[0, 0, 0], [], [3], [4, 1]],
    "o.math.cumsum(N, 1, reverse=True)": [[[4, 2], [3]], [], [[], [11, 5, 6], [7]]],
    "o.math.cumsum(P, -1)": [[[1.0, 3.0], [3.0, 8.0]], [], [[7.0, 13.0]]],
    "o.math.unsorted_segment_sum(A, [1, 0, 1, 1], 3)": [[], [9, 10, 4], []],
    "o.math.unsorted_segment_max(A, A % 2, 2)": [4, 9],
    "o.math.unsorted_segment_min(N, [0, 0, 0], 1)": [[[1, 2], [3, 5, 6], [7]]],
    "o.math.unsorted_segment_prod(P, [0, 1, 0], 2)": [[[7.0, 12.0], [3.0, 5.0]], []],
    "o.strings.join([W, '!', W], '-')": [
        [b"to-!-to", b"be-!-be"],
        [],
        [b"Or-!-Or", b"not-!-not", b"12-!-12"],
    ],
    "o.strings.reduce_join(W, 1, separator=' ')": [b"to be", b"", b"Or not 12"],
    "o.strings.reduce_join(W, 0, keepdims=True)": [[b"toOr", b"benot", b"12"]],
    "o.strings.reduce_join(W, separator='-')": b"to-be-Or-not-12",
    "o.strings.substr(W, 1, 2)": [[b"o", b"e"], [], [b"r", b"ot", b"2"]],
    "o.strings.upper(W)": [[b"TO", b"BE"], [], [b"OR", b"NOT", b"12"]],
    "o.strings.regex_replace(W, '[a-z]', '_')": [[b"__", b"__"], [], [b"O_", b"___", b"12"]],
    "o.strings.regex_full_match(W, '..')": [[True, True], [], [True, False, True]],
    "o.strings.as_string(A)": [[b"3", b"1", b"4"], [], [b"1"], [b"5", b"9"]],
    "o.io.decode_base64(o.io.encode_base64(W))": [[b"to", b"be"], [], [b"Or", b"not", b"12"]],
}


def result_of(call, o, make):
    """`make(rows, dtype, ragged_rank)` gives a tensor."""
    used = {name: make(*tensor) for name, tensor in TENSORS.items() if name in call}
    return eval(call, {"o": o, "np": np, **used})


def listed(value):
    if isinstance(value, list):
        return list(map(listed, value))
    return value.to_list() if hasattr(value, "to_list") else np.asarray(value).tolist()


def assert_close(found, wanted):
    if isinstance(wanted, list):
        assert isinstance(found, list) and len(found) == len(wanted)
        for pair in zip(found, wanted, strict=True):
            assert_close(*pair)
    elif isinstance(wanted, float):
        np.testing.assert_allclose(found, wanted, rtol=1e-4)
    else:
        assert (type(found), found) == (type(wanted), wanted)
