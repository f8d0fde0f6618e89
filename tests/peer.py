"""Runs our graphs in TensorFlow, in this process."""

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.graph import INIT_OP
from graphdsl.ops_defs.tensors import from_python, to_python


class TensorFlowSession:
    """A session on TensorFlow's import of a graph's bytes."""

    def __init__(self, graph):
        self.tf = tf = pytest.importorskip("tensorflow")
        self.graph = tf.Graph()
        with self.graph.as_default():
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(graph.to_bytes()), name="")
        self._session = tf.compat.v1.Session(graph=self.graph)
        if graph.node(INIT_OP):
            self._session.run(INIT_OP)

    def run(self, fetches, feeds=None):
        """Takes our operands, and gives a flat list of values."""
        fed = {
            operand.name: to_python(from_python(value, operand.dtype))
            for operand, value in (feeds or {}).items()
        }
        return self._session.run([each.name for each in nest.flatten_parts(fetches)], fed)

    def elements(self, dataset):
        """The flat parts of each element of one of our datasets."""
        structure = nest.map_leaves(self._spec_of, dataset.element_spec)
        tf, handle = self.tf, self.graph.get_tensor_by_name(dataset.handle.name)
        with self.graph.as_default():
            imported = tf.data.experimental.from_variant(handle, structure)
            iterator = tf.compat.v1.data.make_initializable_iterator(imported)
            parts = tf.nest.flatten(iterator.get_next())
            parts = [part for each in parts for part in parts_of(each)]
        self._session.run(iterator.initializer)
        try:
            while True:
                yield self._session.run(parts)
        except tf.errors.OutOfRangeError:
            return

    def _spec_of(self, spec):
        kinds = {gd.SparseSpec: self.tf.SparseTensorSpec, gd.RaggedSpec: self.tf.RaggedTensorSpec}
        return kinds.get(type(spec), self.tf.TensorSpec)(spec.shape.dims, spec.dtype.name)


def parts_of(value):
    """Sparse and ragged values have the same fields on both sides."""
    if hasattr(value, "dense_shape"):
        return [value.indices, value.values, value.dense_shape]
    if hasattr(value, "row_splits"):
        return [*parts_of(value.values), value.row_splits]
    return [value]


def assert_same(ours, theirs):
    """Compares our nested values with TensorFlow's flat ones."""
    if isinstance(ours, gd.Entries):  # a table's order is not specified
        ours, theirs = ([part[np.argsort(each[0])] for part in each] for each in (ours, theirs))
    flat = [part for value in nest.flatten(ours) for part in parts_of(value)]
    for mine, other in zip(flat, theirs, strict=True):
        np.testing.assert_array_equal(np.asarray(mine), np.asarray(other), strict=True)
