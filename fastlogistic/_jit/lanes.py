"""`Lanes`: several numbers that move through a formula together, as SIMD registers hold them.

Formulas are ordinary arithmetic on lanes, so a kernel cannot silently fall back to scalar code.
A single lane is a plain scalar to LLVM: that is how the same formula inlines into a user's loop.
A number next to lanes takes on their type, as a Python number does next to a NumPy array, and
fewer lanes are repeated to match more.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, typeconv

from .compile import Function, inlined, primitive
from .cpu import WIDTH

type Lanes = Any

#: Values in one step of a loop. Four registers at once hide the latency of long formulas.
LANES = 4 * WIDTH
#: The step of loops that keep no sums in registers. Spills cost less than the waiting they save.
MANY_LANES = 2 * LANES


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    def holding(self, dtype: Any) -> LanesType:
        return LanesType(dtype, self.count)

    def can_convert_from(self, typer: Any, other: Any) -> Any:
        return typeconv.Conversion.safe if isinstance(other, types.Number) else None

    def unify(self, typer: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None


@extending.register_model(LanesType)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        layout = element if lanes.count == 1 else ir.VectorType(element, lanes.count)
        super().__init__(manager, lanes, layout)


def shuffle(builder: Any, a: Any, b: Any, order: Any) -> Any:
    """Emit the lanes of `a` followed by `b` that `order` lists."""
    order = list(order)
    return builder.shuffle_vector(
        a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    )


def convert(context: Any, builder: Any, value: Any, source: Any, target: LanesType) -> Any:
    """Emit a number or lanes as lanes of the target type."""
    layout = context.get_value_type(target)
    if not isinstance(source, LanesType):
        value = context.cast(builder, value, source, target.dtype)
        if target.count == 1:
            return value
        first = builder.insert_element(layout(ir.Undefined), value, cgutils.int32_t(0))
        return shuffle(builder, first, first, [0] * target.count)
    if source == target:
        return value
    if source.count < target.count:
        return shuffle(builder, value, value, [k % source.count for k in range(target.count)])
    if isinstance(source.dtype, types.Integer) and isinstance(target.dtype, types.Integer):
        is_narrowed = target.dtype.bitwidth < source.dtype.bitwidth
        return (builder.trunc if is_narrowed else builder.zext)(value, layout)
    if isinstance(source.dtype, types.Integer):
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(value, layout)
    if isinstance(target.dtype, types.Integer):
        return builder.fptosi(value, layout)
    return (builder.fpext if target.dtype == types.float64 else builder.fptrunc)(value, layout)


@extending.lower_cast(types.Number, LanesType)
def _cast(context: Any, builder: Any, source: Any, target: LanesType, value: Any) -> Any:
    return convert(context, builder, value, source, target)


def llvm_suffix(lanes: LanesType) -> str:
    element = f"{'f' if isinstance(lanes.dtype, types.Float) else 'i'}{lanes.dtype.bitwidth}"
    return element if lanes.count == 1 else f"v{lanes.count}{element}"


def call_llvm(builder: Any, name: str, result: Any, values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _common(*operands: Any) -> Any:
    """The widest lanes among operands that are otherwise narrower or plain numbers, or None."""
    kinds = {kind for kind in operands if not isinstance(kind, types.Number)}
    if not all(isinstance(kind, LanesType) for kind in kinds) or len({k.dtype for k in kinds}) != 1:
        return None
    return max(kinds, key=lambda kind: kind.count)


def _result(*operands: Any) -> Any:
    """Plain numbers give a plain double, so that one routine can serve both kinds."""
    is_plain = all(isinstance(kind, types.Number) for kind in operands)
    return types.float64 if is_plain else _common(*operands)


def _lanewise(instruction: Function) -> Function:
    """Make an emitter that brings all operands to one type and hands them to `instruction`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _common(*signature.args) or LanesType(types.float64, 1)
        pairs = zip(values, signature.args, strict=True)
        return instruction(
            builder, lanes, *(convert(context, builder, *pair, lanes) for pair in pairs)
        )

    return emit


def _llvm(name: str) -> Function:
    return lambda builder, lanes, *values: call_llvm(
        builder, f"llvm.{name}.{llvm_suffix(lanes)}", values[0].type, values
    )


def _arithmetic(on_floats: str, on_integers: str) -> Function:
    return lambda builder, lanes, *values: getattr(
        builder, on_floats if isinstance(lanes.dtype, types.Float) else on_integers
    )(*values)


def _comparison(symbol: str) -> Function:
    return lambda builder, lanes, a, b: (
        builder.fcmp_ordered if isinstance(lanes.dtype, types.Float) else builder.icmp_signed
    )(symbol, a, b)


def _define_binary(symbols: list[Any], instruction: Function, dtype: Any = None) -> None:
    def result(a: Any, b: Any) -> Any:
        lanes = _common(a, b)
        return lanes and lanes.holding(dtype or lanes.dtype)

    for symbol in symbols:
        extending.type_callable(symbol)(lambda typer: result)
        for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            extending.lower_builtin(symbol, *pair)(_lanewise(instruction))


