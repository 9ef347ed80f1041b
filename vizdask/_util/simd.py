"""Vectors for kernels: a few numbers side by side, which one instruction works on at once.

They take the arithmetic, bitwise and comparison operators, `abs` and `[lane]`. A plain number
beside a vector counts for every lane, and takes the vector's type. No access to memory is checked.
LLVM splits a vector that is too wide for the processor, so the results are the same on all.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Lanes = Any  # a vector, in annotations

# For floats, signed integers and unsigned ones.
_ARITHMETIC = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", None, None),
    "and": (None, "and_", "and_"),
    "or": (None, "or_", "or_"),
    "xor": (None, "xor", "xor"),
    "lshift": (None, "shl", "shl"),
    "rshift": (None, "ashr", "lshr"),
}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_INDEX = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = types.unliteral(element), count
        self.kind = (
            0 if element in types.real_domain else 1 if element in types.signed_domain else 2
        )
        super().__init__(f"{self.element}x{count}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _instruction(result_of: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """From a function of the arguments' types, and one that emits the code."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                return emit(_Emitter(context, builder, signature), *values)

            return result_of(*given)(*given), generate

        by_count = {
            1: lambda _, a: typed(a),
            2: lambda _, a, b: typed(a, b),
            3: lambda _, a, b, c: typed(a, b, c),
        }
        return intrinsic(prefer_literal=True)(by_count[emit.__code__.co_argcount - 1])

    return define


class _Emitter:
    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.given = context, builder, signature.args
        self.result = context.get_value_type(signature.return_type)

    def spread(self, value: Any, number: int, vector: _Vector) -> Any:
        """That argument as such a vector."""
        if isinstance(self.given[number], _Vector):
            return value
        value = self.context.cast(self.builder, value, self.given[number], vector.element)
        empty = self.context.get_value_type(vector)(ir.Undefined)
        first = self.builder.insert_element(empty, value, _INDEX(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, vector.count)(None))

    def data(self, array: Any) -> Any:
        return self.context.make_array(self.given[0])(self.context, self.builder, array).data

    def address(self, array: Any, place: Any, kind: Any) -> Any:
        place = self.context.cast(self.builder, place, self.given[1], types.intp)
        return self.builder.bitcast(self.builder.gep(self.data(array), [place]), kind.as_pointer())

    def call(self, name: str, value: Any) -> Any:
        bits = 64 if value.type.element == ir.DoubleType() else 32
        kind, name = (
            ir.FunctionType(value.type, [value.type]),
            f"llvm.{name}.v{value.type.count}f{bits}",
        )
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, name), [value]
        )


def _vector_among(*given: Any) -> _Vector:
    (vector,) = {each for each in given if isinstance(each, _Vector)}
    return vector


@_instruction(lambda array, _, count: _Vector(array.dtype, count.literal_value))
def load(emit: _Emitter, array: Any, place: Any, count: Any) -> Any:
    """`array.ravel()[place : place + count]` of a contiguous array. The count is a constant."""
    return emit.builder.load(emit.address(array, place, emit.result), align=1)


@_instruction(lambda array, _, lanes: types.void if lanes.element == array.dtype else None)
def store(emit: _Emitter, array: Any, place: Any, lanes: Any) -> Any:
    emit.builder.store(lanes, emit.address(array, place, lanes.type), align=1)
    return emit.context.get_dummy_value()


@_instruction(lambda array, places: _Vector(array.dtype, places.count))
def gather(emit: _Emitter, array: Any, places: Any) -> Any:
    """`array.ravel()[places]`. Lane by lane, since many processors' own gather is slower."""
    found, data = emit.result(ir.Undefined), emit.data(array)
    for lane in map(_INDEX, range(emit.result.count)):
        place = emit.builder.zext(emit.builder.extract_element(places, lane), ir.IntType(64))
        value = emit.builder.load(emit.builder.gep(data, [place]))
        found = emit.builder.insert_element(found, value, lane)
    return found


@_instruction(lambda *_: types.void)
def prefetch(emit: _Emitter, array: Any, place: Any) -> Any:
    """Starts to bring `array.ravel()[place]` into the cache."""
    address = emit.address(array, place, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
    function = cgutils.get_or_insert_function(emit.builder.module, kind, "llvm.prefetch.p0")
    emit.builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])
    return emit.context.get_dummy_value()


