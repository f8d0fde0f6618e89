"""No rewrite changes an element or an error, in random pipelines.

Until its last stage, an element is a number, a vector of any length, and a string.
"""

import random
import re
from functools import partial
from itertools import islice

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.tuning import portion
from graphdsl.ops_defs import nest
from tests.records import example, write_records
from tests.support import PLAINEST, assert_within, fails, inferred_ranges

WORDS = [b"", b"a", b"Bee", b"7", b"-12", b"a b", b"one two  three", b"3 4", b"\xff\0"]
# Where two bad records are equal, a message names one or both, as the blocks happen to fall.
PLACES = re.compile(r"(?<=Example)V2: .*(?=: wanted a serialized)|(?<=CSV): .*?line \d+(?=:)")
LIMIT = 400  # outcomes, since a pipeline may repeat


def tunings(rng):
    yield gd.Tuning(strict_rules=True)
    size = rng.choice([2, 3, 7, 64])
    yield gd.Tuning(block_size=size, always_threads=True, cores=3, strict_rules=True)
    yield gd.Tuning(
        block_size=rng.choice([1, 5, 16, 5000]),
        block_bytes=rng.choice([1, 100, 1000, 1 << 22]),
        whole_blocks=rng.random() < 0.6,
        folding=rng.random() < 0.5,
        threads=rng.random() < 0.5,
    )


class Pipeline:
    def __init__(self, seed, folder):
        self.rng = random.Random(seed)
        self.ops = gd.Ops()
        self.folder = folder
        self.table = self.ops.lookup.static_table(WORDS[:5], [4, 0, 9, 2, 5], -1)
        self.files = 0

    def pick(self, choices, *arguments):
        return self.rng.choice(choices)(self, *arguments)

    def number(self, low=2, high=9):
        return self.rng.randint(low, high)

    def rows(self):
        count = self.rng.choice([0, 1, 9, 40, 90, 90])
        numbers = [self.number(-5, 60) for _ in range(count)]
        return [(x, self.rng.choice(WORDS)) for x in numbers]

    def paths(self, write):
        """A few files, of which some are cut."""
        paths = []
        for _ in range(self.number(1, 3)):
            self.files += 1
            path = self.folder / f"{self.files}.data"
            write(path, self.rows())
            if self.rng.random() < 0.2:
                path.write_bytes(path.read_bytes()[: -self.number()])
            paths.append(str(path))
        return paths

    def read(self, paths, source):
        """The files one after another, or in turns."""
        if self.rng.random() < 0.5:
            return source(self.ops.constant(paths))
        names = self.ops.data.from_tensor_slices(paths)
        return names.interleave(source, self.number(1, 3), self.number(1, 4))

    def whole(self, x, s):
        return x, self.ops.range(x % 4), s

    def build(self):
        dataset = self.pick(SOURCES)
        for _ in range(self.number(0, 4)):
            dataset = self.pick(STAGES, dataset)
        dataset = self.pick(ENDINGS, dataset)
        return dataset.prefetch() if self.rng.random() < 0.3 else dataset


def from_range(p):
    return p.ops.data.range(-3, p.number(0, 120)).map(
        lambda x: p.whole(x, p.ops.strings.as_string(x))
    )


def from_memory(p):
    numbers, words = zip(*p.rows(), (1, b"a"), strict=True)
    return p.ops.data.from_tensor_slices((np.array(numbers), list(words))).map(p.whole)


def from_examples(p):
    compression = p.rng.choice(["", "GZIP"])

    def write(path, rows):
        records = [example(x=[x], v=list(range(x % 5)), s=[s] if s else []) for x, s in rows]
        spoilt = [each if p.rng.random() < 0.97 else each[:-1] for each in records]
        write_records(path, spoilt, compression)

    def parse(records):
        specs = {
            "x": gd.Fixed(gd.int64),
            "v": gd.Ragged(gd.int64),
            "s": gd.Fixed(gd.string, default="none"),
        }
        return tuple(p.ops.io.parse_features(records, specs).values())

    source = partial(p.ops.data.from_tfrecords, compression_type=compression)
    records = p.read(p.paths(write), source)
    if p.rng.random() < 0.5:
        return records.map(parse)
    return records.batch(p.number()).map(parse).unbatch()


