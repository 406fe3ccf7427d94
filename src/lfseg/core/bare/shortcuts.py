"""LLVM code for what kernels do most: indexing, counting, and taking the lesser of two numbers.

numba's own goes through memory and through functions of their own, which the optimiser must then undo. These
give the same results from a few instructions. Each takes ``(context, builder, signature, values)``.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature

#: The fields of an array, as numba lays it out.
MEMORY, PARENT, SIZE, ITEMSIZE, DATA, SHAPE, STRIDES = range(7)


def result_of(function: Any, kinds: tuple[Any, ...], context: Any) -> Any:
    """The type of ``min``, ``max`` or ``int`` of numbers, for which numba would compile a function."""
    if function not in (min, max, int) or not kinds or not all(map(_is_number, kinds)):
        return None
    kinds = tuple(map(types.unliteral, kinds))
    if function is int:
        return kinds[0] if isinstance(kinds[0], types.Integer) else types.intp
    return context.unify_types(*kinds)


def shortcut(function: Any, sig: Any, context: Any) -> Callable[..., Any] | None:
    """What writes the code of a call, or None where numba's own is to be used."""
    first = sig.args[0] if sig.args else None
    if isinstance(first, types.Array):
        if function is len:
            return lambda _, builder, __, values: builder.extract_value(values[0], [SHAPE, 0])
        if function in (operator.getitem, operator.setitem) and first.layout == "C":
            indices = _parts(sig.args[1])
            if indices and all(isinstance(each, types.Integer) for each in indices):
                return _get if function is operator.getitem else _set if len(indices) == first.ndim else None
    if result_of(function, sig.args, context):
        return (
            _cast if function is int else partial(_extreme, operator.lt if function is min else operator.gt)
        )
    if function is range and sig.return_type == types.range_state64_type:
        return _range
    return _LOOPS.get((function, first))


def _is_number(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean)


def _parts(kind: Any) -> tuple[Any, ...]:
    return kind.types if isinstance(kind, types.Tuple | types.UniTuple) else (kind,)


def _address(context: Any, builder: Any, sig: Any, array: Any, index: Any) -> Any:
    kinds, offset = _parts(sig.args[1]), None
    indices = [index] if isinstance(sig.args[1], types.Integer) else cgutils.unpack_tuple(builder, index)
    for axis in range(sig.args[0].ndim):
        length = builder.extract_value(array, [SHAPE, axis])
        offset = offset and builder.mul(offset, length)
        if axis < len(kinds):
            at = context.cast(builder, indices[axis], kinds[axis], types.intp)
            if kinds[axis].signed:
                at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(length, at), at)
            offset = builder.add(offset, at) if offset else at
    return builder.gep(builder.extract_value(array, DATA), [offset])


def _get(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    address, whole, part = _address(context, builder, sig, *values), sig.args[0], sig.return_type
    if not isinstance(part, types.Array):
        return context.unpack_value(builder, part, address, None if whole.aligned else 1)
    field, axes = partial(builder.extract_value, values[0]), range(whole.ndim - part.ndim, whole.ndim)
    shape, strides = ([field([each, axis]) for axis in axes] for each in (SHAPE, STRIDES))
    fields = [field(MEMORY), field(PARENT), reduce(builder.mul, shape), field(ITEMSIZE), address]
    return cgutils.pack_struct(
        builder, fields + [cgutils.pack_array(builder, each) for each in (shape, strides)]
    )


def _set(context: Any, builder: Any, sig: Any, values: Any) -> None:
    array, address = sig.args[0], _address(context, builder, sig, *values[:2])
    value = context.cast(builder, values[2], sig.args[2], array.dtype)
    context.pack_value(builder, array.dtype, value, address, None if array.aligned else 1)


def _cast(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return context.cast(builder, values[0], sig.args[0], sig.return_type)


def _extreme(beats: Any, context: Any, builder: Any, sig: Any, values: Any) -> Any:
    """As in Python, the first stays unless a later one beats it, which NaN never does."""
    kind = sig.return_type
    best, *others = (context.cast(builder, *each, kind) for each in zip(values, sig.args, strict=True))
    compare = context.get_function(beats, signature(types.boolean, kind, kind))
    for other in others:
        best = builder.select(compare(builder, (other, best)), other, best)
    return best


def _range(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    whole = ir.IntType(64)
    bounds = [whole(0), *values] if len(values) == 1 else values
    return cgutils.pack_struct(builder, [*bounds, whole(1)][:3])


def _begin(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    """numba's iterator has room for a second counter, which is left unused."""
    start, stop, step = cgutils.unpack_tuple(builder, values[0], 3)
    counter = cgutils.alloca_once_value(builder, start)
    return cgutils.pack_struct(builder, [counter, stop, step, counter])


def _next(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    """A step of 0 gives nothing."""
    counter, stop, step = cgutils.unpack_tuple(builder, values[0], 3)
    value = builder.load(counter)
    builder.store(builder.add(value, step, flags=["nsw"]), counter)
    up, down = (
        builder.and_(builder.icmp_signed(sign, step.type(0), step), builder.icmp_signed(sign, value, stop))
        for sign in "<>"
    )
    return cgutils.pack_struct(builder, [value, builder.or_(up, down)])


_LOOPS: dict[Any, Callable[..., Any]] = {
    ("getiter", types.range_state64_type): _begin,
    ("iternext", types.range_iter64_type): _next,
}
