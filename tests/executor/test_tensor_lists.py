import tracemalloc
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.executor.tensor_lists import ListKind, ListValue
from graphdsl.ops_defs.shapes import SCALAR

KIND = ListKind(gd.int32, SCALAR)
CHANGES = st.tuples(st.sampled_from(["push", "pop", "set", "extend"]), st.integers(0, 99))


@given(st.integers(0, 70), st.lists(st.tuples(st.integers(0, 99), CHANGES), max_size=30))
def test_no_version_ever_changes(length, steps):
    versions = [(ListValue.of(KIND, range(length)), list(range(length)))]
    for back, (change, number) in steps:
        value, model = versions[-1 - back % min(len(versions), 3)]
        if change == "pop" and model:
            versions.append((value.without_last(), model[:-1]))
        elif change == "set" and model:
            at = number % len(model)
            versions.append((value.replaced(at, -1), [*model[:at], -1, *model[at + 1 :]]))
        elif change == "extend":
            versions.append((value.extended(range(number)), [*model, *range(number)]))
        else:
            versions.append((value.pushed(number), [*model, number]))
    for value, model in versions:
        assert value.elements() == [value.at(at) for at in range(value.length)] == model


def test_versions_share_their_memory():
    versions = [ListValue.of(KIND, [None] * 200_000)]
    tracemalloc.start()
    for index in range(100):
        versions.append(versions[-1].pushed(0).replaced(index * 1000, 0))
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used < 200_000 * 8  # all hundred take less than one copy would


def test_threads_push_onto_one_list():
    shared = ListValue.of(KIND, range(40))

    def push_own(number):
        own = shared
        for _ in range(2000):
            own = own.pushed(number)
        return own.elements()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(push_own, range(4))) == [[*range(40), *[n] * 2000] for n in range(4)]
