"""Runs one op both ways: on constants, and on tensors of which the checker knows no shape."""

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.tensors import dtype_of, from_python, to_python
from tests.support import add, evaluate, fails


def _run(op, inputs, attrs, *, fed):
    ops, feeds = gd.Ops(), {}

    def operand(value):
        if isinstance(value, tuple):
            return [operand(each) for each in value]
        if not fed:
            return ops.constant(value)
        feeds[placeholder := ops.placeholder(dtype_of(from_python(value)))] = value
        return placeholder

    return evaluate(add(ops, op, *map(operand, inputs), **attrs).outputs, feeds)


def assert_gives(op, inputs, *expected, **attrs):
    """A tuple among the inputs is a list input."""
    for fed in (False, True):
        for found, wanted in zip(_run(op, inputs, attrs, fed=fed), expected, strict=True):
            assert np.shape(found) == np.shape(wanted)
            if isinstance(found, bytes) or found.dtype.kind == "O":
                assert np.array(found, object).tolist() == np.array(wanted, object).tolist()
            elif found.dtype.kind in "fc":
                np.testing.assert_allclose(found, wanted, rtol=1e-6)
            else:
                np.testing.assert_array_equal(found, wanted)


def assert_refuses(op, inputs, match, code="INVALID_ARGUMENT", **attrs):
    """The kernel raises `code`. With constants, the builder may raise sooner."""
    with fails(code, match):
        _run(op, inputs, attrs, fed=True)
    with fails("INVALID_ARGUMENT"):
        _run(op, inputs, attrs, fed=False)


_TOLERANCES = {"bfloat16": 2e-2, "float16": 4e-3, "float32": 1e-5, "complex64": 1e-5}


def _ours(op, inputs, attrs):
    try:
        return _run(op, inputs, attrs, fed=True)
    except gd.errors.OpError as error:
        return str(error.code)


def _theirs(tf, op, inputs, attrs):
    def tensor(value):
        if isinstance(value, tuple):
            return [tensor(each) for each in value]
        return tf.constant(to_python(from_python(value)))

    declared = declared_ops()[op]
    names = [name.replace("reduction_indices", "axis") for name in declared.inputs]
    arguments = dict(zip(names, map(tensor, inputs), strict=True))
    for name, value in attrs.items():
        if name not in declared.inputs.values():
            arguments[name] = getattr(value, "name", value)
    try:
        return [each.numpy() for each in tf.nest.flatten(getattr(tf.raw_ops, op)(**arguments))]
    except tf.errors.OpError as error:
        return error.error_code


def _are_same(ours, theirs):
    ours, theirs = (np.asarray(x, object if isinstance(x, bytes) else None) for x in (ours, theirs))
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    if ours.dtype.kind in "iubO":
        return ours.tolist() == theirs.tolist()
    tolerance = _TOLERANCES.get(ours.dtype.name, 1e-12)
    ours, theirs = ours.astype(complex), theirs.astype(complex)
    scale = np.median(abs(theirs[np.isfinite(theirs)]).clip(0, 10).tolist() or [0])  # sums cancel
    return np.allclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True)


def assert_as_in_tensorflow(cases):
    """Each `(op, inputs, attrs)` gives TensorFlow's results, or the status code of its error."""
    tf, differences = pytest.importorskip("tensorflow"), []
    for op, inputs, attrs in cases:
        ours, theirs = _ours(op, inputs, attrs), _theirs(tf, op, inputs, attrs)
        if isinstance(ours, list) and isinstance(theirs, list):
            is_same = len(ours) == len(theirs) and all(map(_are_same, ours, theirs))
        else:
            is_same = isinstance(ours, str) and getattr(tf.errors, ours) == theirs
        if not is_same:
            differences.append(f"{op}{inputs} {attrs}: ours {ours}, theirs {theirs}")
    assert not differences, "\n".join(" ".join(each.split()) for each in differences)
