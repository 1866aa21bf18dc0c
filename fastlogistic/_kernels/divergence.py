"""KL divergences: the Monte Carlo terms, and the deterministic value of many pairs."""

import numpy as np

from .._formulas import divergence, welford
from .._jit.compile import subroutine
from .._jit.kernel import Kernel
from .._jit.lanes import MANY_LANES
from .._jit.memory import load, stack, store
from .moments import add_tile
from .reduction import reduction
from .sources import TILE, TILE_ROOM, Uniforms, fetch

KL_COST = 500.0


@reduction(welford.merge, welford.EMPTY, cost=0.6)
@subroutine
def log_ratio_moments(
    uniforms: Uniforms, _: None, first: int, last: int, setting: tuple[float, float, float]
) -> welford.Summary:
    a, b, unit = setting
    buffer = stack(TILE_ROOM)
    summary = welford.EMPTY
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tile = fetch(uniforms, start, count, buffer)
        for i in range(0, count, MANY_LANES):
            store(tile, i, divergence.log_density_ratio(load(tile, i, MANY_LANES), a, b))
        summary = add_tile(summary, tile, None, count, unit)
    return summary


@Kernel
def kl_of_pairs(worker: int, first: int, last: int, pairs: np.ndarray, out: np.ndarray) -> None:
    """`pairs` has loc_p, scale_p, loc_q and scale_q on its last axis."""
    for i in range(first, last):
        out[i] = divergence.kl(pairs[4 * i], pairs[4 * i + 1], pairs[4 * i + 2], pairs[4 * i + 3])
