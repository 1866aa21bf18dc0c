"""Visitors: what to work out for each row once a fit has ended, in one more sweep.

A visitor is a part `visit(rows, first, count, tile)`. The tile's columns are whitened, and its
`spare` holds the variance of each row's log odds. What the visitor leaves there is summed. If it
returns 1, the Hessian is summed too, with the variances that it leaves.
"""

from ..._formulas.binomial import row_terms
from ..._formulas.logistic import softplus
from ..._jit.compile import inlined, named
from ..._jit.lanes import LANES, Lanes, maximum, where
from ..._jit.memory import load, load_until, store, store_until
from ..._jit.parts import Part
from .rows import Rows, weights_at
from .tiles import Tile


@inlined
def _leverages(tile: Tile, i: int) -> Lanes:
    variance = load(tile.variances, i, LANES)
    return where(variance > 0, variance * load(tile.spare, i, LANES), 0.0)


@Part
def leverages(rows: Rows, first: int, count: int, tile: Tile) -> int:
    for i in range(0, count, LANES):
        store_until(rows.out.values, first + i, first + count, _leverages(tile, i))
    return 0


@Part
def leave_one_out(rows: Rows, first: int, count: int, tile: Tile) -> int:
    """The loss of each unit of weight after one Newton step of the fit without it."""
    for i in range(0, count, LANES):
        eta, rarer = load(tile.log_odds, i, LANES), load(tile.rarer, i, LANES)
        y, spread = load_until(rows.y.values, first + i, first + count), load(tile.spare, i, LANES)
        weight = weights_at(rows.weights, first + i, first + count)
        p = where(eta > 0, 1 - rarer, rarer)
        shift = spread / maximum(1 - spread * rarer * (1 - rarer), 1e-12)
        loss = y * softplus(shift * (1 - p) - eta) + (1 - y) * softplus(eta + shift * p)
        store(tile.spare, i, where(weight > 0, weight * loss, 0.0))
    return 0


def _squared_scores(for_leverage: bool) -> Part:
    def visit(rows: Rows, first: int, count: int, tile: Tile) -> int:
        for i in range(0, count, LANES):
            y = load_until(rows.y.values, first + i, first + count)
            _, residual, _ = row_terms(load(tile.log_odds, i, LANES), load(tile.rarer, i, LANES), y)
            counts = weights_at(rows.counts, first + i, first + count)
            score = weights_at(rows.weights, first + i, first + count) * residual / counts
            if for_leverage:
                score = score / maximum(1 - _leverages(tile, i) / counts, 1e-8)
            store(tile.variances, i, where(counts > 0, counts * score * score, 0.0))
        return 1

    return Part(named(visit, str(for_leverage)))


#: The middle of a sandwich, plain and with each residual over 1 - leverage.
squared_scores, jackknife_scores = _squared_scores(False), _squared_scores(True)
