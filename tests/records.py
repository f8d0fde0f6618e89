"""Serialized Examples and record files for tests."""

import os

from graphdsl.executor.formats.tfrecord.writer import RecordFileWriter
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.strings import Strings

_FIELDS = {bytes: "bytes_list", float: "float_list", int: "int64_list"}


def _feature(values):
    fields = {_FIELDS[type(values[0])]: {"value": values}} if values else {}
    return schema.message_class("Feature")(**fields)  # protobuf 4 takes no dict as a map's value


def _features(lists):
    return {"feature": {key: _feature(values) for key, values in lists.items()}}


def example(**features):
    return schema.serialize(schema.message_class("Example")(features=_features(features)))


def sequence(context, **lists):
    feature_list = schema.message_class("FeatureList")
    steps = {key: feature_list(feature=list(map(_feature, each))) for key, each in lists.items()}
    message = schema.message_class("SequenceExample")
    return schema.serialize(
        message(context=_features(context), feature_lists={"feature_list": steps})
    )


def write_records(path, records, compression=""):
    with RecordFileWriter(os.fsencode(path), compression.encode()) as writer:
        writer.write(Strings.of(records))
    return path
