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
    flawed = False
    for start in range(0, size, TILE):
        flawed |= has_bad_scale(scales, start, size)
    return not flawed


def has_bad_scale(scales: Source, start: int, size: int) -> Any:
    """Look at the tile from `start` on, if an opened source of `size` values goes that far."""


@by_type(has_bad_scale)
def _pick_check(scales: Any, start: Any, size: Any) -> Any:
    def of_walk(scales: Any, start: Any, size: Any) -> bool:
        count = min(TILE, size - start)
        return count > 0 and not _are_positive(
            fetch(scales, start, count, stack(TILE_ROOM)), count, one
        )

    if isinstance(scales, types.Float):
        return lambda scales, start, size: not 0 < scales < math.inf
    one = np.float32(1) if scales[0].dtype == types.float32 else 1.0
    return of_walk


@subroutine
def _are_positive(tile: Pointer, count: int, one: float) -> bool:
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
