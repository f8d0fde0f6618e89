"""Array, math and audio ops give TensorFlow's values, shapes and status codes on odd inputs."""

import struct
from itertools import product

import numpy as np
import pytest
from numpy import inf, nan

import graphdsl as gd
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.dtypes import as_dtype
from tests.executor.kernels.math.support import assert_as_in_tensorflow

pytestmark = pytest.mark.peer
RNG = np.random.default_rng(0)
FLOATS = [each.numpy for each in (gd.bfloat16, gd.float16, gd.float32, gd.float64)]
ODD = [-inf, -90, -2.5, -1, -0.5, -0.0, 0, 1e-4, 0.3, 0.999, 1, 1.5, 2, 30, inf, nan]


def numbers(*dims, dtype="f4"):
    values = RNG.uniform(-4, 4, dims) * (1 + 1j * RNG.random(dims))
    if np.dtype(dtype).kind == "O":
        return np.vectorize(lambda x: b"w" * int(abs(x)), otypes=[object])(values.real)
    return (values if np.dtype(dtype).kind == "c" else abs(values.real) - 1).astype(dtype)


def ints(*values):
    return np.array(values, np.int32)


def allowed(op, dtypes):
    return [
        each for each in dtypes if as_dtype(np.dtype(each)) in declared_ops()[op].attrs["T"].allowed
    ]


def unary():
    ops = "Acos Asin Atan Tan Sinh Cosh Asinh Acosh Atanh Erfc Softplus Expm1 Sin Cos Rsqrt"
    for op in f"{ops} Reciprocal IsInf Relu Sigmoid Sign Log1p".split():
        yield from ((op, [np.array(ODD, dtype)], {}) for dtype in FLOATS)
        yield from ((op, [numbers(9, dtype=dtype)], {}) for dtype in allowed(op, ["c8", "c16"]))
    yield from (("Erf", [np.array(ODD[1:-2], dtype)], {}) for dtype in FLOATS)
    yield from (("Rint", [np.array(ODD, dtype)], {}) for dtype in ["f4", "f8"])
    for op, dtype in product(["Lgamma", "Ndtri", "Erfinv"], ["f4", "f8"]):
        yield op, [np.array([*ODD, 1e-30, 0.25, 0.5, 0.50001, 0.999999], dtype)], {}
    yield "Ndtri", [np.logspace(-300, -0.01, 500)], {}
    yield "Invert", [np.uint8([0, 7, 255])], {}
    for op, dtype, dims in product(["Softmax", "LogSoftmax"], FLOATS, [(2, 5), (0, 3), (2, 0), ()]):
        yield op, [numbers(*dims, dtype=dtype)], {}


def binary():
    ops = "Atan2 MulNoNan Xdivy Xlogy Xlog1py SquaredDifference DivNoNan Maximum Mod TruncateMod"
    for op, dtype in product(ops.split(), ["f4", "f8"]):
        yield op, [np.array(ODD, dtype)[:, None], np.array(ODD, dtype)], {}
    for op, dtype in product(["Atan2", "MulNoNan", "Xdivy", "Xlogy", "Xlog1py"], FLOATS[:2]):
        yield op, [numbers(4, 1, dtype=dtype), numbers(3, dtype=dtype)], {}
    for op in ["MulNoNan", "Xdivy", "Xlogy", "Xlog1py"]:
        yield op, [np.complex64([[0], [1 + 2j]]), np.complex64([0.5, 3j])], {}
    for op in ["Mod", "TruncateMod", "TruncateDiv"]:
        yield op, [ints(7, -7)[:, None], ints(2, -2)], {}
    yield "Mod", [ints(7), ints(0)], {}
    for dtype in FLOATS:
        x = numbers(2, 3, 4, dtype=dtype)
        yield "ClipByValue", [x, x.dtype.type(0), x.dtype.type(1)], {}
        yield "BiasAdd", [x, x[0, 0]], {}
        yield "BatchMatMul", [x, x], {"adj_y": True}
        for op, flag in product(["Cumprod", "Cumsum"], ["exclusive", "reverse"]):
            yield op, [x, 1], {flag: True}
        for op in ["Sum", "Prod", "Mean", "Max", "Min", "ArgMax"]:
            yield op, [x, 1], {}
        yield "TopKV2", [x, 2], {}
        for op in ["LowerBound", "UpperBound"]:
            yield op, [np.sort(x[0]), x[1]], {}
    for op in ["Sum", "Mean"]:
        yield op, [np.ones((1000, 2), FLOATS[0]), 0], {}


