"""Each kind of feature, stored as TFDS stores it."""

import io
import json
import wave
import zlib

import numpy as np
import pytest
from PIL import Image

import graphdsl as gd
from tests.indexed_files import feature, members, repeated, tensor, write_tfds
from tests.records import example
from tests.support import fails

PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
RGB = PIXELS[..., :3]
MATRIX = np.array([[1, 2**32 - 1]], np.uint32)
TEXT = feature("Text", "text")


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return file.getvalue()


def wav(*samples):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(np.array(samples, "<i2").tobytes())
    return file.getvalue()


def shaped(name, kind, dtype, *dims, **content):
    return feature(name, kind, dtype=dtype, shape={"dimensions": dims}, **content)


def image(*dims, dtype="uint8"):
    return shaped("Image", "image", dtype, *dims)


def old(name, **content):
    return {"type": f"tensorflow_datasets.core.features.x.{name}", "content": content}


def lazy_audio(kind):
    return shaped("Audio", "audio", "int64", -1, lazyDecode=True, fileFormat=kind)


def listed(value):
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    if isinstance(value, gd.Dataset):
        return list(map(listed, value))
    return value.to_list() if isinstance(value, gd.RaggedValue) else np.asarray(value).tolist()


@pytest.fixture
def read(ops, tmp_path):
    def dataset(stored, values, **options):
        record = example(**{f"x{key}": each for key, each in values.items()}, other=[1])
        top = members(x=stored, other=tensor("int64"))
        top = old("FeaturesDict", x=stored) if "type" in stored else top
        folder = write_tfds(tmp_path / str(len(ops.graph.nodes)), top, {"train": [[record]]})
        return ops.data.from_tfds(folder, **options)

    return dataset


ZIPPED = {"/shape": [1, 2], "/value": [zlib.compress(MATRIX.tobytes())]}
RAGGED = {"/ragged_flat_values": [1, 2, 3], "/ragged_row_lengths_0": [2, 0, 1]}
KINDS = {
    "uint64": (tensor("uint64"), {"": [-1]}, "uint64[]", 2**64 - 1),
    "inner size": (tensor("int8", 2, -1), {"": [1, 2, 3, 4]}, "int8[2, ?]", [[1, 2], [3, 4]]),
    "absent int": (tensor("int8", optional=True), {}, "int8[]", -128),
    "absent float": (tensor("float16", optional=True), {}, "float16[]", -65504),
    "absent text": (tensor("string", optional=True), {}, "string[]", b""),
    "bytes": (tensor("bool", 2, encoding="bytes"), {"": [b"\1\0"]}, "bool[2]", [True, False]),
    "zlib": (tensor("uint32", -1, -1, encoding="zlib"), ZIPPED, "uint32[?, ?]", MATRIX.tolist()),
    "image": (image(-1, -1, 3), {"": [png(RGB)]}, "uint8[?, ?, 3]", RGB.tolist()),
    "grey and alpha": (
        image(2, 3, 2),
        {"": [png(PIXELS[..., :2])]},
        "uint8[2, 3, 2]",
        PIXELS[..., :2].tolist(),
    ),
    "float image": (
        image(2, 3, 1, dtype="float32"),
        {"": [png(PIXELS)]},
        "float32[2, 3, 1]",
        PIXELS.view(np.float32).tolist(),
    ),
    "video": (
        shaped("Video", "video", "uint8", -1, 2, 3, 3),
        {"": [png(RGB)] * 2},
        "uint8[?, 2, 3, 3]",
        [RGB.tolist()] * 2,
    ),
    "no images": (repeated(image(-1, -1, 3)), {}, "uint8[?, ?, ?, 3]", []),
    "wav": (lazy_audio("wav"), {"": [wav(-32768, 5)]}, "int64[?]", [-32768, 5]),
    "boxes": (
        repeated(feature("BBoxFeature", "boundingBox")),
        {"": [0.0, 0.0, 1.0, 1.0]},
        "float32[?, 4]",
        [[0, 0, 1, 1]],
    ),
    "ragged": (
        repeated(repeated(tensor("int32"))),
        RAGGED,
        "ragged int32[?, ?]",
        [[1, 2], [], [3]],
    ),
    "ragged images": (
        repeated(repeated(image(2, 3, 3))),
        {"/ragged_flat_values": [png(RGB)], "/ragged_row_lengths_0": [0, 1]},
        "ragged uint8[?, ?, 2, 3, 3]",
        [[], [RGB.tolist()]],
    ),
    "languages": (
        feature("X", "translation", variableLanguagesPerExample=True),
        {"/language": [b"de"], "/translation": [b"ja"]},
        "{'language': string[?], 'translation': string[?]}",
        {"language": [b"de"], "translation": [b"ja"]},
    ),
    "steps": (
        repeated(members(ids=repeated(tensor("int32"))), name="Dataset"),
        {f"/ids{key}": values for key, values in RAGGED.items()},
        "Dataset[{'ids': int32[?]}]",
        [{"ids": [1, 2]}, {"ids": []}, {"ids": [3]}],
    ),
    "old steps": (
        old("Dataset", feature=old("Tensor", shape=[2], dtype="float32"), length=None),
        {"": [1.0, 2.0]},
        "Dataset[float32[2]]",
        [[1, 2]],
    ),
    "old image": (
        old("Image", shape=[None, None, 3], dtype="uint8", encoding_format=None),
        {"": [png(RGB)]},
        "uint8[?, ?, 3]",
        RGB.tolist(),
    ),
    "message as text": (
        old("FeaturesDict")
        | {"proto_cls": "a.FeaturesDict", "content": json.dumps({"features": {"t": TEXT}})},
        {"/t": [b"a"]},
        "{'t': string[]}",
        {"t": b"a"},
    ),
    "json in a message": (
        feature("ClassLabel", "jsonFeature", json='{"num_classes": 3}'),
        {"": [2]},
        "int64[]",
        2,
    ),
}


