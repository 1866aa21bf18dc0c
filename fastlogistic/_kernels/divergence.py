"""KL divergences: the Monte Carlo terms, and the deterministic value of many pairs."""

from .._formulas import divergence, welford
from .._formulas.elementary import log_ratio
from .._formulas.logistic import logit_inside, tail_beyond
from .._jit.compile import subroutine
from .._jit.kernel import Kernel
from .._jit.lanes import LANES, fma
from .._jit.memory import Pointer, load, stack, store
from .._jit.parts import Part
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
    buffer, distances, tails = stack(TILE_ROOM), stack(TILE), stack(TILE)
    summary, guess = welford.EMPTY, 0.0
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tile = fetch(uniforms, start, count, buffer)
        # In one loop, the logit, the exp and the log would not fit the registers.
        for i in range(0, count, LANES):
            store(distances, i, abs(fma(logit_inside(load(tile, i, LANES)), b, a)))
        for i in range(0, count, LANES):
            store(tails, i, tail_beyond(load(distances, i, LANES)))
        for i in range(0, count, LANES):
            u = load(tile, i, LANES)
            distance = load(distances, i, LANES)
            tail = load(tails, i, LANES)
            store(tile, i, divergence.log_density_ratio(u, distance, tail))
        summary, guess = add_tile(summary, guess, tile, None, count, unit)
    return summary


@Part
def log_ratio_terms(draws: Pointer, count: int, parcel: Pointer, out: Pointer) -> None:
    """The terms of an expectation over standard draws. The parcel holds a, b and log b."""
    a, b, log_b = parcel[0], parcel[1], parcel[2]
    for i in range(0, count, LANES):
        store(out, i, 1 - tail_beyond(load(draws, i, LANES)))
    for i in range(0, count, LANES):
        z = load(draws, i, LANES)
        distance = abs(fma(z, b, a))
        logs = log_ratio(load(out, i, LANES), 1 - tail_beyond(distance))
        store(out, i, fma(logs, 2.0, distance - abs(z)) - log_b)
    out[-1] = 0.0


@Kernel
def kl_of_pairs(_: Pointer, first: int, last: int, pairs: Pointer, out: Pointer) -> None:
    """`pairs` has loc_p, scale_p, loc_q and scale_q on its last axis."""
    for i in range(first, last):
        out[i] = divergence.kl(pairs[4 * i], pairs[4 * i + 1], pairs[4 * i + 2], pairs[4 * i + 3])
