"""Draws, moments, fits and regression for Dask arrays (extra `dask`).

Each chunk gives the partial sums that a block gives on one machine, and the same code merges them.
Fits pass over their data several times, so persist arrays that are slow to compute.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import fitting, sampling, streaming
from ._jit.parts import Part
from ._jit.threads import single_threaded
from ._kernels.estimators import ESTIMATORS
from ._kernels.reduction import Sample
from ._kernels.regression import visitors
from ._kernels.regression.state import (
    FAILURES,
    LARGEST_OFFSET,
    MEAN_OFFSET,
    SUCCESSES,
    Model,
    Solver,
    solver_size,
    vectors_size,
)
from ._support import arrays, checks, frames, labels
from ._support.extras import needs
from ._support.types import MatrixLike
from .generators import seeds
from .regression import Regression, inputs, large
from .regression.estimation import (
    Covariance,
    checked_l2,
    count_per_row,
    has_fractions,
    procedure_for,
    sorted_weights,
)
from .regression.fitting import fitted
from .regression.methods import METHODS
from .regression.terms import CONSTANTS, Terms, as_matrix, design_matrix, terms_of

with needs("dask"):
    import dask
    import dask.array as da


def sample(
    size: sampling.Size,
    loc: ArrayLike = 0,
    scale: ArrayLike = 1,
    *,
    chunks: Any = "auto",
    seed: seeds.Seed = None,
    stream: int = 0,
    offset: int = 0,
    dtype: DTypeLike = np.float64,
) -> da.Array:
    """A lazy array that equals `fastlogistic.sample` with these arguments, for any `chunks`.

    Examples
    --------
    >>> from fastlogistic import dask as fld
    >>> lazy = fld.sample((4, 6), chunks=(3, 2), seed=1)
    >>> np.array_equal(lazy.compute(), fl.sample((4, 6), seed=1))
    True
    """
    shape, seed = checks.shape("size", size), seeds.settle(seed)
    seeds.uniforms(math.prod(shape), seed, stream, offset)
    meta = sampling.sample((0,) * max(1, len(shape)), dtype=dtype)
    loc = checks.finite("loc", arrays.reals("loc", loc))
    scale = checks.positive("scale", arrays.reals("scale", scale))
    if not checks.fits_into(checks.broadcast_shape(loc=loc, scale=scale), shape):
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


def moments(x: MatrixLike) -> streaming.Moments:
    """`fastlogistic.moments` of a Dask array, in one pass."""
    labels.refuse_pooling("x", x)
    return sum(_on_chunks(streaming.moments, _chunks(_array(x, False))), streaming.Moments())


def fit(
    x: MatrixLike,
    method: Literal["moments", "mle"] = "moments",
    *,
    weights: MatrixLike | None = None,
    loc: float | None = None,
    scale: float | None = None,
) -> fitting.Fit[float]:
    """`fastlogistic.fit` of a Dask array, by "moments" or "mle"."""
    estimator = ESTIMATORS[checks.one_of("method", method, ("moments", "mle"))]
    labels.refuse_pooling("x", x)
    _same_lazy_indexes(x=x, weights=weights)
    # Unknown chunk sizes would compare equal, so with weights they are worked out.
    values, counts = _array(x, weights is not None), None
    if weights is not None:
        counts = _array(weights)
        if counts.shape != values.shape:
            raise ValueError(f"weights has shape {counts.shape}, but x has shape {values.shape}")
        counts = counts.rechunk(values.chunks)
    data = _ChunkedSample(_chunks(values, counts))
    return fitting.single_fit(estimator(data, fitting.held_parameters(loc, scale)), method, data)


def regress(
    X: MatrixLike,
    y: MatrixLike,
    method: Literal["mle", "firth"] = "mle",
    *,
    intercept: bool = True,
    weights: MatrixLike | None = None,
    trials: MatrixLike | None = None,
    offset: MatrixLike | None = None,
    l2: float = 0.0,
    cov: Covariance | None = None,
    sampling_weights: MatrixLike | None = None,
) -> Regression:
    """`fastlogistic.regress` of Dask arrays or frames. Each task takes one chunk of whole rows."""
    vectors = {"y": y, "weights": weights, "trials": trials, "offset": offset}
    vectors["sampling_weights"] = sampling_weights
    _same_lazy_indexes(X=X, **vectors)
    checks.one_of("method", method, [name for name, m in METHODS.items() if m.only_sweeps])
    X, terms = _design(X, intercept, (_array(v) for v in (weights, trials) if v is not None))
    y, weights, trials, offset, sampling_weights = (_beside(X, *item) for item in vectors.items())
    for name, values in ("weights", weights), ("sampling_weights", sampling_weights):
        if values is not None:
            checks.non_negative(name, np.array(dask.compute(values.min(), values.max()), float))
    weights, sampling_weights, cov = sorted_weights(
        weights, sampling_weights, cov, has_fractions(weights)
    )
    procedure = procedure_for(method, X.shape[1], terms.intercept, l2 := checked_l2(l2), cov)
    weights, counts = (
        _beside(X, "weights", v) for v in inputs.weights_for(weights, sampling_weights)
    )
    data = _ChunkedRows(_chunks(X, y, weights, trials, offset, counts))
    return fitted(procedure, terms, data, data.totals, l2, sampling_weights is not None)


def _design(X: Any, intercept: bool, counts: Iterable[Any]) -> tuple[Any, Terms]:
    """X as an array whose chunks hold whole rows."""
    if not dask.is_dask_collection(X):
        matrix, terms = design_matrix(X, intercept, count_per_row(counts))
        return _array(matrix).rechunk({1: -1}), terms
    if not hasattr(X, "to_dask_array"):
        X = _array(X)
        terms = design_matrix(np.empty((0, *X.shape[1:])), intercept)[1]
        return (X[:, None] if X.ndim == 1 else X.rechunk({1: -1})), terms
    X = X if hasattr(X, "iloc") and X.ndim == 2 else X.to_frame(X.name or "x1")
    # A column's distinct values are all that decides how it is encoded.
    empty = frames.as_frame("X", X._meta)
    wanted = [
        X[label].drop_duplicates()
        if not column.dtype.is_numeric() or label in CONSTANTS
        else X._meta[label]
        for label, column in zip(X.columns, empty.iter_columns(), strict=True)
    ]
    *distinct, lengths = dask.compute(*wanted, X.map_partitions(len))
    columns = (next(frames.as_frame("X", values).iter_columns()) for values in distinct)
    count = sum(lengths) * max(1, count_per_row(counts))
    terms = terms_of(dict(zip(frames.names_of(empty), columns, strict=True)), intercept, count)
    encoded = dask.delayed(functools.partial(terms.matrix_for))
    blocks = [
        da.from_delayed(encoded(part), (length, len(terms.slopes)), float)
        for part, length in zip(X.to_delayed(), lengths, strict=True)
    ]
    return da.concatenate(blocks), terms


def _array(value: Any, sized: bool = True) -> Any:
    """A Dask array, if asked with known chunk sizes."""
    if hasattr(value, "to_dask_array"):
        return value.to_dask_array(lengths=sized or None)
    array = da.asarray(value if dask.is_dask_collection(value) else np.asarray(value))
    return array.copy().compute_chunk_sizes() if sized and math.isnan(array.size) else array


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
    x = arrays.real_array("x", x)
    if weights is not None:
        weights = checks.non_negative("weights", arrays.real_array("weights", weights))
    return reduction(Sample(x, weights, x.size), setting)


class _ChunkedRows:
    """What `inputs.Data` is for rows in memory. Chunks are as `_on_data` takes them."""

    reps = None

    def __init__(self, chunks: list[tuple[Any, ...]], columns: list[int] | None = None) -> None:
        self._chunks, self._columns = chunks, columns
        surveys = self.each(_survey)
        sizes, counted, totals = zip(*surveys, strict=True)
        self.size, self.counted_rows = sum(sizes), sum(counted)
        size, has_offset, *constants = (sum(field) for field in zip(*totals, strict=True))
        self.totals, self.observations = inputs.Totals(size, bool(has_offset), *constants), size

    def each(self, task: Callable[..., Any], *settings: Any) -> tuple[Any, ...]:
        """`task(data, totals, *settings)` of each chunk."""
        return _on_chunks(_on_data, self._chunks, task, self._columns, settings)

    def of_fit(self, fit: int) -> _ChunkedRows:
        return self

    def with_columns(self, columns: list[int]) -> _ChunkedRows:
        return _ChunkedRows(self._chunks, columns)

    def ranges(self) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = zip(*filter(None, self.each(_ranges)), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    def class_weights(self, dummies: list[int]) -> np.ndarray:
        return np.sum(self.each(_class_weights, dummies), axis=0)

    def rows(self, model: Model, visit: Part | None) -> _ChunkedSweeps:
        return _ChunkedSweeps(self, visit)


class _ChunkedSweeps:
    """What `large.SharedRows` is for rows in memory."""

    def __init__(self, data: _ChunkedRows, visit: Part | None) -> None:
        # A part cannot be pickled, so workers find it by its name.
        self._data = data
        self._visitor = next(
            (name for name, v in vars(visitors).items() if visit and v is visit), ""
        )

    def prepare(self, solver: Solver) -> None:
        """The basis is that of the chunk with the most weight."""
        memories = np.array(
            self._data.each(
                _prepared, solver.memory[: vectors_size(solver.model.size)], solver.model
            )
        )
        weights = memories[:, SUCCESSES] + memories[:, FAILURES]
        solver.memory[: memories.shape[1]] = memories[weights.argmax()]
        solver.notes[[SUCCESSES, FAILURES]] = memories[:, [SUCCESSES, FAILURES]].sum(axis=0)
        solver.notes[LARGEST_OFFSET] = memories[:, LARGEST_OFFSET].max()
        offsets = np.sum(np.where(weights > 0, weights * memories[:, MEAN_OFFSET], 0))
        solver.notes[MEAN_OFFSET] = offsets / (weights.sum() or 1)

    def thinned(self, solver: Solver) -> None:
        return None

    def sums(self, solver: Solver, kind: int) -> np.ndarray:
        parts = self._data.each(_sweep, solver.memory, solver.model, kind, self._visitor)
        return large.merge_sums(np.array(parts))


def _on_data(
    task: Callable[..., Any], columns: Any, settings: Any, X: Any, y: Any, *vectors: Any
) -> Any:
    weights, trials, offset, counts = (*vectors, None)[:4]  # pickles of 0.1.0 have no counts
    try:
        X = as_matrix(X)
        weights, counts = (
            None if v is None else inputs.vector("weights", v, len(X)) for v in (weights, counts)
        )
        data, totals = inputs.observations(X, y, weights, counts, trials, offset)
        return task(data if columns is None else data.with_columns(columns), totals, *settings)
    except ValueError as error:
        raise ValueError(f"in one of the chunks, {error}") from None


def _survey(data: inputs.Data, totals: inputs.Totals) -> tuple[int, int, inputs.Totals]:
    return data.size, data.counted_rows, totals


def _ranges(data: inputs.Data, _: Any) -> Any:
    return data.ranges() if data.counted_rows else None


def _class_weights(data: inputs.Data, _: Any, dummies: list[int]) -> np.ndarray:
    return data.class_weights(dummies)


def _prepared(data: inputs.Data, _: Any, vectors: np.ndarray, model: Model) -> np.ndarray:
    solver = Solver(np.zeros(solver_size(model.size)), model)
    solver.memory[: len(vectors)] = vectors
    large.SharedRows(data, model).prepare(solver)
    return solver.memory[: len(vectors)]


def _sweep(
    data: inputs.Data, _: Any, memory: np.ndarray, model: Model, kind: int, visitor: str
) -> np.ndarray:
    rows = large.SharedRows(data, model, getattr(visitors, visitor, None))
    return rows.sums(Solver(memory.copy(), model), kind)
