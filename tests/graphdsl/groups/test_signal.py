import numpy as np
import pytest

import graphdsl as gd
from tests.peer import TensorFlowSession
from tests.support import assert_runs_on_blocks, evaluate, fails, plain

SOUND = np.random.default_rng(0).uniform(-1, 1, (2, 45))


def assert_close(found, expected, tolerance=1e-12):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max(initial=1))


@pytest.mark.parametrize("shape", [[5], [None], None])
def test_frames(ops, shape):
    x, frame = ops.placeholder(gd.int32, shape), ops.signal.frame
    frames = [frame(x, 2, 2), frame(x, 3, 2, True, 9), frame(x, 1, 3, True), frame(x, 7, 1)]
    assert plain(evaluate(frames, {x: [1, 2, 3, 4, 5]})) == [
        [[1, 2], [3, 4]],
        [[1, 2, 3], [3, 4, 5], [5, 9, 9]],
        [[1], [4]],
        [],
    ]


def test_frames_of_strings_along_another_axis(ops):
    frames = ops.signal.frame([["a"], ["b"]], 2, 1, pad_end=True, axis=0)
    assert plain(evaluate(frames)) == [[[b"a"], [b"b"]], [[b"b"], [b""]]]


def test_the_sizes_that_the_arguments_fix_are_known(ops):
    spectra = ops.signal.stft(ops.placeholder(gd.float32, [3, None]), 400, 160, pad_end=True)
    assert spectra.shape.dims == (3, None, 257)
    assert ops.signal.mfccs_from_log_mel_spectrograms(abs(spectra)).shape == spectra.shape
    assert ops.signal.inverse_stft(spectra, 400, 160).shape.dims == (3, None)


def test_windows(ops):
    signal = ops.signal
    for window, expected in [
        (signal.hann_window(8), np.hanning(9)[:-1]),
        (signal.hann_window(7), np.hanning(7)),
        (signal.hann_window(1), [1]),
        (signal.hamming_window(8, periodic=False), np.hamming(8)),
        (signal.kaiser_window(5, 3.0), np.kaiser(5, 3)),
    ]:
        assert_close(evaluate(window), expected, 1e-7)


def test_stft_is_the_transform_of_each_weighted_frame(ops):
    frames = np.lib.stride_tricks.sliding_window_view(SOUND, 6, 1)[:, ::4]
    expected = np.fft.rfft(frames * np.hanning(7)[:-1], 8)
    assert_close(evaluate(ops.signal.stft(SOUND, 6, 4)), expected)


def test_the_inverses_give_the_sound_back(ops):
    signal = ops.signal
    spectra = signal.stft(SOUND, 12, 5, window_fn="hamming")
    window = signal.inverse_stft_window_fn(5, signal.hamming_window)
    sounds = [signal.inverse_stft(spectra, 12, 5, window_fn=window)]
    for name, norm in [("vorbis", None), ("kaiser_bessel_derived", "ortho"), (None, None)]:
        sounds.append(signal.inverse_mdct(signal.mdct(SOUND, 8, name, norm=norm), name, norm))
    sounds += [signal.idct(signal.dct(SOUND, n, norm="ortho"), n, norm="ortho") for n in (2, 3, 4)]
    sounds += [signal.irfft(signal.rfft(SOUND), [45]), signal.ifftshift(signal.fftshift(SOUND))]
    for sound in evaluate(sounds):
        assert_close(sound[:, 12:30], SOUND[:, 12:30])


def test_overlap_and_add(ops):
    sums = [ops.signal.overlap_and_add([[1, 2, 3], [4, 5, 6]], step) for step in (2, 4)]
    assert plain(evaluate(sums)) == [[1, 2, 7, 5, 6], [1, 2, 3, 0, 4, 5, 6]]


@pytest.mark.parametrize("type", [1, 2, 3, 4])
def test_dct_is_a_sum_of_cosines(ops, type):
    n, k = np.ogrid[:9, :9]
    angles = {
        1: n * k / 8,
        2: (n + 0.5) * k / 9,
        3: n * (k + 0.5) / 9,
        4: (n + 0.5) * (k + 0.5) / 9,
    }
    cosines = 2 * np.cos(np.pi * angles[type])
    cosines[{1: [0, -1], 3: [0]}.get(type, [])] /= 2
    assert_close(evaluate(ops.signal.dct(SOUND, type, n=9)), SOUND[:, :9] @ cosines)


def test_mel_bands_share_out_the_frequencies_between_their_peaks(ops):
    weights = evaluate(ops.signal.linear_to_mel_weight_matrix(3, 9, 8000, 0.0, 4000.0))
    peaks = np.linspace(0, np.log1p(4000 / 700), 5)
    mels = np.log1p(np.arange(9) * 500 / 700)
    assert_close(weights.T, [np.interp(mels, peaks, row) for row in np.eye(5)[1:-1]], 1e-7)


