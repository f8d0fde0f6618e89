"""Feeds a `Dataset` to PyTorch's `DataLoader`."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError("graphdsl.torch needs PyTorch; run `pip install torch`") from error

from graphdsl.torch.dataset import IterableDataset

__all__ = ["IterableDataset"]
