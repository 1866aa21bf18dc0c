"""From tiles of operands to lanes, and back."""

from typing import Any

from numba import types

from .._jit.compile import generic
from .._jit.lanes import splat, widen
from .._jit.memory import load_until
from .sources import TILE


def tile_for(shape: tuple[int, ...]) -> int:
    """A tile that is one whole line of a broadcast or strided array needs no copying."""
    return shape[-1] if shape and TILE // 4 <= shape[-1] <= TILE else TILE


@generic
def lanes_of(_: Any, tile: Any, index: Any, end: Any, model: Any) -> Any:
    """As many lanes as `model`: doubles, unless it and the tile are singles."""
    count = model.count
    if isinstance(tile, types.Float):
        return lambda _, tile, index, end, model: splat(tile, count)
    if tile.dtype == model.dtype:
        return lambda _, tile, index, end, model: load_until(tile, index, end, count)
    return lambda _, tile, index, end, model: widen(load_until(tile, index, end, count))
