from graphdsl.ops_defs.tensors import Array

def product(a: Array, b: Array) -> Array | None:
    """`a @ b` for float32 matrices; None unless most of `b` lies outside narrow bands."""
