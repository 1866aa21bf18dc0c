"""One large fit: Python runs the solver, and all threads share each sweep."""

import functools
from typing import Any

import numpy as np

from .._formulas.status import Status
from .._jit.kernel import rooms_for
from .._jit.lanes import LANES
from .._jit.parts import Part
from .._kernels.columns import matrices_of
from .._kernels.regression import fits, steps
from .._kernels.regression.basis import choose_basis
from .._kernels.regression.fits import Request
from .._kernels.regression.gradients import gradient_parts
from .._kernels.regression.maxima import search
from .._kernels.regression.newton import derivatives, newton
from .._kernels.regression.rows import tally
from .._kernels.regression.state import (
    FAILURES,
    FIRST_MAXIMUM,
    HEADER,
    LOSS,
    OBJECTIVE,
    STEPS,
    SUCCESSES,
    WEAKEST,
    Model,
    Solver,
    solver_size,
    sums_size,
)
from .._kernels.regression.sweep import GRADIENT, HESSIAN, length_of_sums, sweep_parts
from .._kernels.regression.tiles import HEIGHT, STRIDE, Tiles, tile_at, tiles_size
from .descent import descend, error_bound
from .inputs import Data
from .routes import compiled_rows

# From this many coefficients on, BLAS forms the Hessian as fast as our own sweep does.
_WIDE = 1200
_BLAS_TILES = 4
_PARTS_AT_ONCE = 64
_THINNING = 12
# Quicker sweeps cost less than the Python around a rough fit.
_WORTH_THINNING = 300_000
# From this many coefficients and values on, steps without a Hessian pay.
_DEAR_HESSIAN, _DEAR_PASS = 90, 1_500_000
# From this many coefficients on, they do not even start with one.
_VERY_DEAR = 360
# A bound on the log odds' error under which a penalised fit needs no Hessian to vouch for it.
_SURE = 1e-6


def solve(
    data: Any,
    request: Request,
    fit: int,
    visit: Part | None,
    out: Any,
    record: np.ndarray,
    wants_errors: bool,
) -> np.ndarray:
    """Fill a record, and return the solver's memory."""
    rows, solver = prepared(data, request, fit, visit, out)
    status, model = fits.obstacle(solver), solver.model
    if status == Status.OK:
        is_near = not request.has_starts and _approach(rows, solver)
        solver.notes[STEPS] = 0
        if _should_descend(data, request):
            if not is_near and wants_errors and model.size < _VERY_DEAR:
                derivatives(rows.for_a_rough_hessian(solver), solver)
                is_near = solver.notes[WEAKEST] > 0
            if not (is_near := descend(rows, solver, is_near)):
                _start_again(rows, solver)
            elif not wants_errors and error_bound(rows, solver) < _SURE:
                _write_coefficients(solver, record[:: request.spacing])
                return solver.memory
        status = _minimise(rows, solver, request, is_near)
    fits.conclude(rows, solver, status, request, visit is not None, record)
    return solver.memory


def step_once(data: Data, request: Request, record: np.ndarray) -> np.ndarray:
    """As `solve`, but for one step."""
    rows, solver = prepared(data, request, 0)
    derivatives(rows, solver)
    status = Status.OK if solver.notes[WEAKEST] > 0 else Status.SINGULAR
    if not np.isfinite(solver.notes[OBJECTIVE]):
        status = Status.NOT_FINITE
    steps.solve(solver, False)
    steps.advance(solver, 1.0, 1.0)
    fits.conclude(rows, solver, status, request, False, record)
    return solver.memory


def prepared(
    data: Any, request: Request, fit: int, visit: Part | None = None, out: Any = None
) -> tuple[Any, Solver]:
    """A fit's rows, and a solver at its start."""
    model = request.model
    solver = Solver(np.zeros(solver_size(model.size)), model)
    fits.take_request(solver, request, fit)
    solver.model = model._replace(has_ridge=bool(solver.ridge[: model.size].any()))
    rows = (
        SharedRows(data, model, visit, out) if isinstance(data, Data) else data.rows(model, visit)
    )
    rows.prepare(solver)
    fits.take_start(solver, request, fit)
    return rows, solver


