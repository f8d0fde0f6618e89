from collections import namedtuple

from graphdsl.ops_defs import nest
from tests.support import fails

Pair = namedtuple("Pair", "second first")
NEST = {"b": [1, (2,)], "a": Pair(3, 4)}


def test_keys_are_sorted_and_fields_are_not():
    assert nest.flatten(NEST) == [3, 4, 1, 2]


def test_packing_keeps_kinds_and_the_order_of_keys():
    packed = nest.pack(NEST, "wxyz")
    assert repr(packed) == repr({"b": ["y", ("z",)], "a": Pair("w", "x")})


def test_leaves_of_the_model_take_whole_lists():
    assert nest.flatten_like({"a": 0, "b": 0}, {"b": [1, 2], "a": 3}, "it") == [3, [1, 2]]


def test_another_structure_is_refused():
    with fails("INVALID_ARGUMENT", "the element"):
        nest.flatten_like({"a": 0}, {"b": 0}, "the element")
