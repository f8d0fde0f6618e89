from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array

def count_into(bins: Array, values: Array, splits: Offsets, is_binary: bool) -> int:
    """Leaves out the values that have no bin. Gives the least value if that is negative, or 0."""
