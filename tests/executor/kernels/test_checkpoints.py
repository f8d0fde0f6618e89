import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.strings import Strings
from tests.executor.formats.checkpoint.test_reader import save
from tests.support import add, evaluate, fails, findings, plain
from tools.fuzz.checkpoint_builder import store


@pytest.fixture
def prefix(tmp_path):
    shard = bytearray()
    tensors = {b"grid": np.arange(6).reshape(2, 3), b"word": Strings.scalar(b"hi")}
    return save(tmp_path, {name: store(each, shard) for name, each in tensors.items()}, [shard])


def test_restores_whole_tensors_and_parts(ops, prefix):
    dtypes = [gd.string, gd.int64, gd.int64]
    tensors = ops.restore(prefix, ["word", "grid", "grid"], ["", "", "2 3 -:1,2"], dtypes)
    assert tensors[2].shape.dims == (2, 2)
    assert plain(evaluate(tensors)) == [b"hi", [[0, 1, 2], [3, 4, 5]], [[1, 2], [4, 5]]]


@pytest.mark.parametrize(
    ("names", "parts", "code", "match"),
    [
        (["other"], [""], "NOT_FOUND", "no tensor 'other'"),
        (["word"], [""], "INVALID_ARGUMENT", "saved as string"),
        (["grid"], ["3 2 -:-"], "INVALID_ARGUMENT", r"saved as int64\[2, 3\]"),
        (["grid"], ["2 3 -"], "INVALID_ARGUMENT", "a shape and a slice"),
        (["grid"], ["2 3 -:2,2"], "INVALID_ARGUMENT", "outside"),
        (["grid"], ["2 3 -:0,0"], "INVALID_ARGUMENT", "a shape and a slice"),
        (["grid", "grid"], ["", ""], "INVALID_ARGUMENT", "an entry for each"),
    ],
)
def test_errors(ops, prefix, names, parts, code, match):
    fed = [ops.placeholder(gd.string) for _ in range(2)]
    with fails(code, match):
        evaluate(ops.restore(prefix, *fed, [gd.int64]), {fed[0]: names, fed[1]: parts})


def test_saving_is_checked_but_not_run(ops):
    with fails("INVALID_ARGUMENT", "an entry for each"):
        add(ops, "SaveV2", "out", ["a", "b"], ["", ""], [1])
    saving = add(ops, "SaveV2", "out", ["a"], [""], [1])
    assert findings(ops.graph) == []
    with fails("UNIMPLEMENTED", "cannot run"):
        evaluate([saving])
