"""Keeping glibc from handing each freed array back to the system, which can halve the speed."""

import ctypes
import platform
from functools import cache

import numpy as np

_LARGEST_REUSED = 2**25  # bytes; glibc allows no more


@cache
def reuse_freed_arrays() -> None:
    """It does so by itself once one large array has been freed, so no setting needs to change."""
    np.empty(_LARGEST_REUSED - 2**16, dtype=np.uint8)


@cache
def reuse_freed_arrays_in_worker() -> None:
    """Dask starts its workers with a setting that rules this out."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 8 * _LARGEST_REUSED)
        mallopt(mmap_threshold, _LARGEST_REUSED)
