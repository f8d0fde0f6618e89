import pickle
from typing import Annotated, Any, NamedTuple, TypedDict

import pytest

import graphdsl as gd
from tests.support import fails, plain

Text, Int = gd.Operand[gd.TString], gd.Operand[gd.TInt64]


class Review(NamedTuple):
    text: Annotated[Text, "review/text"]
    stars: Annotated[Int, gd.Fixed(gd.int64, default=3)]
    point: Annotated[gd.Operand[gd.TFloat32], gd.Fixed(gd.float32, [2])]
    words: gd.RaggedOperand[gd.TInt64]
    tags: gd.SparseOperand[gd.TString]


class Label(TypedDict):
    stars: Int


class Nested(NamedTuple):
    label: Label
    other: Any


@pytest.fixture
def records(ops, tmp_path):
    first = {"review/text": "tea", "stars": 5, "point": [1.0, 2.0], "words": [7, 8], "tags": ["a"]}
    gd.write_records(tmp_path / "reviews", [first, {"review/text": "", "point": [0.0, 0.5]}])
    return ops.data.from_tfrecords(tmp_path / "reviews")


def test_the_annotations_say_what_to_parse(ops, records):
    batches = records.batch(2).map(lambda batch: ops.io.parse_features(batch, Review))
    (batch,) = pickle.loads(pickle.dumps(batches))
    assert type(batch) is Review
    assert plain(batch[:3]) == ([b"tea", b""], [5, 3], [[1, 2], [0, 0.5]])
    assert batch.words.to_list() == [[7, 8], []]
    assert batch.tags.to_dense().tolist() == [[b"a"], [b""]]


def test_a_typed_dict_is_a_dict(ops, records):
    assert list(records.take(1).map(lambda x: ops.io.parse_features(x, Label))) == [{"stars": 5}]


def test_either_part_of_a_sequence_example_may_be_a_record(ops):
    steps = NamedTuple("Steps", [("ids", gd.RaggedOperand[gd.TInt64])])  # noqa: UP014
    context, lists = ops.io.parse_sequence_features([b""], Label, steps)
    assert (context["stars"].shape.dims, lists.ids.shape.rank) == ((1,), 3)


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        (int, "Bad.x is declared as int, but a feature is an Operand"),
        (gd.Operand, "declare it with gd.TFloat32"),
        (gd.Operand[gd.TInt32], "Operand of int32, but an Example holds"),
        (Annotated[Int, gd.Fixed(gd.float32)], r"int64, which gd.Fixed\(gd.float32\) does not"),
        (Annotated[Int, gd.Sparse(gd.int64)], "does not give"),
        (Annotated[Text, "y"], "parse each key in one way"),
        ("Missing", "cannot read the annotations of Bad"),
    ],
)
def test_a_field_that_no_example_can_fill(ops, hint, message):
    with fails("INVALID_ARGUMENT", message):
        ops.io.parse_features(b"", NamedTuple("Bad", [("x", hint), ("y", Int)]))
    assert not ops.graph.nodes


def test_as_record_picks_the_declared_fields(ops):
    stars = ops.constant([4], gd.int64)
    rows = ops.data.from_tensor_slices(
        {"label": {"stars": stars, "x": [1]}, "other": [2], "y": [3]}
    )
    assert list(rows.as_record(Nested)) == [Nested({"stars": 4}, 2)]


@pytest.mark.parametrize(
    ("element", "record", "message"),
    [
        ({"stars": "4"}, Label, "Label.stars is declared as Operand of int64, but .* string"),
        ({"stars": gd.RaggedValue.from_list([[4]], gd.int64)}, Label, "has <RaggedOperand"),
        ({"star": 4}, Label, r"wants the key 'stars', but the element has \['star'\]"),
        ((1, 2), Label, "takes its fields from a dict"),
        ({"stars": 4}, dict, "wanted a NamedTuple or a TypedDict"),
    ],
)
def test_as_record_checks_them(ops, element, record, message):
    with fails("INVALID_ARGUMENT", message):
        ops.data.from_tensors(element).as_record(record)
