from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def sample_crops(
    sizes: NDArray[np.int64],
    objects: NDArray[np.float32],
    samples: NDArray[np.uint32],
    aspect_range: Sequence[float],
    area_range: Sequence[float],
    least_covered: float,
) -> NDArray[np.int64]:
    """The top, left, height and width of a crop for each row of `sizes`.

    Each four of an image's samples allow one attempt. If all fail, the crop is the whole image.
    """

def suppress(boxes: NDArray[np.float32], limit: int, most_overlap: float) -> NDArray[np.int32]:
    """The places of the first boxes that overlap no earlier chosen one by more than this."""
