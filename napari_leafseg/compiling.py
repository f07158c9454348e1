"""The decorators that compile inner loops. The code is cached on disk, and frees Python's lock.

numba's cache does not notice a change to these options: delete the `__pycache__` folders after one.
"""

from functools import partial

from numba import njit

compiled = partial(njit, cache=True, nogil=True)
compiled_unchecked = partial(compiled, error_model="numpy")
"""Dividing by zero gives inf or NaN, as in NumPy, and costs no check."""
compiled_reordered = partial(compiled_unchecked, fastmath={"reassoc", "contract"})
"""Sums may also be taken in any order, so that they run in parallel lanes."""
