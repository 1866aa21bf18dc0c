"""Draws, moments, fits and regression for Dask arrays (extra `dask`).

Each chunk gives the partial sums that a block gives on one machine, and the same code merges them.
Fits pass over their data several times, so persist arrays that are slow to compute.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _checks, _seeds, fitting, sampling, streaming
from ._extras import needs
from ._jit.threads import single_threaded
from ._kernels.estimators import ESTIMATORS
from ._kernels.reduction import Sample
from ._kernels.regression import small
from ._kernels.regression.state import Model, Solver, solver_in
from ._outputs import fits_into
from .regression import Regression, inputs, solving
from .regression.diagnosis import failure
from .regression.fitting import regression_from
from .regression.matrices import named_matrix, names_of

with needs("dask"):
    import dask
    import dask.array as da


def sample(
    size: sampling.Size,
    loc: Any = 0,
    scale: Any = 1,
    *,
    chunks: Any = "auto",
    seed: _seeds.Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike = np.float64,
) -> Any:
    """A lazy array that equals `fastlogistic.sample` with these arguments, for any `chunks`.

    Examples
    --------
    >>> from fastlogistic import dask as fld
    >>> lazy = fld.sample((4, 6), chunks=(3, 2), seed=1)
    >>> np.array_equal(lazy.compute(), fl.sample((4, 6), seed=1))
    True
    """
    shape, seed = _checks.shape("size", size), _seeds.settle(seed)
    _seeds.uniforms(math.prod(shape), seed, stream, offset)
    meta = sampling.sample((0,) * max(1, len(shape)), dtype=dtype)
    loc = _checks.finite("loc", _checks.reals("loc", loc))
    scale = _checks.positive("scale", _checks.reals("scale", scale))
    if not fits_into(_checks.broadcast_shape(loc=loc, scale=scale), shape):
        raise ValueError(f"loc and scale do not fit size {shape}")
    chunks = da.core.normalize_chunks(chunks, shape, dtype=meta.dtype)
    place = (shape, seed, int(stream), int(offset))
    standard = da.map_blocks(
        _standard_block, place, chunks=chunks, meta=np.empty((0,) * len(shape))
    )
    return (standard * scale + loc).astype(meta.dtype)


def _standard_block(place: tuple[Any, ...], block_info: Any = None) -> np.ndarray:
    shape, seed, stream, offset = place
    bounds, size = block_info[None]["array-location"], block_info[None]["chunk-shape"]
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    with single_threaded():
        if size[1:] == shape[1:]:
            start = bounds[0][0] * strides[0] if shape else 0
            return np.asarray(
                sampling.sample(size, seed=seed, stream=stream, offset=offset + start)
            )
        axes = np.ix_(*(np.arange(*bound, dtype=np.uint64) for bound in bounds))
        indices = sum((axis * stride for axis, stride in zip(axes, strides, strict=True)), offset)
        return sampling.draw(sampling.key(seed), stream, indices)


def moments(x: Any) -> streaming.Moments:
    """`fastlogistic.moments` of a Dask array, in one pass."""
    return sum(_on_chunks(streaming.moments, _chunks(da.asarray(x))), streaming.Moments())


def fit(
    x: Any,
    method: str = "moments",
    *,
    weights: Any = None,
    loc: float | None = None,
    scale: float | None = None,
) -> fitting.Fit:
    """`fastlogistic.fit` of a Dask array, by "moments" or "mle"."""
    estimator = ESTIMATORS[_checks.one_of("method", method, ("moments", "mle"))]
    x = da.asarray(x)
    if weights is not None:
        weights = da.asarray(weights)
        if weights.chunks != x.chunks and weights.shape != x.shape:
            raise ValueError(f"weights has shape {weights.shape}, but x has shape {x.shape}")
        weights = weights if weights.chunks == x.chunks else weights.rechunk(x.chunks)
    data = _ChunkedSample(_chunks(x, weights))
    return fitting.single_fit(estimator(data, fitting.held_parameters(loc, scale)), method, data)


def regress(
    X: Any,
    y: Any,
    method: str = "mle",
    *,
    intercept: bool = True,
    weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    l2: float = 0.0,
) -> Regression:
    """`fastlogistic.regress` of Dask arrays. Each task takes one chunk of whole rows."""
    vectors = {"y": y, "weights": weights, "trials": trials, "offset": offset}
    _same_lazy_indexes(X=X, **vectors)
    columns = names_of(X) if hasattr(X, "columns") else None
    if not dask.is_dask_collection(X):
        X, columns = named_matrix(X)
    X = _array(X)
    if X.ndim not in (1, 2):
        raise ValueError(f"X must be a vector or a matrix, but has shape {X.shape}")
    X = X[:, None] if X.ndim == 1 else X.rechunk({1: -1})
    model = inputs.model_for(X.shape[1], method, intercept, l2)
    chunks = _chunks(X, *(_beside(X, name, vector) for name, vector in vectors.items()))
    rows = _ChunkedRows(chunks)
    record, memory = solving.solve_large(rows, model)
    if record[small.STATUS]:
        raise failure(record, memory, model, inputs.term_names(columns, model), None)
    return regression_from(
        record, memory, model, columns, rows.totals, functools.partial(_ChunkedRows, chunks)
    )


def _array(value: Any) -> Any:
    """A Dask array whose chunk sizes are known."""
    array = (
        value.to_dask_array(lengths=True)
        if hasattr(value, "to_dask_array")
        else da.asarray(value if dask.is_dask_collection(value) else np.asarray(value))
    )
    return array.copy().compute_chunk_sizes() if math.isnan(array.size) else array


def _same_lazy_indexes(**columns: Any) -> None:
    """Compare the frames' indexes on the cluster, since they may not fit in memory."""
    frames = [(name, c) for name, c in columns.items() if hasattr(c, "loc") and hasattr(c, "index")]
    for (first, frame), (name, other) in itertools.pairwise(frames):
        a, b = (_array(c.index.to_series()) for c in (frame, other))
        if a.shape == b.shape and not (a == b).all().compute():
            raise ValueError(f"the indexes of {first} and {name} disagree; align them first")