def _should_descend(data: Any, request: Request) -> bool:
    size = request.model.size
    if request.model.jeffreys or request.has_starts or not isinstance(data, Data):
        return False
    return size >= _VERY_DEAR or (size >= _DEAR_HESSIAN and size * data.size >= _DEAR_PASS)


def _minimise(rows: Any, solver: Solver, request: Request, is_near: bool) -> Status:
    if is_near:
        status = search(rows, solver, request.tolerance, 30)
        if status in (Status.OK, Status.SEPARATED):
            return status
        _start_again(rows, solver)
    return fits.minimise(rows, solver, request.tolerance, not request.has_starts)


def _approach(rows: Any, solver: Solver) -> bool:
    """Move to the rough fit of a fraction of the rows, where that exists."""
    if not (fewer := rows.thinned(solver)):
        return False
    ridge = solver.ridge[: solver.model.size]
    whole, ridge[:] = ridge.copy(), ridge / _THINNING
    _approach(fewer, solver)
    found = newton(fewer, solver, 1e-2, 12, np.inf) == Status.OK
    ridge[:] = whole
    if not found:
        _start_again(rows, solver)
    return found


def _start_again(rows: Any, solver: Solver) -> None:
    rows.prepare(solver)
    steps.start(solver)
    solver.notes[STEPS] = 0


def _write_coefficients(solver: Solver, record: np.ndarray) -> None:
    record[:] = np.nan
    record[fits.CODE], record[fits.ITERATIONS] = Status.OK, solver.notes[STEPS]
    record[fits.COEFFICIENTS :][: solver.model.size] = _users_coefficients(solver)


def _users_coefficients(solver: Solver) -> np.ndarray:
    size = solver.model.size
    coef = solver.coef[:size].copy()
    coef[0] -= np.sum(solver.centre[:size] * coef)
    return coef * solver.unit[:size]


@np.errstate(all="ignore")
def merge_sums(parts: np.ndarray) -> np.ndarray:
    merged, maxima = parts.sum(axis=0), slice(FIRST_MAXIMUM, HEADER)
    merged[maxima] = parts[:, maxima].max(axis=0)
    return merged