@pytest.mark.parametrize(
    ("build", "match"),
    [
        (lambda s: s.frame(SOUND, 4, 0), "frame_step"),
        (lambda s: s.frame(SOUND, 4, 1, axis=2), "out of range"),
        (lambda s: s.stft(SOUND, 4, 1, window_fn="square"), "one of hann"),
        (lambda s: s.stft([1, 2], 2, 1), "floating"),
        (lambda s: s.overlap_and_add([1.0], 1), "rank 2"),
        (lambda s: s.dct(SOUND, 1, norm="ortho"), "the norm"),
        (lambda s: s.dct(SOUND, axis=0), "the last"),
        (lambda s: s.mdct(SOUND, 6), "multiple of 4"),
        (lambda s: s.linear_to_mel_weight_matrix(upper_edge_hertz=5000), "4000 Hz"),
    ],
)
def test_a_mistake_leaves_no_node(ops, build, match):
    before = ops.graph.to_bytes()
    with fails("INVALID_ARGUMENT", match):
        build(ops.signal)
    assert ops.graph.to_bytes() == before


def test_transforms_run_on_blocks(ops):
    def body(x):
        spectra = ops.signal.rfft(x, 16)
        return spectra, ops.signal.irfft(spectra), ops.signal.ifft(ops.signal.fft(spectra))

    frames = SOUND.astype("f4").reshape(10, 9)
    assert_runs_on_blocks(ops, body, [frames[:1], frames[1:7], frames[7:]])


# Each takes the group, a sound of shape [2, 45], and a function that may hide a size.
CALLS = [
    lambda s, x, n: s.frame(x, n(6), n(4), pad_end=True, pad_value=7),
    lambda s, x, n: s.frame(x, n(1), n(1), axis=0),
    lambda s, x, n: s.frame(x, n(50), n(3)),
    lambda s, x, n: s.stft(x, n(9), n(4)),
    lambda s, x, n: s.stft(x, n(12), n(5), n(10), s.hamming_window, pad_end=True),
    lambda s, x, n: s.stft(x, n(50), n(5), 50),
    lambda s, x, n: s.inverse_stft(s.stft(x, 12, 5), n(12), n(5)),
    lambda s, x, n: s.inverse_stft(s.stft(x, 8, 3), 8, 3, 6, s.inverse_stft_window_fn(n(3))),
    lambda s, x, n: s.overlap_and_add(x, n(7)),
    lambda s, x, n: s.irfft(s.rfft(x, [n(50)]), [n(61)]),
    lambda s, x, n: s.irfft(s.rfft(x)),
    lambda s, x, n: s.fftshift(x, -1),
    lambda s, x, n: s.mdct(x, n(8), pad_end=True),
    lambda s, x, n: s.inverse_mdct(s.mdct(x, 8, None), None, "ortho"),
    lambda s, x, n: s.mfccs_from_log_mel_spectrograms(x),
    lambda s, x, n: s.dct(x, 1),
    *[lambda s, x, n, type=type: s.dct(x, type, 50) for type in (2, 3, 4)],
    *[lambda s, x, n, type=type: s.idct(x, type, norm="ortho") for type in (2, 3, 4)],
    *[lambda s, x, n, size=size: s.hann_window(n(size), dtype=x.dtype) for size in (1, 2, 7)],
    lambda s, x, n: s.vorbis_window(n(6), x.dtype),
    lambda s, x, n: s.kaiser_window(7, 4.0, x.dtype),
    lambda s, x, n: s.kaiser_bessel_derived_window(8, dtype=x.dtype),
    lambda s, x, n: s.linear_to_mel_weight_matrix(40, n(257), n(16000), 80.0, 7600.0, x.dtype),
]


@pytest.mark.peer
@pytest.mark.parametrize("shape", [[2, 45], [None, None], None])
@pytest.mark.parametrize(("dtype", "tolerance"), [(gd.float32, 3e-5), (gd.float64, 1e-7)])
def test_results_are_tensorflows_and_it_runs_our_graph(ops, shape, dtype, tolerance):
    tf = pytest.importorskip("tensorflow")
    x, zero = ops.placeholder(dtype, shape), ops.placeholder(gd.int32, [])
    feeds = {x: SOUND.astype(dtype.numpy), zero: 0}
    ours = [call(ops.signal, x, int if shape == [2, 45] else lambda n: zero + n) for call in CALLS]
    theirs = TensorFlowSession(ops.graph).run(ours, feeds)
    for call, here, there in zip(CALLS, evaluate(ours, feeds), theirs, strict=True):
        expected = call(tf.signal, tf.constant(feeds[x]), int).numpy()
        for found in (here, there):
            assert found.dtype == expected.dtype
            assert_close(found, expected, tolerance)
