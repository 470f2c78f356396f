"""Makes machine code for kernels alone.

Left to itself, numba optimises every function together with all that it calls, and makes machine
code for it. A function five calls deep is then built six times, and only the last copy runs.
A first run would take about 60% longer.
"""

import gc
import secrets
from types import SimpleNamespace
from typing import Any

from llvmlite import binding as llvm
from numba.core import config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NativeLowering

from trio_env._native.lowering import ShortLowering

_IDLE_PASSES = {
    *("InlineClosureLikes", "NopythonRewrites"),  # callees have no closures or array expressions
    *("InlineInlinables", "InlineOverloads"),  # LLVM does our inlining
    "IRLegalization",  # it releases each variable after its last use; callees count no references
    "AnnotateTypes",  # for people who inspect a function's types
}


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _CalleeLibrary(_Library):
    """Holds a function's LLVM code until a kernel links it in."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _InlinedLibrary(_CalleeLibrary):
    """numba's own `forceinline` is inherited, so all that the function calls is compiled again."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("alwaysinline")
        super().add_ir_module(module)


class _KernelLibrary(_Library):
    def finalize(self) -> None:
        callees = self._linking_libraries
        for callee in callees:  # the list grows, until it has all that they call in turn
            if isinstance(callee, _CalleeLibrary):
                callees += [one for one in callee._linking_libraries if one not in callees]
        super().finalize()

    def _optimize_final_module(self) -> None:
        # numba numbers its symbols anew in each process. Were they shared, a kernel from the cache
        # could call a namesake that another process compiled for other types.
        for function in self._final_module.functions:
            if function.name.startswith("_ZN") and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        # One round at level 2 gives code as fast as numba's three rounds, the last at level 3.
        level = min(int(config.OPT), 2)  # type: ignore[attr-defined]
        options = llvm.create_pipeline_tuning_options(speed_level=level)
        # Our loops are too short to gain from LLVM's vectoriser: see _native/lanes.py instead.
        options.loop_unrolling, options.loop_vectorization = True, False
        builder = llvm.create_pass_builder(self.codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class CalleeCompiler(Compiler):
    library: type[_Library] = _CalleeLibrary

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (ShortLowering if step is NativeLowering else step, description)
            for step, description in pipeline.passes
            if step.__name__ not in _IDLE_PASSES
        ]
        pipeline.finalize()
        return [pipeline]


class InlinedCompiler(CalleeCompiler):
    library = _InlinedLibrary


class KernelCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.func_id.unique_id = secrets.randbits(63)  # its own symbol has no namesake either
        state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()

    def compile_extra(self, function: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # compiling makes millions of objects, and searching them frees few
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
