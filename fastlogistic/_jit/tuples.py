"""A loop over tuples whose items differ in type."""

from typing import Any

from numba import types
from numba.core import cgutils

from .compile import generic, primitive


@primitive
def each(typer: Any, function: Any, columns: Any, shared: Any) -> Any:
    """The tuple of `function(k, *row, *shared)` for row k of a tuple of equally long tuples."""
    rest = tuple(map(types.unliteral, shared))
    calls = [
        typer.resolve_function_type(function, (types.intp, *row, *rest), {})
        for row in zip(*columns, strict=True)
    ]
    results = types.BaseTuple.from_types([call.return_type for call in calls])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = (
            cgutils.unpack_tuple(builder, c) for c in cgutils.unpack_tuple(builder, values[1])
        )
        others = cgutils.unpack_tuple(builder, values[2])
        found = [
            context.get_function(function, call)(builder, [cgutils.intp_t(k), *row, *others])
            for k, (call, row) in enumerate(zip(calls, zip(*unpacked, strict=True), strict=True))
        ]
        return context.make_tuple(builder, results, found)

    return results(function, columns, types.BaseTuple.from_types(rest)), emit


@generic
def as_tuple(found: Any) -> Any:
    return (lambda found: found) if isinstance(found, types.BaseTuple) else lambda found: (found,)
