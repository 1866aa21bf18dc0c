"""Operations that move values between lanes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compile import Function, primitive
from .lanes import WIDTH, LanesType, convert, shuffle


@primitive
def counting(typer: Any, first: Any, count: Any) -> Any:
    """The integers from `first` up, in `count` lanes."""
    lanes = LanesType(types.unliteral(first), count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        base = convert(context, builder, values[0], first, lanes)
        return builder.add(base, ir.Constant(base.type, list(range(lanes.count))))

    return lanes(first, count), emit


def _split(builder: Any, x: Any) -> list[Any]:
    half = x.type.count // 2
    return [shuffle(builder, x, x, range(k, k + half)) for k in (0, half)]


def _reduction(combine: Function, x: Any, kept: Any) -> Any:
    """Combine halves until a number is left, or lanes like those that `kept` points to."""
    result = kept.dtype if kept else x.dtype

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = values[0]
        while rest.type.count > getattr(result, "count", 1):
            rest = combine(builder, *_split(builder, rest))
        is_lanes = isinstance(result, LanesType)
        return rest if is_lanes else builder.extract_element(rest, cgutils.int32_t(0))

    return result(x, kept or types.none), emit


@primitive
def total(typer: Any, x: Any, kept: Any = None) -> Any:
    return _reduction(lambda builder, a, b: builder.fadd(a, b), x, kept)


@primitive
def largest(typer: Any, x: Any, kept: Any = None) -> Any:
    def larger(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), a, b)

    return _reduction(larger, x, kept)


@primitive
def totals(typer: Any, group: Any) -> Any:
    """Lanes that hold the total of each member of a tuple, whose length is a power of two."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def add_neighbours(a: Any, b: Any, count: int) -> Any:
            return builder.fadd(*(shuffle(builder, a, b, range(k, count, 2)) for k in (0, 1)))

        parts = cgutils.unpack_tuple(builder, values[0])
        while parts[0].type.count > max(WIDTH, group.count):
            parts = [builder.fadd(*_split(builder, part)) for part in parts]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [add_neighbours(a, b, 2 * a.type.count) for a, b in pairs]
        rest = parts[0]
        while rest.type.count > group.count:
            rest = add_neighbours(rest, rest, rest.type.count)
        return rest

    return LanesType(group.dtype.dtype, group.count)(group), emit


@primitive
def interleave(typer: Any, a: Any, b: Any) -> Any:
    """a[0], b[0], a[1], b[1], ..."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return shuffle(
            builder,
            values[0],
            values[1],
            [k + side for k in range(a.count) for side in (0, a.count)],
        )

    return LanesType(a.dtype, 2 * a.count)(a, b), emit


@primitive
def swap_middles(typer: Any, x: Any) -> Any:
    """x[0], x[2], x[1], x[3], x[4], x[6], ..."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = [k + (0, 1, -1, 0)[k % 4] for k in range(x.count)]
        return shuffle(builder, values[0], values[0], order)

    return x(x), emit


@primitive
def every_other(typer: Any, x: Any, first: Any) -> Any:
    """x[first], x[first + 2], ..."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return shuffle(builder, values[0], values[0], range(first.literal_value, x.count, 2))

    return LanesType(x.dtype, x.count // 2)(x, first), emit


@primitive
def reverse(typer: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return shuffle(builder, values[0], values[0], reversed(range(x.count)))

    return x(x), emit


def _network(x: Any, flips: list[int]) -> Any:
    """For each flip in turn, put lanes k and k ^ flip in order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own, lanes = values[0], range(x.count)
        for flip in flips:
            other = shuffle(builder, own, own, [k ^ flip for k in lanes])
            low, high = (
                builder.select(builder.fcmp_ordered(s, own, other), own, other) for s in "<>"
            )
            own = shuffle(builder, low, high, [k + x.count * (k ^ flip < k) for k in lanes])
        return own

    return x(x), emit


def _halves(size: int) -> list[int]:
    return [size >> k for k in range(1, size.bit_length())]


@primitive
def sort_lanes(typer: Any, x: Any) -> Any:
    sizes = [2 * half for half in reversed(_halves(x.count))]
    return _network(x, [flip for size in sizes for flip in (size - 1, *_halves(size // 2))])


@primitive
def sort_bitonic_lanes(typer: Any, x: Any) -> Any:
    """Sort lanes that rise and then fall, or are a rotation of such."""
    return _network(x, _halves(x.count))


@primitive
def surely_all(typer: Any, mask: Any) -> Any:
    """Whether a shortcut holds in every lane. Never for one lane: a user's loop must not branch."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if mask.count == 1:
            return cgutils.false_bit
        packed = builder.bitcast(values[0], ir.IntType(mask.count))
        return builder.icmp_signed("==", packed, packed.type(-1))

    return types.boolean(mask), emit