@pytest.mark.parametrize(("stored", "values", "spec", "expected"), KINDS.values(), ids=KINDS)
def test_each_kind(read, stored, values, spec, expected):
    dataset = read(stored, values)
    assert str(dataset.element_spec["x"]) == spec
    assert [listed(each["x"]) for each in dataset] == [expected]


@pytest.mark.parametrize(("depth", "codes"), [(2, ["GD320"]), (3, [])])
def test_labels_state_their_count_to_the_checker(read, depth, codes):
    dataset = read(feature("ClassLabel", "classLabel", numClasses="3"), {"": [0]})
    ops = gd.Ops(dataset.graph)
    dataset.map(lambda row: ops.one_hot(row["x"], depth))
    assert [each.code for each in gd.check(dataset.graph).diagnostics] == codes


def test_features_may_be_left_out_or_undecoded(read):
    steps = repeated(members(a=image(2, 3, 3), b=feature("Odd", "jsonFeature", json="{}")))
    [row] = read(steps, {"/a": [b"raw"]}, select=["x/a"], skip_decoding=["x"])
    assert listed(row) == {"x": {"a": [b"raw"]}}
    with fails("UNIMPLEMENTED", "'x/b': graphdsl cannot read a 'Odd'; leave it out"):
        read(steps, {})


def test_an_unknown_name_is_refused(read):
    with fails("INVALID_ARGUMENT", "did you mean 'other'"):
        read(TEXT, {}, select=["others"])


def test_audio_files_other_than_wav_stay_bytes(read):
    assert next(iter(read(lazy_audio("mp3"), {"": [b"a"]}, skip_decoding=["x"])))["x"] == b"a"
    with fails("UNIMPLEMENTED", "only WAV; pass skip_decoding"):
        read(lazy_audio("mp3"), {"": [b"a"]})


def test_an_image_of_another_shape_is_an_error(read):
    with fails("INVALID_ARGUMENT", r"\[5, 5, 3\]"):
        list(read(image(5, 5, 3), {"": [png(RGB)]}))
