"""Makes calls of an op from its declaration: attrs, and inputs that its kernel may accept."""

import numpy as np

import graphdsl as gd
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import from_python

DTYPES = [gd.float32, gd.int32, gd.int64, gd.string, gd.uint8, gd.bool, gd.complex64]
WORDS = [b"", b"a", b"7", b"-12", b"Bee", b"a b", b"one two  three", "né".encode(), b"AAAA", b" "]


def some_attrs(declared, rng):
    """Most keep their defaults, since few values go together."""
    attrs, length = {}, int(rng.integers(1, 3))
    for name, spec in declared.attrs.items():
        if spec.has_default and spec.item_type is not DType and rng.random() < 0.75:
            continue
        count = max(length, spec.minimum or 0) if spec.is_list else 1
        items = tuple(_some_attr(spec, rng) for _ in range(count))
        attrs[name] = items if spec.is_list else items[0]
    return attrs


def _some_attr(spec, rng):
    if spec.item_type is DType:
        choices = [each for each in DTYPES if each in (spec.allowed or DTYPES)] or spec.allowed
        return choices[min(rng.integers(len(choices), size=2))]
    least = 0 if spec.is_list else spec.minimum or 0
    choices = spec.allowed or {
        bool: [False, True],
        int: [least, least + 1, least + 1, least + 2, least + 3],
        float: [0.5, 1.0, 2.5],
        bytes: WORDS,
        Shape: [Shape(None), Shape([]), Shape([None])],
    }[spec.item_type]  # fmt: skip
    return choices[rng.integers(len(choices))]


def some_shape(rng, like):
    """Inputs often share their shape, or have an entry for each axis of the first."""
    if like and rng.random() < 0.5:
        first = like[0]
        choices = [like[-1], like[-1], first[:1], (len(first),), (len(first), 2), (2,)]
        return choices[rng.integers(len(choices))]
    rank = rng.choice([0, 0, 0, 1, 1, 2] if like else [0, 1, 1, 1, 2, 2, 3, 4])
    return tuple(rng.choice([1, 2, 3, 3, 4], rank).tolist())


def some_tensor(dtype, shape, rng):
    if dtype is gd.string:
        return from_python(np.array(WORDS, object)[rng.integers(len(WORDS), size=shape)], dtype)
    if dtype.numpy.kind in "fc":
        values = rng.normal(size=shape) * 2
    else:
        values = rng.integers(*[(0, 2), (1, 4), (0, 4), (-2, 5)][rng.integers(4)], size=shape)
        values = np.sort(values, 0) if shape and rng.random() < 0.5 else values
    return np.asarray(values).astype(dtype.numpy)[()]


def some_inputs(dtypes, rng):
    shapes = []
    for _ in dtypes:
        shapes.append(some_shape(rng, shapes))
    return [some_tensor(dtype, shape, rng) for dtype, shape in zip(dtypes, shapes, strict=True)]
