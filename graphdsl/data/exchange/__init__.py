"""Moves pipelines out of TensorFlow, and into and out of files."""