def _joined(builder: Any, vectors: list[Any]) -> Any:
    """End to end, and padded until their count is a power of two."""
    while len(vectors) > 1:
        lanes = list(range(2 * vectors[0].type.count))
        order = ir.VectorType(_INDEX, len(lanes))(lanes)
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [builder.shuffle_vector(one, other, order) for one, other in pairs]
    return vectors[0]


def _picked(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(lanes))


@_instruction(
    lambda table, rows, count: types.UniTuple(_Vector(table.dtype, rows.count), count.literal_value)
)
def columns(emit: _Emitter, table: Any, rows: Any, _: Any) -> Any:
    """`table[rows, :count].T` of a contiguous table, as a tuple. Each row takes one load."""
    builder, count, lanes = emit.builder, emit.result.count, emit.result.element.count
    row = ir.VectorType(emit.result.element.element, count).as_pointer()
    array, found = emit.context.make_array(emit.given[0])(emit.context, builder, table), []
    for lane in range(lanes):
        number = builder.zext(builder.extract_element(rows, _INDEX(lane)), ir.IntType(64))
        start = builder.gep(
            array.data, [builder.mul(number, builder.extract_value(array.shape, 1))]
        )
        found.append(builder.load(builder.bitcast(start, row), align=1))
    whole = _joined(builder, found)
    picks = (list(range(column, count * lanes, count)) for column in range(count))
    return cgutils.pack_array(builder, [_picked(builder, whole, each) for each in picks])


@_instruction(lambda table, _, given: types.void if given[0].element == table.dtype else None)
def store_rows(emit: _Emitter, table: Any, first: Any, given: Any) -> Any:
    """`table[first : first + lanes] = np.transpose(given)`, from a vector for each column."""
    builder, count, lanes = emit.builder, len(emit.given[2]), emit.given[2][0].count
    whole = _joined(builder, cgutils.unpack_tuple(builder, given))
    rows = _picked(builder, whole, [c * lanes + n for n in range(lanes) for c in range(count)])
    builder.store(rows, emit.address(table, builder.mul(first, first.type(count)), rows.type), 1)
    return emit.context.get_dummy_value()


@_instruction(lambda lanes: lanes.element)
def total(emit: _Emitter, lanes: Any) -> Any:
    """The sum of 2, 4, 8 or 16 floats. One half is added to the other, until one is left."""
    while half := lanes.type.count // 2:
        halves = (_picked(emit.builder, lanes, list(range(n, n + half))) for n in (0, half))
        lanes = emit.builder.fadd(*halves)
    return emit.builder.extract_element(lanes, _INDEX(0))


def _extreme(comparison: str) -> Any:
    @_instruction(_vector_among)
    def choose(emit: _Emitter, one: Any, other: Any) -> Any:
        vector, builder = _vector_among(*emit.given), emit.builder
        both = emit.spread(one, 0, vector), emit.spread(other, 1, vector)
        compare = (builder.fcmp_ordered, builder.icmp_signed, builder.icmp_unsigned)[vector.kind]
        return builder.select(compare(comparison, *both), *both)

    return choose


minimum, maximum = _extreme("<"), _extreme(">")  # with a NaN, they give the second


@_instruction(lambda numbers: _Vector(numbers[0], len(numbers)))
def of(emit: _Emitter, numbers: Any) -> Any:
    """From a tuple of numbers of one type."""
    found = emit.result(ir.Undefined)
    for lane in range(emit.result.count):
        number = emit.builder.extract_value(numbers, lane)
        found = emit.builder.insert_element(found, number, _INDEX(lane))
    return found


@_instruction(lambda number, count: _Vector(number, count.literal_value))
def full(emit: _Emitter, number: Any, count: Any) -> Any:
    return emit.spread(number, 0, _Vector(emit.given[0], emit.result.count))


@_instruction(lambda one, _, lanes: _Vector(one.element, len(lanes)))
def shuffle(emit: _Emitter, one: Any, other: Any, lanes: Any) -> Any:
    """A constant tuple chooses among the lanes of both, which are numbered in turn."""
    numbers = [each.literal_value for each in emit.given[2]]
    return emit.builder.shuffle_vector(one, other, ir.VectorType(_INDEX, len(numbers))(numbers))