def casts():
    brain = FLOATS[0]
    for dtype, cuts in product(["f2", "f4", "f8", "c8"], [False, True]):
        yield "Cast", [numbers(50, dtype=dtype)], {"DstT": gd.bfloat16, "Truncate": cuts}
        yield "Cast", [numbers(50, dtype=brain)], {"DstT": np.dtype(dtype), "Truncate": cuts}
    for dtype in ["i1", "i4", "i8", "?"]:
        yield "Cast", [numbers(9, dtype=dtype)], {"DstT": gd.bfloat16}
        yield "Cast", [numbers(9, dtype=brain)], {"DstT": np.dtype(dtype)}
    yield "Bitcast", [numbers(3, 2, dtype=brain)], {"type": gd.uint16}
    yield "Range", list(np.array([0, 3, 0.25], brain)), {}
    yield "DecodeRaw", [b"\x80?\x00@"], {"out_type": gd.bfloat16}
    yield "AsString", [np.array([1.5, -300], brain)], {}


def complex_numbers():
    for real, wide in [("f4", "c8"), ("f8", "c16")]:
        parts, types = np.array(ODD, real), {"Treal": np.dtype(real), "Tcomplex": np.dtype(wide)}
        yield "Complex", [parts[:, None], parts], {"Tout": np.dtype(wide)}
        for op in ["Real", "Imag", "Angle", "ComplexAbs"]:
            yield op, [numbers(2, 3, dtype=wide)], {"Tout": np.dtype(real)}
        yield "ComplexAbs", [np.array([3e30 + 4e30j, 3e-30j, 0], wide)], {"Tout": np.dtype(real)}
        for op, dims in product(["FFT", "IFFT"], [(3, 8), (7,), (0, 4), (2, 0), ()]):
            yield op, [numbers(*dims, dtype=wide)], {}
        for dims, length in product(
            [(3, 16), (0, 16), (11, 70)], [-1, 1, 2, 7, 16, 17, 31, 32, 64]
        ):
            yield "RFFT", [numbers(*dims, dtype=real), ints(length)], types
            yield "IRFFT", [numbers(*dims, dtype=wide), ints(length)], types
        yield "RFFT", [numbers(4, dtype=real), 4], types


def bins():
    for op, dtype in product(["Sum", "Prod", "Max", "Min", "Mean"], [*FLOATS, "i4", "i1"]):
        for ids in [ints(1, 1, 1, 4), ints(0, 1, 0, 1), ints(-1, 0, 0, 1), ints(0), ints()]:
            data = numbers(4 if ids.size else 0, 2, dtype=dtype)
            yield f"Segment{op}", [data, ids], {}
            if op != "Mean":
                yield f"UnsortedSegment{op}", [data, ids, 4], {}
    for op in ["Max", "Min", "Prod"]:
        yield f"UnsortedSegment{op}", [numbers(3), 1, 2], {}
        yield f"UnsortedSegment{op}", [np.float32([-inf, inf]), ints(0, 1), 2], {}
    for weights, size in product(
        [numbers(0), numbers(4), numbers(2, 2), numbers(3)], [0, 2, 5, -1]
    ):
        yield "Bincount", [ints(1, 3, 1, 0).reshape(2, 2), size, weights], {}
    for dtype, count, bounds in product(["f4", "f8", "i4"], [0, 1, 7], [[-1, 2], [1, 1], [0]]):
        yield (
            "HistogramFixedWidth",
            [numbers(9, 9, dtype=dtype), np.array(bounds, dtype), count],
            {},
        )
    for values in [ODD, ODD[:-1], []]:
        yield "HistogramFixedWidth", [np.float32(values), [-1.0, 2.0], 6], {"dtype": gd.int64}


EQUATIONS = {
    "ij,jk->ik": [[(2, 3), (3, 4)], [(2, 0), (0, 4)], [(2, 1), (3, 4)], [(2,), (2, 2)]],
    "...ij,...jk->...ki": [[(5, 1, 2, 3), (4, 3, 2)], [(2, 3), (3, 2)], [(2, 2, 3), (3, 3, 2)]],
    "a...b,b...->...a": [[(2, 1, 3), (3, 4, 5)]],
    "iij,jkl->ki": [[(2, 2, 3), (3, 4, 2)], [(2, 3, 3), (3, 4, 2)]],
    "i,j->jii": [[(2,), (3,)]],
    "bi,bi->b": [[(2, 3), (2, 3)]],
    ",->": [[(), ()]],
    "ii->": [[(3, 3)]],
    "ii->i": [[(3, 3)]],
    "ijk->ki": [[(2, 3, 4)], [(2, 0, 4)]],
    "...i->i": [[(3,)], [(2, 3)]],
    "i->...i": [[(3,)]],
    "ij": [[(3, 3)]],
}


