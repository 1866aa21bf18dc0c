"""From data to the `Rows` that kernels read. Every route into the solver passes these checks."""

import functools
from typing import Any

import numpy as np
from numba import types

from .._jit.entry import origin, type_inside
from .._jit.lanes import WIDTH, LanesType
from .._jit.parts import Part
from .._kernels.columns import read_columns, read_side_by_side
from .._kernels.regression.rows import Design, Rows, Vector
from .._kernels.regression.state import Model
from .._kernels.regression.sweep import sweep_span
from .._kernels.regression.tiles import Tile, Tiles
from .._support.arrays import DOUBLE
from .inputs import Data

_ABSENT = Vector(origin(np.zeros(1)), 0, False)
_TRIPLE, _DOUBLES = types.UniTuple(types.intp, 3), types.CPointer(types.float64)
_NO_DESIGN = Design(origin(np.zeros(1, np.uint8)), 0, (0, 0, 0), 0)


def compiled_rows(
    data: Data,
    model: Model,
    is_side_by_side: bool = False,
    visit: Part | None = None,
    out: np.ndarray | None = None,
) -> Rows:
    X, reps = data.X, data.reps or 1
    *stack, n, width = X.shape
    if width != model.size - model.intercept or stack not in ([], [reps]):
        raise ValueError(f"X has shape {X.shape}, which does not suit {model.size} coefficients")
    row, column, *fit = (stride // X.itemsize for stride in (*X.strides[-2:], *X.strides[:-2]))
    read = _reader(read_side_by_side if is_side_by_side else read_columns, X.dtype)
    design = Design(origin(X).view(np.uint8), X.itemsize, (row, column, sum(fit)), read)
    y, weights, offsets, counts = (
        _vector(v, n, reps) for v in (data.y, data.weights, data.offsets, data.counts)
    )
    spare = _vector(out, n, -(-reps // WIDTH) * WIDTH if is_side_by_side else reps)
    visitor = 0 if visit is None else visit.address(_rows_type(), int, int, _tile_type())
    return Rows(
        design, n, reps, y, weights, offsets, counts, spare, _sweep(is_side_by_side), visitor
    )


def side_by_side_reader() -> int:
    return _reader(read_side_by_side, DOUBLE)


def _vector(values: np.ndarray | None, n: int, reps: int) -> Vector:
    if values is None:
        return _ABSENT
    is_enough = values.ndim == 1 or (values.ndim == 2 and len(values) >= reps)
    if not (is_enough and values.shape[-1] == n and values.dtype == DOUBLE):
        raise ValueError(f"an array of shape {values.shape} does not suit {reps} fits of {n} rows")
    values = np.ascontiguousarray(values)
    return Vector(origin(values), n * (values.ndim - 1), True)


def _reader(part: Part, dtype: np.dtype) -> int:
    return part.address(dtype, _TRIPLE, int, int, _DOUBLES, int, int)


@functools.cache
def _sweep(is_side_by_side: bool) -> int:
    numbers = types.CPointer(LanesType(types.float64, WIDTH)) if is_side_by_side else _DOUBLES
    tiles, model = type_inside(Tiles(np.zeros(1), 0)), type_inside(Model(1, True))
    return sweep_span.address(_rows_type(), _TRIPLE, tiles, numbers, model, int, numbers)


@functools.cache
def _rows_type() -> Any:
    return type_inside(Rows(_NO_DESIGN, 0, 0, _ABSENT, _ABSENT, _ABSENT, _ABSENT, _ABSENT, 0, 0))


@functools.cache
def _tile_type() -> Any:
    return types.NamedUniTuple(_DOUBLES, len(Tile._fields), Tile)
