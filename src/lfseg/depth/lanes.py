"""Vectors for kernels, which LLVM maps onto whatever SIMD the machine has: 64 int16, or 16 float32.

Sums over views then stay in registers, which loops left to the auto-vectoriser do not achieve.

``+ - *``, ``abs``, ``min`` and ``max`` work lane by lane, and a number on the right stands for every lane.
Products may fuse with sums, so the last bits of floats can differ between processors.
Integers wrap, and have ``>>`` and ``&``; their ``<=`` gives -1 or 0, for use with ``&``. Floats have
``/``, and round ``//`` down; their ``<=`` gives 1 or 0, for use with ``*``.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lfseg.core.kernels import inline

LANES, FLOATS = 64, 16
#: Either kind of vector. It exists only inside kernels.
Vector: TypeAlias = Any

_INDEX = ir.IntType(32)
_WHOLE = ir.VectorType(_INDEX, FLOATS)


class _Lanes(types.Type):
    def __init__(self, element: Any, vector: Any) -> None:
        super().__init__(f"Lanes({element})")
        self.element, self.vector = element, vector


_shorts = _Lanes(types.int16, ir.VectorType(ir.IntType(16), LANES))
_floats = _Lanes(types.float32, ir.VectorType(ir.FloatType(), FLOATS))
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """An empty array that starts on a line of the cache: a vector that straddles two is read half as fast."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -ctypes.addressof(ctypes.c_byte.from_buffer(memory.data)) % 64)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if kind == lanes:
        return value
    first = context.cast(builder, value, kind, lanes.element)
    vector = builder.insert_element(lanes.vector(ir.Undefined), first, _INDEX(0))
    return _shuffle(builder, vector, [0] * lanes.vector.count)


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [vector.type]), name)
    return builder.call(function, [vector])


def _high_product(builder: Any, a: Any, b: Any) -> Any:
    wide = ir.VectorType(_INDEX, LANES)
    return builder.trunc(
        builder.ashr(builder.mul(builder.sext(a, wide), builder.sext(b, wide)), wide(16)), a.type
    )


def weighed(lanes: Vector, weight: Any) -> Vector:
    """Integers times a weight over 65,536, rounded down. It exists only in kernels.

    It is one instruction only if the weight is a constant, or is read from an int16 array in the same loop.
    """


def _compare(builder: Any, sign: str, a: Any, b: Any) -> Any:
    return (builder.icmp_signed if a.type == _shorts.vector else builder.fcmp_ordered)(sign, a, b)


def _define(
    function: Any, for_shorts: Callable[..., Any] | None, for_floats: Callable[..., Any] | None
) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, _Lanes) and (b == a or isinstance(b, types.Number)) else None

    @lower_builtin(function, _Lanes, _Lanes)
    @lower_builtin(function, _Lanes, types.Number)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, other = signature.args
        emit: Any = for_shorts if lanes == _shorts else for_floats
        return emit(builder, args[0], _spread(context, builder, args[1], other, lanes))


def _fused(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, a, b: operation(builder, a, b, flags=["contract"])


def _chooser(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_compare(builder, sign, a, b), a, b)


_define(operator.add, ir.IRBuilder.add, _fused(ir.IRBuilder.fadd))
_define(operator.iadd, ir.IRBuilder.add, _fused(ir.IRBuilder.fadd))
_define(operator.sub, ir.IRBuilder.sub, _fused(ir.IRBuilder.fsub))
_define(operator.mul, ir.IRBuilder.mul, _fused(ir.IRBuilder.fmul))
_define(operator.truediv, None, ir.IRBuilder.fdiv)
_define(operator.rshift, ir.IRBuilder.ashr, None)
_define(operator.and_, ir.IRBuilder.and_, None)
_define(weighed, _high_product, None)
_define(min, _chooser("<"), _chooser("<"))
_define(max, _chooser(">"), _chooser(">"))
_define(
    operator.floordiv,
    None,
    lambda builder, a, b: _call(builder, f"llvm.floor.v{FLOATS}f32", a.type, builder.fdiv(a, b)),
)
_define(
    operator.le,
    lambda builder, a, b: builder.sext(_compare(builder, "<=", a, b), a.type),
    lambda builder, a, b: builder.uitofp(_compare(builder, "<=", a, b), a.type),
)
type_callable(abs)(lambda context: lambda a: a if isinstance(a, _Lanes) else None)


@lower_builtin(abs, _Lanes)
def _absolute(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    zero, subtract = args[0].type(None), builder.sub if signature.args[0] == _shorts else builder.fsub
    return builder.select(_compare(builder, "<", args[0], zero), subtract(zero, args[0]), args[0])


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), count).as_pointer())


