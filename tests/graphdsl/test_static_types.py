"""What mypy says of a user's program."""

import re
from pathlib import Path

import pytest

api = pytest.importorskip("mypy.api")

ROOT = Path(__file__).parents[2]

# A line that ends in a comment holds a mistake, which mypy must report under that code.
PROGRAM = """\
import graphdsl as gd

ops = gd.Ops()
word = ops.constant("tea")
count = ops.placeholder(gd.int32, [])
price = ops.placeholder(gd.float32, [])
queue = ops.io.fifo_queue([gd.int32], capacity=8)
fine: gd.Operand[gd.TFloat32] = ops.math.sqrt(price * ops.cast(count, gd.float32) + 1)
words = ops.ragged.constant([["a"], []], gd.string)
lengths: gd.RaggedOperand[gd.TInt64] = ops.cast(ops.strings.length(words), gd.int64)
longer: gd.RaggedOperand[gd.TInt64] = ops.math.maximum(1, lengths)
ops.concat([[[0], [0]], ops.gather(lengths, [1, 0]), ops.math.reduce_sum(lengths, 1, True)], 1)

ops.transpose(words)  # arg-type
ops.math.abs(lengths).to_dense()  # attr-defined
ops.gather(ops.operand("x"), ops.operand("y")).flat_values  # attr-defined
ops.math.sqrt(word)  # type-var
word * 2  # operator
-word  # misc
count + price  # operator
ops.strings.lower(count)  # arg-type
ops.io.decode_base64(price)  # arg-type
ops.io.queue_dequeue_many(queue, price)  # arg-type
ops.io.fifo_queue([gd.int32], capacty=8)  # call-arg
ops.io.fifo_queue([gd.int32], capacity="8")  # arg-type
ops.io.queue_dequeue_many(queue)  # call-arg
ops.data.range(5).batch()  # call-arg
ops.io.fifo_que([gd.int32])  # attr-defined
gd.Sesion(ops.graph)  # attr-defined
wrong: gd.Operand[gd.TString] = price < 1  # assignment
"""

PIPELINES = """\
from typing import Annotated, Any, NamedTuple, TypedDict

import graphdsl as gd

ops = gd.Ops()
gd.write_records("reviews", [{"text": "fine tea", "stars": 4, "tags": ["a"], "price/usd": 2.5}])


class Review(NamedTuple):
    text: gd.Operand[gd.TString]
    stars: gd.Operand[gd.TInt64]
    tags: gd.SparseOperand[gd.TString]
    price: Annotated[gd.Operand[gd.TFloat32], "price/usd"]


class Row(TypedDict):
    text: gd.Operand[gd.TString]
    stars: gd.Operand[gd.TInt64]


def doubled(number: gd.Operand[gd.TInt64]) -> gd.Operand[gd.TInt64]:
    return number * 2


def first_two(dataset: gd.Dataset) -> gd.Dataset:
    return dataset.take(2)


def label_of(features: dict[str, Any]) -> Any:
    return features["stars"]


records = ops.data.from_tfrecords("reviews")
reviews = records.map(lambda record: ops.io.parse_features(record, Review))
rows = records.batch(2).map(lambda batch: ops.io.parse_features(batch, Row))
pairs = reviews.map(lambda review: (review.text, review.stars))
dicts = records.map(lambda record: ops.io.parse_features(record, {"stars": gd.Fixed(gd.int64)}))
numbers = ops.data.range(3)

# Dicts, Python values and datasets of no stated type take any callback.
dicts.map(lambda row: row["stars"] * 2).map(doubled)
dicts.map(label_of).filter(lambda stars: True)
reviews.map(lambda review: {"a": review.text, "b": review.stars}).map(lambda row: row["b"] * 2)
pairs.map(lambda text, stars: ({"a": text, "b": stars}, 1)).map(lambda row, one: -row["b"])
first_two(pairs).map(lambda text, stars: stars).map(doubled)
first_two(reviews).filter(lambda review: review.stars > 0)
gd.Dataset.zip(numbers, numbers, numbers).map(lambda a, b, c: a + b + c)
gd.Dataset.zip({"a": numbers}).map(lambda row: row["a"])
numbers.window(2).flat_map(lambda window: window.batch(2))
"""

