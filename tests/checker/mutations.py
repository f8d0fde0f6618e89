"""Edits that change one thing in a graph, below the builders and so without their checks."""

from collections import defaultdict
from functools import cache

import attrs
import numpy as np

import graphdsl as gd
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.ir import Constant, FunctionRef, UnsetAttr
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import from_python, to_python

DTYPES = [gd.int32, gd.int64, gd.float32, gd.float64, gd.bool, gd.string]
DEVICES = ["/device:CPU:0", "/device:CPU:1", "/cpu:2", "/job:localhost", "/device:CPU", "cpu"]
ODD_VALUES = [
    *(0, -1, 2**62, 0.5, float("nan"), True, b"", b"\xff(", (), (1,), (b"loc:@",)),
    *(gd.variant, gd.resource, (gd.variant,), Shape(None), Shape([2**40, 2**40]), (Shape([]),)),
    FunctionRef("lost"),
]


def mutated(graph, random, edits):
    """A copy of the graph after one of the edits, or None if that one does not apply."""
    copy = gd.Graph.from_bytes(graph.to_bytes())
    for function in copy.functions.values():
        function.stored = b""  # so that `to_bytes` writes the edit
    bodies = [copy.nodes, *(function.nodes for function in copy.functions.values())]
    node, body = random.choice([(node, body) for body in bodies for node in body] or [(None, [])])
    if node is None or not random.choice(edits)(random, copy, body, node):
        return None
    return copy


def filled(random, dtype, dims):
    """Small values, which most ops take."""
    choices = {gd.string: [b"1", b"2 3"], gd.bool: [False, True]}.get(dtype, [0, 1, 2])
    values = [random.choice(choices) for _ in range(int(np.prod(dims)))]
    return np.array(values, dtype.numpy).reshape(dims)


def _other_dims(random, dims, sizes):
    dims = list(dims)
    at = random.randrange(len(dims) + 1)
    dims[at : at + random.randrange(2)] = random.choices(sizes, k=random.choice([0, 1, 1]))
    return dims


def _other_constant(random, constant):
    if constant.dtype not in DTYPES or constant.shape.size not in range(1000):
        return constant
    value = np.array(to_python(constant.value), constant.dtype.numpy)
    if value.size and value.dtype.kind == "i" and random.random() < 0.6:
        value.flat[random.randrange(value.size)] = random.choice([-2, -1, 0, 1, 2, 3, 5])
    else:
        dims = _other_dims(random, value.shape, [0, 1, 1, 2, 2, 3, 5])
        value = np.resize(value, dims) if value.size else filled(random, constant.dtype, dims)
    return Constant.of(from_python(value, constant.dtype))


def _other_value(random, graph, value):
    """A value of the same kind."""
    match value:
        case bool():
            return not value
        case int():
            return random.choice([-2, -1, 0, 1, value + 1])
        case bytes():
            return random.choice([b"", b"x", b"ab"])
        case DType():
            return random.choice(DTYPES)
        case Shape():
            return Shape(_other_dims(random, value.dims or (), [None, 1, 2, 3, 5]))
        case Constant():
            return _other_constant(random, value)
        case FunctionRef():
            return FunctionRef(random.choice([value.name, *graph.functions]))
        case (_, *_):
            at = random.randrange(len(value))
            other = _other_value(random, graph, value[at])
            middle = random.choice([(other,), (other,), (), (value[at], other)])
            return value[:at] + middle + value[at + 1 :]
    return value


def change_attr(random, graph, body, node):
    names = sorted(name for name in node.attrs if not name.startswith(("_", "metadata", "config")))
    if names:
        name = "value" if node.op == "Const" and "value" in names else random.choice(names)
        node.set_attr(name, _other_value(random, graph, node.attrs[name]))
    return bool(names)


def change_dtype(random, graph, body, node):
    """Swaps a dtype in a node and in the sources that it reads, so that their edges still fit."""
    old, new = random.sample(DTYPES, 2)
    read = {name.partition(":")[0] for name in node.inputs}
    changed = False
    for each in [node, *(n for n in body if n.name in read and n.op in ("Const", "Placeholder"))]:
        for name, value in each.attrs.items():
            if isinstance(value, Constant) and value.dtype is old and value.shape.size in range(99):
                tensor = from_python(filled(random, new, value.shape.dims), new)
                each.set_attr(name, Constant.of(tensor))
            elif isinstance(value, tuple) and old in value:
                each.set_attr(name, tuple(new if item is old else item for item in value))
            elif value is old:
                each.set_attr(name, new)
        changed = changed or bool(each.edited_attrs)
    return changed


def change_input(random, graph, body, node):
    if node.inputs:
        inputs = list(node.inputs)
        others = [name for each in body for name in each.inputs if not name.startswith("^")]
        inputs[random.randrange(len(inputs))] = random.choice(others or inputs)
        node.inputs = tuple(inputs)
    return bool(node.inputs)


@cache
def _ops_by_inputs():
    found = defaultdict(list)
    for name, op in sorted(declared_ops().items()):
        found[op.family, len(op.inputs)].append(name)
    return found


def change_op(random, graph, body, node):
    if op := declared_ops().get(node.op):
        node.op = random.choice(_ops_by_inputs()[op.family, len(op.inputs)])
    return op is not None


def change_device(random, graph, body, node):
    for each in (node, random.choice(body)):
        each.device = random.choice(DEVICES)
    if random.random() < 0.5:
        random.choice(body).set_attr("_class", (f"loc:@{node.name}".encode(),))
    return True


def odd_attr(random, graph, body, node):
    name = random.choice([*sorted(node.attrs), "_class", "_output_shapes", "shared_name"])
    node.attrs, node.stored = {**node.attrs, name: random.choice(ODD_VALUES)}, b""
    if random.random() < 0.3:
        del node.attrs[name]
    return True


def unset_attr(random, graph, body, node):
    node.set_attr(random.choice([*sorted(node.attrs), "T"]), UnsetAttr(random.choice(["", "T"])))
    return True


def odd_inputs(random, graph, body, node):
    name = random.choice(body).name
    extra = random.choice([(), (name,), (f"^{name}",), (f"{name}:7",), (f"{name}:x:y",), ("",)])
    at = random.randrange(len(node.inputs) + 1)
    node.inputs = node.inputs[:at] + extra + node.inputs[at + random.randrange(2) :]
    return True


def odd_op(random, graph, body, node):
    node.op = random.choice(random.choice([sorted(declared_ops()), ["Custom", *graph.functions]]))
    return True


def odd_name(random, graph, body, node):
    node.name = random.choice([random.choice(body).name, "", "a:0", "graphdsl_init"])
    return True


def odd_function(random, graph, body, node):
    if not graph.functions:
        return False
    function = random.choice(list(graph.functions.values()))
    field = random.choice(["arguments", "results", "returns", "control_returns", "nodes"])
    value = getattr(function, field)
    if field == "returns":
        value = {name: random.choice([*value.values(), "lost"]) for name in value}
    elif field == "control_returns":
        value = (node.name,)
    elif field == "nodes":
        value = random.choice([value[1:], [*value, attrs.evolve(node)]])
    else:
        retyped = tuple(each._replace(dtype=random.choice(DTYPES)) for each in value)
        value = random.choice([value[1:], value[::-1], value + value[:1], retyped])
    setattr(function, field, value)
    return True


# Slips after which a graph may well run, and damage after which few do.
SLIPS = [change_attr, change_attr, change_attr, change_dtype, change_input, change_op]
DAMAGE = [change_device, odd_attr, unset_attr, odd_inputs, odd_op, odd_name, odd_function]
