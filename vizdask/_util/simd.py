"""Instructions that Numba has no words for, chiefly arithmetic on four float32 at once.

Numba's cache does not notice a change here: touch the files that use it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_FOUR = types.UniTuple(types.float32, 4)
_VECTOR = ir.VectorType(ir.FloatType(), 4)


def _packed(builder: Any, four: Any) -> Any:
    vector = ir.Constant(_VECTOR, ir.Undefined)
    for lane in range(4):
        vector = builder.insert_element(vector, builder.extract_value(four, lane), _index(lane))
    return vector


def _unpacked(context: Any, builder: Any, vector: Any) -> Any:
    lanes = [builder.extract_element(vector, _index(lane)) for lane in range(4)]
    return context.make_tuple(builder, _FOUR, lanes)


def _index(lane: int) -> Any:
    return ir.Constant(ir.IntType(32), lane)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the place, given second, in the flat float32 array that is given first."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, place: Any) -> Any:
    """`array[place : place + 4]`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return _unpacked(context, builder, builder.load(address, align=4))

    return _FOUR(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, place: Any, four: Any) -> Any:
    """`array[place : place + 4] = four`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(_packed(builder, arguments[2]), address, align=4)

    return types.void(array, types.intp, _FOUR), emit


@intrinsic  # type: ignore[untyped-decorator]
def between(_: Any, start: Any, end: Any, part: Any) -> Any:
    """`start + part * (end - start)`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, t = (_packed(builder, four) for four in arguments)
        return _unpacked(context, builder, builder.fadd(a, builder.fmul(t, builder.fsub(b, a))))

    return _FOUR(_FOUR, _FOUR, _FOUR), emit


@intrinsic  # type: ignore[untyped-decorator]
def plus_times(_: Any, start: Any, step: Any, count: Any) -> Any:
    """`start + step * count`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, n = (_packed(builder, four) for four in arguments)
        return _unpacked(context, builder, builder.fadd(a, builder.fmul(b, n)))

    return _FOUR(_FOUR, _FOUR, _FOUR), emit


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.int64), emit
