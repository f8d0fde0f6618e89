"""Errors call a component what the user calls it."""

import pickle
import re
from collections import namedtuple

import pytest

import graphdsl as gd
from graphdsl.ops_defs.families.datasets.components import COMPONENT_NAMES
from graphdsl.ops_defs.fingerprints import fingerprint
from tests.support import fails

Pair = namedtuple("Pair", "label words")
NESTS = {
    "element['words']": lambda label, words: {"words": words, "label": label},
    "element[1]['words']": lambda label, words: (label, {"words": words}),
    "element.words": Pair,
    "component 1": lambda label, words: (label, words),
}


def growing(ops, nested=NESTS["element['words']"]):
    return ops.data.range(1, 4).map(lambda n: nested(n, ops.range(n)))


@pytest.mark.parametrize("name", NESTS)
def test_a_batch_that_fails_while_it_runs(ops, name):
    batches = growing(ops, NESTS[name]).batch(2)
    graph = gd.Graph.from_bytes(ops.graph.to_bytes())
    for elements in (batches, gd.iterate(graph, batches.handle.name)):
        with fails("INVALID_ARGUMENT", re.escape(f"cannot batch {name}:")):
            list(elements)


def test_a_copy_keeps_the_names(ops):
    with fails("INVALID_ARGUMENT", r"cannot batch element\['words'\]"):
        list(pickle.loads(pickle.dumps(growing(ops).batch(2).auto_shard(2, 0))))


def rows(ops, **columns):
    return ops.data.from_tensors({"label": [1, 2], **columns})


def unequal_rows(ops):
    return ops.data.range(3, 4).map(lambda n: {"label": [1, 2], "words": ops.range(n)})


@pytest.mark.parametrize(
    "build",
    [
        lambda ops: list(growing(ops).padded_batch(3, {"label": [], "words": [2]})),
        lambda ops: list(unequal_rows(ops).unbatch()),
        lambda ops: list(unequal_rows(ops).rebatch(1)),
        lambda ops: rows(ops, words=[1, 2, 3]).padded_batch(2, {"label": [2], "words": [2]}),
        lambda ops: rows(ops, words=["a"]).padded_batch(2, padding_values=0),
        lambda ops: rows(ops, words=1).unbatch(),
        lambda ops: rows(ops, words=[1]).unbatch(),
        lambda ops: rows(ops, words=1).rebatch(2),
        lambda ops: ops.data.from_tensor_slices({"label": [1, 2], "words": [1]}),
        lambda ops: list(
            ops.data.from_generator(
                lambda: [{"label": [[1]], "words": "a"}],
                {"label": gd.RaggedSpec(gd.int32), "words": gd.TensorSpec(gd.int32)},
            )
        ),
    ],
)
def test_other_mistakes_in_a_component(ops, build):
    with pytest.raises(gd.errors.OpError, match=r"element\['words'\]"):
        build(ops)


def test_the_checker_names_it(ops):
    ops.data.from_tensor_slices(["a b", "c"]).map(lambda x: {"w": ops.strings.split(x)}).batch(2)
    (warning,) = gd.check(ops.graph).diagnostics
    assert "the size of element['w'] depends" in warning.message


@pytest.mark.parametrize("names", [(), 7, (b"a", b"\x1b[2J"), (1, 2)])
def test_the_names_are_no_part_of_a_state_and_odd_ones_are_ignored(ops, names):
    handle = growing(ops).batch(2).handle
    before = fingerprint(ops.graph, handle.name)
    handle.op.node.set_attr(COMPONENT_NAMES, names)
    assert fingerprint(ops.graph, handle.name) == before
    with fails("INVALID_ARGUMENT", "cannot batch component 1"):
        list(gd.iterate(ops.graph, handle.name))
