"""One pass that gives the log-likelihood of loc and scale, and its derivatives."""

import math

from .._formulas import likelihood
from .._formulas.elementary import log_ratio
from .._formulas.likelihood import NO_DERIVATIVES, Derivatives, Point
from .._formulas.logistic import minus_log_complement, tail_beyond
from .._jit.compile import inlined, subroutine
from .._jit.lanes import LANES, WIDTH, Lanes, copysign, fma, like, splat, where
from .._jit.memory import LINE, Pointer, load, load_until, prefetch, stack, store
from .._jit.shuffles import totals
from .reduction import reduction
from .sources import TILE, TILE_ROOM, Source, fetch, load_weights

# Narrower than usual, so that eight sums stay in registers.
_STEP = 2 * WIDTH


@reduction(likelihood.add, NO_DERIVATIVES, cost=0.5)
@subroutine
def exact_derivatives(
    values: Source, weights: Source, first: int, last: int, point: Point
) -> Derivatives:
    buffer, weight_buffer, sums = stack(TILE_ROOM), stack(TILE_ROOM), stack(8)
    standard, tail_tile = stack(TILE), stack(TILE)
    store(sums, 0, splat(0.0, 8))
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        tile = fetch(values, start, count, buffer)
        weight_tile = fetch(weights, start, count, weight_buffer)
        # exp has a loop of its own, which is short enough for the CPU to overlap its steps.
        for i in range(0, count, LANES):
            # The CPU stops reading ahead while the sums are taken, so ask for the next tile.
            for k in range(0, LANES, LINE):
                prefetch(tile, TILE + i + k)
            z = likelihood.standard_value(load_until(tile, i, count), point)
            if weights is not None or i + LANES > count:
                z = where(load_weights(weight_tile, i, count, z) > 0, z, 0.0)
            store(standard, i, z)
            store(tail_tile, i, tail_beyond(z))
        store(sums, 0, load(sums, 0, 8) + _sum_terms(standard, tail_tile, weight_tile, count))
    mass, loss, signs, tails = sums[0], sums[1], sums[2], sums[3]
    stretch, slopes, first_moment, second_moment = sums[4], sums[5], sums[6], sums[7]
    n = float(last - first) if weights is None else mass
    loglik = n * (math.log(point.rate) + math.log(point.unit)) - loss
    return (
        loglik,
        signs,
        -2 * tails,
        n - stretch,
        2 * slopes,
        -2 * first_moment,
        n + 2 * second_moment,
    )


@inlined
def _sum_terms(standard: Pointer, tail_tile: Pointer, weights: Pointer, count: int) -> Lanes:
    """With t the tail beyond z and s = t (1 - t), the weighted sums of these, in this order:

    1, |z| - 2 log(1 - t), sign(z), t sign(z), |z| (1 - 2 t), s, s z and s z^2.
    """
    mass = logs = distance = signs = tails = tail_distance = slopes = first_moment = (
        second_moment
    ) = splat(0.0, _STEP)
    # Without weights, a sum of logs is one log of a product.
    factors = splat(1.0, _STEP)
    for i in range(0, count, _STEP):
        z, tail = load(standard, i, _STEP), load(tail_tile, i, _STEP)
        rest, weight, size = 1 - tail, splat(1.0, _STEP), abs(z)
        if weights is not None or i + _STEP > count:
            weight = load_weights(weights, i, count, z)
            if weights is not None:
                logs = fma(weight, minus_log_complement(tail), logs)
                mass += weight
            tail, rest = weight * tail, where(weight > 0, rest, 1.0)
        factors *= rest
        distance += size if weights is None else weight * size
        signs += copysign(weight, z)
        tails += copysign(tail, z)
        tail_distance = fma(tail, size, tail_distance)
        slopes = fma(tail, rest, slopes)
        moment = tail * rest * z
        first_moment, second_moment = first_moment + moment, fma(moment, z, second_moment)
    if weights is None:
        logs = log_ratio(like(1.0, factors), factors)
    loss, stretch = fma(logs, 2.0, distance), fma(tail_distance, -2.0, distance)
    return totals((mass, loss, signs, tails, stretch, slopes, first_moment, second_moment))