def _beside(X: Any, name: str, vector: Any) -> Any:
    if vector is None:
        return None
    vector = _array(vector)
    if vector.shape not in ((), X.shape[:1], (len(X), 1)):
        raise ValueError(f"{name} has shape {vector.shape}, but X has {len(X)} rows")
    return da.broadcast_to(vector.ravel(), (len(X),)).rechunk(X.chunks[:1])


def _chunks(*arrays: Any) -> list[tuple[Any, ...]]:
    """The matching chunks of some arrays, any but the first of which may be None."""
    lists = [None if array is None else array.to_delayed().ravel() for array in arrays]
    count = arrays[0].npartitions
    return [tuple(None if found is None else found[k] for found in lists) for k in range(count)]


def _on_chunks(
    task: Callable[..., Any], chunks: list[tuple[Any, ...]], *settings: Any
) -> tuple[Any, ...]:
    # Bound in a partial, so that Dask does not take the settings apart as a graph.
    work = dask.delayed(functools.partial(_alone, task, settings))
    return dask.compute(*(work(*chunk) for chunk in chunks))


def _alone(task: Callable[..., Any], settings: tuple[Any, ...], *chunk: Any) -> Any:
    with single_threaded():
        return task(*settings, *chunk)


class _ChunkedSample:
    def __init__(self, chunks: list[tuple[Any, ...]]) -> None:
        self._chunks = chunks

    def reduce(self, reduction: Callable[..., Any], merge: Callable[..., Any], setting: Any) -> Any:
        return functools.reduce(merge, _on_chunks(_reduce_chunk, self._chunks, reduction, setting))


def _reduce_chunk(reduction: Callable[..., Any], setting: Any, x: Any, weights: Any) -> Any:
    x = _checks.real_array("x", x)
    if weights is not None:
        weights = _checks.non_negative("weights", _checks.real_array("weights", weights))
    return reduction(Sample(x, weights, x.size), setting)


class _ChunkedRows:
    """What `solving.SharedRows` is for rows in memory."""

    def __init__(self, chunks: list[tuple[Any, ...]]) -> None:
        tallies, totals = zip(*_on_chunks(_survey_chunk, chunks), strict=True)
        self._chunks = chunks
        self._heaviest = chunks[
            np.argmax([successes + failures for successes, failures, _ in tallies])
        ]
        self.tally = tuple(np.sum(tallies, axis=0).tolist())
        size, has_offset, *constants = (sum(field) for field in zip(*totals, strict=True))
        self.totals = inputs.Totals(size, bool(has_offset), *constants)

    def choose_frame(self, solver: Solver) -> None:
        (solver.memory[:],) = _on_chunks(
            _frame_chunk, [self._heaviest], solver.memory, solver.model
        )

    def thinned(self, model: Model) -> None:
        return None

    def sums(self, solver: Solver, kind: int) -> np.ndarray:
        parts = _on_chunks(_sweep_chunk, self._chunks, solver.memory, solver.model, kind)
        return solving.merge_sums(np.array(parts))


def _rows_of(X: Any, *vectors: Any) -> tuple[solving.SharedRows, inputs.Totals]:
    try:
        data, totals = inputs.observations(named_matrix(X)[0], *vectors)
    except ValueError as error:
        raise ValueError(f"in one of the chunks, {error}") from None
    return solving.SharedRows(data), totals


def _survey_chunk(*chunk: Any) -> tuple[Any, inputs.Totals]:
    rows, totals = _rows_of(*chunk)
    return rows.tally, totals


def _frame_chunk(memory: np.ndarray, model: Model, *chunk: Any) -> np.ndarray:
    solver = solver_in(memory.copy(), model)
    _rows_of(*chunk)[0].choose_frame(solver)
    return solver.memory


def _sweep_chunk(memory: np.ndarray, model: Model, kind: int, *chunk: Any) -> np.ndarray:
    return _rows_of(*chunk)[0].sums(solver_in(memory.copy(), model), kind)
