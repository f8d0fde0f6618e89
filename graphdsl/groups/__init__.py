"""The groups of `Ops` that make datasets and resources, or serve one field, such as images."""
