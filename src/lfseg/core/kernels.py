"""How kernels are compiled: serial, free of the GIL, and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: reordered sums and fused multiplications give other bits on other processors.
_jit: Any = partial(numba.njit, nogil=True, error_model="numpy")


def _cached(function: Function, **options: Any) -> Function:
    compiled = _jit(**options)(function)
    with suppress(RuntimeError):  # neither the install nor the home can be written to: compile in each run
        compiled.enable_caching()
    return compiled


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Each new mix of argument types costs another compile."""
    return _cached(function)


def bare_kernel(function: Function) -> Function:
    """A `kernel` that allocates and returns no array, and so counts no references to arrays.

    That counting is atomic, and doubles the time of a loop that hands arrays to `inline` functions.
    """
    return _cached(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into the body of each caller."""
    return _jit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def formula(function: Function) -> Function:
    """An `inline` function that Python can call too, where it stays plain and so takes whole arrays."""
    return register_jitable(forceinline=True, error_model="numpy")(function)
