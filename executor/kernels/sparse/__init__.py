"""The kernels of ops on sparse tensors."""
