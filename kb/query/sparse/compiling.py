"""How the engine's kernels are compiled. Import them late: numba takes 0.3 s to start."""

from numba import njit

# They allocate nothing, and counting references to their many arrays would take most of the time.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
kernel = njit(cache=True, nogil=True, **_OPTIONS)  # type: ignore[call-overload]
inlined = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)  # type: ignore[call-overload]