def _define_unary(symbol: Callable[..., Any], instruction: Function) -> None:
    extending.type_callable(symbol)(lambda typer: lambda a: _common(a))
    extending.lower_builtin(symbol, LanesType)(_lanewise(instruction))


_define_binary([operator.add, operator.iadd], _arithmetic("fadd", "add"))
_define_binary([operator.sub, operator.isub], _arithmetic("fsub", "sub"))
_define_binary([operator.mul, operator.imul], _arithmetic("fmul", "mul"))
_define_binary([operator.truediv], _arithmetic("fdiv", ""))
_define_binary([operator.and_, operator.iand], _arithmetic("", "and_"))
_define_binary([operator.or_, operator.ior], _arithmetic("", "or_"))
_define_binary([operator.xor], _arithmetic("", "xor"))
_define_binary([operator.lshift], _arithmetic("", "shl"))
_define_binary([operator.rshift], _arithmetic("", "lshr"))
_define_binary([operator.lt], _comparison("<"), types.boolean)
_define_binary([operator.gt], _comparison(">"), types.boolean)
_define_binary([operator.ge], _comparison(">="), types.boolean)
_define_binary([operator.eq], _comparison("=="), types.boolean)
_define_unary(operator.neg, _arithmetic("fneg", "neg"))
_define_unary(operator.invert, _arithmetic("", "not_"))
_define_unary(abs, _llvm("fabs"))


@primitive
def fma(typer: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once where the CPU can."""
    return _result(a, b, c)(a, b, c), _lanewise(_llvm("fmuladd"))


@primitive
def sqrt(typer: Any, a: Any) -> Any:
    return a(a), _lanewise(_llvm("sqrt"))


@primitive
def copysign(typer: Any, size: Any, sign: Any) -> Any:
    return _common(size, sign)(size, sign), _lanewise(_llvm("copysign"))


@primitive
def shift_in(typer: Any, high: Any, x: Any, count: Any) -> Any:
    """x >> count, with the last bits of `high` coming in from the left."""
    return _common(high, x, count)(high, x, count), _lanewise(_llvm("fshr"))


def _choose(symbol: str) -> Function:
    compare = _comparison(symbol)
    return _lanewise(
        lambda builder, lanes, a, b: builder.select(compare(builder, lanes, a, b), a, b)
    )


@primitive
def maximum(typer: Any, a: Any, b: Any) -> Any:
    """The larger value, or `b` if either is NaN."""
    return _result(a, b)(a, b), _choose(">")


@primitive
def minimum(typer: Any, a: Any, b: Any) -> Any:
    """The smaller value, or `b` if either is NaN."""
    return _result(a, b)(a, b), _choose("<")


@primitive
def where(typer: Any, mask: Any, a: Any, b: Any) -> Any:
    is_plain = not isinstance(mask, LanesType)
    lanes = _common(a, b) or LanesType(types.float64, 1 if is_plain else mask.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if_true = convert(context, builder, values[1], a, lanes)
        return builder.select(values[0], if_true, convert(context, builder, values[2], b, lanes))

    return (_result(a, b) if is_plain else lanes)(mask, a, b), emit


@primitive
def polynomial(typer: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule over a tuple of coefficients, highest power first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = cgutils.unpack_tuple(builder, values[1])
        result, *rest = (convert(context, builder, c, coefficients.dtype, x) for c in numbers)
        for coefficient in rest:
            result = _llvm("fmuladd")(builder, x, result, values[0], coefficient)
        return result

    return x(x, coefficients), emit


def _conversion(result: LanesType, *operands: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return convert(context, builder, values[0], operands[0], result)

    return result(*operands), emit


@primitive
def splat(typer: Any, number: Any, count: Any) -> Any:
    """`count` lanes that all hold `number`."""
    return _conversion(LanesType(types.unliteral(number), count.literal_value), number, count)


@primitive
def like(typer: Any, x: Any, model: Any) -> Any:
    """`x` in the type of `model`, which may be lanes or, if `x` is lanes, a number."""
    return _conversion(
        model if isinstance(model, LanesType) else x.holding(types.unliteral(model)), x, model
    )


@primitive
def widen(typer: Any, x: Any) -> Any:
    return _conversion(x.holding(types.float64), x)


def _reinterpretation(result: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(x), emit


@primitive
def bits(typer: Any, x: Any) -> Any:
    return _reinterpretation(x.holding(getattr(types, f"uint{x.dtype.bitwidth}")), x)


@primitive
def from_bits(typer: Any, x: Any) -> Any:
    return _reinterpretation(x.holding(getattr(types, f"float{x.dtype.bitwidth}")), x)


@primitive
def only(typer: Any, x: Any) -> Any:
    """The number in a single lane."""
    return _reinterpretation(x.dtype, x)


@primitive
def by_precision(typer: Any, x: Any, double: Any, single: Any) -> Any:
    """`double` if `x` holds 64-bit numbers, and otherwise `single`."""
    chosen = 1 if x.dtype.bitwidth == 64 else 2

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[chosen]

    return (x, double, single)[chosen](x, double, single), emit


@inlined
def is_single(x: Lanes) -> bool:
    """The compiler drops the branch that this rules out, but both must have valid types."""
    return by_precision(x, False, True)
