"""Sparse tensors: an int64 `indices[n, rank]`, `values[n]` and an int64 `dense_shape[rank]`."""
