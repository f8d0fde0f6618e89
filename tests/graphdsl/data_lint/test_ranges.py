"""`lint --data` takes ranges from vocabularies and from sampled records."""

from pathlib import Path

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.data_lint.report import check_data


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def found(ops):
    report = gd.check(ops.graph)
    return [each.code for each in report.diagnostics + check_data(ops.graph, report).diagnostics]


def parsed(ops, values, spec):
    gd.write_records("records", {"x": values})
    records = ops.data.from_tfrecords("records")
    return records.map(lambda record: ops.io.parse_features(record, {"x": spec})["x"])


def from_examples(ops):
    return parsed(ops, [1, 4, 2], gd.Fixed(gd.int64))


def from_lists(ops):
    return parsed(ops, [[1, 4], [2]], gd.Fixed(gd.int64, [None]))


def from_csv(ops):
    Path("rows.csv").write_text("name,label\n" + "a,1\n" * 3000 + "b,4\n")
    return ops.data.from_csv("rows.csv").map(lambda row: row["label"])


def from_lines(ops):
    Path("rows.csv").write_text("a,1\nb,4\n")
    lines = ops.data.from_text_lines("rows.csv")
    return lines.map(lambda line: ops.io.decode_csv(line, [[""], [0]])[1])


def from_vocabulary(ops):
    Path("words").write_text("ash\nelm\noak\n")
    return ops.data.from_text_lines("words").map(ops.lookup.vocabulary("words", 2).lookup)


@pytest.mark.parametrize("ids", [from_examples, from_lists, from_csv, from_lines, from_vocabulary])
@pytest.mark.parametrize(("rows", "codes"), [(4, ["GD321"]), (5, [])])
def test_ids_in_files_against_the_rows_of_an_embedding(ops, ids, rows, codes):
    ids(ops).map(lambda at: ops.gather(np.ones((rows, 2)), at))
    assert found(ops) == codes


def test_a_filter_keeps_sampled_labels_away(ops):
    from_examples(ops).filter(lambda label: label < 4).map(lambda label: ops.one_hot(label, 4))
    assert found(ops) == []


@pytest.mark.parametrize(("white", "codes"), [(1, ["GD323"]), (255, [])])
def test_pixels_that_were_stored_scaled(ops, white, codes):
    images = [np.linspace(0, white, 64, dtype=np.float32)] * 2
    parsed(ops, images, gd.Fixed(gd.float32, [8, 8])).map(lambda image: image / 255.0)
    assert found(ops) == codes


def test_what_the_checker_found_is_not_said_again(ops):
    from_examples(ops)
    ops.one_hot(ops.random.uniform([], 0, 5, gd.int32), 4)
    assert found(ops) == ["GD320"]
