"""How the package's numba functions are compiled and cached.

The modules here rest on private parts of numba, which is why its version has an upper bound.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import extending

from trio_env.compiling.cache import KernelCache
from trio_env.compiling.linking import CalleeCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL: Any = _SHARED | {"pipeline_class": KernelCompiler}
_CALLEE: Any = _SHARED | {"pipeline_class": CalleeCompiler, "_nrt": False}


def _compile(function: Function, allocates: bool, releases_gil: bool = True) -> Function:
    options = _KERNEL | {"_nrt": allocates, "nogil": releases_gil}
    dispatcher: Any = numba.njit(**options)(function)
    if dispatcher is not function:  # it is, with the JIT off
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    return _compile(function, allocates=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that cannot allocate, and in return counts no references to the rows it takes."""
    return _compile(function, allocates=False)


def brief_kernel(function: Function) -> Function:
    """A lean kernel that keeps the GIL: it is done in the time that letting go would take."""
    return _compile(function, allocates=False, releases_gil=False)


def compiled(function: Function) -> Function:
    """Compile a function for other compiled code to call; from Python it runs as written.

    It cannot allocate, and in return counts no references.
    """
    extending.register_jitable(**_CALLEE)(function)
    return function


def inlined(function: Function) -> Function:
    """`compiled`, for a helper in an inner loop: passing it arrays costs more than its work."""
    extending.register_jitable(**_CALLEE, forceinline=True)(function)
    return function


def compiled_as(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give `function` another body in compiled code, chosen by the types of its arguments."""
    return cast(Any, extending.overload(function, _CALLEE, strict=False, prefer_literal=True))


def built_in(
    function: Callable[..., Any], returns: Any = numba.none
) -> Callable[[Function], Function]:
    """Give `function` a body in LLVM's own terms for compiled code.

    That gets a builder, integers as int64, and arrays and records as the address of their data.
    """

    def register(build: Function) -> Function:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def plain(kind: Any, value: Any) -> Any:
                if isinstance(kind, numba.types.Array):
                    return context.make_array(kind)(context, builder, value).data
                is_whole = isinstance(kind, numba.types.Integer)
                return context.cast(builder, value, kind, numba.int64) if is_whole else value

            result = build(builder, *map(plain, signature.args, values))
            return context.get_dummy_value() if result is None else result

        typer = functools.wraps(function)(lambda *kinds: returns)
        extending.type_callable(function)(lambda _: typer)
        extending.lower_builtin(function, numba.types.VarArg(numba.types.Any))(lower)
        return build

    return register
