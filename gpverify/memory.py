"""Keeping glibc from handing each freed array back to the system, which can halve the speed."""

from functools import cache

import numpy as np

LARGEST_REUSED = 2**25  # bytes; glibc allows no more


@cache
def reuse_freed_arrays() -> None:
    """It does so by itself once one large array has been freed, so no setting needs to change."""
    np.empty(LARGEST_REUSED - 2**16, dtype=np.uint8)
