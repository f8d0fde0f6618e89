"""In a function, outputs go by name, and only an op's declaration gives their order."""

import pytest

import graphdsl as gd

VECTOR, MATRIX = "shape { dim { size: 3 } }", "shape { dim { size: 3 } dim { size: 3 } }"
GRAPH = """
node { name: "call" op: "PartitionedCall" attr { key: "f" value { func { name: "body" } } }
  attr { key: "Tin" value { list {} } } attr { key: "Tout" value { list { type: DT_FLOAT } } } }
library { function {
  signature { name: "body" output_arg { name: "out" type: DT_FLOAT } }
  node_def { name: "a" op: "Foreign" attr { key: "_output_shapes" value { list { SHAPES } } } }
  node_def { name: "b" op: "MatMul" input: ["a:v:0", "a:v:0"]
    attr { key: "T" value { type: DT_FLOAT } } }
  ret { key: "out" value: "b:product:0" } } }
"""


@pytest.mark.parametrize(
    ("shapes", "error_count"),
    [([VECTOR, MATRIX], 0), ([MATRIX, VECTOR], 0), ([MATRIX], 0), ([VECTOR], 1)],
)
def test_a_stated_shape_counts_only_where_it_is_surely_that_outputs(tmp_path, shapes, error_count):
    (path := tmp_path / "g.pbtxt").write_text(GRAPH.replace("SHAPES", " ".join(shapes)))
    assert len(gd.check(gd.load(path)).errors) == error_count
