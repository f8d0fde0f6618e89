"""Each mistake with values is found, and its corrected twin is left alone."""

import numpy as np
import pytest

import graphdsl as gd
from tests.support import findings

ONE_HOT, GATHER, OVERFLOW, SCALE, FRACTIONS = "GD320", "GD321", "GD322", "GD323", "GD324"


def lines(ops):
    return ops.data.from_text_lines("lines.txt")


def table(ops, default=-1):
    return ops.lookup.static_table(["ash", "elm", "oak"], [0, 1, 2], default=default)


def ids(ops, default=-1):
    return lines(ops).map(table(ops, default).lookup)


def hashes(ops, buckets):
    return lines(ops).map(lambda line: ops.strings.to_hash_bucket_fast(line, buckets))


def images(ops):
    return lines(ops).map(lambda line: ops.image.decode_jpeg(line, channels=3))


def floats(ops):
    return images(ops).map(lambda x: ops.image.convert_image_dtype(x, gd.float32))


def rows(ops, count):
    return lambda at: ops.gather(np.ones((count, 4), np.float32), at)


def hot(ops, depth):
    return lambda at: ops.one_hot(at, depth)


def to(ops, dtype):
    return lambda x: ops.cast(x, dtype)


def maybe(is_used, stage, dataset):
    return stage(dataset) if is_used else dataset


def crossed(ops, depth):
    def cross(line):
        row = ops.io.parse_features(line, {"a": gd.Fixed(gd.float32), "b": gd.Fixed(gd.float32)})
        a, b = (ops.math.bucketize(row[key], [0.0, 1.0]) for key in "ab")
        return ops.one_hot(a * 3 + b, depth)

    lines(ops).map(cross)


def filtered_words(ops, is_filtered):
    known = table(ops)
    words = maybe(is_filtered, lambda d: d.filter(lambda w: known.lookup(w) >= 0), lines(ops))
    words.map(lambda word: rows(ops, 3)(known.lookup(word)))


def padded_ids(ops, filler):
    words = lines(ops).map(lambda line: ops.strings.split(line))
    hashed = words.map(lambda each: ops.strings.to_hash_bucket_fast(each, 5))
    hashed.padded_batch(4, padding_values=np.int64(filler)).map(rows(ops, 5))


def ragged_ids(ops, count):
    hashed = lines(ops).batch(2).map(lambda batch: table(ops, 3).lookup(ops.strings.split(batch)))
    hashed.prefetch(1).map(lambda ragged: rows(ops, count)(ragged.to_tensor()))


def in_a_loop(ops, count):
    def repeat(at):
        return ops.while_loop(
            lambda n, _: n < 3, lambda n, x: (n + 1, x + rows(ops, count)(at)), [0, np.ones(4, "f")]
        )[1]

    hashes(ops, 5).map(repeat)


def raw_images(ops, added):
    pixels = lines(ops).map(lambda line: ops.reshape(ops.io.decode_raw(line, gd.uint8), [28, 28]))
    pixels.map(lambda x: x + added)


def augmented(ops, divisor):
    def change(x):
        x = ops.image.random_flip_left_right(ops.image.resize(x, [40, 40]))
        return ops.image.random_brightness(ops.image.random_crop(x, [32, 32, 3]), 0.1)

    floats(ops).map(change).batch(8).map(lambda x: x / divisor)


