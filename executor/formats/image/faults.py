"""How a decoder refuses a file, and the limit on what a header may claim."""

from __future__ import annotations

import math

from graphdsl.ops_defs.errors import InvalidArgumentError

# Frames times height times width times channels. TensorFlow has this limit for a JPEG.
MAX_IMAGE_VALUES = (1 << 29) - 1


class ImageError(InvalidArgumentError):
    """A fault of one image file. Its kernel adds where the file came from."""


def damaged(kind: str, reason: object) -> ImageError:
    return ImageError(
        f"the {kind} is cut or damaged ({reason}); replace it, or skip it with ignore_errors()"
    )


def check_size(kind: str, *dims: int) -> None:
    """Refuses the sizes in a header, before anything is allocated for them."""
    sizes = " x ".join(map(str, dims))
    if min(dims) < 1:
        raise damaged(kind, f"it claims a size of {sizes}")
    if math.prod(dims) > MAX_IMAGE_VALUES:
        raise ImageError(
            f"the {kind} claims {sizes} values, but the limit is {MAX_IMAGE_VALUES:,}; "
            "store it smaller, or skip it with ignore_errors()"
        )
