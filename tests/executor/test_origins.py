import pytest

import graphdsl as gd
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.origins import Origins
from graphdsl.ops_defs.strings import Strings
from graphdsl.values.features import Fixed
from tests.records import example, write_records
from tests.support import TUNINGS, fails, traced


def mapped(ops, source, function):
    return ops.data.map_dataset(source, *traced(ops, source, function))


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("batch_size", [None, 2, 7])
def test_a_misfit_is_named_by_file_and_record(ops, tmp_path, tuning, batch_size):
    good = [example(n=[index]) for index in range(5)]
    paths = [
        write_records(tmp_path / "a", good),
        write_records(tmp_path / "b", [good[0], example(n=[0.5]), good[1]]),
    ]
    source = ops.data.tf_record_dataset(paths, "", 0)
    if batch_size:
        source = ops.data.batch_dataset(source, batch_size, False)
    dataset = mapped(ops, source, lambda x: ops.io.parse_features(x, {"n": Fixed(gd.int64)}))
    with fails("INVALID_ARGUMENT", "b: record 1: feature 'n' should be int64, found float32"):
        list(gd.iterate(ops.graph, dataset, tuning=tuning))


def test_equal_lines_each_get_their_own_number(ops, tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\nx\n")
    lines = ops.data.text_line_dataset(tmp_path / "a.csv", "", 0)
    iterator = gd.iterate(ops.graph, mapped(ops, lines, lambda x: ops.io.decode_csv(x, [0])))
    with fails("INVALID_ARGUMENT", r"a.csv: line 1 \('x'\)"):
        next(iterator)
    assert next(iterator) == (1,)
    with fails("INVALID_ARGUMENT", r"a.csv: line 3 \('x'\)"):
        next(iterator)


@pytest.mark.parametrize(
    ("copy", "words"), [(b"ab", "line 11"), (b"aa", "line 10 or line 12"), (b"ac", "the record")]
)
def test_a_copy_is_named_by_the_records_that_it_matches(copy, words):
    origins = Origins()
    origins.remember(Strings.of([b"aa", b"ab", b"aa"]), "line", 10)
    assert origins.blame(RecordError(0, "!"), Strings.scalar(copy)).message == f"{words}!"


def test_old_reads_are_forgotten():
    origins, first = Origins(), Strings.of([b"first"])
    origins.remember(first, "line", 0)
    for index in range(4):
        origins.remember(Strings.of([bytes(1 << 21)]), "line", 1 + index)
    assert origins.blame(RecordError(0, ""), first).message == "record 0 of the batch"
