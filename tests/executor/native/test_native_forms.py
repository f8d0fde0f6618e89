"""Where an op's native form takes a call, it gives bit for bit what the kernel gives."""

import zlib
from contextlib import suppress

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.native.interpreter.programs import NATIVE
from graphdsl.executor.plan.compiling import compile_program
from graphdsl.executor.plan.programs import Program
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.strings import Strings, repack
from tests.executor.blocks.generated_calls import some_attrs, some_tensor
from tests.executor.blocks.test_every_rule import described, outcome, step_of

NODES, CALLS = 25, 30
DTYPES = [gd.float32, gd.float64, gd.int32, gd.int64, gd.uint8, gd.bool, gd.string]
FLOATS = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 255.9, 256, -1, 2**31, -(2**31), 2**63, np.inf, np.nan]
INTEGERS = [0, -1, 1, 255, 256, 2**31 - 1, -(2**31), 2**24 + 1, 2**63 - 1, -(2**63), 2**53 + 1]


def attrs_for(declared, rng):
    attrs = some_attrs(declared, rng)
    for name, spec in declared.attrs.items():
        if spec.item_type is DType and not spec.is_list:
            attrs[name] = pick(rng, [each for each in DTYPES if each in (spec.allowed or DTYPES)])
        elif name.endswith("_mask"):
            attrs[name] = int(rng.integers(8) & rng.integers(8) & pick(rng, [0, 7, 7]))
        elif name == "axis":
            attrs[name] = int(rng.integers(-3, 3))
        elif name == "squeeze_dims":
            attrs[name] = tuple(rng.integers(-2, 3, rng.integers(3)).tolist())
    return attrs


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def tensor_of(dtype, shape, rng):
    """Now and then with values at the limits, or as a view whose entries lie apart."""
    tensor = some_tensor(dtype, shape, rng)
    if dtype is not gd.string and dtype is not gd.bool and rng.random() < 0.25:
        edges = np.array(FLOATS if dtype.numpy.kind == "f" else INTEGERS)
        tensor = edges[rng.integers(len(edges), size=shape)].astype(dtype.numpy)
    return tensor[::-1] if shape and rng.random() < 0.2 else tensor


def inputs_for(step, rng):
    """The first has any shape. Others are like it, or have an entry for each of its axes."""
    dims = tuple(rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 5], pick(rng, [0, 1, 1, 2, 2, 3])).tolist())
    count, inputs = pick(rng, [len(dims), len(dims), 1, 2, 3]), []
    own = [dims, dims, dims, dims, (), dims[1:], tuple(pick(rng, [1, x]) for x in dims)]
    for name, place in step.signature.inputs.places.items():
        dtypes = step.signature.inputs.dtypes[place]
        for dtype in dtypes if isinstance(place, slice) else [dtypes]:
            shape = {
                "paddings": (len(dims), 2),
                **dict.fromkeys(["begin", "end", "strides", "size", "multiples", "dims"], (count,)),
                **dict.fromkeys(["start", "limit", "delta", "dim", "constant_values"], ()),
                "axis": pick(rng, [(), (), (1,), (2,)]),
                "reduction_indices": pick(rng, [(), (0,), (1,), (2,)]),
                "shape": (count,),
            }.get(name, pick(rng, own) if inputs else dims)
            if name == "perm" and rng.random() < 0.8:
                inputs.append(rng.permutation(len(dims)).astype(dtype.numpy))
            elif name in ("shape", "dims", "multiples", "paddings", "limit", "start"):
                sizes = rng.integers(-1, 5, shape)  # large ones would only fill the memory
                if name == "shape" and rng.random() < 0.5:
                    sizes = np.array([*rng.integers(-1, 4, rng.integers(2)), *dims])
                inputs.append(np.array(sizes).astype(dtype.numpy))
            else:
                inputs.append(tensor_of(dtype, shape, rng))
    if step.signature.op.name == "ScatterNd" and rng.random() < 0.5:
        kinds = step.signature.inputs.dtypes
        places = rng.integers(0, 5, (count, 1)).astype(kinds[0].numpy)
        inputs = [places, tensor_of(kinds[1], (count,), rng), np.array([4], kinds[2].numpy)]
    texts = [x for x in inputs if isinstance(x, Strings)]
    if len(texts) > 1 and rng.random() < 0.7:
        shared = iter(repack(texts))
        inputs = [next(shared) if isinstance(x, Strings) else x for x in inputs]
    return inputs


class DeclinedError(BaseException):
    pass


def decline(*_):
    raise DeclinedError


@pytest.mark.parametrize("name", [each for each in NATIVE if "List" not in each])
def test_a_native_form_agrees_with_its_kernel(name):
    rng, taken = np.random.default_rng(zlib.crc32(name.encode())), 0
    for _ in range(NODES):
        node = Node("node", name, (), attrs_for(declared_ops()[name], rng))
        with np.errstate(all="ignore"), suppress(errors.OpError):
            step = step_of(gd.Graph(), node)
            alone = step._replace(bound=step.bound._replace(kernel=decline))
            run = compile_program(Program(len(step.inputs), {}, [alone], list(step.outputs)))
            for _ in range(CALLS):
                inputs = inputs_for(step, rng)
                with suppress(DeclinedError):
                    found = described(run(*inputs))
                    assert found == outcome(step, inputs), (node.attrs, inputs)
                    taken += 1
    assert taken >= 5
