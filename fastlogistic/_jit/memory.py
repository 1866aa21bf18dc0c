"""Pointers, and moving lanes to and from memory.

Where a function here takes `memory`, that is a pointer or an array whose numbers lie in order.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compile import by_type, primitive
from .cpu import IS_ARM
from .lanes import LANES, WIDTH, LanesType, call_llvm, convert, llvm_suffix

type Pointer = Any
#: Doubles in a cache line.
LINE = 8


def at(memory: Pointer, index: int) -> Pointer:
    """The memory from `index` on."""
    return memory[index:]


@by_type(at)
def _compiled_at(memory: Any, index: Any) -> Any:
    return lambda memory, index: _pointer(memory, index)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    memory, start = signature.args[0], values[0]
    if isinstance(memory, types.Array):
        start = context.make_array(memory)(context, builder, start).data
    return builder.gep(start, [values[1]])


@primitive
def _pointer(typer: Any, memory: Any, index: Any) -> Any:
    return types.CPointer(memory.dtype)(memory, types.intp), _address


@primitive
def stack(typer: Any, size: Any, model: Any = None) -> Any:
    """Room for `size` doubles, or numbers like `model`, until the caller returns."""
    dtype = types.unliteral(model) if model else types.float64

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(context.get_data_type(dtype), size.literal_value)
        room.align = 64
        return room

    return types.CPointer(dtype)(size, model or types.none), emit


@primitive
def recast(typer: Any, pointer: Any, model: Any) -> Any:
    """The same memory, as room for values like `model` or like those that it points to."""
    kind = _pointer_like(model)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(kind))

    return kind(pointer, model), emit


def _pointer_like(model: Any) -> Any:
    return model if isinstance(model, types.CPointer) else types.CPointer(types.unliteral(model))


@primitive
def address_of(typer: Any, pointer: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(values[0], cgutils.intp_t)

    return types.intp(pointer), emit


@primitive
def pointer_to(typer: Any, address: Any, model: Any) -> Any:
    """The memory at an address, as numbers like `model` or like those that it points to."""
    kind = _pointer_like(model)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(types.intp, model), emit


@primitive
def itemsize(typer: Any, pointer: Any) -> Any:
    return types.intp(pointer), lambda *_: cgutils.intp_t(pointer.dtype.bitwidth // 8)


@primitive
def aligned(typer: Any, pointer: Any) -> Any:
    """The first place from `pointer` on where a cache line starts."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.ptrtoint(values[0], cgutils.intp_t)
        gap = builder.and_(builder.neg(address), cgutils.intp_t(63))
        return builder.inttoptr(builder.add(address, gap), values[0].type)

    return pointer(pointer), emit


@primitive
def prefetch(typer: Any, memory: Any, index: Any) -> Any:
    """Ask for a cache line ahead of its use. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        read, second_level, data = (cgutils.int32_t(k) for k in (0, 2, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [address, read, second_level, data])

    return types.none(memory, types.intp), emit


def _access(context: Any, builder: Any, signature: Any, values: Any, lanes: LanesType) -> Any:
    """The lanes' address and alignment."""
    address = _address(context, builder, signature, values)
    layout = context.get_value_type(lanes)
    return builder.bitcast(address, layout.as_pointer()), lanes.dtype.bitwidth // 8


def _first_lanes(context: Any, builder: Any, remaining: Any, count: int) -> Any:
    limit = convert(context, builder, remaining, types.intp, LanesType(types.int32, count))
    return builder.icmp_signed("<", ir.Constant(limit.type, list(range(count))), limit)


