"""Sorted arrays of ASCII strings, which serve as dictionaries that can be memory-mapped."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def key_array(keys: Sequence[str]) -> NDArray[np.bytes_]:
    return np.array(keys, np.bytes_)


def key_ranges(ordered: NDArray[np.bytes_], keys: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each key's copies start and end in `ordered`; the two are equal for a key that it lacks."""
    # NumPy would cut a longer key to the array's width. No array holds the empty string that stands in for it.
    fitting = np.array([key if len(key) <= ordered.itemsize else "" for key in keys], ordered.dtype)
    return np.searchsorted(ordered, fitting, "left"), np.searchsorted(ordered, fitting, "right")
