"""A vector of 64 signed 16-bit numbers for kernels, which LLVM maps onto whatever SIMD the machine has.

The sweep holds 64 pixels of a row in one, and the regulariser the 64 disparities of a pixel. Sums over views
then stay in registers, which loops left to the auto-vectoriser do not achieve.

``+ - * >> &``, negation, ``abs``, ``min`` and ``max`` work lane by lane and wrap like int16. ``//`` rounds
toward zero, and ``<=`` gives -1 or 0 for use with ``&``. An integer on the right stands for every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 64
_SHORT, _INDEX = ir.IntType(16), ir.IntType(32)
_VECTOR = ir.VectorType(_SHORT, LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    short = context.cast(builder, value, kind, types.int16)
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), short, _INDEX(0)), [0] * LANES)


def _divide(builder: Any, a: Any, b: Any) -> Any:
    floats = ir.VectorType(ir.FloatType(), LANES)  # no processor divides vectors of integers
    quotient = builder.fdiv(builder.sitofp(a, floats), builder.sitofp(b, floats))
    return builder.trunc(builder.fptosi(quotient, ir.VectorType(_INDEX, LANES)), _VECTOR)


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: _lanes if a == _lanes and isinstance(b, _Lanes | types.Integer) else None

    @lower_builtin(function, _Lanes, _Lanes)
    @lower_builtin(function, _Lanes, types.Integer)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, args[0], _spread(context, builder, args[1], signature.args[1]))


for _function, _emit in {
    operator.add: ir.IRBuilder.add,
    operator.iadd: ir.IRBuilder.add,
    operator.sub: ir.IRBuilder.sub,
    operator.mul: ir.IRBuilder.mul,
    operator.rshift: ir.IRBuilder.ashr,
    operator.and_: ir.IRBuilder.and_,
    operator.floordiv: _divide,
    operator.le: lambda builder, a, b: builder.sext(builder.icmp_signed("<=", a, b), _VECTOR),
    min: lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b),
    max: lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b),
}.items():
    _define(_function, _emit)

for _function in (abs, operator.neg):
    type_callable(_function)(lambda context: lambda a: _lanes if a == _lanes else None)


@lower_builtin(operator.neg, _Lanes)
def _negative(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.sub(_VECTOR(None), args[0])


@lower_builtin(abs, _Lanes)
def _absolute(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    negative = _negative(context, builder, signature, args)
    return builder.select(builder.icmp_signed("<", args[0], _VECTOR(None)), negative, args[0])


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    element = context.get_data_type(signature.args[0].dtype)
    return builder.bitcast(builder.gep(array.data, [args[1]]), ir.VectorType(element, LANES).as_pointer())


@intrinsic
def _load(typing: Any, array: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, args), align=1)
        return builder.zext(vector, _VECTOR) if array.dtype == types.uint8 else vector

    return _lanes(array, types.intp), emit


@intrinsic
def _store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = ir.VectorType(ir.IntType(8), LANES)
        value = builder.trunc(args[2], narrow) if array.dtype == types.uint8 else args[2]
        builder.store(value, _address(context, builder, signature, args), align=1)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def _full(typing: Any, value: Any) -> Any:
    return _lanes(value), lambda context, builder, signature, args: _spread(context, builder, args[0], value)


@intrinsic
def _lowest(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_SHORT, [_VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.smin.v{LANES}i16")
        return builder.call(reduce, args)

    return types.int16(_lanes), emit


@intrinsic
def _beside(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = _shuffle(builder, args[0], [0, *range(LANES - 1)])
        above = _shuffle(builder, args[0], [*range(1, LANES), LANES - 1])
        return context.make_tuple(builder, signature.return_type, [below, above])

    return types.UniTuple(_lanes, 2)(_lanes), emit


#: ``load(array, start)``: 64 values of a contiguous uint8 or int16 array from an unchecked flat index.
load: Any = _load
#: ``store(array, start, lanes)``: the reverse.
store: Any = _store
#: ``full(value)``: the same value in every lane.
full: Any = _full
#: ``lowest(lanes)``: the least of the 64 values.
lowest: Any = _lowest
#: ``beside(lanes)``: each lane's lower and upper neighbour; an end lane stands in for the one it lacks.
beside: Any = _beside
