import numpy as np
import pytest

from graphdsl.ops_defs import string_buffers


@pytest.mark.parametrize("container", [list, lambda items: np.array(items[::-1], object)[::-1]])
@pytest.mark.parametrize(
    "items",
    [
        pytest.param([], id="none"),
        pytest.param([b"", b""], id="empty"),
        pytest.param([b"a", b"long" * 100, b"b", b"longer" * 100], id="outgrows-the-guess"),
        pytest.param([bytes(range(size)) for size in range(20)], id="every-short-length"),
        pytest.param([b"%d" % n for n in range(1000)], id="distinct"),
    ],
)
def test_items_survive_a_round_trip(container, items):
    data, offsets = string_buffers.pack(container(items))
    assert data.tobytes() == b"".join(items)
    assert string_buffers.unpack(data, offsets[:-1], offsets[1:]).tolist() == items


@pytest.mark.parametrize("items", [[b"a" * 99, "b"], np.array([b"a", "b"], object)])
def test_only_bytes_are_packed(items):
    with pytest.raises(TypeError, match="found str"):
        string_buffers.pack(items)