def from_lines(p):
    def write(path, rows):
        path.write_bytes(b"".join(b"%s,%s\n" % (b"%d" % x if x else b"?", s) for x, s in rows))

    lines = p.read(p.paths(write), p.ops.data.from_text_lines)
    return lines.map(lambda line: p.whole(*p.ops.io.decode_csv(line, [np.array([0]), ["-"]])))


SOURCES = [from_range, from_memory, from_examples, from_lines]


def asserted(p, x, v, s):
    check = p.ops.assert_that(p.ops.math.not_equal(x % 11, p.number()), [x])
    return p.ops.with_control_dependencies([check]).identity(x), v, s


def branched(p, x, v, s):
    taken = p.ops.math.equal(x % p.number(2, 3), 0)
    return p.ops.cond(taken, lambda: p.pick(MAPS, x, v, s), lambda: p.pick(SIMPLE_MAPS, x, v, s))


def looped(p, x, v, s):
    _, total = p.ops.while_loop(lambda i, t: i < x % 3, lambda i, t: (i + 1, t + i), (x * 0, x))
    return total, v, s


def tokens(p, x, v, s):
    return x, p.table.lookup(p.ops.strings.split(p.ops.strings.lower(s))), s


SIMPLE_MAPS = [
    lambda p, x, v, s: (x * p.number() - 7, v + x, s),
    lambda p, x, v, s: (x // (x % p.number(5, 20)), v, s),  # fails for some
    lambda p, x, v, s: (x + p.ops.gather(v, p.number(0, 1)), v, s),  # and so does this
    lambda p, x, v, s: (p.ops.strings.to_number(s, gd.int64), v, s),  # and this
    lambda p, x, v, s: (x + p.table.lookup(s), v, s),
    lambda p, x, v, s: (p.ops.math.reduce_sum(v) + x, v[1:], s),
    lambda p, x, v, s: (x, p.ops.concat([v, [x]], 0), p.ops.strings.join([s, s], " ")),
    lambda p, x, v, s: (x, p.ops.boolean_mask(v, v % 2 > 0), p.ops.strings.substr(s, 0, 3)),
    lambda p, x, v, s: (p.ops.strings.to_hash_bucket_fast(s, 50), p.ops.stack([x, x + 1]), s),
    lambda p, x, v, s: (p.ops.size(v, out_type=gd.int64), p.ops.unique(v // 2)[0], s),
    lambda p, x, v, s: (x, p.ops.math.unsorted_segment_sum(v, v % 3, p.number(2, 3)), s),
    lambda p, x, v, s: (x, v[: p.number(0, 3)] * v[-2:], p.ops.constant("same")),
    lambda p, x, v, s: (x, p.ops.select(v > x % 3, v, -v), p.ops.strings.upper(s)),
    lambda p, x, v, s: (x + p.ops.random.uniform([], 0, 9, gd.int64, seed=p.number()), v, s),
    lambda p, x, v, s: (x, p.ops.random.shuffle(v, seed=p.number()), s),
    asserted,
    tokens,
]
MAPS = [*SIMPLE_MAPS, branched, branched, looped]


def mapped(p, dataset):
    def function(*element):
        for _ in range(p.number(1, 3)):
            element = p.pick(MAPS, *element)
        x, v, s = element
        return x, p.ops.placeholder_with_default(v, [None]), s

    return dataset.map(function, p.rng.choice([None, gd.AUTOTUNE]))


def interleaved(p, dataset):
    def inner(x, v, s):
        return mapped(p, p.ops.data.from_tensor_slices(v).map(lambda y: p.whole(x + y, s)))

    return dataset.interleave(inner, p.number(1, 4), p.number(1, 3))


def mapped_in_batches(p, dataset):
    batches = dataset.padded_batch(p.number())
    return batches.map(lambda x, v, s: (x + 99 // (x % 23), v * 2, s)).unbatch()


STAGES = [
    *[mapped] * 5,
    interleaved,
    lambda p, d: d.flat_map(
        lambda x, v, s: p.ops.data.from_tensor_slices(v).map(lambda y: p.whole(y, s))
    ),
    mapped_in_batches,
    lambda p, d: d.filter(lambda x, v, s: x % p.number() > 0),
    lambda p, d: d.filter(lambda x, v, s: p.pick(MAPS, x, v, s)[0] % 3 > 0),
    lambda p, d: d.shuffle(p.rng.choice([2, 10, 200]), seed=p.number()),
    lambda p, d: d.take(p.number(0, 70)),
    lambda p, d: d.skip(p.number(0, 20)),
    lambda p, d: d.shard(3, p.number(0, 2)),
    lambda p, d: d.repeat(2),
    lambda p, d: d.take_while(lambda x, v, s: 50 // (x % 37) > 1),
    lambda p, d: d.ignore_errors(),
    lambda p, d: d.prefetch(),
    lambda p, d: mapped(p, d).concatenate(mapped(p, p.pick(SOURCES))),
    lambda p, d: p.ops.data.zip(d, p.pick(SOURCES)).map(lambda a, b: (a[0] + b[0], a[1], b[2])),
]
ENDINGS = [
    lambda p, d: d,
    lambda p, d: d.batch(p.number(1, 3)),  # which fails where the vectors differ in length
    lambda p, d: d.map(lambda x, v, s: (x, s)).batch(p.number(), p.rng.random() < 0.5),
    lambda p, d: d.padded_batch(p.number()),
    lambda p, d: d.ragged_batch(p.number()),
    lambda p, d: d.map(lambda x, v, s: p.ops.ragged.range(v % 5)).batch(p.number()),
    lambda p, d: d.map(lambda x, v, s: p.ops.sparse.from_dense(v)).batch(p.number()),
    lambda p, d: d.padded_batch(p.number()).map(lambda x, v, s: p.ops.strings.split(s)),
    lambda p, d: d.bucket_by_sequence_length(lambda x, v, s: p.ops.size(v), [1, 3], [2, 3, 4]),
]


def described(value):
    if isinstance(value, gd.RaggedValue):
        return described(value.values), described(value.row_splits)
    if isinstance(value, gd.SparseValue):
        return [described(each) for each in (value.indices, value.values, value.dense_shape)]
    return value if isinstance(value, bytes) else (str(value.dtype), value.shape, value.tolist())


def outcomes(seed, folder, tuning):
    """Each element, or the error in its place. The plainest run is held to the inferred ranges."""
    dataset = Pipeline(seed, folder).build()
    ranges = inferred_ranges(dataset.graph)(dataset.handle).held if tuning is PLAINEST else None
    iterator = iter(dataset.with_options(tuning))
    while True:
        try:
            components = nest.flatten(next(iterator))
            for inferred, value in zip(ranges or (), components, strict=False):
                assert_within(inferred, value)
            yield [described(each) for each in components]
        except StopIteration:
            return
        except gd.errors.OpError as error:
            yield error.code, PLACES.sub("", str(error))


def assert_tunings_agree(seed, folder):
    expected = list(islice(outcomes(seed, folder, PLAINEST), LIMIT))
    for tuning in tunings(random.Random(seed)):
        assert list(islice(outcomes(seed, folder, tuning), LIMIT)) == expected, (seed, tuning)
    return expected


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_rewrites_change_no_element_and_no_error(first, tmp_path):
    runs = [assert_tunings_agree(seed, tmp_path) for seed in range(first, first + 20)]
    assert sum({list, tuple} == set(map(type, run)) for run in runs) >= 3  # elements and errors


@pytest.mark.parametrize("size", ["block_size", "block_bytes"])
def test_a_block_cannot_be_empty(size):
    with fails("INVALID_ARGUMENT", "above 0"):
        gd.Tuning(**{size: 0})


@pytest.mark.parametrize("limit", [5000, 16_384, 16_384 - 37])
@pytest.mark.parametrize("fitting", [1100, 4095, 4096])
def test_a_portion_leaves_whole_batches_and_fills_half_a_block(limit, fitting):
    given = portion(limit, fitting)
    assert fitting // 2 <= given <= fitting
    assert (limit - given) % 256 == 0
