import numpy as np
import pytest

import graphdsl as gd
from tests.support import add, outcomes


@pytest.mark.parametrize("scale", [1, 1e25, 1e-25, 0])
@pytest.mark.parametrize("as_magnitudes", [False, True])
@pytest.mark.parametrize(
    "paddings", [[[0, 0], [0, 12]], [[0, 0], [0, 40]], [[0, 0], [2, 10]], [[1, 0], [0, 12]], None]
)
def test_joined_spectra_give_the_bits_of_their_ops(ops, paddings, as_magnitudes, scale, capsys):
    frames = np.random.default_rng(0).normal(size=(3, 19, 20)).astype(np.float32) * scale

    def spectra(x):
        padded = x if paddings is None else ops.pad(x, paddings)
        found = add(ops, "RFFT", padded, np.int32([16 if paddings is None else 32])).output
        return add(ops, "ComplexAbs", found).output if as_magnitudes else found

    dataset = ops.data.from_tensor_slices(frames).map(spectra)

    def found(**tuning):
        return [each.tobytes() for each in dataset.with_options(gd.Tuning(**tuning))]

    assert found(whole_blocks=False) == found(strict_rules=True) == found(fuse=False)
    first = np.pad(frames[0], paddings or 0).astype(np.float64)
    wanted = np.fft.rfft(first, 16 if paddings is None else 32)
    wanted = abs(wanted) if as_magnitudes else wanted
    np.testing.assert_allclose(next(iter(dataset)), wanted, atol=1e-5 * scale)
    dataset.explain()
    assert ("spectra fused" in capsys.readouterr().out) == (as_magnitudes or paddings is not None)


@pytest.mark.parametrize("amount", [-1, 3])
def test_too_little_padding_is_still_an_error(ops, amount):
    def spectra(n):
        padded = ops.pad(ops.fill([20], ops.cast(n, gd.float32)), [[0, n]])
        return add(ops, "RFFT", padded, np.int32([32])).output

    dataset = ops.data.from_tensor_slices([amount]).map(spectra)
    by_element = dataset.with_options(gd.Tuning(whole_blocks=False))
    assert list(outcomes(iter(by_element))) == ["INVALID_ARGUMENT"]
