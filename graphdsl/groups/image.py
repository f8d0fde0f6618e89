"""`ops.image`."""

from graphdsl.groups.images.geometry import Geometry
from graphdsl.groups.images.random import Augmentations


class ImageOps(Geometry, Augmentations):
    """Decodes, resizes and augments images, with the names and arguments of `tf.image`."""
