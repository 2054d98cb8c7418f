"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Cached on disk, free of the GIL, and allowed to reorder sums so that loops vectorise.

    A kernel that another calls is inlined. Else its sums come out in one order when just compiled, and in another
    from the cache, and a training would not repeat.
    """
    return numba.njit(cache=True, nogil=True, fastmath=True, forceinline=True, error_model="numpy")(function)
