"""Checks that scales are positive and finite."""

import math
from typing import Any

import numpy as np
from numba import types

from .._jit.arrays import layout_of, size_of
from .._jit.compile import by_type, inlined, subroutine
from .._jit.lanes import LANES, fma, like, minimum, splat
from .._jit.memory import Pointer, load, stack
from .._jit.shuffles import surely_all
from .sources import TILE, TILE_ROOM, Source, fetch, opened
from .walks import AXES_ROOM


@inlined
def is_positive(scale: Source) -> bool:
    """Whether a number, or every number of an array, is positive and finite."""
    scales, size = opened(scale, scale, 0, stack(AXES_ROOM, 0)), size_of(layout_of(scale))
    all_are = True
    for start in range(0, size, TILE):
        count = min(TILE, size - start)
        all_are &= are_positive(fetch(scales, start, count, stack(TILE_ROOM)), count)
    return all_are


def are_positive(tile: Any, count: int) -> Any:
    """The same for what `fetch` gives."""


@by_type(are_positive)
def _pick_check(tile: Any, count: Any) -> Any:
    if isinstance(tile, types.Float):
        return lambda tile, count: 0 < tile < math.inf
    one = np.float32(1) if tile.dtype == types.float32 else 1.0
    return lambda tile, count: _scan(tile, count, one)


@subroutine
def _scan(tile: Pointer, count: int, one: float) -> bool:
    whole = count // LANES * LANES
    least = probe = splat(one, LANES)
    for i in range(0, whole, LANES):
        values = like(load(tile, i, LANES), least)
        # An infinity or a NaN turns the probe into NaN.
        least, probe = minimum(values, least), fma(values, 0.0, probe)
    all_are = surely_all((least > 0) & (probe == probe))
    for i in range(whole, count):
        all_are &= 0 < tile[i] < math.inf
    return all_are
