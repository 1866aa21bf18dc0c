"""What the rows add to Jeffreys' penalty, which is half the log determinant of the information.

Each function takes a tile whose `spare` holds the variance of each row's log odds.
"""

import math

from ..._formulas.binomial import half_minus_p
from ..._formulas.elementary import log_ratio
from ..._jit.compile import inlined
from ..._jit.lanes import LANES, Lanes, copysign, like, maximum, minimum, splat, where
from ..._jit.memory import Pointer, load, store
from ..._jit.shuffles import largest, total
from .rows import Rows, weights_at
from .state import CEILING, FAMILY, FIRST_MAXIMUM, SECOND_MAXIMUM, TOTAL, VAGUEST, Solver
from .tiles import Tile

#: The two families of a survey: rows that the penalty holds uncertain, and rows that it could.
HELD_ROWS, CERTAIN_ROWS = FIRST_MAXIMUM, SECOND_MAXIMUM
# If no row's log odds have this variance, the objective lies above a convex one that touches it.
_VAGUE = 2.0


@inlined
def add_penalty(rows: Rows, first: int, count: int, tile: Tile, sums: Pointer) -> None:
    """Make the residuals those of the penalty."""
    vaguest = splat(0.0, LANES)
    for i in range(0, count, LANES):
        counted = weights_at(rows.weights, first + i, first + count) > 0
        spread = where(counted, load(tile.spare, i, LANES), 0.0)
        variance = load(tile.variances, i, LANES)
        leverage = where(variance > 0, variance * spread, 0.0)
        lean = half_minus_p(load(tile.log_odds, i, LANES), load(tile.rarer, i, LANES))
        store(tile.residuals, i, leverage * lean)
        vaguest = maximum(spread, vaguest)
    sums[VAGUEST] = maximum(largest(vaguest, sums), sums[VAGUEST])


@inlined
def is_proved(solver: Solver) -> Lanes:
    """Whether the maximum just found is sure to be the highest."""
    return solver.extra[VAGUEST] < _VAGUE


@inlined
def is_doubtful(surveyed: Pointer) -> Lanes:
    """Whether vague rows carry much of the information, or a certain row may be worth holding."""
    return (surveyed[TOTAL] > 0.3) | (surveyed[CERTAIN_ROWS] > 0)


@inlined
def survey(rows: Rows, first: int, count: int, tile: Tile, solver: Solver, sums: Pointer) -> None:
    """Find each family's best score below the ceiling. Scores of zero or less are of no interest.

    With no ceiling, total the leverages of vague rows. With one, count the rows that are at it,
    and give them residuals that would move them out by 1 if held, and in to 1.5 if certain.
    """
    ceiling, family = solver.notes[CEILING], solver.notes[FAMILY]
    usual = min(0.1 * solver.model.size, 1.0)  # the gain that ordinary rows reach
    counted_sum = best_held = best_certain = splat(0.0, LANES)
    for i in range(0, count, LANES):
        counted = weights_at(rows.weights, first + i, first + count) > 0
        eta, rarer = load(tile.log_odds, i, LANES), load(tile.rarer, i, LANES)
        spread = where(counted, minimum(load(tile.spare, i, LANES), 1e300), 1e-300)
        held = rarer * (1 - rarer) * (spread - _VAGUE)
        # What the penalty gains if the row becomes uncertain, less what the other rows lose.
        gain = log_ratio(spread + 2, like(2.0, spread)) - (abs(eta) - 1) * (abs(eta) - 1) / spread
        certain = where((abs(eta) > 2.5) & (spread > _VAGUE), (gain - usual) / abs(eta), 0.0)
        score = where(like(family, eta) == HELD_ROWS, held, certain)
        is_picked = (score > ceiling * (1 - 1e-9)) & (score < ceiling * (1 + 1e-9))
        move = where(like(family, eta) == HELD_ROWS, 1.0, 1.5 - abs(eta))
        store(
            tile.residuals, i, where(is_picked, copysign(like(1.0, eta), eta) * move / spread, 0.0)
        )
        leverage = where(held > 0, load(tile.variances, i, LANES) * spread, 0.0)
        counted_sum += where(like(ceiling, eta) < math.inf, where(is_picked, 1.0, 0.0), leverage)
        best_held = maximum(where(held < ceiling * (1 - 1e-9), held, 0.0), best_held)
        best_certain = maximum(where(certain < ceiling * (1 - 1e-9), certain, 0.0), best_certain)
    sums[TOTAL] += total(counted_sum, sums)
    sums[HELD_ROWS] = maximum(largest(best_held, sums), sums[HELD_ROWS])
    sums[CERTAIN_ROWS] = maximum(largest(best_certain, sums), sums[CERTAIN_ROWS])
