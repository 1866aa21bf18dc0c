"""How LLVM optimises our code, which cuts compile times to about a quarter.

Numba optimises every function together with all that it calls, and turns that into machine code.
A helper six calls deep is thus compiled seven times, though only the outermost copy ever runs.
Here helpers are only linked, and the function that Python calls is optimised once.
"""

import contextlib
import gc
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler, typed_passes, untyped_passes

# For closures and array expressions, which our code does not have.
_IDLE_PASSES = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites


class _Library(codegen.JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        # Otherwise registers are spilled across cache lines.
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("nounwind")  # llvmlite omits an alignment on its own
                function.attributes.alignstack = 64
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Numba would also build a pass manager for each function that is only declared."""
        defined = [function for function in module.functions if not function.is_declaration]
        module.data_layout = self._codegen._data_layout
        super()._optimize_functions(SimpleNamespace(functions=defined))


class _HelperLibrary(_Library):
    """LLVM code that is linked into callers, and never run on its own."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _EntryLibrary(_Library):
    def _optimize_final_module(self) -> None:
        # Helpers that no one else can call lose their unused arguments.
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr and not function.is_declaration:
                function.linkage = binding.Linkage.internal
        options = binding.create_pipeline_tuning_options(speed_level=3)
        # Long loops are written in lanes already. The others are short, and would only bloat.
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Pipeline(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        (manager,) = super().define_pipelines()
        if not self.state.flags.auto_parallel.enabled:
            manager.passes = [step for step in manager.passes if step[0] not in _IDLE_PASSES]
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes so many objects that collecting garbage would take a seventh of it."""
        with contextlib.ExitStack() as afterwards:
            if gc.isenabled():
                afterwards.callback(gc.enable)
                gc.disable()
            return super().compile_extra(function)


class HelperPipeline(_Pipeline):
    def __init__(self, typer: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typer, target, _HelperLibrary(target.codegen(), "helper"), *rest)


class EntryPipeline(_Pipeline):
    def __init__(self, typer: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _EntryLibrary(target.codegen(), "entry")
        library.enable_object_caching()
        super().__init__(typer, target, library, *rest)