def linear_algebra():
    for (equation, cases), dtype in product(EQUATIONS.items(), ["f4", "i8", "c16", FLOATS[0]]):
        for shapes in cases:
            inputs = tuple(numbers(*dims, dtype=dtype) for dims in shapes)
            yield "Einsum", [inputs], {"equation": equation}
    for dtype, dims in product(["f4", "i4"], [(3,), (2, 3), (0, 3), (2,), ()]):
        yield "Cross", [numbers(*dims, dtype=dtype), numbers(*dims, dtype=dtype)], {}
    for dtype, adjoint in product(["f4", "f8", "c8"], [False, True]):
        for dims in [(3, 3), (2, 2, 2), (0, 2, 2), (0, 0), (2, 3), (3,)]:
            matrix = numbers(*dims, dtype=dtype)
            yield "MatrixInverse", [matrix], {"adjoint": adjoint}
            yield "MatrixSolve", [matrix, numbers(*dims[:-1], 2, dtype=dtype)], {"adjoint": adjoint}
    for matrix in np.float32([[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[nan, 1], [1, 1]]]):
        yield "MatrixInverse", [matrix], {}
        yield "MatrixSolve", [matrix, matrix], {}


def diagonals():
    bands = [0, 1, -2, 4, ints(-1, 1), ints(1, 2), ints(-2, 0), ints(1), ints(1, 0), ints()]
    for k, align in product(bands, ["RIGHT_LEFT", "LEFT_RIGHT", "RIGHT_RIGHT"]):
        for dims in [(2, 3, 4), (4, 3), (3,)]:
            yield "MatrixDiagPartV3", [numbers(*dims), k, 9.0], {"align": align}
        for dims in [(2, 3, 3), (2, 3), (2, 2, 3), (2, 1)]:
            yield "MatrixSetDiagV3", [numbers(2, 3, 4), numbers(*dims), k], {"align": align}
            for sizes in [(-1, -1), (5, -1), (-1, 4), (9, 9), (1, 1)]:
                yield "MatrixDiagV3", [numbers(*dims), k, *sizes, 9.0], {"align": align}
    for dims, below, above in product([(2, 3, 4), (0, 2), (3,)], [-1, 0, 1, 4], [-1, 0, 2, 5]):
        yield "MatrixBandPart", [numbers(*dims, dtype="?"), below, above], {}


def reorderings():
    for dtype in ["f4", "O"]:
        x = numbers(2, 3, 4, dtype=dtype)
        for shift, axis in [(1, 0), (-7, -1), (ints(1, 1), ints(1, 1)), (ints(), ints()), (1, 3)]:
            yield "Roll", [x, shift, axis], {}
        yield "Roll", [x[:0], 1, 0], {}
        for mode, amount in product(["REFLECT", "SYMMETRIC"], [-1, 0, 2, 3, 4]):
            yield "MirrorPad", [x, [[1, 0], [amount, 1], [0, 3]]], {"mode": mode}
            yield "MirrorPad", [x[0, 0, :0], [[amount, 0]]], {"mode": mode}
        for seq, batch, last in product(range(4), range(3), [-1, 2, 5]):
            lengths = np.int64([2, 0, 1, last][-x.shape[batch] :])
            yield "ReverseSequence", [x, lengths], {"seq_dim": seq, "batch_dim": batch}


def scatters():
    cases = [([[1], [1], [0]], (3, 2)), ([[2, 1]], (1,)), ([[3], [-1], [1]], (3, 2)), ([1], (2,))]
    cases += [(np.zeros((0, 1), np.int32), (0, 2)), ([[[0]], [[2]]], (2, 1, 2)), ([[0]], (1, 3))]
    for (indices, dims), policy, dtype in product(cases, ["", "IGNORE"], ["f4", "i4", "O", "?"]):
        updates, attrs = numbers(*dims, dtype=dtype), {"bad_indices_policy": policy}
        yield "ScatterNd", [indices, updates, [3, 2]], attrs
        for op in ["Update", *["Add", "Sub", "Max", "Min"] * (dtype in ("f4", "i4"))]:
            yield f"TensorScatter{op}", [numbers(3, 2, dtype=dtype), indices, updates], attrs
    yield "ScatterNd", [[[0]], [1.0], [0]], {}
    yield "ScatterNd", [[[0]], [1.0], [-1]], {}


