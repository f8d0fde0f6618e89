"""Fits vocabularies and statistics to a dataset, in one pass."""
