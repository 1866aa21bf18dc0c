"""Squares of WIDTH rows by at most WIDTH columns, turned in registers."""

from typing import Any

from numba import types

from .compile import inlined, primitive
from .cpu import IS_ARM
from .lanes import WIDTH, LanesType, call_llvm, convert, llvm_suffix, shuffle
from .memory import load_first


@inlined
def in_squares(width: int) -> int:
    """How many of these columns to take in squares. ARM has no masked loads for a narrow one."""
    return width // WIDTH * WIDTH if IS_ARM else width


@inlined
def columns_from(j: int, width: int) -> int:
    """Of the square that starts at column j."""
    return WIDTH if IS_ARM else width - j


@primitive
def transpose(
    typer: Any, memory: Any, row_stride: Any, columns: Any, target: Any, column_stride: Any
) -> Any:
    """Store the first `columns` columns as the target's rows."""
    stored, wanted = LanesType(memory.dtype, WIDTH), LanesType(target.dtype, WIDTH)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _, _, remaining, first_column, spacing = values
        for k, part in enumerate(_columns(context, builder, values[:3], stored, wanted)):
            with builder.if_then(builder.icmp_signed(">", remaining, remaining.type(k))):
                address = builder.gep(first_column, [builder.mul(spacing, spacing.type(k))])
                builder.store(part, builder.bitcast(address, part.type.as_pointer()), align=1)

    return types.none(memory, types.intp, types.intp, target, types.intp), emit


@primitive
def add_products(
    typer: Any, memory: Any, row_stride: Any, columns: Any, factors: Any, sums: Any
) -> Any:
    """`sums` plus each of the first `columns` columns times its factor, from left to right."""
    stored, fma = LanesType(memory.dtype, WIDTH), f"llvm.fmuladd.{llvm_suffix(sums)}"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, _, remaining, first_factor, result = values
        for k, part in enumerate(_columns(context, builder, values[:3], stored, sums)):
            # A column past the last holds zeros, so any factor will do.
            own, first = remaining.type(k), remaining.type(0)
            index = builder.select(builder.icmp_signed(">", remaining, own), own, first)
            factor = builder.load(builder.gep(first_factor, [index]))
            factor = convert(context, builder, factor, factors.dtype, sums)
            result = call_llvm(builder, fma, result.type, [part, factor, result])
        return result

    return sums(memory, types.intp, types.intp, factors, sums), emit


def _columns(context: Any, builder: Any, square: Any, stored: Any, wanted: Any) -> list[Any]:
    (start, stride, count), parts = square, []
    for row in range(WIDTH):
        address = builder.gep(start, [builder.mul(stride, stride.type(row))])
        part = load_first(context, builder, address, count, stored)
        parts.append(convert(context, builder, part, stored, wanted))
    # Swap the off-diagonal blocks of ever larger squares.
    for size in (1 << k for k in range(WIDTH.bit_length() - 1)):
        low = [k + WIDTH - size if k & size else k for k in range(WIDTH)]
        high = [k + size for k in low]
        parts = [
            shuffle(builder, parts[k & ~size], parts[k | size], high if k & size else low)
            for k in range(WIDTH)
        ]
    return parts
