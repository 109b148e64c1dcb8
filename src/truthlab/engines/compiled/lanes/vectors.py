"""What the vectorised kernel asks of LLVM beyond Numba's defaults, and vectors for where that is not enough.

An intrinsic returns its signature, and a function that builds its code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

HAS_MASKS = "+avx512f" in get_host_cpu_features().split(",")  # with which a blend costs nothing
WIDTH = 8 if HAS_MASKS else 4  # the lanes in a vector of 64-bit numbers. More would not fit in the registers.


@intrinsic  # type: ignore[untyped-decorator]
def use_widest_vectors(typing: Any) -> Any:
    """Left alone, LLVM uses half of the width of AVX-512 on Intel chips.

    A kernel must call this itself. It marks the calling function, and inlining would lose the mark.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')  # llvmlite's `add` lacks it
        return context.get_dummy_value()

    return types.none(), build


@intrinsic  # type: ignore[untyped-decorator]
def inverse_root(typing: Any, number: Any) -> Any:
    """`1 / sqrt(number)` in single precision, to within 4e-7. LLVM may refine the chip's estimate of it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single, loosely = ir.FloatType(), ("afn", "arcp", "ninf")
        root = builder.call(
            builder.module.declare_intrinsic("llvm.sqrt", [single], ir.FunctionType(single, [single])),
            arguments,
            fastmath=loosely,
        )
        return builder.fdiv(single(1), root, flags=loosely)

    return types.float32(types.float32), build


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of one number in each lane. Of 32-bit numbers there are twice WIDTH."""

    def __init__(self, number: Any, lanes: int | None = None) -> None:
        self.number, self.lanes = number, lanes or WIDTH * 64 // number.bitwidth
        super().__init__(f"Vector({number} x {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, known: Any, vector: Vector) -> None:
        super().__init__(known, vector, ir.VectorType(known[vector.number].get_value_type(), vector.lanes))


@intrinsic  # type: ignore[untyped-decorator]
def repeated(typing: Any, number: Any) -> Any:
    vector = Vector(number := types.unliteral(number))
    return vector(number), lambda context, builder, signature, one: _spread(builder, one[0], vector.lanes)


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, field: Any, first_lane: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature.return_type, field, *arguments), align=8)

    return Vector(field.dtype)(field, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def load_block(typing: Any, field: Any, first_lane: Any) -> Any:
    """As many lanes as a vector of 32-bit numbers has. A field with one number for all lanes is repeated."""
    block = Vector(getattr(field, "dtype", field), 2 * WIDTH)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if field is block.number:
            return _spread(builder, arguments[0], block.lanes)
        return builder.load(_address(context, builder, block, field, *arguments), align=8)

    return block(field, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, field: Any, first_lane: Any, vector: Any) -> Any:
    """Integers are cut to the size of the field's."""
    stored = Vector(field.dtype, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cut = builder.trunc(arguments[2], context.get_value_type(stored))
        builder.store(cut, _address(context, builder, stored, field, *arguments[:2]), align=8)
        return context.get_dummy_value()

    return types.none(field, types.intp, vector), build


@intrinsic  # type: ignore[untyped-decorator]
def reread(typing: Any, vector: Any, kind: Any) -> Any:
    """The same bits, as numbers of another kind."""
    result = Vector(kind.instance_type)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(vector, kind), build


@intrinsic  # type: ignore[untyped-decorator]
def as_bits(typing: Any, condition: Any) -> Any:
    """A number whose bit n is the condition in lane n."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(condition.lanes)), ir.IntType(64))

    return types.int64(condition), build


def _define(number: Any, operation: Any, instruction: Callable[..., Any], result: Any = None) -> None:
    """An operation of which one side may be a plain number, so that `Market.score` takes vectors."""
    vector = Vector(number)
    pairs = (vector, vector), (vector, number), (number, vector)
    returned = Vector(result or number, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, *(_spread(builder, each, vector.lanes) for each in arguments))

    for pair in pairs:
        lower_builtin(operation, *pair)(build)
    type_callable(operation)(lambda typing: lambda a, b: returned if (a, b) in pairs else None)


def _define_order(number: Any, compare: Callable[..., Any]) -> None:
    _define(number, operator.gt, lambda builder, a, b: compare(builder, ">", a, b), types.boolean)
    _define(number, operator.eq, lambda builder, a, b: compare(builder, "==", a, b), types.boolean)
    _define(number, max, lambda builder, a, b: builder.select(compare(builder, ">", b, a), b, a))
    _define(number, min, lambda builder, a, b: builder.select(compare(builder, "<", b, a), b, a))


for _float in (types.float64, types.float32):
    _define(_float, operator.add, ir.IRBuilder.fadd)
    _define(_float, operator.sub, ir.IRBuilder.fsub)
    _define(_float, operator.mul, ir.IRBuilder.fmul)
    _define(_float, operator.truediv, ir.IRBuilder.fdiv)
    _define_order(_float, ir.IRBuilder.fcmp_ordered)
for _integer in (types.int64, types.uint32):
    _define(_integer, operator.and_, ir.IRBuilder.and_)
    _define(_integer, operator.or_, ir.IRBuilder.or_)
    _define(_integer, operator.rshift, ir.IRBuilder.lshr)
_define_order(types.int64, ir.IRBuilder.icmp_signed)
_define_order(types.uint32, ir.IRBuilder.icmp_unsigned)


@intrinsic  # type: ignore[untyped-decorator]
def blend(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, in each lane."""
    return yes(condition, yes, yes), lambda context, builder, signature, three: builder.select(*three)


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    """A number in every lane. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    vector = ir.VectorType(value.type, lanes)(None)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), lanes)(None))


def _address(context: Any, builder: Any, vector: Vector, field: Any, array: Any, lane: Any) -> Any:
    start = builder.gep(context.make_array(field)(context, builder, array).data, [lane])
    return builder.bitcast(start, context.get_value_type(vector).as_pointer())
