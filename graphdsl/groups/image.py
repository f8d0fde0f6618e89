"""`ops.image`."""

from graphdsl.groups.images.colors import Colors
from graphdsl.groups.images.geometry import Geometry


class ImageOps(Geometry, Colors):
    """Decodes, resizes and augments images, with the names and arguments of `tf.image`."""
