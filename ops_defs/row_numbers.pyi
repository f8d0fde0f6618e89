from graphdsl.ops_defs.strings import Offsets

def counted(firsts: Offsets, lengths: Offsets, step: int) -> Offsets:
    """For each row, `lengths[i]` numbers from `firsts[i]` on."""