def load_first(context: Any, builder: Any, address: Any, remaining: Any, lanes: LanesType) -> Any:
    """Emit a load of the first `remaining` lanes, with zeros in the others."""
    layout = context.get_value_type(lanes)
    address = builder.bitcast(address, layout.as_pointer())
    mask = _first_lanes(context, builder, remaining, lanes.count)
    operands = [address, cgutils.int32_t(lanes.dtype.bitwidth // 8), mask, layout(None)]
    return call_llvm(builder, f"llvm.masked.load.{llvm_suffix(lanes)}.p0", layout, operands)


def _store_first(
    context: Any, builder: Any, address: Any, remaining: Any, lanes: LanesType, value: Any
) -> None:
    mask = _first_lanes(context, builder, remaining, lanes.count)
    operands = [value, address, cgutils.int32_t(lanes.dtype.bitwidth // 8), mask]
    call_llvm(builder, f"llvm.masked.store.{llvm_suffix(lanes)}.p0", ir.VoidType(), operands)


def _places(builder: Any, address: Any, remaining: Any, count: int) -> Iterator[tuple[Any, Any]]:
    """Each lane and its place, backwards. Those past the end share the last one's.

    ARM has no masked moves, and LLVM would branch for every lane.
    """
    first = builder.bitcast(address, address.type.pointee.element.as_pointer())
    last = builder.sub(remaining, remaining.type(1))
    for lane in reversed(range(count)):
        index = call_llvm(builder, "llvm.smin.i64", last.type, [last, last.type(lane)])
        yield cgutils.int32_t(lane), builder.gep(first, [index])


def _load_singly(context: Any, builder: Any, address: Any, remaining: Any, lanes: LanesType) -> Any:
    value = zeros = context.get_value_type(lanes)(None)
    result = cgutils.alloca_once_value(builder, zeros)
    with builder.if_then(builder.icmp_signed(">", remaining, remaining.type(0))):
        for lane, place in _places(builder, address, remaining, lanes.count):
            value = builder.insert_element(value, builder.load(place), lane)
        mask = _first_lanes(context, builder, remaining, lanes.count)
        builder.store(builder.select(mask, value, zeros), result)
    return builder.load(result)


def _store_singly(
    context: Any, builder: Any, address: Any, remaining: Any, lanes: LanesType, value: Any
) -> None:
    with builder.if_then(builder.icmp_signed(">", remaining, remaining.type(0))):
        for lane, place in _places(builder, address, remaining, lanes.count):
            builder.store(builder.extract_element(value, lane), place)


@primitive
def load(typer: Any, memory: Any, index: Any, count: Any) -> Any:
    """`count` values from `index` on."""
    lanes = LanesType(memory.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, alignment = _access(context, builder, signature, values, lanes)
        return builder.load(address, align=alignment)

    return lanes(memory, types.intp, count), emit


@primitive
def load_every(typer: Any, memory: Any, index: Any, stride: Any) -> Any:
    """WIDTH values from `index` on that lie `stride` apart."""
    lanes = LanesType(memory.dtype, WIDTH)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        result = context.get_value_type(lanes)(ir.Undefined)
        for lane in range(WIDTH):
            result = builder.insert_element(result, builder.load(address), cgutils.int32_t(lane))
            address = builder.gep(address, [values[2]])
        return result

    return lanes(memory, types.intp, types.intp), emit


@primitive
def store(typer: Any, memory: Any, index: Any, x: Any) -> Any:
    lanes = x.holding(memory.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, alignment = _access(context, builder, signature, values, lanes)
        builder.store(convert(context, builder, values[2], x, lanes), address, align=alignment)

    return types.none(memory, types.intp, x), emit


@primitive
def store_every(typer: Any, memory: Any, index: Any, stride: Any, x: Any) -> Any:
    """Store lanes from `index` on, `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        for lane in range(x.count):
            builder.store(builder.extract_element(values[3], cgutils.int32_t(lane)), address)
            address = builder.gep(address, [values[2]])

    return types.none(memory, types.intp, types.intp, x), emit


@primitive
def load_until(typer: Any, memory: Any, index: Any, end: Any, count: Any = None) -> Any:
    """`count` values (LANES by default) as `load` gives them, but zeros from `end` on."""
    lanes = LanesType(memory.dtype, count.literal_value if count else LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, alignment = _access(context, builder, signature, values, lanes)
        remaining = builder.sub(values[2], values[1])
        layout = context.get_value_type(lanes)
        result = cgutils.alloca_once(builder, layout)
        whole = builder.icmp_signed(">=", remaining, remaining.type(lanes.count))
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(builder.load(address, align=alignment), result)
            with masked:
                emit_tail = _load_singly if IS_ARM else load_first
                builder.store(emit_tail(context, builder, address, remaining, lanes), result)
        return builder.load(result)

    return lanes(memory, types.intp, types.intp, count or types.none), emit


@primitive
def store_until(typer: Any, memory: Any, index: Any, end: Any, x: Any) -> Any:
    """As `store`, but leave memory alone from `end` on."""
    lanes = x.holding(memory.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, alignment = _access(context, builder, signature, values, lanes)
        remaining = builder.sub(values[2], values[1])
        value = convert(context, builder, values[3], x, lanes)
        whole = builder.icmp_signed(">=", remaining, remaining.type(lanes.count))
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(value, address, align=alignment)
            with masked:
                emit_tail = _store_singly if IS_ARM else _store_first
                emit_tail(context, builder, address, remaining, lanes, value)

    return types.none(memory, types.intp, types.intp, x), emit
