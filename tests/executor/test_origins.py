import pytest

import graphdsl as gd
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.origins import Origins
from graphdsl.ops_defs.strings import Strings
from graphdsl.values.features import Fixed
from tests.images import picture, saved
from tests.records import example, write_records
from tests.support import TUNINGS, evaluate, fails, traced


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


def png_of(seed):
    return saved(picture(12, 12, seed=seed), "PNG")


def images_in(ops, path, shuffled):
    records = ops.data.from_tfrecords(path)
    records = records.shuffle(40, seed=1) if shuffled else records
    rows = records.map(lambda x: ops.io.parse_features(x, {"image": Fixed(gd.string)}))
    return rows.map(lambda row: ops.image.decode_png(row["image"]))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("bad", [png_of(7)[:200], b"<html>"], ids=["cut", "foreign"])
def test_a_bad_image_is_named_by_its_record_and_can_be_skipped(ops, tmp_path, shuffled, bad):
    files = [bad if index == 23 else png_of(index) for index in range(30)]
    path = write_records(tmp_path / "a", [example(image=[file]) for file in files])
    images = images_in(ops, path, shuffled)
    with fails("INVALID_ARGUMENT", r"a: record 23: (the PNG is cut|wanted an image)"):
        list(images)
    assert len(list(images.ignore_errors())) == 29


def test_a_bad_image_is_named_by_its_file(ops, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(9)]
    for index, path in enumerate(paths):
        path.write_bytes(png_of(index)[: 200 if index == 6 else None])
    contents = ops.data.from_tensor_slices(paths).map(ops.io.read_file).shuffle(9, seed=1)
    with fails("INVALID_ARGUMENT", r"6\.png: the PNG is cut"):
        list(contents.map(ops.image.decode_image))


def test_a_bad_sound_is_named_by_its_file(ops, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"no sound")
    with fails("INVALID_ARGUMENT", r"a\.wav: wanted a WAV file"):
        evaluate(ops.audio.decode_wav(ops.io.read_file(tmp_path / "a.wav")).audio)


def test_a_feature_that_fills_its_record_is_found_long_after_the_read():
    origins, files = Origins().for_decoder(), [png_of(index) for index in range(5)]
    origins.remember(Strings.of([example(image=[file], n=[1]) for file in files]), "a: record", 10)
    origins.remember(Strings.of([bytes(1 << 23), b""]), "b: record", 0)
    assert origins.find(Strings.scalar(files[3])) == "a: record 13"
    assert origins.find(Strings.scalar(png_of(5))) == origins.find(Strings.scalar(bytes(999))) == ""
