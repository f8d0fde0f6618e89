import io
import itertools
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import graphdsl as gd
from tests.images import assert_as_tensorflow, picture, png_file, run_op, saved
from tests.support import assert_runs_on_blocks, evaluate, fails

RGB, GREY, RGBA = picture(), picture(channels=1), picture(channels=4)
FRAMES = np.stack([np.roll(RGB // 64 * 64, 3 * shift, 1) for shift in range(3)])
JPEGS = {
    "plain": saved(RGB, "JPEG"),
    "full-colour": saved(RGB, "JPEG", subsampling=0),
    "wide-colour": saved(RGB, "JPEG", subsampling=1),
    "progressive": saved(RGB, "JPEG", progressive=True),
    "restarts": saved(RGB, "JPEG", restart_marker_rows=1),
    "stored-as-rgb": saved(RGB, "JPEG", keep_rgb=True),
    "grey": saved(GREY, "JPEG"),
    "cmyk": saved(RGB, "JPEG", "CMYK"),
    "cmyk-rare-sampling": saved(RGB, "JPEG", "CMYK", subsampling=2),
}
JPEG = JPEGS["plain"]
TALL_JPEG = saved(picture(160, 90), "JPEG", quality=90)
FILES = {
    "JPEG": JPEG,
    "PNG": saved(RGB, "PNG"),
    "GIF": saved(FRAMES, "GIF"),
    "BMP": saved(RGB, "BMP"),
    "WebP": saved(RGB, "WEBP", lossless=True),
}


def by_pillow(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def with_stray_bytes(file, marker):
    at = file.rindex(marker)
    return file[:at] + b"stray bytes, and more of them" + file[at:]


@pytest.mark.parametrize("kind", JPEGS)
def test_a_jpeg_of_any_kind_has_the_pixels_that_pillow_finds(kind):
    file, wanted = JPEGS[kind], by_pillow(JPEGS[kind]).astype(int)
    exact = run_op("DecodeJpeg", file, channels=3, dct_method="INTEGER_ACCURATE")
    assert abs(exact - wanted).max() <= ("cmyk" in kind)
    assert 0 < abs(run_op("DecodeJpeg", file, channels=3) - wanted).mean() < 1.5


def test_jpeg_shapes(ops):
    assert run_op("DecodeJpeg", JPEGS["grey"]).shape == (37, 45, 1)
    assert run_op("DecodeJpeg", JPEG, channels=1, ratio=4).shape == (10, 12, 1)
    assert evaluate(ops.image.extract_jpeg_shape(JPEGS["cmyk"])).tolist() == [37, 45, 4]


@pytest.mark.parametrize("kind", ["plain", "progressive"])
@pytest.mark.parametrize("marker", [b"\xff\xdb", b"\xff\xda", b"\xff\xd9"])
def test_stray_bytes_before_a_marker_change_nothing(kind, marker):
    found = run_op("DecodeJpeg", with_stray_bytes(JPEGS[kind], marker) + b"trailer")
    np.testing.assert_array_equal(found, run_op("DecodeJpeg", JPEGS[kind]))


def test_stray_bytes_hide_no_failure_after_them():
    file = JPEGS["progressive"]
    last = file.rindex(b"\xff\xda")
    broken = with_stray_bytes(file[:last], b"\xff\xda") + b"\xff\xae" + file[last + 2 :]
    with fails("INVALID_ARGUMENT", "cut or damaged"):
        run_op("DecodeJpeg", broken)


@pytest.mark.parametrize("kind", JPEGS)
def test_a_crop_is_a_slice_of_the_whole(ops, kind):
    window = ops.placeholder(gd.int32, [4])
    crop = ops.image.decode_and_crop_jpeg(JPEGS[kind], window)
    whole = run_op("DecodeJpeg", JPEGS[kind])
    with gd.Session(ops.graph) as session:
        for bottom in range(1, 38):
            top = bottom // 3
            found = session.run(crop, {window: [top, 5, bottom - top, 31]})
            np.testing.assert_array_equal(found, whole[top:bottom, 5:36])
        with fails("INVALID_ARGUMENT", "37 high and 45 wide"):
            session.run(crop, {window: [30, 0, 8, 1]})


def test_a_cut_jpeg_is_kept_only_on_request():
    whole, cut = run_op("DecodeJpeg", TALL_JPEG), TALL_JPEG[: len(TALL_JPEG) * 6 // 10]
    recovered = run_op("DecodeJpeg", cut, try_recover_truncated=True)
    assert (recovered[:70] == whole[:70]).all() and (recovered[110:] == 128).all()
    partial = run_op("DecodeJpeg", cut, acceptable_fraction=0.4)
    assert (partial[:70] == whole[:70]).all() and not partial[96:].any()
    with fails("INVALID_ARGUMENT", "of its 160 rows"):
        run_op("DecodeJpeg", cut, acceptable_fraction=0.7)
    with fails("INVALID_ARGUMENT", "try_recover_truncated"):
        run_op("DecodeAndCropJpeg", cut, [0, 0, 8, 8])
    with fails("INVALID_ARGUMENT", "premature end"):
        run_op("DecodeJpeg", cut + b"\xff\xd9")


@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_is_cut_anywhere_is_an_error(ops, kind):
    contents, file = ops.placeholder(gd.string, []), FILES[kind]
    image = ops.image.decode_image(contents)
    with gd.Session(ops.graph) as session:
        for size in [*range(40), *range(40, len(file), 97), len(file) - 2]:
            with fails("INVALID_ARGUMENT", "cut or damaged|wanted an image file"):
                session.run(image, {contents: file[:size]})


def test_a_png_with_a_changed_byte_or_too_few_rows_is_an_error():
    file = FILES["PNG"]
    with fails("INVALID_ARGUMENT", "checksum"):
        run_op("DecodePng", file[:200] + bytes([file[200] ^ 1]) + file[201:])
    with fails("INVALID_ARGUMENT", "its rows take"):
        run_op("DecodePng", png_file(RGB, 8, 2, size=(38, 45)))


def claiming_too_much():
    frame, gif, bmp = JPEG.index(b"\xff\xc0"), saved(FRAMES[0], "GIF"), FILES["BMP"]
    at, webp = gif.index(b",\0\0\0\0"), saved(FRAMES, "WEBP")
    yield JPEG[: frame + 5] + b"\xf0\0\xf0\0" + JPEG[frame + 9 :]
    yield png_file(RGB, 8, 2, size=(100_000, 100_000))
    yield gif[: at + 5] + b"\xff" * 4 + gif[at + 9 :]
    yield bmp[:18] + b"\0\0\1\0" * 2 + bmp[26:]
    yield webp[:24] + b"\xff\x7f\0" * 2 + webp[30:]


@pytest.mark.parametrize("file", list(claiming_too_much()), ids=FILES)
def test_a_huge_size_is_refused_by_the_header(file):
    with fails("INVALID_ARGUMENT", "but the limit is 536,870,911"):
        run_op("DecodeImage", file)


def test_the_limit_counts_the_channels_that_are_asked_for():
    with fails("INVALID_ARGUMENT", "20000 x 20000 x 4 values"):
        run_op("DecodePng", png_file(GREY, 8, 0, size=(20_000, 20_000)), channels=4)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color", "samples"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_a_png_of_16_bits_keeps_them(color, samples, interlaced):
    deep = np.random.default_rng(0).integers(1 << 16, size=(9, 11, samples), dtype=np.uint16)
    file = png_file(deep, 16, color, interlaced=interlaced)
    np.testing.assert_array_equal(run_op("DecodePng", file, dtype=gd.uint16), deep)
    np.testing.assert_array_equal(run_op("DecodePng", file), deep >> 8)


def test_png_transparency_becomes_alpha():
    indices = np.array([[[0], [1], [2]]])
    file = png_file(indices, 2, 3, PLTE=bytes(range(9)), tRNS=b"\x00\x80")
    assert run_op("DecodePng", file).tolist() == [[[0, 1, 2, 0], [3, 4, 5, 128], [6, 7, 8, 255]]]
    assert run_op("DecodePng", file, channels=3).shape == (1, 3, 3)
    grey = png_file(indices, 2, 0, tRNS=b"\0\1")
    assert run_op("DecodePng", grey, channels=4)[0, :, 2:].tolist() == [
        [0, 255],
        [85, 0],
        [170, 255],
    ]


@pytest.mark.parametrize("kind", ["PNG", "BMP", "WebP"])
def test_lossless_files_give_their_pixels_back(kind):
    found = run_op("DecodeImage", FILES[kind], expand_animations=False)
    np.testing.assert_array_equal(found, RGB)


@pytest.mark.parametrize("file", [FILES["GIF"], saved(FRAMES, "WEBP", lossless=True)], ids=len)
def test_animations(file):
    np.testing.assert_array_equal(run_op("DecodeImage", file)[..., :3], FRAMES)
    first = run_op("DecodeImage", file, expand_animations=False)
    np.testing.assert_array_equal(first[..., :3], FRAMES[0])
    with fails("INVALID_ARGUMENT", "3 frames"):
        run_op("DecodeJpeg", file)


def test_a_decoder_goes_by_the_content():
    for kind in ("PNG", "WebP"):
        np.testing.assert_array_equal(run_op("DecodeJpeg", FILES[kind], channels=3), RGB)
    with fails("INVALID_ARGUMENT", "found a BMP; decode_image"):
        run_op("DecodePng", FILES["BMP"])
    with fails("INVALID_ARGUMENT", "starts with b'<html>'"):
        run_op("DecodeImage", b"<html>")


def test_floats_run_from_0_to_1():
    for kind in ("PNG", "BMP"):
        found = run_op("DecodeImage", FILES[kind], dtype=gd.float32)
        np.testing.assert_allclose(found, RGB / 255, 1e-6)


@pytest.mark.parametrize("channels", [0, 1, 4])
def test_small_pngs_are_decoded_together(ops, channels):
    files = [saved(picture(8, 7, seed=seed), "PNG") for seed in range(5)]
    assert_runs_on_blocks(ops, lambda file: ops.image.decode_png(file, channels), files)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_encode_png_loses_nothing(ops, dtype, channels):
    images = np.stack([picture(6, 5, channels, seed) for seed in (1, 2)]).astype(dtype) * 201
    files = ops.image.encode_png(images)
    again = ops.image.decode_png(files[1], dtype=ops.constant(images).dtype)
    np.testing.assert_array_equal(evaluate(again), images[1])


def test_encode_jpeg(ops):
    file = evaluate(ops.image.encode_jpeg(RGB, quality=98, x_density=72, xmp_metadata="<x/>"))
    image = Image.open(io.BytesIO(file))
    assert (image.info["dpi"], image.info["xmp"]) == ((72, 300), b"<x/>")
    assert abs(np.asarray(image) - RGB.astype(int)).mean() < 6
    with fails("INVALID_ARGUMENT", "1 or 3 channels"):
        ops.image.encode_jpeg(RGBA)
    with fails("INVALID_ARGUMENT", "from 0 to 100"):
        ops.image.encode_jpeg_variable_quality(RGB, 101)


def test_building_a_decoder_loads_no_codec():
    program = (
        "import sys, graphdsl; graphdsl.Ops().image.decode_image(b'');"
        "sys.exit('PIL' in sys.modules or 'simplejpeg' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.peer
@pytest.mark.parametrize("kind", JPEGS)
def test_jpegs_equal_tensorflows(kind):
    file = with_stray_bytes(JPEGS[kind], b"\xff\xdb")
    assert_as_tensorflow("ExtractJpegShape", file)
    for channels in (0, 1, 3, 4):
        assert_as_tensorflow("DecodeJpeg", file, channels=channels)
    assert_as_tensorflow("DecodeJpeg", file, fancy_upscaling=False)
    assert_as_tensorflow("DecodeJpeg", file, dct_method="INTEGER_ACCURATE")
    for ratio in (4, 8) if "rare" in kind else (2, 4, 8):
        assert_as_tensorflow("DecodeJpeg", file, ratio=ratio)


@pytest.mark.peer
@pytest.mark.parametrize("share", [0.3, 0.55, 0.9])
def test_the_rows_of_a_cut_jpeg_equal_tensorflows(share):
    cut = TALL_JPEG[: int(len(TALL_JPEG) * share)]
    assert_as_tensorflow("DecodeJpeg", cut, acceptable_fraction=0.4)


@pytest.mark.peer
@pytest.mark.parametrize(
    ("color", "samples", "bits"),
    [(0, 1, 1), (0, 1, 4), (0, 1, 8), (0, 1, 16), (3, 1, 2), (3, 1, 8)]
    + [(*each, bits) for each in ((2, 3), (4, 2), (6, 4)) for bits in (8, 16)],
)
def test_pngs_equal_tensorflows(color, samples, bits):
    rng = np.random.default_rng(bits)
    stored = rng.integers(1 << bits, size=(9, 5, samples))
    palette = {"PLTE": rng.bytes(3 << bits)} if color == 3 else {}
    clear = rng.bytes(3) if color == 3 else stored[0, 0].astype(">u2").tobytes()
    extras = [{}, {"tRNS": clear}, *([{"sRGB": b"\0"}] if bits < 16 else [])]
    for number, extra in enumerate(extras):
        chunks = extra | palette if "sRGB" in extra else palette | extra
        file = png_file(stored, bits, color, interlaced=number == 1, **chunks)
        for channels, dtype in itertools.product((0, 1, 3, 4), (gd.uint8, gd.uint16, gd.float32)):
            assert_as_tensorflow("DecodeImage", file, channels=channels, dtype=dtype)


@pytest.mark.peer
@pytest.mark.parametrize(
    "file",
    [
        *FILES.values(),
        saved(FRAMES, "GIF", transparency=3, disposal=2, interlace=True),
        saved(GREY, "BMP"),
        saved(RGBA, "BMP"),
        saved(RGB, "BMP", "1"),
        saved(RGB, "WEBP"),
        saved(RGBA, "WEBP"),
        # Only with alpha, since TensorFlow writes past its buffer for an animation without.
        saved(np.stack([RGBA, RGBA[::-1]]), "WEBP"),
    ],
    ids=len,
)
def test_every_kind_equals_tensorflows(file):
    for channels, expands in itertools.product((0, 1, 3, 4), (False, True)):
        assert_as_tensorflow("DecodeImage", file, channels=channels, expand_animations=expands)
    assert_as_tensorflow("DecodeImage", file, dtype=gd.uint16)
    assert_as_tensorflow("DecodeGif", file)


@pytest.mark.peer
def test_encoded_files_equal_tensorflows():
    settings = [
        {},
        {"quality": 0, "chroma_downsampling": False},
        {"progressive": True, "density_unit": "cm", "x_density": 7},
        {"optimize_size": True, "xmp_metadata": "<x/>"},
    ]
    for image, attrs in itertools.product((RGB, GREY, RGB[:0]), settings):
        assert_as_tensorflow("EncodeJpeg", image, **attrs)
    assert_as_tensorflow("EncodeJpegVariableQuality", RGB, 40)
    for image in (
        RGB,
        GREY,
        RGBA * np.uint16(251),
        picture(120, 130),
        RGB[:0],
        RGB[:1],
        RGB[:, :1],
    ):
        for compression in (-1, 1, 9):
            assert_as_tensorflow("EncodePng", image, compression=compression)


@pytest.mark.parametrize(
    ("data", "fix"), [("pets/my cat.JPEG", "call ops.io.read_file"), ("<html>", "convert it")]
)
def test_a_name_in_place_of_a_file_is_told_from_a_foreign_file(ops, data, fix):
    with fails("INVALID_ARGUMENT", fix):
        evaluate(ops.image.decode_image(data))
