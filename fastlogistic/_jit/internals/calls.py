"""Calling compiled functions by their address, in Numba's calling convention."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakSet

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry

_seen: WeakSet[Any] = WeakSet()


def compiled_address(dispatcher: Any, arguments: tuple[Any, ...], for_c: bool = False) -> int:
    dispatcher.compile(arguments)
    compiled = dispatcher.overloads[arguments]
    names = compiled.fndesc
    name = names.llvm_cfunc_wrapper_name if for_c else names.llvm_func_name
    return compiled.library.get_pointer_to_function(name)


def emit_call(context: Any, builder: Any, address: Any, kinds: Sequence[Any], values: Any) -> Any:
    kind = context.call_conv.get_function_type(types.intp, kinds)
    function = builder.inttoptr(address, kind.as_pointer())
    return context.call_conv.call_function(builder, function, types.intp, kinds, values)[1]


def emit_function(
    context: Any, builder: Any, kinds: Sequence[Any], body: Callable[[Any, Any], Any]
) -> Any:
    """Define a function for `emit_call` from `body(builder, values)`, and emit its address."""
    kind = context.call_conv.get_function_type(types.intp, kinds)
    function = ir.Function(builder.module, kind, builder.function.name + ".task")
    function.linkage = "internal"
    function.attributes.add("noinline")
    inside = ir.IRBuilder(function.append_basic_block())
    context.call_conv.return_value(inside, body(inside, context.call_conv.get_arguments(function)))
    return builder.ptrtoint(function, cgutils.intp_t)


def emit_python_call(context: Any, builder: Any, address: Any, integers: Any) -> None:
    """Call the Python object at `address`, holding the GIL. What it raises stays pending."""
    python = context.get_python_api(builder)
    state = python.gil_ensure()
    with builder.if_then(builder.not_(python.c_api_error())):
        boxed = [python.long_from_longlong(value) for value in integers]
        result = python.call_function_objargs(builder.inttoptr(address, python.pyobj), boxed)
        for reference in *boxed, result:
            python.decref(reference)
    python.gil_release(state)


def is_known_to_numba(function: Any) -> bool:
    """Whether compiled code can call it as it is, by an overload that is not its own source."""
    context = registry.cpu_target.target_context
    if function.__code__ not in _seen:  # refreshing takes as long as a small job
        context.refresh()
        context.typing_context.refresh()
        _seen.add(function.__code__)
    kind = context.typing_context._get_global_type(function)
    overloads = [
        getattr(template, "_overload_func", None) for template in getattr(kind, "templates", ())
    ]
    is_own_source = any("register_jitable" in getattr(own, "__qualname__", "") for own in overloads)
    return kind is not None and not is_own_source
