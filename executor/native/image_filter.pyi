from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def filter_channels(
    images: NDArray[np.float32],
    filters: NDArray[np.float32],
    size: Sequence[int],
    before: Sequence[int],
    dilations: Sequence[int],
    row_stride: int,
) -> NDArray[np.float32]:
    """Images of `size` from contiguous ones, around which all is zero.

    `filters` is `[height, width, channels]`, and first stands `before` the corner of an image.
    """
