"""Runs a function through Numba, or as plain Python where that is quicker than compiling it."""

import threading
from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_compiling = threading.Lock()


class Kernel(Generic[Arguments, Result]):
    """`helpers` are what `function` calls. They must share its file, the only one that Numba's cache watches."""

    def __init__(self, function: Callable[Arguments, Result], *helpers: Callable[..., object]) -> None:
        self._function = function
        self._helpers = helpers
        self._compiled: Callable[Arguments, Result] | None = None

    def choose(self, small_job: bool) -> Callable[Arguments, Result]:
        if small_job and self._compiled is None:
            return self._function
        with _compiling:
            if self._compiled is None:
                import numba
                from numba.extending import register_jitable

                # Kernels allocate nothing, and counting references to their many arrays would dominate their time.
                for helper in self._helpers:
                    register_jitable(_nrt=False, forceinline=True)(helper)
                self._compiled = numba.njit(cache=True, nogil=True, _nrt=False)(self._function)
            return self._compiled
