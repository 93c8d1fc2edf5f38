"""numba's compiler, told to optimise once.

By default every function is optimised and turned into machine code, and then again inside each of its
callers. Kernels nest many deep, so that takes most of a minute for one learner. Here a kernel stays LLVM IR
until Python calls it, and that IR is cached too. Only the versions in `compilers.TESTED` get this.
"""

from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.typed_passes import IRLegalization, NativeLowering

from . import cache
from .by_reference import AddressLowering, define_call
from .compilers import PlainCompiler


class _LinkedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Just unpack the tuples, which shrinks what callers must link."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._builder())

    def _builder(self) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        # The hot loops are vectorised by hand, and the others are too short to repay either.
        options.loop_unrolling = options.loop_interleaving = False
        options.loop_vectorization = self.name == "fill_from_counters"  # long loops on integers, which lanes lack
        return llvm.create_pass_builder(self._codegen._tm, options)

    def _optimize_final_module(self) -> None:
        """numba names its own functions by a counter, so in another process the same name can mean other code."""
        for function in self._final_module.functions:
            if not function.is_declaration and not cache.CODE_NAME.search(function.name):
                function.linkage = "internal"

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def is_self_contained(self) -> bool:
        """Whether it holds no address, and reads no numba environment, that only this process has."""
        variables = "".join(map(str, self._final_module.global_variables))
        return "numba.dynamic.globals" not in variables and "missing Environment" not in variables


class _EntryLibrary(_LinkedLibrary):
    def add_ir_module(self, module: Any) -> None:
        """The last to be added is the one that is called: Python's wrapper if there is one, or else the kernel."""
        self._called = {function.name for function in module.functions if not function.is_declaration}
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._called:
                function.linkage = "internal"  # frees the optimiser, and rules out clashes of names
        builder = self._builder()
        builder.getModulePassManager().run(self._final_module, builder)

    _finalize_final_module = JITCodeLibrary._finalize_final_module


class _Compiler(PlainCompiler):
    def define_pipelines(self) -> Any:
        (manager,) = super().define_pipelines()
        manager.passes = [
            (AddressLowering if step is NativeLowering else step, text)
            for step, text in manager.passes
            if step is not IRLegalization  # which finds where to free variables, and kernels own no memory
        ]
        manager.finalize()
        return [manager]


class EntryCompiler(_Compiler):
    """Makes machine code that Python can call."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        result = super().compile_extra(function)
        for environment in result._find_referenced_environments():  # those of linked kernels, for `print`
            result.codegen.set_env(environment.env_name, environment)
        return result


class LinkedCompiler(_Compiler):
    """Makes LLVM IR for other kernels to link in."""

    def compile_extra(self, function: Any) -> Any:
        state, context = self.state, self.state.targetctx
        library = state.library = _LinkedLibrary(context.codegen(), function.__qualname__)
        if stored := cache.read(cache.code_name(function, type(self), state.args)):
            symbol, returns, bitcode = stored
            library._final_module, library._finalized = llvm.parse_bitcode(bitcode), True
        else:
            state.flags.no_compile = True
            result = super().compile_extra(function)
            library.finalize()
            symbol, returns = result.fndesc.mangled_name, result.signature.return_type
            library.environment = result.environment  # numba holds it weakly
            # Unpickling any other type could make a second copy of a class.
            if library.is_self_contained() and isinstance(returns, types.Number | types.Boolean | types.NoneType):
                parts = symbol, returns, library._final_module.as_bitcode()
                cache.write(cache.code_name(function, type(self), state.args), parts)

        def link(context: Any, builder: Any, function_type: Any) -> Any:
            context.add_linking_libs([library])
            return cgutils.get_or_insert_function(builder.module, function_type, symbol)

        return define_call(context, returns(*state.args), link)
