"""Regressions that one thread fits from start to end."""

from ..._formulas.status import Status
from ..._jit.compile import inlined, subroutine
from ..._jit.kernel import Kernel
from ..._jit.memory import Pointer, aligned, at
from .basis import choose_basis
from .fits import Request, conclude, minimise, obstacle, take_request, take_start
from .rows import Rows, rows_of_fit, tally
from .state import Model, Solver, solver_size
from .sweep import SmallRows
from .tiles import HEIGHT, Tiles, tile_size, tiles_size

# Up to so many doubles, all tiles stay in the cache from one sweep to the next.
_RESIDENT = 90_000


@inlined
def tiles_kept(n: int, size: int) -> int:
    """Zero if they must share one place."""
    count = -(-n // HEIGHT)
    return count if count == 1 or count * tile_size(size) <= _RESIDENT else 0


def room_size(n: int, size: int) -> int:
    """The solver comes first."""
    return solver_size(size) + tiles_size(size, max(1, tiles_kept(n, size)))


def cost_of_fit(n: int, model: Model) -> float:
    """About how many nanoseconds a fit takes one thread."""
    size = model.size
    return (1 + 2 * model.jeffreys) * (500 + (n + size) * (10 + size * (2 + size / 2)))


@subroutine
def prepared(room: Pointer, all_rows: Rows, request: Request, fit: int) -> tuple[SmallRows, Solver]:
    """A fit's rows, and a solver at its start."""
    size, rows = request.model.size, rows_of_fit(all_rows, fit)
    solver = Solver(room, request.model)
    take_request(solver, request, fit)
    # Some fits of a batch may have no penalty, and so be separated.
    has_ridge = False
    for j in range(size):
        has_ridge |= solver.ridge[j] > 0
    model = Model(
        size, request.model.intercept, request.model.jeffreys, has_ridge, request.model.has_held
    )
    solver = Solver(room, model)
    tiles = Tiles(
        aligned(at(room, solver_size(size))),
        tile_size(size) if tiles_kept(rows.size, size) else 0,
        model.jeffreys,
    )
    tally(rows, solver.notes)
    choose_basis(rows, tiles, room, model)
    take_start(solver, request, fit)
    return SmallRows(rows, tiles), solver


@Kernel
def fit_each(
    room: Pointer,
    first: int,
    last: int,
    all_rows: Rows,
    request: Request,
    fits: Pointer,
    records: Pointer,
) -> None:
    for task in range(first, last):
        rows, solver = prepared(room, all_rows, request, fits[task])
        status = obstacle(solver)
        if status == Status.OK:
            status = minimise(rows, solver, request.tolerance, not request.has_starts)
        conclude(rows, solver, status, request, all_rows.visit != 0, at(records, fits[task]))
