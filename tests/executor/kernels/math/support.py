"""Runs one op both ways: on constants, and on tensors of which the checker knows no shape."""

import numpy as np

import graphdsl as gd
from graphdsl.ops_defs.tensors import dtype_of, from_python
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
