"""Tiny regressions, a fit to a lane.

On its own, a tiny fit spends its time on adding up lanes and on a tiny Cholesky factor. Here plain
Newton steps go on until every lane has settled or is given up, and a settled lane stands still,
so no fit depends on its neighbours. What is not proved converged is left to the general solver.
"""

import math

from ..._formulas.status import Status
from ..._jit.compile import inlined
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, WIDTH, Lanes, maximum, minimum, splat, where
from ..._jit.memory import Pointer, aligned, at, load, recast, store_every
from ..._jit.parts import call
from ..._jit.shuffles import surely_all
from .basis import column_summary
from .fits import Request, take_request, take_start, write_record
from .jeffreys import HELD_ROWS, is_doubtful, is_proved
from .linalg import cholesky, invert
from .newton import WEAK
from .rows import Rows, Vector, rows_of_fit, tally
from .state import (
    CEILING,
    FAMILY,
    LENGTH,
    RAW,
    STEPS,
    TILES,
    WEAKEST,
    Model,
    Solver,
    solver_size,
)
from .steps import add_jeffreys, add_ridge, advance, aim_further, forget_steps, solve
from .sweep import GRADIENT, HESSIAN, PENALTY, SURVEY, VISIT, SmallRows, sweep
from .tiles import HEIGHT, Tiles, fill, tile_at, tile_size, tiles_size

#: The code of a maximum of Firth's likelihood that may not be the highest.
DOUBTFUL = -1.0
_MOST_STEPS = 20
# Where log odds may be this large, the data are likely to be separated.
_FAR = 100.0
_VECTORS = 5
_CACHE = 100_000  # doubles


def room_size(n: int, size: int) -> int:
    tiles = tiles_size(size, -(-n * WIDTH // HEIGHT))
    return WIDTH * solver_size(size) + _VECTORS * (n * WIDTH + LANES) + tiles


def suits(n: int, model: Model) -> bool:
    return not model.has_held and model.size <= n and room_size(n, model.size) <= _CACHE


@Kernel
def fit_side_by_side(
    room: Pointer,
    first: int,
    last: int,
    all_rows: Rows,
    read: int,
    request: Request,
    records: Pointer,
) -> None:
    """A task is WIDTH fits. `read` is the address of `read_side_by_side` for doubles."""
    model, n = request.model, all_rows.size
    solver = Solver(recast(aligned(room), splat(0.0, WIDTH)), model)
    vectors, length = at(aligned(room), WIDTH * solver_size(model.size)), n * WIDTH + LANES
    tiles = Tiles(at(vectors, _VECTORS * length), tile_size(model.size), model.jeffreys)
    for fit in range(first * WIDTH, last * WIDTH, WIDTH):
        own = rows_of_fit(all_rows, fit)
        rows = Rows(
            own.X,
            n * WIDTH,
            own.fits,
            _interleaved(own.y, own, read, vectors),
            _interleaved(own.weights, own, read, at(vectors, length)),
            _interleaved(own.offsets, own, read, at(vectors, 2 * length)),
            _interleaved(own.counts, own, read, at(vectors, 3 * length)),
            Vector(at(vectors, 4 * length), 0, own.out.is_given),
            own.sweep,
            own.visit,
        )
        take_request(solver, request, fit)
        tally(rows, solver.notes)
        _choose_centres(rows, tiles, solver)
        take_start(solver, request, fit)
        code = _newton(SmallRows(rows, tiles), solver, request.tolerance)
        if rows.visit:
            sweep(SmallRows(rows, tiles), solver, VISIT)
        for j in range(model.size):
            solver.coef[j] = solver.kept[j]
        for i in range(n if own.out.is_given else 0):  # `out` has rows to spare
            store_every(own.out.values, i, own.out.stride, load(rows.out.values, i * WIDTH, WIDTH))
        write_record(solver, code, request, rows.visit != 0, at(records, fit))


@inlined
def _interleaved(vector: Vector, rows: Rows, read: int, room: Pointer) -> Vector:
    if vector.is_given:
        call(read, (vector.values, (1, 0, vector.stride), rows.size, 1, room, 0, rows.fits))
    return Vector(room, 0, vector.is_given)


@inlined
def _choose_centres(rows: Rows, tiles: Tiles, solver: Solver) -> None:
    """Also put into `detours` how far from its centre each column gets."""
    model, low, high = solver.model, solver.inside, solver.detours
    for j in range(model.size):
        solver.unit[j], solver.centre[j], low[j], high[j] = 1.0, 0.0, math.inf, -math.inf
    for first in range(0, rows.size, HEIGHT):
        count, tile = min(HEIGHT, rows.size - first), tile_at(tiles, first)
        fill(tile, rows, first, count, solver, False)
        for j in range(model.intercept, model.size):
            mean, least, most = column_summary(rows, first, count, tile, j, solver.centre)
            low[j], high[j] = minimum(least, low[j]), maximum(most, high[j])
            if first == 0 and model.intercept:
                solver.centre[j] = mean
    for j in range(model.size):
        high[j] = maximum(high[j] - solver.centre[j], solver.centre[j] - low[j])
    if model.intercept:
        high[0] = 1.0
    solver.notes[TILES] = RAW


@inlined
def _reach(solver: Solver, vector: Pointer) -> Lanes:
    """A bound on how far these coefficients move any row's log odds."""
    bound = splat(0.0, WIDTH)
    for j in range(solver.model.size):
        bound += abs(vector[j]) * solver.detours[j]
    return bound


@inlined
def _newton(rows: SmallRows, solver: Solver, tolerance: float) -> Lanes:
    """Each lane's code. Those that settled have their loss and root, and their result in `kept`."""
    model, notes = solver.model, solver.notes
    is_going = splat(1.0, WIDTH) > 0
    is_settled = ~is_going
    forget_steps(solver)
    for count in range(_MOST_STEPS):
        sweep(rows, solver, HESSIAN)
        add_ridge(solver, True)
        notes[WEAKEST] = cholesky(solver.factor, solver.stride, model.size)
        if model.jeffreys:
            invert(solver.factor, solver.stride, model.size, solver.root)
            sweep(rows, solver, PENALTY)
        solve(solver, count > 0)
        if count == 0:
            aim_further(solver)
        notes[STEPS] += where(is_going, 1.0, 0.0)
        is_going &= (notes[WEAKEST] > WEAK) & (_reach(solver, solver.coef) < _FAR)
        is_short = (notes[LENGTH] < tolerance) & (_reach(solver, solver.step) < 7 * tolerance)
        for j in range(model.size):
            solver.kept[j] = where(is_going, solver.coef[j] + solver.step[j], solver.kept[j])
            solver.step[j] = where(is_going & ~is_short, solver.step[j], 0.0)
        is_settled, is_going = is_settled | (is_going & is_short), is_going & ~is_short
        if surely_all(~is_going):
            break
        advance(solver, 1.0, 1.0)
    code = where(is_settled, 0.0, Status.NOT_CONVERGED.value)
    if model.jeffreys:
        is_sure = is_proved(solver)
        if not surely_all(is_sure | ~is_settled):
            notes[CEILING], notes[FAMILY] = math.inf, HELD_ROWS
            sweep(rows, solver, SURVEY)
            code = where(is_settled & ~is_sure & is_doubtful(solver.extra), DOUBTFUL, code)
    else:
        invert(solver.factor, solver.stride, model.size, solver.root)
    if rows.rows.weights.is_given:
        sweep(rows, solver, GRADIENT)
        add_ridge(solver, False)
    if model.jeffreys:
        add_jeffreys(solver)
    return code