class SharedRows:
    """Rows in memory that all threads sweep together, or every `spacing`-th tile of them."""

    def __init__(
        self, data: Data, model: Model, visit: Part | None = None, out: Any = None, spacing: int = 1
    ) -> None:
        self.data, self._size, self._spacing = data, model.size, spacing
        self._rows = compiled_rows(data, model, False, visit, out)

    def prepare(self, solver: Solver) -> None:
        """Take the tally, and choose a basis."""
        tally(self._rows, solver.notes)
        tiles = Tiles(np.empty(tiles_size(self._checked(solver), 1)), 0)
        choose_basis(self._rows, tiles, solver.memory, solver.model)

    def thinned(self, solver: Solver) -> SharedRows | None:
        spacing, outcomes = self._spacing * _THINNING, solver.notes[[SUCCESSES, FAILURES]]
        rarer = self._rows.size / spacing * outcomes.min() / outcomes.sum()
        is_enough = rarer > max(300, 4 * self._size)
        is_enough &= self._cost > _WORTH_THINNING
        return SharedRows(self.data, solver.model, spacing=spacing) if is_enough else None

    def for_a_rough_hessian(self, solver: Solver) -> SharedRows:
        spacing = max(1, min(4, self._rows.size // (50 * self._size)))
        return (
            self if solver.model.has_ridge else SharedRows(self.data, solver.model, spacing=spacing)
        )

    def mean_squares(self, solver: Solver) -> np.ndarray:
        """Roughly, of the columns in the solver's basis."""
        size, first, n = self._size, int(solver.model.intercept), self._rows.size
        unit, sample = solver.unit[first:size], self.data.X[:: 1 + n // 128]
        squares = np.mean(np.square(sample * unit - solver.centre[first:size]), axis=0)
        # `choose_basis` has left each column's size, which counts if the sample misses it.
        return np.r_[
            [1.0] * first, squares + np.square(solver.spare[first:size] * unit) / len(sample) / 8
        ]

    def loss_and_gradient(self, solver: Solver) -> tuple[float, np.ndarray]:
        size, X, first = self._checked(solver), self.data.X, int(solver.model.intercept)
        if X.itemsize not in X.strides:
            sums = self.sums(solver, GRADIENT)
            return sums[LOSS], sums[HEADER:][:size]
        n, width = X.shape
        parts, length = 16 * (1 + X.size // (1 << 28)), HEADER + 1 + width + LANES
        coef, partials = np.zeros(1 + width), np.zeros((parts, length))
        coef[1 - first :] = _users_coefficients(solver)
        cuts = np.minimum(-(-np.arange(parts + 1) * n // parts // LANES) * LANES, n)
        matrix = matrices_of(X)[0]
        args = self._rows, matrix, width, cuts, coef, partials, length
        gradient_parts.run(parts, X.size / parts / 4, args, rooms_for(parts, tiles_size(0, 1)))
        sums = partials.sum(axis=0)
        gradient = sums[HEADER + 1 - first :][:size] * solver.unit[:size]
        return sums[LOSS], gradient - solver.centre[:size] * gradient[0]

    def sums(self, solver: Solver, kind: int) -> np.ndarray:
        size = self._checked(solver)
        if size >= _WIDE and kind == HESSIAN:
            return self._sums_by_blas(solver)
        (cuts, parts, rooms), length = self._division, length_of_sums(kind, solver)
        partials, cost = np.zeros((parts + 1, length)), self._cost / (len(cuts) - 1)
        for first in range(0, len(cuts) - 1, parts):
            task = self._rows, cuts[first:], HEIGHT * self._spacing, solver.memory, solver.model
            sweep_parts.run(parts, cost, (*task, kind, partials, length), rooms)
            partials[parts] = merge_sums(partials)
        return partials[parts]

    @functools.cached_property
    def _division(self) -> tuple[np.ndarray, int, np.ndarray]:
        """The rows at which parts start, how many parts run at once, and their working memory."""
        size, spacing = self._size, HEIGHT * self._spacing
        tiles = -(-self._rows.size // spacing)
        # Parts are long enough to dwarf their partial sums, and short enough for Ctrl-C.
        parts = min(_PARTS_AT_ONCE, 1 << max(1, (tiles * 8 // max(size, 32)).bit_length() - 1))
        count = parts * (1 + int(self._cost / parts / 2e7))
        cuts = np.minimum(np.arange(count + 1) * tiles // count * spacing, self._rows.size)
        return cuts, parts, rooms_for(parts, tiles_size(size, 1))

    @property
    def _cost(self) -> float:
        """Of a sweep, in nanoseconds of one thread."""
        return self._rows.size / self._spacing * (2 + self._size * (0.5 + self._size / 80))

    def _checked(self, solver: Solver) -> int:
        if solver.model.size != self._size:
            raise ValueError(f"the rows have {self._size} terms, not {solver.model.size}")
        return self._size

    @np.errstate(all="ignore")
    def _sums_by_blas(self, solver: Solver) -> np.ndarray:
        """One thread prepares the tiles, so that only the threads of BLAS are ever busy."""
        size, n, spacing = self._size, self._rows.size, HEIGHT * self._spacing
        room = np.empty(tiles_size(size, 1))
        room = room[-room.ctypes.data % 64 // 8 :]
        tile = tile_at(Tiles(room, 0), 0)
        columns = tile.columns[: size * STRIDE].reshape(size, -1)
        partials = np.zeros((2, length_of_sums(GRADIENT, solver)))
        sums, scaled = np.zeros(sums_size(size)), np.empty((size, _BLAS_TILES * HEIGHT))
        matrix, filled = sums[HEADER:].reshape(solver.stride, -1), 0
        for first in range(0, n, spacing):
            count = min(HEIGHT, n - first)
            task = self._rows, np.array([first, first + count]), spacing, solver.memory
            sweep_parts.run(1, 1.0, (*task, solver.model, GRADIENT, partials, 0), room[None])
            partials[1] = merge_sums(partials)
            roots = np.sqrt(tile.variances[:count])
            np.multiply(columns[:, :count], roots, out=scaled[:, filled : filled + count])
            filled += count
            if filled == scaled.shape[1] or first + spacing >= n:
                matrix[:size, :size] += scaled[:, :filled] @ scaled[:, :filled].T
                filled = 0
        sums[:HEADER], matrix[size] = partials[1, :HEADER], partials[1, HEADER:]
        return sums