# Each line has a wrong and a right word in `<wrong|right>`, and the code that mypy gives the first.
TWINS = """\
reviews.map(lambda review: review.<starts|stars>)  # attr-defined
reviews.map(lambda review: review.<text|stars> * 2)  # operator
reviews.map(lambda review: ops.math.sqrt(review.<text|price>))  # type-var
reviews.map(lambda review: ops.strings.as_string(review.stars) + review.<stars|text>)  # operator
reviews.map(lambda review: review.price <+ review.stars|+ 1>)  # operator
reviews.map(lambda review: review.<text|tags>.to_dense())  # attr-defined
reviews.shuffle(9).repeat(2).batch(2).prefetch().map(lambda batch: batch.<txt|text>)  # attr-defined
reviews.filter(lambda review: review.<text|stars> > 3)  # operator
reviews.map(lambda review: review.<text|stars>).map(doubled)  # arg-type
rows.map(lambda row: row["<star|stars>"])  # typeddict-item
rows.map(lambda row: row["<text|stars>"] - 1)  # operator
rows.take_while(lambda row: ops.math.reduce_all(row["<score|stars>"] > 0))  # typeddict-item
pairs.map(lambda text, stars: <text|stars> / 5)  # operator
pairs.map(lambda text, stars<, weight|>: text)  # arg-type
records.map(lambda record: <record|ops.strings.length(record)> % 2)  # operator
records.enumerate().map(lambda index, record: <record|index> // 2)  # operator
numbers.zip(reviews).map(lambda number, review: review.<prize|price>)  # attr-defined
numbers.flat_map(lambda _: reviews).map(lambda review: review.<tag|tags>)  # attr-defined
numbers.interleave(lambda _: rows, 2).map(lambda row: row["<test|text>"])  # typeddict-item
numbers.map(lambda number: ops.io.decode_base64(<number|"dGVh">))  # arg-type
first_two(rows).as_record(Row).map(lambda row: row["<name|text>"])  # typeddict-item
reviews.get_single_element().<rating|stars>  # attr-defined
stars: gd.Dataset[gd.Operand[gd.TInt64]] = <records|numbers>  # assignment
"""


def twins(side):
    return re.sub(r"<([^<>|]*)\|([^<>|]*)>", rf"\{side}", TWINS)


def reported(program):
    """The line and the code of each error."""
    report, *_ = api.run(
        ["--strict", "--config-file=", "--follow-imports=silent", "--command", program]
    )
    found = re.findall(r"^<string>:(\d+): error: .*\[([a-z-]+)\]$", report, re.MULTILINE)
    return [(int(line), code) for line, code in found]


def marked(program):
    lines = enumerate(program.splitlines(), 1)
    return [(number, line.split("  # ")[1]) for number, line in lines if "  # " in line]


def test_each_mistake_is_reported_and_nothing_else(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert reported(PROGRAM) == marked(PROGRAM)


def test_each_wrong_line_of_a_pipeline_is_reported_and_no_right_one(monkeypatch):
    monkeypatch.chdir(ROOT)
    right = re.sub(r"  # .*", "", twins(2)).replace("stars: gd.Dataset", "fine: gd.Dataset")
    program = PIPELINES + right + twins(1)
    found, wanted = reported(program), marked(program)
    assert len(wanted) == len(TWINS.splitlines())
    assert set(wanted) <= set(found)
    assert {line for line, _ in found} == {line for line, _ in wanted}


def test_the_right_lines_build(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(PIPELINES + twins(2), names)
    assert list(names["pairs"]) == [(b"fine tea", 4)]
