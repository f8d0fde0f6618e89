import numpy as np
import pytest

import graphdsl as gd
from tests.support import outcomes

CHANNELS = np.float32([123.7, 116.3, 103.5])
CHAINS = {
    "normalise": lambda ops, x, y: (ops.cast(x, gd.float32) - CHANNELS) / (CHANNELS / 2),
    "reversed": lambda ops, x, y: 3.0 / (1.0 - ops.cast(x, gd.float32)) * y,
    "to-bytes": lambda ops, x, y: ops.cast(
        ops.math.clip_by_value(ops.cast(x, gd.float32) * 1.7 - 9.0, 0.0, 255.0), gd.uint8
    ),
    "nan": lambda ops, x, y: ops.math.minimum(
        ops.math.maximum(0.0 / ops.cast(x % 3, gd.float32), y), 9.0
    ),
    "rows": lambda ops, x, y: (
        -ops.math.square(ops.cast(x, gd.float32) + np.float32([[[1]], [[2]]] * 15))
    ),
    "gaps": lambda ops, x, y: ops.cast(x, gd.float32) * np.ones((30, 1, 3), np.float32) + y,
    "grows": lambda ops, x, y: ops.cast(x, gd.float32) * np.ones((2, 1, 1, 1), np.float32) + y,
    "misfit": lambda ops, x, y: (
        ops.cast(x, gd.float32) * 2.0 + ops.fill([ops.cast(y, gd.int32)], y)
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_gives_the_bits_and_errors_of_its_ops(ops, name, capsys):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 31, 3), np.uint8)
    dataset = ops.data.from_tensor_slices((pixels, np.arange(20, dtype=np.float32) % 5))
    dataset = dataset.map(lambda x, y: CHAINS[name](ops, x, y))

    def found(**tuning):
        iterator = iter(
            dataset.map(lambda x: ops.bitcast(x, gd.uint8)).with_options(gd.Tuning(**tuning))
        )
        return list(outcomes(map(np.ndarray.tobytes, iterator)))

    assert found(strict_rules=True) == found(whole_blocks=False) == found(fuse=False)
    dataset.explain()
    assert "entrywise ops fused" in capsys.readouterr().out