def selections():
    for dtype in ["f4", "O", "i8"]:
        x = numbers(4, 2, dtype=dtype)
        for ids in [ints(2, 0, 2, 0), 1, np.int32([[0, 1]] * 4), ints(0, 1, 2, 3), ints(0)]:
            yield "DynamicPartition", [x, ids], {"num_partitions": 3}
        yield "DynamicStitch", [(ints(1, 0, 1, 2), 3), (x, x[0])], {}
        yield "DynamicStitch", [(ints(),), (x[:0],)], {}
        for axis, op in product(
            [[0], [-1], [], [2], [0, 1], 0], ["UniqueV2", "UniqueWithCountsV2"]
        ):
            for each in [x[[0, 1, 0, 3, 1]][:, [0, 1, 0]], x.ravel()[[0, 1, 0]], x[:0]]:
                yield op, [each, np.int64(axis)], {"out_idx": gd.int64}
        yield "ListDiff", [x.ravel(), x[0]], {}
        yield "ListDiff", [x[0], x[0, :0]], {}
        yield from (("ToBool", [each], {}) for each in (x, x[:0], x[0, 0]))
    yield "UniqueWithCounts", [np.float32([nan, 0, nan, -0.0])], {}
    yield "ListDiff", [np.float32([nan, 0, 1]), np.float32([nan, -0.0])], {}
    yield from (("ToBool", [each], {}) for each in (b"", 0.0, nan, False))
    for indices, dims in product(
        [5, [0, 23, -5], 24, ints()], [[2, 3, 4], [0, 1], [-1], [1 << 16] * 2]
    ):
        yield "UnravelIndex", [indices, dims], {}
    for x in [[2, 0, 1], [0, 0], [1], [-1, 0], ints(), [[0]]]:
        yield "InvertPermutation", [x], {}
    for a, b in product([ints(), [1, 3], [0, 1], 2], [[2, 1, 1], [4], [0, 3]]):
        yield "BroadcastArgs", [a, b], {}


def audio():
    sound = np.float32([[-2, -1], [-1.5 / 32768, 0.5 / 32768], [2.5 / 32768, 0.3], [1, inf]])
    for samples, rate in product([sound, sound[:0], sound[:, :0], sound[0]], [8000, 0, -1]):
        yield "EncodeWav", [samples, rate], {}
    header = struct.pack("<4sI4s4sIHHIIHH", b"RIFF", 0, b"WAVE", b"fmt ", 16, 1, 2, 8, 32, 4, 16)
    data = b"data\x0c\0\0\0" + bytes(range(120, 132))
    for channels, samples in product([-1, 0, 1, 3], [-1, 0, 2, 5]):
        attrs = {"desired_channels": channels, "desired_samples": samples}
        yield "DecodeWav", [header + data], attrs
    files = [header + data + data, header + b"LIST\2\0\0\0ab" + data]
    files += [
        header[:12] + name + b"\2\0\0\0ab" + header[12:] + data for name in (b"JUNK", b"LIST")
    ]
    for at in range(len(whole := header + data)):
        files += [whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]]
    yield from (("DecodeWav", [each], {}) for each in files)
    for dims, size, stride in product([(99, 2), (9, 1), (40, 0), (40,)], [2, 16, 25], [1, 30]):
        attrs = {"window_size": size, "stride": stride, "magnitude_squared": size == 16}
        yield "AudioSpectrogram", [numbers(*dims)], attrs
    for dims, rate in product([(2, 3, 257), (1, 2, 9), (1, 0, 33), (1, 1, 1)], [0, 8000, 44100]):
        yield "Mfcc", [numbers(*dims) ** 2, rate], {}
        limits = {"lower_frequency_limit": 0.0, "upper_frequency_limit": 3000.0}
        yield "Mfcc", [numbers(*dims) ** 2, rate], {"filterbank_channel_count": 13, **limits}


@pytest.mark.parametrize(
    "cases",
    [
        unary,
        binary,
        casts,
        complex_numbers,
        bins,
        linear_algebra,
        diagonals,
        reorderings,
        scatters,
        selections,
        audio,
    ],
)
def test_ops(cases):
    assert_as_in_tensorflow(cases())
