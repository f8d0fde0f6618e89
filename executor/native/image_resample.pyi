from graphdsl.executor.native.image_taps import Taps
from graphdsl.ops_defs.tensors import Array

# The order of the sums, which decides their last bits. `BLENDED` is columns first, with each new
# pixel a share of the way from one old pixel to the next.
ROWS_FIRST: int
COLUMNS_FIRST: int
BLENDED: int

def resample(images: Array, down: Taps, across: Taps, order: int, scale: float = 1) -> Array:
    """float32 images from uint8 or float32 ones. `scale` multiplies each weighted sum of rows."""
