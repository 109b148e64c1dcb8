"""What the vectorised kernel asks of LLVM beyond Numba's defaults, and vectors for where that is not enough.

An intrinsic returns its signature, and a function that builds its code. LLVM splits a vector that is wider
than the processor's.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic, models, register_model

from truthlab.model.lanes.layout import VECTOR


def pick(condition: bool, yes: Any, no: Any) -> Any:
    """A conditional whose two values are both computed, which LLVM makes a select."""
    return yes if condition else no


@intrinsic  # type: ignore[untyped-decorator]
def use_widest_vectors(typing: Any) -> Any:
    """In the calling function. Left alone, LLVM uses half of the width of AVX-512 on Intel chips."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')  # llvmlite's `add` lacks it
        return context.get_dummy_value()

    return types.none(), build


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of one number in each of VECTOR lanes."""

    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"Vector({number})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, known: Any, vector: Vector) -> None:
        super().__init__(known, vector, ir.VectorType(known[vector.number].get_value_type(), VECTOR))


@intrinsic  # type: ignore[untyped-decorator]
def repeated(typing: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_constant_null(signature.return_type)
        for lane in range(VECTOR):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return Vector(number)(number), build


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, field: Any, first_lane: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, field, *arguments), align=8)

    return Vector(field.dtype)(field, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, field: Any, first_lane: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, field, *arguments[:2]), align=8)
        return context.get_dummy_value()

    return types.none(field, types.intp, Vector(field.dtype)), build


@intrinsic  # type: ignore[untyped-decorator]
def add(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, signature, ab: builder.fadd(*ab)


@intrinsic  # type: ignore[untyped-decorator]
def above(typing: Any, a: Any, b: Any) -> Any:
    return Vector(types.boolean)(a, a), lambda context, builder, signature, ab: builder.fcmp_ordered(">", *ab)


@intrinsic  # type: ignore[untyped-decorator]
def blend(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`pick` in each lane, of two vectors or of two tuples of them."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(yes, Vector):
            return builder.select(*arguments)
        pairs = zip(*(unpack_tuple(builder, each) for each in arguments[1:]), strict=True)
        return context.make_tuple(builder, yes, [builder.select(arguments[0], *pair) for pair in pairs])

    return yes(condition, yes, yes), build


def _address(context: Any, builder: Any, field: Any, array: Any, lane: Any) -> Any:
    start = builder.gep(context.make_array(field)(context, builder, array).data, [lane])
    return builder.bitcast(start, context.get_value_type(Vector(field.dtype)).as_pointer())
