"""A builder refuses a huge shape or count at once, and leaves the graph as it was."""

import numpy as np
import pytest

import graphdsl as gd

HUGE = 10**15


def parsed(ops, *spec):
    return ops.io.parse_features(b"", {"a": gd.Fixed(*spec)})


@pytest.mark.parametrize(
    "build",
    [
        lambda ops, x: ops.unstack(x),
        lambda ops, x: list(x),
        lambda ops, x: parsed(ops, gd.int64, [HUGE], 0),
        lambda ops, x: parsed(ops, gd.string, [HUGE], ""),
        lambda ops, x: parsed(ops, gd.float32, [2**62, 4], 0.0),
        lambda ops, x: ops.constant(range(HUGE)),
        lambda ops, x: ops.identity(np.broadcast_to(1, [HUGE])),
        lambda ops, x: ops.data.from_tensor_slices(np.broadcast_to(1, [HUGE])),
        lambda ops, x: ops.ragged.placeholder(gd.int64, HUGE),
    ],
)
def test_builders(ops, build):
    x = ops.placeholder(gd.int64, [HUGE])
    with pytest.raises(gd.errors.OpError, match=r"test_huge_requests\.py:\d+"):
        build(ops, x)
    assert len(ops.graph.nodes) == 1


def test_a_huge_rank_is_left_unknown(ops):
    paddings = ops.placeholder(gd.int64, [HUGE, 2])
    assert ops.pad(ops.placeholder(gd.int64), paddings).shape.rank is None


def test_shards(tmp_path):
    with pytest.raises(gd.errors.ResourceExhaustedError, match="shards"):
        gd.write_records(tmp_path / "a", [b"a"], shards=HUGE)
