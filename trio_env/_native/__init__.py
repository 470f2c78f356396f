"""How the package's numba functions are compiled and cached.

The modules here rest on private parts of numba, which is why its version has an upper bound.

With the JIT off, the same functions must give the same bits. Where a float32 meets a Python number,
numba computes in float64 and NumPy in float32, so such lines convert with `np.float64`.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba import extending

from trio_env._native.cache import KernelCache
from trio_env._native.linking import CalleeCompiler, InlinedCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL: Any = _SHARED | {"pipeline_class": KernelCompiler}
_CALLEE: Any = _SHARED | {"pipeline_class": CalleeCompiler, "_nrt": False}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = ..., nogil: bool = ...) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, nogil: bool = True) -> Any:
    """Compile a function that Python calls, and cache it on disk.

    Args:
        function: What to compile.
        allocates: Whether it makes arrays. It then counts references to every row that it takes,
            which is slow.
        nogil: Whether it releases the GIL. That does not pay for a very short function.
    """
    if function is None:
        return functools.partial(kernel, allocates=allocates, nogil=nogil)
    dispatcher: Any = numba.njit(**_KERNEL | {"_nrt": allocates}, nogil=nogil)(function)
    if dispatcher is not function:  # it is, with the JIT off
        dispatcher._cache = KernelCache(function)
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile a function for other compiled code to call; from Python it runs as written.

    It cannot allocate, and in return counts no references.
    """
    extending.register_jitable(**_CALLEE)(function)
    return function


def inlined(function: Function) -> Function:
    """`compiled`, for a helper in an inner loop: passing it arrays costs more than its work."""
    extending.register_jitable(**_CALLEE | {"pipeline_class": InlinedCompiler})(function)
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
                is_integer = isinstance(kind, numba.types.Integer)
                return context.cast(builder, value, kind, numba.int64) if is_integer else value

            result = build(builder, *map(plain, signature.args, values))
            return context.get_dummy_value() if result is None else result

        typer = functools.wraps(function)(lambda *kinds: returns)
        extending.type_callable(function)(lambda _: typer)
        extending.lower_builtin(function, numba.types.VarArg(numba.types.Any))(lower)
        return build

    return register
