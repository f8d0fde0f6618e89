"""The kernels of the image ops."""
