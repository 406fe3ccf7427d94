"""The compiler's steps. They are numba's own, less the work that a bare kernel does not need.

Each call is typed once, an `inline` function is optimised only within its callers, and no references are
counted.
"""

import operator
from copy import copy
from functools import cached_property
from typing import Any, ClassVar

from llvmlite import binding as llvm
from numba import types
from numba._dynfunc import make_function
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.cpu import CPUContext
from numba.core.ir import Assign
from numba.core.ir_utils import build_definitions
from numba.core.lowering import Lower
from numba.core.ssa import reconstruct_ssa
from numba.core.typing import Context, signature

from lfseg.core.bare.shortcuts import SHAPE, result_of, shortcut


def _behind(function: Any) -> Any:
    """The Python function that a type stands for."""
    return function.typing_key if isinstance(function, types.Function) else function


class _Typing(Context):
    _known: ClassVar[dict[Any, Any]] = {}

    def resolve_function_type(self, func: Any, args: Any, kws: Any) -> Any:
        if isinstance(func, types.Dispatcher):  # or each constant would compile it again
            return super().resolve_function_type(func, tuple(map(types.unliteral, args)), kws)
        if kws or isinstance(func, str):
            return super().resolve_function_type(func, args, kws)
        if (call := (func, tuple(args))) not in self._known:
            if result := result_of(_behind(func), args, self):
                self._known[call] = signature(result, *map(types.unliteral, args))
            else:
                self._known[call] = super().resolve_function_type(func, args, kws)
        return self._known[call]


class _Target(CPUContext):
    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        if fn in ("static_getitem", "static_setitem") and isinstance(sig.args[0], types.Array):
            raise NotImplementedError  # numba finds that too, but only after a long search
        if write := shortcut(_behind(fn), sig, self.typing_context):
            return lambda builder, values, loc=None: write(self, builder, sig, values)
        return super().get_function(fn, sig, _firstcall)

    def get_getattr(self, typ: Any, attr: str) -> Any:
        if isinstance(typ, types.Array) and attr == "shape":
            return lambda context, builder, kind, array, name: builder.extract_value(array, SHAPE)
        return super().get_getattr(typ, attr)

    def pair_first(self, builder: Any, val: Any, ty: Any) -> Any:
        return builder.extract_value(val, 0)

    def pair_second(self, builder: Any, val: Any, ty: Any) -> Any:
        return builder.extract_value(val, 1)

    def post_lowering(self, mod: Any, library: Any) -> None:
        """numba would link in its allocator."""

    def get_executable(self, library: Any, fndesc: Any, env: Any) -> Any:
        if isinstance(library, _Inlined):  # callers know it by this object, which has no code behind it
            return make_function(fndesc.lookup_module(), fndesc.qualname, "", 0, env, (library,))
        return super().get_executable(library, fndesc, env)


class _Lower(Lower):
    """Operators are typed through `_Typing`, where numba would type each again up to four times."""

    def _find_singly_assigned_variable(self) -> None:
        """Those of the first block are known in all the others, and need no place in memory either."""
        super()._find_singly_assigned_variable()
        first = {each.target.name for each in self.blocks[self.firstblk].find_insts(Assign)}
        self._singly_assigned_vars |= {name for name in first if len(self.func_ir._definitions[name]) == 1}

    @cached_property
    def _rolled(self) -> Any:
        """Tells LLVM not to unroll loops of unknown length, which takes long and gains nothing here."""
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        loop = self.module.add_metadata([hint, hint])
        loop.operands = loop, hint  # it must name itself first
        return loop

    def post_block(self, block: Any) -> None:
        super().post_block(block)
        if block.terminator.get_targets():  # any jump may close a loop
            self.builder.block.terminator.set_metadata("llvm.loop", self._rolled)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        sig = self.fndesc.calltypes[expr]
        if op is operator.pow and getattr(self.typeof(expr.rhs.name), "literal_value", None) == 2:
            square = signature(*[sig.return_type] * 3)
            return self._apply(operator.mul, square, resty, expr.lhs, expr.lhs)
        return self._apply(op, sig, resty, expr.lhs, expr.rhs)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        return self._apply(operator.getitem, signature, resty, value, index)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> None:
        self._apply(operator.setitem, signature, signature.return_type, target_var, index_var, value_var)

    def _apply(self, op: Any, sig: Any, wanted: Any, *variables: Any) -> Any:
        typing = self.context.typing_context
        function = typing.resolve_value_type(op)
        write = self.context.get_function(function, typing.resolve_function_type(function, sig.args, {}))
        result = write(self.builder, list(map(self._cast_var, variables, sig.args)))
        return self.context.cast(self.builder, result, sig.return_type, wanted)


@register_pass(mutates_CFG=True, analysis_only=False)
class _SingleAssignment(untyped_passes.ReconstructSSA):
    """This and `_Lowering` do not work out again how long each variable lives, as none is ever freed."""

    _name = "lfseg_single_assignment"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "lfseg_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> bool:
        state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return super().run_pass(state)


class _Library(JITCodeLibrary):
    """A kernel's code. It is optimised once, where numba's has three rounds to be rid of reference counts."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions if ir_module.name == "wrapper" else ():
            if not function.is_declaration:  # it only unpacks Python's arguments
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization, options.loop_interleaving, options.slp_vectorization = True, False, False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Inlined(_Library):
    """The code of an `inline` function, which stays as it was written until a kernel takes it in."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    _SingleAssignment,
    typed_passes.NopythonTypeInference,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class BareCompiler(Compiler):
    """Takes the shorter way unless references are counted, or numba is set to check bounds."""

    def define_pipelines(self) -> list[PassManager]:
        state = self.state
        if state.flags.nrt or state.targetctx.enable_boundscheck:
            return super().define_pipelines()
        # Copies share numba's tables of functions, and leave the contexts of other packages as they are.
        state.typingctx, state.targetctx = copy(state.typingctx), copy(state.targetctx)
        state.typingctx.__class__, state.targetctx.__class__ = _Typing, _Target
        state.targetctx.typing_context = state.typingctx
        library = _Inlined if state.flags.forceinline else _Library
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        passes = PassManager("bare")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]
