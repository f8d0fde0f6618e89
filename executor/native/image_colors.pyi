import numpy as np
from numpy.typing import NDArray

TO_HSV: int
TO_RGB: int
SATURATION: int
HUE: int
CONTRAST: int

def recolor(
    change: int, images: NDArray[np.float32], amounts: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Makes one of the changes above to contiguous `[images, pixels, channels]`."""
