"""The decorators that compile, and the options that they share."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba import extending

from .internals.cache import attach_cache
from .internals.linking import EntryPipeline, HelperPipeline

# fastmath is spelled out because a user's fastmath=True would otherwise leak into our helpers.
# Without the runtime (_nrt) nothing allocates, so threads never fight over reference counts.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": False,
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_ENTRY = {**_OPTIONS, "pipeline_class": EntryPipeline, "nogil": True}
_HELPER = {**_OPTIONS, "pipeline_class": HelperPipeline, "forceinline": False}
_INLINED = {**_HELPER, "forceinline": True}

type Function = Callable[..., Any]

#: Emits LLVM instructions. It is called with the arguments' types, constants as literals.
primitive: Callable[[Function], Function] = extending.intrinsic(prefer_literal=True)


def inlined(function: Function) -> Function:
    """Let compiled code call `function`, which melts into its caller."""
    return extending.register_jitable(**_INLINED)(function)


def subroutine(function: Function, called_as: Function | None = None) -> Function:
    """Let compiled code call `function`. Python can still run it uncompiled."""
    name = called_as or function
    extending.overload(name, jit_options=_HELPER, strict=False)(lambda *args: function)
    return name


def by_type(name: Function) -> Function:
    """Decorate a function that picks, from the arguments' types, the compiled form of `name`."""
    return extending.overload(name, jit_options=_INLINED, strict=False)


def generic(pick: Function) -> Function:
    """As `by_type`, for a function that has no Python form."""

    @functools.wraps(pick)
    def name(*arguments: Any) -> Any:
        raise TypeError(f"{pick.__name__} runs only in compiled code")

    by_type(name)(pick)
    return name


def dispatcher(function: Function, name: str, **options: Any) -> Any:
    """Return `function` for Python to call: compiled on first use, and cached as `name`."""
    require_jit()
    compiled = numba.njit(**{**_ENTRY, **options})(function)
    attach_cache(compiled, name)
    return compiled


def require_jit() -> None:
    if numba.config.DISABLE_JIT:
        raise RuntimeError(
            "fastlogistic cannot run while NUMBA_DISABLE_JIT is set, "
            "since its kernels are vector code with no Python form; unset that variable"
        )


def named(closure: Function, variant: str) -> Function:
    """Tell a closure from its siblings, whose symbols would otherwise collide in cached code."""
    closure.__qualname__ = ".".join(
        filter(None, [closure.__qualname__.replace(".<locals>", ""), variant])
    )
    return closure


def full_name(function: Function) -> str:
    return f"{function.__module__}.{function.__qualname__}"
