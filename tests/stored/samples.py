"""Writes a sample of each stored format: `python -m tests.stored.samples tests/stored/NEW_FOLDER`.

It replaces the folder. Do that when a format changes, and leave those of past releases as they are.
"""

import json
import shutil
import sys
from contextlib import chdir
from itertools import islice
from pathlib import Path

import graphdsl as gd
from tests.executor.kernels.datasets.pipelines import PIPELINES, handle_of, write_files
from tests.stored import shares
from tests.support import outcomes

ROWS = {"n": [1, 2, 3], "words": [["a", "b"], [], ["c"]]}
READERS = {
    "identity": lambda io: io.identity_reader(),
    "whole-file": lambda io: io.whole_file_reader(),
    "text": lambda io: io.text_line_reader(),
    "fixed-length": lambda io: io.fixed_length_record_reader(4, header_bytes=7),
    "records": lambda io: io.tf_record_reader(),
    "lmdb": lambda io: io.lmdb_reader(),
}
READ_FILES = {"records": "a.records", "lmdb": "a.lmdb"}


def parsed_rows(ops):
    specs = {"n": gd.Fixed(gd.int64), "words": gd.Ragged(gd.string)}
    records = ops.data.from_tfrecords("rows.tfrecord.gz").batch(2)
    return records.map(lambda batch: ops.io.parse_features(batch, specs))


def rest_of(iterator):
    return [repr(each if isinstance(each, tuple) else str(each)) for each in outcomes(iterator)]


def iterator_of(name):
    handle = handle_of(name, gd.Ops())
    return gd.iterate(handle.graph, handle)


def started_reader(name):
    """A session's `run`, and a reader with two units of work left."""
    ops = gd.Ops()
    work, run = ops.io.queue(gd.string), gd.Session(ops.graph).run
    run(work.enqueue_many([READ_FILES.get(name, "a.csv")] * 2))
    return run, ops.io.reader(READERS[name](ops.io), work)


def iterator_sample(name):
    iterator = iterator_of(name)
    list(islice(outcomes(iterator), 2))
    return {"state": iterator.get_state(), "rest": rest_of(iterator)}


def reader_sample(name):
    run, reader = started_reader(name)
    run(reader.read())
    state = run(reader.serialize_state()).hex()
    return {"state": state, "next": [each.hex() for each in run(reader.read())]}


def write_samples(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shares.write_samples(folder)
    with chdir(folder):
        gd.write_records("rows.tfrecord.gz", ROWS)
        ops = gd.Ops()
        ops.with_name("rows").identity(parsed_rows(ops).map(lambda row: row["n"]).handle)
        ops.graph.save("graph.pb")
        ops.graph.save("graph.pbtxt")
        list(parsed_rows(ops).cache("rows"))
        parsed_rows(ops).export("export.pb")
        write_files()  # they are kept, since a state knows their bytes
        for file, sample, names in [
            ("iterators.jsonl", iterator_sample, PIPELINES),
            ("readers.jsonl", reader_sample, READERS),
        ]:
            lines = [json.dumps({"name": name, **sample(name)}) + "\n" for name in names]
            (folder / file).write_text("".join(lines), encoding="utf-8")
        Path("a.lmdb", "lock.mdb").unlink()


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]).absolute())
