"""How Python calls compiled code.

Numba works out the types of a call's arguments every time, which for named tuples of arrays takes
longer than a kernel does on a thousand values. Here each compiled variant checks the arguments
itself while it reads them, and declines those that are not its own.
"""

import functools
from typing import Any

from numba import extending, types
from numba.core import cgutils

from .compile import Function, dispatcher, full_name, named, subroutine
from .objects import Reader, type_of


def compiler_of(function: Function, **options: Any) -> Function:
    """Return what compiles a subroutine for the types in a tuple of arguments.

    Each variant takes such a tuple, and returns NotImplemented for one of other types.
    """

    def enter(arguments: Any) -> Any:
        return function(*arguments.values)

    compiled = dispatcher(named(enter, full_name(function)), full_name(function), **options)
    return lambda args: compiled.compile((_ArgumentsType(type_of(args)),))


def entry(function: Function, **options: Any) -> Function:
    """Let Python call a subroutine with one tuple of arguments.

    They can be tuples, numbers, None, and arrays in native byte order that are aligned or
    contiguous.
    """
    variants: list[Function] = []
    compiler = functools.cache(lambda: compiler_of(function, **options))

    def call(args: tuple[Any, ...]) -> Any:
        for variant in variants:
            if (result := variant(args)) is not NotImplemented:
                return result
        variant = compiler()(args)
        if (result := variant(args)) is NotImplemented:
            raise TypeError(f"{function.__name__} cannot read one of its arrays")
        variants.append(variant)
        return result

    return call


def routine(function: Function) -> Function:
    """Compile `function` for callers in Python and in compiled code alike."""
    call = entry(subroutine(function))
    return subroutine(function, called_as=functools.wraps(function)(lambda *args: call(args)))


class _ArgumentsType(types.Type):
    def __init__(self, values: Any) -> None:
        self.values = values
        super().__init__(f"Arguments{values}")

    @property
    def key(self) -> Any:
        return self.values


@extending.register_model(_ArgumentsType)
class _Model(extending.models.StructModel):
    def __init__(self, manager: Any, arguments: _ArgumentsType) -> None:
        super().__init__(manager, arguments, [("values", arguments.values)])


extending.make_attribute_wrapper(_ArgumentsType, "values", "values")


@extending.unbox(_ArgumentsType)
def _unbox(arguments: _ArgumentsType, args: Any, unboxer: Any) -> Any:
    values = Reader(unboxer).read(arguments.values, args)
    return extending.NativeValue(
        cgutils.make_anonymous_struct(unboxer.builder, [values]),
        is_error=unboxer.pyapi.c_api_error(),
    )
