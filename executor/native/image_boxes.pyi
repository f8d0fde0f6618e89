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
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """A crop for each row of `sizes`: as the begins and the sizes of slices, and as boxes.

    Each four of an image's samples allow one attempt. If all fail, the crop is the whole image.
    """

def suppress(boxes: NDArray[np.float32], limit: int, most_overlap: float) -> NDArray[np.int32]:
    """The places of the first boxes that overlap no earlier chosen one by more than this."""
