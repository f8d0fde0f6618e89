import numpy as np
import pytest

from tests.support import assert_runs_on_blocks, evaluate, fails


@pytest.mark.parametrize("power", [1, 2])
def test_a_tone_shows_in_its_frequency_and_its_neighbours(ops, power):
    tone = np.float32([np.cos(np.arange(19) * np.pi / 2), np.zeros(19)]).T
    found = evaluate(ops.audio.audio_spectrogram(tone, 8, 4, magnitude_squared=power == 2))
    expected = np.array([[[0, 1, 2, 1, 0]] * 3, np.zeros((3, 5))]) ** power
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_short_sound_has_no_frames(ops):
    assert evaluate(ops.audio.audio_spectrogram([[0.0]], 5, 1)).shape == (1, 0, 5)


def test_mfccs_are_tensorflows(ops):
    ramp = np.arange(1, 514, dtype="f4").reshape(1, 1, -1)
    found = evaluate(ops.audio.mfcc(ramp, 22050, dct_coefficient_count=3))
    np.testing.assert_allclose(found, [[[29.1397, -6.41569, -0.61903]]], atol=1e-4)


def test_a_limit_above_the_highest_frequency_is_an_error(ops):
    with fails("INVALID_ARGUMENT", "ends at 2000 Hz"):
        evaluate(ops.audio.mfcc(np.ones((1, 1, 65), "f4"), 4000))
    with fails("INVALID_ARGUMENT", "only 8"):
        ops.audio.mfcc(np.ones((1, 1, 65), "f4"), 8000, filterbank_channel_count=8)


def test_mfccs_run_on_blocks(ops):
    spectra = list(np.random.default_rng(0).random((3, 2, 5, 65), "f4"))
    assert_runs_on_blocks(ops, lambda x: ops.audio.mfcc(x, 8000), spectra)
