import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def fingerprints(data: Buffer, starts: Offsets, ends: Offsets) -> NDArray[np.uint64]:
    """Each span's FarmHash Fingerprint64."""

def fingerprint_buckets(
    data: Buffer, starts: Offsets, ends: Offsets, buckets: int
) -> NDArray[np.int64]:
    """Each span's FarmHash Fingerprint64 modulo `buckets`, as StringToHashBucketFast gives it.

    Here and below, `buckets` must be at least 1.
    """

def murmur_buckets(data: Buffer, starts: Offsets, ends: Offsets, buckets: int) -> NDArray[np.int64]:
    """Each span's MurmurHash64A modulo `buckets`, as StringToHashBucket gives it."""

def sip_buckets(
    data: Buffer, starts: Offsets, ends: Offsets, buckets: int, key0: int, key1: int
) -> NDArray[np.int64]:
    """Each span's SipHash-2-4 modulo `buckets`, as StringToHashBucketStrong gives it.

    The keys count modulo 2**64, so they may be signed.
    """

def sip_hashes(
    data: Buffer, starts: Offsets, ends: Offsets, key0: int, key1: int
) -> NDArray[np.uint64]:
    """Each span's SipHash-2-4."""

def crossed_buckets(hashes: NDArray[np.uint64], buckets: int) -> NDArray[np.int64]:
    """Each column's hashes, chained with TensorFlow's FingerprintCat64, modulo `buckets`."""
