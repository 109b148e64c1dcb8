"""The two kinds of array that nearly every module passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def copy_into(target: Floats, source: Floats) -> None:
    """Of tables, in compiled code, where Numba's own copying would allocate."""
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
