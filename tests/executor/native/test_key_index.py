import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdsl.executor.native.key_index import IntIndex, StringIndex, claim_buckets
from graphdsl.ops_defs.strings import Strings

INTEGERS = st.integers(-20, 20) | st.sampled_from([-(2**63), 2**63 - 1, 2**32])
STRINGS = st.builds(
    lambda length, end: b"\0" * length + end,
    st.sampled_from([0, 1, 7, 8, 14, 15, 16, 17, 70]),
    st.sampled_from([b"", b"\0", b"a", b"b", b"ab"]),
)


def arguments(index, keys):
    return Strings.of(keys).spans if isinstance(index, StringIndex) else [np.array(keys, np.int64)]


def keys_of(index):
    keys = index.keys()
    return Strings(*keys).items() if isinstance(index, StringIndex) else keys.tolist()


def follow_a_dict(index, steps):
    slots = {}
    for action, keys in steps:
        result = getattr(index, action)(*arguments(index, keys))
        if action == "insert":
            assert result.tolist() == [slots.setdefault(key, len(slots)) for key in keys]
        elif action == "find":
            assert result.tolist() == [slots.get(key, -1) for key in keys]
        else:
            beside, kept = list(slots), slots.keys() - set(keys)
            for source, target in zip(*result, strict=True):
                beside[target] = beside[source]
            slots = {key: slot for slot, key in enumerate(beside[: len(index)])}
            assert slots.keys() == kept
        assert len(index) == len(slots)
        assert keys_of(index) == list(slots)
        assert index.find(*arguments(index, list(slots))).tolist() == list(slots.values())


@pytest.mark.parametrize(("kind", "keys"), [(IntIndex, INTEGERS), (StringIndex, STRINGS)])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(data=st.data())
def test_an_index_behaves_like_a_dict(kind, keys, data):
    step = st.tuples(st.sampled_from(["insert", "find", "remove"]), st.lists(keys, max_size=30))
    follow_a_dict(kind(data.draw(st.integers(0, 40))), data.draw(st.lists(step, max_size=12)))


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        pytest.param(IntIndex, lambda n: n << 40, id="integers"),
        pytest.param(StringIndex, lambda n: b"%d," % n * (1 + n % 6), id="strings"),
    ],
)
def test_large_batches_grow_and_shrink_it(kind, key):
    rng = np.random.default_rng(1)
    actions = ["insert", "insert", "remove", "find"] * 3
    draws = rng.integers(0, 30_000, (len(actions), 10_000)).tolist()
    follow_a_dict(kind(), [(a, list(map(key, ns))) for a, ns in zip(actions, draws, strict=True)])


@pytest.mark.parametrize(
    ("kind", "key"), [(IntIndex, lambda n: n), (StringIndex, lambda n: b"%d" % n)]
)
def test_keys_with_equal_hashes_stay_apart(kind, key):
    # Among this many keys, some ten pairs share the 32 bits that a cell keeps.
    numbers = np.unique(np.random.default_rng(2).integers(0, 2**50, 300_000))
    index = kind()
    slots = index.insert(*arguments(index, list(map(key, numbers.tolist()))))
    assert np.array_equal(slots, np.arange(len(numbers)))


def test_a_span_outside_its_buffer_is_refused():
    index = StringIndex()
    with pytest.raises(ValueError, match="outside"):
        index.insert(np.zeros(3, np.uint8), np.array([0, 0]), np.array([1, 4]))
    assert len(index) == 0


def test_buckets_are_claimed_at_growing_distances():
    is_taken = np.zeros(8, np.uint8)
    assert claim_buckets(is_taken, np.full(8, 10, np.uint64)).tolist() == [2, 3, 5, 0, 4, 1, 7, 6]
    with pytest.raises(ValueError, match="every bucket"):
        claim_buckets(is_taken, np.zeros(1, np.uint64))
    with pytest.raises(ValueError, match="power of 2"):
        claim_buckets(np.zeros(6, np.uint8), np.zeros(1, np.uint64))