@_instruction(lambda lanes, _: lanes)
def permute(emit: _Emitter, lanes: Any, places: Any) -> Any:
    """`lanes[places]`, for two vectors of one length."""
    found, extract = emit.result(ir.Undefined), emit.builder.extract_element
    for lane in map(_INDEX, range(emit.result.count)):
        found = emit.builder.insert_element(found, extract(lanes, extract(places, lane)), lane)
    return found


@_instruction(lambda _, one, other: _vector_among(one, other))
def where(emit: _Emitter, mask: Any, one: Any, other: Any) -> Any:
    vector = _vector_among(*emit.given[1:])
    return emit.builder.select(mask, emit.spread(one, 1, vector), emit.spread(other, 2, vector))


@_instruction(lambda lanes, kind: _Vector(kind.instance_type, lanes.count))
def astype(emit: _Emitter, lanes: Any, kind: Any) -> Any:
    """Like NumPy's. A float must fit its integer."""
    old, new = emit.given[0], _Vector(emit.given[1].instance_type, 1)
    grows = getattr(old.element, "bitwidth", 1) < new.element.bitwidth
    names = [
        ["fpext" if grows else "fptrunc", "fptosi", "fptoui"],
        ["sitofp", *["sext" if grows else "trunc"] * 2],
        ["uitofp", *["zext" if grows else "trunc"] * 2],
    ]
    return getattr(emit.builder, names[old.kind][new.kind])(lanes, emit.result)


def _viewed(lanes: Any, kind: Any) -> _Vector:
    width = lanes.count * lanes.element.bitwidth
    return _Vector(kind.instance_type, width // kind.instance_type.bitwidth)


@_instruction(_viewed)
def reinterpret(emit: _Emitter, lanes: Any, kind: Any) -> Any:
    """The same bits, as numbers of another type."""
    return emit.builder.bitcast(lanes, emit.result)


@_instruction(lambda _: types.int64)
def bits(emit: _Emitter, mask: Any) -> Any:
    """A comparison's result as a number, with the first lane in its lowest bit."""
    return emit.builder.zext(emit.builder.bitcast(mask, ir.IntType(mask.type.count)), emit.result)


@_instruction(lambda _: types.int64)
def lowest_bit(emit: _Emitter, number: Any) -> Any:
    """The place of the lowest bit that is set in a 64-bit number."""
    return emit.builder.cttz(number, ir.IntType(1)(0))


@_instruction(lambda _: types.int64)
def bit_count(emit: _Emitter, number: Any) -> Any:
    return emit.builder.ctpop(number)


@_instruction(lambda lanes: lanes)
def sqrt(emit: _Emitter, lanes: Any) -> Any:
    return emit.call("sqrt", lanes)


@_instruction(lambda lanes: lanes)
def _absolute(emit: _Emitter, lanes: Any) -> Any:
    return emit.call("fabs", lanes)


@_instruction(lambda lanes, _: lanes.element)
def _lane(emit: _Emitter, lanes: Any, number: Any) -> Any:
    return emit.builder.extract_element(lanes, number)


def _define(name: str) -> None:
    def result_of(*given: Any) -> _Vector:
        vector = _vector_among(*given)
        return _Vector(types.boolean, vector.count) if name in _COMPARISONS else vector

    @_instruction(result_of)
    def apply(emit: _Emitter, one: Any, other: Any) -> Any:
        vector, builder = _vector_among(*emit.given), emit.builder
        both = emit.spread(one, 0, vector), emit.spread(other, 1, vector)
        if name in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[name][vector.kind] or "")(*both)
        of_floats = builder.fcmp_unordered if name == "ne" else builder.fcmp_ordered
        compare = (of_floats, builder.icmp_signed, builder.icmp_unsigned)[vector.kind]
        return compare(_COMPARISONS[name], *both)

    def choose(one: Any, other: Any) -> Any:
        is_ours = isinstance(one, _Vector) or isinstance(other, _Vector)
        return (lambda one, other: apply(one, other)) if is_ours else None

    for prefix in ("", "i")[: 1 + (name in _ARITHMETIC)]:
        overload(getattr(operator, f"__{prefix}{name}__"), strict=False)(choose)


for _name in (*_ARITHMETIC, *_COMPARISONS):
    _define(_name)
overload(abs)(lambda x: (lambda x: _absolute(x)) if isinstance(x, _Vector) else None)
overload(operator.getitem)(
    lambda x, lane: (lambda x, lane: _lane(x, lane)) if isinstance(x, _Vector) else None
)
