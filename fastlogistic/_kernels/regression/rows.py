"""The data of one regression, or of several side by side, as compiled code sees them."""

from typing import NamedTuple

from ..._jit.compile import inlined
from ..._jit.entry import routine
from ..._jit.lanes import LANES, Lanes, fma, maximum, splat, where
from ..._jit.memory import Pointer, at, load_until
from ..._jit.shuffles import largest, total
from ..sources import load_weights
from .state import FAILURES, LARGEST_OFFSET, MEAN_OFFSET, SUCCESSES


class Design(NamedTuple):
    """X, of any dtype. Only the part at `read` knows which."""

    memory: Pointer
    itemsize: int
    #: In values, to the next row, column and fit.
    strides: tuple[int, int, int]
    read: int


class Vector(NamedTuple):
    """A double for each row. The next fit's lie `stride` further on."""

    values: Pointer
    stride: int
    is_given: bool


class Rows(NamedTuple):
    X: Design
    #: The length of the vectors: for fits side by side, WIDTH times the number of rows.
    size: int
    #: How many fits there are from this one on.
    fits: int
    #: Each row's share of successes.
    y: Vector
    #: The product of all weights and the trials.
    weights: Vector
    offsets: Vector
    #: How many independent observations a row stands for.
    counts: Vector
    #: Receives what a visitor has to say of each row.
    out: Vector
    #: The addresses of the sweep, and of any visitor.
    sweep: int
    visit: int


@inlined
def _later(vector: Vector, fit: int) -> Vector:
    return Vector(at(vector.values, fit * vector.stride), vector.stride, vector.is_given)


@inlined
def rows_of_fit(rows: Rows, fit: int) -> Rows:
    X = rows.X
    return Rows(
        Design(at(X.memory, fit * X.strides[2] * X.itemsize), X.itemsize, X.strides, X.read),
        rows.size,
        rows.fits - fit,
        _later(rows.y, fit),
        _later(rows.weights, fit),
        _later(rows.offsets, fit),
        _later(rows.counts, fit),
        _later(rows.out, fit),
        rows.sweep,
        rows.visit,
    )


@inlined
def weights_at(vector: Vector, index: int, end: int) -> Lanes:
    """Ones if none are given, and zeros from `end` on."""
    if vector.is_given:
        return load_until(vector.values, index, end)
    return load_weights(None, index, end, splat(0.0, LANES))


@routine
def is_binary(y: Pointer, count: int) -> bool:
    """Whether all are 0 or 1."""
    others = splat(0.0, LANES)
    for i in range(0, count, LANES):
        value = load_until(y, i, count)
        others += abs(value * (1 - value))
    return total(others) == 0


@routine
def tally(rows: Rows, notes: Pointer) -> None:
    """Note the weight of each outcome, and the size of the offsets."""
    successes = failures = offsets = furthest = splat(0.0, LANES)
    for i in range(0, rows.size, LANES):
        y, weight = load_until(rows.y.values, i, rows.size), weights_at(rows.weights, i, rows.size)
        if rows.offsets.is_given:
            offset = where(weight > 0, load_until(rows.offsets.values, i, rows.size), 0.0)
            offsets, furthest = fma(weight, offset, offsets), maximum(abs(offset), furthest)
        successes, failures = fma(weight, y, successes), fma(weight, 1 - y, failures)
    notes[SUCCESSES], notes[FAILURES] = total(successes, notes), total(failures, notes)
    notes[MEAN_OFFSET] = total(offsets, notes) / (notes[SUCCESSES] + notes[FAILURES])
    notes[LARGEST_OFFSET] = largest(furthest, notes)
