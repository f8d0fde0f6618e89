import numpy as np
import pytest

from benchmarks.worker import measure_loader

# The ids, segment ids and positions of one row.
_ROW = np.array([[[5, 6, 7, 0]], [[1, 1, 2, 0]], [[0, 1, 0, 0]]], np.int32)
_IMAGES = np.tile(np.eye(3, dtype=np.float32)[:, None, None], (1, 4, 4, 1))
_LABELS = np.arange(3)
_EXPECTED = {"packing": _ROW, "imagenet": (_IMAGES, _LABELS)}


@pytest.mark.parametrize(
    ("job", "batch", "is_equal"),
    [
        pytest.param("packing", np.int32([[[7, 5, 6, 0]], [[1, 2, 2, 0]], [[0, 0, 1, 0]]]), True),
        pytest.param("packing", (_ROW[0] + 1, *_ROW[1:]), False, id="other-tokens"),
        pytest.param("packing", (*_ROW[:2], _ROW[2] * 0), False, id="no-positions"),
        pytest.param("packing", _ROW[..., :3], False, id="shorter-rows"),
        pytest.param("imagenet", (_IMAGES[::-1], _LABELS[::-1]), True, id="shuffled"),
        pytest.param("imagenet", (_IMAGES, _LABELS[::-1]), False, id="other-labels"),
        pytest.param("imagenet", (_IMAGES * 255, _LABELS), False, id="not-normalised"),
        pytest.param("imagenet", (_IMAGES.astype(np.uint8), _LABELS), False, id="bytes"),
    ],
)
def test_loaders_may_differ_only_in_order(job, batch, is_equal):
    ours, theirs = (measure_loader([each], job, True) for each in (_EXPECTED[job], batch))
    assert (ours["checksum"] == theirs["checksum"]) == is_equal
