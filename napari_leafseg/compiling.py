"""The decorators that compile inner loops. The code is cached on disk, and frees Python's lock.

numba's cache does not notice a change to these options: delete the `__pycache__` folders after one.
"""

from typing import Any

from numba import njit

_ALWAYS: dict[str, Any] = {"cache": True, "nogil": True}

compiled = njit(**_ALWAYS)
compiled_unchecked = njit(**_ALWAYS, error_model="numpy")
"""Dividing by zero gives inf or NaN, as in NumPy, and costs no check."""
compiled_reordered = njit(**_ALWAYS, error_model="numpy", fastmath={"reassoc", "contract"})
"""Sums may also be taken in any order, so that they run in parallel lanes."""
compiled_finite = njit(**_ALWAYS, fastmath=True)
"""Any shortcut is allowed, so the values must be neither inf nor NaN."""
