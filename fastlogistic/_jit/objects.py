"""Compiled code that reads Python objects, and checks their types as it goes."""

import functools
import sys
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from .arrays import ALIGNED, CONTIGUOUS, ArrayType
from .compile import full_name

#: What compiled code reads as each type. A value counts as of the first type that lists its class.
_SCALARS = {
    types.none: (type(None),),
    types.boolean: (bool, np.bool_),
    types.int64: (int, np.int64),
    types.float64: (float, int, np.float64),
    types.float32: (np.float32,),
}
_POINTER, _BYTE = cgutils.voidptr_t, ir.IntType(8)
#: Where things lie in a Python object, in bytes. Its own fields follow the header.
WORD, HEADER, TUPLE_ITEMS = tuple.__itemsize__, object.__basicsize__, tuple.__basicsize__
CLASS = HEADER - WORD
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def type_of(value: Any) -> Any:
    """Also tells the linker where the classes are that `Reader` compares such a value with."""
    if isinstance(value, tuple):
        kind = types.BaseTuple.from_types([type_of(item) for item in value], type(value))
    elif type(value) is np.ndarray:
        kind = ArrayType(_linked(value.dtype.type))
    else:
        kind = [kind for kind, classes in _SCALARS.items() if type(value) in classes][0]  # noqa: RUF015
    for cls in _classes(kind):
        _linked(cls)
    return kind


def _classes(kind: Any) -> tuple[type, ...]:
    if isinstance(kind, types.BaseTuple):
        return (getattr(kind, "instance_class", tuple),)
    return (np.ndarray,) if isinstance(kind, ArrayType) else _SCALARS[kind]


def _linked(thing: Any) -> Any:
    """Addresses differ between processes, so cached code finds Python objects by name."""
    binding.add_symbol(symbol_of(thing), id(thing))
    return thing


def symbol_of(thing: Any) -> str:
    return f"{__name__}.{full_name(thing)}"


class Reader:
    """Emits code that reads objects. Where one is of another type, it returns NotImplemented."""

    def __init__(self, unboxer: Any) -> None:
        self._unboxer, self._builder = unboxer, unboxer.builder
        self._decline = self._builder.append_basic_block("decline")
        with self._builder.goto_block(self._decline):
            unboxer.pyapi.err_clear()  # a number read earlier may have overflowed
            declined = unboxer.pyapi.get_c_object("_Py_NotImplementedStruct")
            unboxer.pyapi.incref(declined)
            self._builder.ret(declined)

    def read(self, kind: Any, value: Any) -> Any:
        builder, context, python = self._builder, self._unboxer.context, self._unboxer.pyapi
        self._require_among(_class_of(builder, value), _classes(kind))
        if isinstance(kind, types.BaseTuple):
            (size,) = _fields(builder, value, cgutils.intp_t)
            self._require(builder.icmp_signed("==", size, size.type(len(kind))))
            items = (_word(builder, value, TUPLE_ITEMS + k * WORD) for k in range(len(kind)))
            return context.make_tuple(builder, kind, list(map(self.read, kind, items)))
        if isinstance(kind, ArrayType):
            array = read_array(context, builder, kind, value)
            scalar, _, _, byte_order = _fields(builder, array.descr, _POINTER, _BYTE, _BYTE, _BYTE)
            self._require_among(scalar, (kind.scalar,))
            self._require(builder.icmp_signed("!=", byte_order, _BYTE(_SWAPPED)))
            # Either way the strides are whole numbers of items. Unpickling can leave it unaligned.
            regular = builder.and_(array.flags, array.flags.type(ALIGNED | CONTIGUOUS))
            self._require(cgutils.is_true(builder, regular))
            return array._getvalue()
        quick = {types.float64: self._double, types.int64: python.long_as_longlong}
        return quick[kind](value) if kind in quick else self._unboxer.unbox(kind, value).value

    def _double(self, value: Any) -> Any:
        """For an int, `PyFloat_AsDouble` would first make a float."""
        builder, python = self._builder, self._unboxer.pyapi
        is_int = builder.icmp_unsigned(
            "==", _class_of(builder, value), python.get_c_object(symbol_of(int))
        )
        kind = ir.FunctionType(ir.DoubleType(), [_POINTER])
        of_int, of_float = (
            cgutils.get_or_insert_function(builder.module, kind, f"Py{name}_AsDouble")
            for name in ("Long", "Float")
        )
        return builder.call(builder.select(is_int, of_int, of_float), [value])

    def _require_among(self, found: Any, classes: tuple[type, ...]) -> None:
        addresses = (self._unboxer.pyapi.get_c_object(symbol_of(cls)) for cls in classes)
        matches = [self._builder.icmp_unsigned("==", found, address) for address in addresses]
        self._require(functools.reduce(self._builder.or_, matches))

    def _require(self, condition: Any) -> None:
        onward = self._builder.append_basic_block("onward")
        self._builder.cbranch(condition, onward, self._decline)
        self._builder.position_at_end(onward)


def _class_of(builder: Any, value: Any) -> Any:
    return _word(builder, value, CLASS)


def _word(builder: Any, value: Any, offset: int) -> Any:
    """The pointer that lies `offset` bytes into a Python object."""
    place = builder.gep(value, [cgutils.intp_t(offset)])
    return builder.load(builder.bitcast(place, _POINTER.as_pointer()))


def _fields(builder: Any, value: Any, *kinds: Any) -> list[Any]:
    """The fields that follow the header of a Python object."""
    start = builder.gep(value, [cgutils.intp_t(HEADER)])
    struct = builder.bitcast(start, ir.LiteralStructType(kinds).as_pointer())
    return cgutils.unpack_tuple(builder, builder.load(struct), len(kinds))


def read_array(context: Any, builder: Any, kind: ArrayType, value: Any) -> Any:
    layout = context.get_value_type(kind)
    fields = [*_fields(builder, value, *layout.elements[:-1]), value]
    return context.make_helper(builder, kind, cgutils.make_anonymous_struct(builder, fields))
