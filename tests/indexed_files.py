"""Writes the files of the indexed sources."""

import json
from pathlib import Path

import pytest

from tests.records import write_records


def write_array_records(path, records, options="group_size:1"):
    module = pytest.importorskip("array_record.python.array_record_module")
    writer = module.ArrayRecordWriter(str(path), options)
    for record in records:
        writer.write(record)
    writer.close()


def write_parquet(path, columns, **options):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.table(columns), path, **options)


def feature(name, kind, **content):
    return {"pythonClassName": f"tensorflow_datasets.core.features.x.{name}", kind: content}


def tensor(dtype, *dims, **content):
    shape = {"dimensions": list(map(str, dims))}
    return feature("Tensor", "tensor", dtype=dtype, shape=shape, **content)


def members(**features):
    return feature("FeaturesDict", "featuresDict", features=features)


def repeated(inner, length=-1, name="Sequence"):
    return feature(name, "sequence", feature=inner, length=str(length))


_WRITERS = {
    "tfrecord": write_records,
    "array_record": write_array_records,
    "parquet": lambda path, records: write_parquet(path, {"data": records}),
}


def write_tfds(folder, features, splits, file_format="tfrecord", **info):
    """`splits` has, for each name, the records of each shard."""
    (folder := Path(folder)).mkdir(parents=True)
    for split, shards in splits.items():
        for number, records in enumerate(shards):
            name = f"made-{split}.{file_format}-{number:05}-of-{len(shards):05}"
            _WRITERS[file_format](folder / name, records)
    listed = [{"name": k, "shardLengths": [str(len(x)) for x in v]} for k, v in splits.items()]
    info = {"name": "made", "version": "1.0.0", "fileFormat": file_format, "splits": listed, **info}
    (folder / "dataset_info.json").write_text(json.dumps(info))
    (folder / "features.json").write_text(json.dumps(features))
    return folder
