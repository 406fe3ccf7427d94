"""How kernels are compiled: serial, free of the GIL, and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from typing import Any, TypeVar
from zlib import crc32

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import register_jitable

#: `lfseg.core.bare` reaches into numba, so any release after this one gets numba's own compiler.
NEWEST_TESTED = (0, 68)
if numba.version_info.short <= NEWEST_TESTED:
    from lfseg.core.bare.pipeline import BareCompiler as Compiler
else:
    from numba.core.compiler import Compiler  # type: ignore[assignment]

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: reordered sums and fused multiplications give other bits on other processors.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": Compiler}
_jit: Any = partial(numba.njit, nogil=True, **_OPTIONS)


class _SharedFiles(IndexDataCacheFile):
    """A kernel's cache, made safe for upgrades, for processes that compile at once, and for being killed.

    numba numbers the code's files, and lists each before it is written, so a process could load the wrong
    one. It also misses a change to what a kernel takes from another module, hence the release in the key.
    """

    def load(self, key: Any) -> Any:
        return super().load((key, _release()))

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except (AttributeError, ImportError):  # an upgrade leaves it behind, naming types that are gone
            return {}

    def save(self, key: Any, data: Any) -> None:
        key = key, _release()
        name = self._data_name(crc32(repr((key, self._version)).encode()))
        with suppress(OSError):  # a full disk costs only another compile
            self._save_data(name, data)
            self._save_index(self._load_index() | {key: name})


class _QuickCache(FunctionCache):
    """Loads a kernel without setting up the compiler, which would take half a second in each process."""

    allocates: bool

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self.allocates:  # the allocator is compiled in each process, which takes 20 MB
            rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _release() -> str:
    return version("napari-lfseg")


def _cached(function: Function, allocates: bool) -> Function:
    compiled = _jit(_nrt=allocates)(function)
    with suppress(RuntimeError):  # neither the install nor the home can be written to: compile in each run
        compiled.enable_caching()
        compiled._cache.__class__, compiled._cache._cache_file.__class__ = _QuickCache, _SharedFiles
        compiled._cache.allocates = allocates
    return compiled


def can_cache() -> bool:
    """Whether compiled kernels are kept on disk, where other processes find them."""
    probe: Any = kernel(can_cache)
    return probe.stats.cache_path is not None


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Each new mix of argument types costs another compile."""
    return _cached(function, allocates=True)


def bare_kernel(function: Function) -> Function:
    """A `kernel` that allocates and returns no array, and so counts no references to arrays.

    That counting is atomic, and doubles the time of a loop that hands arrays to `inline` functions.
    It also compiles in half the time, by `lfseg.core.bare`, which knows no closures or comprehensions.
    """
    return _cached(function, allocates=False)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into the body of each caller. It is bare too."""
    return _jit(forceinline=True, _nrt=False, no_cpython_wrapper=True)(function)


def formula(function: Function) -> Function:
    """An `inline` function that Python can call too, where it stays plain and so takes whole arrays."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
