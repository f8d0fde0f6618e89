"""Sparse and ragged tensors, and the specs that describe an element's leaves."""