def _loader(lanes: _Lanes) -> Any:
    def load(typing: Any, array: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = builder.load(
                _address(context, builder, array, args[0], args[1], lanes.vector.count), align=1
            )
            if array.dtype == lanes.element:
                return vector
            if lanes == _shorts:
                return builder.zext(vector, lanes.vector)
            return (builder.sitofp if array.dtype.signed else builder.uitofp)(vector, lanes.vector)

        return lanes(array, types.intp), emit

    return intrinsic(load)


def _store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[2]
        if array.dtype != lanes.element:
            value = value if lanes == _shorts else builder.fptosi(value, _WHOLE)
            value = builder.trunc(
                value, ir.VectorType(context.get_data_type(array.dtype), lanes.vector.count)
            )
        builder.store(value, _address(context, builder, array, args[0], args[1], lanes.vector.count), align=1)

    return types.void(array, types.intp, lanes), emit


def _transpose(typing: Any, array: Any, start: Any, step: Any, out: Any, to: Any, out_step: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def row(first: int, k: int) -> Any:
            at = builder.add(args[first + 1], builder.mul(args[first + 2], cgutils.intp_t(k)))
            return _address(context, builder, signature.args[first], args[first], at, FLOATS)

        rows = [builder.load(row(0, k), align=1) for k in range(FLOATS)]
        for bit in (1, 2, 4, 8):  # exchange this bit of a value's row and of its column
            orders = [[(i & ~bit | own) + FLOATS * bool(i & bit) for i in range(FLOATS)] for own in (0, bit)]
            rows = [
                builder.shuffle_vector(rows[k & ~bit], rows[k | bit], _WHOLE(orders[bool(k & bit)]))
                for k in range(FLOATS)
            ]
        for k in range(FLOATS):
            builder.store(rows[k], row(3, k), align=1)

    return types.void(array, types.intp, types.intp, out, types.intp, types.intp), emit


def _fetch(typing: Any, array: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.bitcast(_address(context, builder, array, args[0], args[1], 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [first, _INDEX(0), _INDEX(3), _INDEX(1)])  # data to read, into every cache

    return types.void(array, types.intp), emit


def _full(typing: Any, value: Any) -> Any:
    lanes = _shorts if isinstance(value, types.Integer) else _floats
    return lanes(value), lambda context, builder, _, args: _spread(context, builder, args[0], value, lanes)


def _lowest(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count, bits = lanes.vector.count, lanes.element.bitwidth
        whole = args[0] if lanes == _shorts else builder.fptosi(args[0], ir.VectorType(_INDEX, count))
        return _call(builder, f"llvm.vector.reduce.smin.v{count}i{bits}", ir.IntType(bits), whole)

    return (types.int16 if lanes == _shorts else types.int32)(lanes), emit


def _unary(operation: Callable[[Any, Any], Any]) -> Any:
    def function(typing: Any, lanes: Any) -> Any:
        return _floats(_floats), lambda context, builder, _, args: operation(builder, args[0])

    return intrinsic(function)


#: ``load(array, start)``: 64 values of a contiguous uint8 or int16 array, from an unchecked flat index.
load: Any = _loader(_shorts)
#: ``floats(array, start)``: likewise 16 values of an array of integers or float32.
floats: Any = _loader(_floats)
#: ``store(array, start, lanes)``: the reverse. Floats that go into integers are rounded toward 0.
store: Any = intrinsic(_store)
#: ``transpose(array, start, step, out, start, step)``: copy 16 rows of 16 floats, turned into columns.
transpose: Any = intrinsic(_transpose)
#: ``fetch(array, start)``: ask for the line of the cache with that value, so that a later read need not wait.
fetch: Any = intrinsic(_fetch)
#: ``full(value)``: the same integer or float in every lane.
full: Any = intrinsic(_full)
#: ``lowest(lanes)``: the least of the values, as an integer.
lowest: Any = intrinsic(_lowest)
sqrt: Any = _unary(lambda builder, a: _call(builder, f"llvm.sqrt.v{FLOATS}f32", a.type, a))
_bits: Any = _unary(lambda builder, a: builder.sitofp(builder.bitcast(a, _WHOLE), a.type))
_from_bits: Any = _unary(lambda builder, a: builder.bitcast(builder.fptosi(a, _WHOLE), a.type))


@inline
def fetch_lanes(array: np.ndarray, start: int) -> None:
    """`fetch` all that a `load` reads."""
    for at in range(0, LANES + 1, LANES // 2):
        fetch(array, start + at)


@inline
def log(values: Vector) -> Vector:
    """The natural logarithm of floats above 0, to within 0.0002."""
    rough = _bits(values) * 2.0**-23 - 127
    part = rough - rough // 1
    return (rough + (part - part * part) * ((part * 0.0803 - 0.2367) * part + 0.43807)) * math.log(2)


@inline
def exp(values: Vector) -> Vector:
    """The exponential of floats, to within a part in 5,000. It levels off past -40 and 40."""
    octaves = min(max(values, -40), 40) * (1 / math.log(2))
    part = octaves - octaves // 1
    return _from_bits((octaves - (part - part * part) * (part * 0.0791 + 0.3041) + 127) * 2.0**23)