# The code, how to build the graph, and the argument of the wrong and of the right one.
TWINS = {
    "table": (ONE_HOT, lambda o, n: ids(o, 3).map(hot(o, n)), 3, 4),
    "hash": (ONE_HOT, lambda o, n: hashes(o, 10).shuffle(5).batch(2).map(hot(o, n)), 9, 10),
    "shifted": (ONE_HOT, lambda o, n: hashes(o, 10).map(lambda x: x + n).map(hot(o, 10)), 1, 0),
    "crossed buckets": (ONE_HOT, crossed, 8, 9),
    "remainder": (
        ONE_HOT,
        lambda o, n: hashes(o, 10**6).map(lambda x: x % 7777).map(hot(o, n)),
        7776,
        7777,
    ),
    "clipped length": (
        ONE_HOT,
        lambda o, n: lines(o).map(lambda s: o.one_hot(o.math.minimum(o.strings.length(s), 9), n)),
        9,
        10,
    ),
    "large constant": (
        ONE_HOT,
        lambda o, n: o.data.from_tensor_slices(np.arange(5000) // 500 + 1).map(hot(o, n)),
        10,
        11,
    ),
    "loose filter": (
        ONE_HOT,
        lambda o, n: o.data.range(9999).filter(lambda x: x < n).map(hot(o, 77)),
        78,
        77,
    ),
    "argmax": (ONE_HOT, lambda o, n: o.one_hot(o.math.argmax(o.random.uniform([8])), n), 7, 8),
    "integer draw": (GATHER, lambda o, n: rows(o, 5)(o.random.uniform([], 0, n, gd.int32)), 6, 5),
    "float draw": (
        GATHER,
        lambda o, n: rows(o, 5)(o.cast(o.random.uniform([]) * n, gd.int32)),
        6.0,
        5.0,
    ),
    "default": (GATHER, lambda o, n: ids(o, n).map(rows(o, 3)), -1, 0),
    "known words": (
        GATHER,
        lambda o, w: o.data.from_tensor_slices(["ash", w]).map(table(o).lookup).map(rows(o, 3)),
        "yew",
        "oak",
    ),
    "filtered ids": (
        GATHER,
        lambda o, f: maybe(f, lambda d: d.filter(lambda x: x != -1), ids(o)).map(rows(o, 3)),
        False,
        True,
    ),
    "filtered words": (GATHER, filtered_words, False, True),
    "select": (
        GATHER,
        lambda o, n: ids(o).map(lambda x: o.select(x < 0, np.int64(n), x)).map(rows(o, 3)),
        3,
        0,
    ),
    "branch": (
        GATHER,
        lambda o, n: ids(o).map(
            lambda x: o.cond(x >= n, lambda: rows(o, 3)(x), lambda: np.zeros(4, "f"))
        ),
        -1,
        0,
    ),
    "index": (GATHER, lambda o, n: hashes(o, n).map(lambda x: o.constant(np.ones(5))[x]), 6, 5),
    "take": (GATHER, lambda o, n: o.data.range(99).take(n).map(rows(o, 5)), 6, 5),
    "repeat": (GATHER, lambda o, n: o.data.range(6).repeat().take(n).map(rows(o, 5)), 9, 5),
    "padding": (GATHER, padded_ids, -1, 0),
    "ragged": (GATHER, ragged_ids, 3, 4),
    "loop": (GATHER, in_a_loop, 4, 5),
    "windows": (
        GATHER,
        lambda o, n: hashes(o, 5).window(2).flat_map(lambda w: w.batch(2)).map(rows(o, n)),
        4,
        5,
    ),
    "cast": (OVERFLOW, lambda o, t: hashes(o, 50_000).map(to(o, t)), gd.int16, gd.uint16),
    "negative cast": (OVERFLOW, lambda o, t: ids(o).map(to(o, t)), gd.uint8, gd.int8),
    "float16": (OVERFLOW, lambda o, n: hashes(o, n).map(to(o, gd.float16)), 10**5, 10**3),
    "brighter": (
        OVERFLOW,
        lambda o, t: images(o).map(to(o, t)).map(lambda x: x + 40),
        gd.uint8,
        gd.int16,
    ),
    "negative image": (OVERFLOW, lambda o, n: images(o).map(lambda x: n - x), 200, 255),
    "blend": (
        OVERFLOW,
        lambda o, t: images(o).map(to(o, t)).map(lambda x: x + o.image.flip_up_down(x)),
        gd.uint8,
        gd.int32,
    ),
    "never scaled": (
        SCALE,
        lambda o, n: floats(o).map(lambda x: x * n - [0.485, 0.456, 0.406]),
        255.0,
        1.0,
    ),
    "raw image": (OVERFLOW, raw_images, 9, 0),
    "no clip": (
        OVERFLOW,
        lambda o, n: images(o).map(
            lambda x: o.cast(o.math.minimum(o.cast(x, gd.float32) * 1.5, n), gd.uint8)
        ),
        256.0,
        255.0,
    ),
    "converted and divided": (SCALE, lambda o, n: floats(o).map(lambda x: x / n), 255.0, 0.25),
    "divided twice": (
        SCALE,
        lambda o, n: (o.placeholder(gd.float32, [None, 784]) / 255.0) * n,
        1 / 255,
        2.0,
    ),
    "augmented": (SCALE, augmented, 127.5, 0.5),
    "grey": (
        SCALE,
        lambda o, n: floats(o).map(lambda x: o.image.rgb_to_grayscale(x) / n),
        255.0,
        2.0,
    ),
    "mean": (
        SCALE,
        lambda o, m: floats(o).map(lambda x: x - m),
        [123.68, 116.78, 103.94],
        [0.485, 0.456, 0.406],
    ),
    "resized and converted": (
        SCALE,
        lambda o, n: images(o).map(
            lambda x: o.image.convert_image_dtype(o.image.resize(x, [8, 8]) / n, gd.uint8)
        ),
        1.0,
        255.0,
    ),
    "scaled and cast": (
        FRACTIONS,
        lambda o, n: floats(o).map(lambda x: o.cast(x * n, gd.uint8)),
        1.0,
        255.0,
    ),
    "draw and cast": (FRACTIONS, lambda o, n: o.cast(o.random.uniform([]) + n, gd.int32), 0.0, 0.5),
}
HARMLESS = {
    "difference with itself": lambda o: hashes(o, 1000).map(lambda x: o.cast(x - x, gd.uint8)),
    "related sides": lambda o: hashes(o, 1000).map(lambda x: o.one_hot(x - x // 10 * 10, 10)),
    "related columns": lambda o: o.data.from_tensor_slices(
        (np.uint8([1, 9]), np.uint8([0, 8]))
    ).map(lambda a, b: a - b),
    "take": lambda o: o.data.range(1000).take(10).map(hot(o, 10)),
    "enumerate": lambda o: lines(o).enumerate().map(lambda n, _: o.cast(n, gd.int32)),
    "one column": lambda o: o.data.from_tensor_slices([[0, 500], [1, 700]]).map(
        lambda row: o.one_hot(row[0], 2)
    ),
    "mask": lambda o: ids(o).batch(9).map(lambda x: rows(o, 3)(o.boolean_mask(x, x >= 0))),
    "indirect filter": lambda o: hashes(o, 100).filter(lambda x: x // 10 < 1).map(hot(o, 10)),
    "unknown words as zeros": lambda o: ids(o).map(hot(o, 3)),
    "image of labels": lambda o: images(o).map(lambda x: o.one_hot(o.cast(x - 1, gd.int32), 3)),
    "discarded overflow": lambda o: images(o).map(lambda x: o.select(x < 200, x + 50, x)),
    "rounded mask": lambda o: floats(o).map(lambda x: o.cast(o.math.round(x), gd.int32)),
    "noise": lambda o: floats(o).map(lambda x: x + o.random.uniform([3]) / 255.0),
    "counter": lambda o: rows(o, 3)(
        o.while_loop(lambda n: n > 2, lambda n: n - 1, [o.random.uniform([], 0, 9, gd.int32)])[0]
    ),
}


def codes(build, *arguments):
    ops = gd.Ops()
    build(ops, *arguments)
    return [code for code, _ in findings(ops.graph)]


@pytest.fixture(autouse=True)
def with_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lines.txt").write_text("ash\n")


@pytest.mark.parametrize("name", TWINS)
def test_only_the_wrong_twin_is_reported(name):
    code, build, wrong, right = TWINS[name]
    assert (codes(build, wrong), codes(build, right)) == ([code], [])


@pytest.mark.parametrize("name", HARMLESS)
def test_an_end_that_may_not_be_reached_is_no_finding(name):
    assert codes(HARMLESS[name]) == []


def test_a_finding_names_both_ends_and_the_fix(ops):
    labels = ops.with_name("labels").lookup.static_table(["a", "b"], [1, 2], default=1)
    ops.with_name("hot").one_hot(labels.lookup(ops.placeholder(gd.string)), 2)
    (found,) = gd.check(ops.graph).diagnostics
    assert (found.node, found.severity) == ("hot", "warning")
    assert "from labels" in found.message
    assert "reach 2, but the depth is 2" in found.message
    assert found.help == "make the depth 3, or subtract 1 from the ids"
    assert "holds values from 1 to 2" in found.notes.values()


def test_a_fed_tensor_may_be_anything(ops):
    drawn = ops.random.uniform([], 0, 9, gd.int32)
    picked = rows(ops, 3)(drawn)
    assert [each.code for each in gd.check(ops.graph, picked).diagnostics] == [GATHER]
    assert not gd.check(ops.graph, picked, drawn).diagnostics


def test_a_long_chain_needs_no_recursion(ops):
    total = ops.random.uniform([], 0, 2, gd.int32)
    for _ in range(1500):
        total = ops.identity(total)
    ops.one_hot(total, 1)
    assert [code for code, _ in findings(ops.graph)] == [ONE_HOT]
