"""Spares LLVM work that no kernel's speed depends on, which is a quarter of the time to compile one."""

import types
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class ForInlining(Compiler):  # type: ignore[misc]
    """Numba would optimise each of a kernel's fifty functions on its own too, and make machine code of it."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class ForKernels(Compiler):  # type: ignore[misc]
    """Leaves unoptimised the long wrapper that unpacks a hundred arguments."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _PlainlyWrapped(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """It can be linked, but not run. The passes within a function stay, or lanes would not be vectorised."""

    # Only code that calls into Python, as a plug-in's `print` does, needs an environment.
    codegen = types.SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PlainlyWrapped(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions if module.name == "wrapper" else ():
            if not function.is_declaration:
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)
