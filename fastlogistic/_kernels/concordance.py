"""The mean AUC, Brier score and absolute error of predictions, given the true risks."""

import numpy as np

from .._formulas.logistic import sigmoid
from .._jit.compile import inlined, subroutine
from .._jit.kernel import Kernel, rooms_for
from .._jit.lanes import LANES, bits, fma, like, splat, where
from .._jit.memory import Pointer, at, load_until, recast, stack, store
from .._jit.shuffles import counting, total
from .sources import load_weights

# An item has a rank's 32 bits above a row's number, and is sorted in three digits.
MOST_ROWS = 2**31 - 1
_DIGIT, _VALUES = 11, 1 << 11
_COUNTERS = 3 * _VALUES


def accuracies(log_odds: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Shaped (3, fits), from a row of log odds for each fit."""
    fits, n = log_odds.shape
    if risks.shape != (n,) or n > MOST_ROWS:
        raise ValueError(f"{risks.shape} risks do not suit {n} rows")
    out, rooms = np.empty((fits, 3)), rooms_for(fits, 2 * (n + LANES))
    _each.run(fits, 6.0 * n + 3000, (log_odds.reshape(-1), risks, n, out.reshape(-1)), rooms)
    return out.T


@Kernel
def _each(
    room: Pointer, first: int, last: int, log_odds: Pointer, risks: Pointer, n: int, out: Pointer
) -> None:
    items = recast(room, 0)
    for fit in range(first, last):
        own, brier, mape = at(log_odds, fit * n), splat(0.0, LANES), splat(0.0, LANES)
        for i in range(0, n, LANES):
            eta, risk = load_until(own, i, n), load_until(risks, i, n)
            error = load_weights(None, i, n, eta) * (sigmoid(eta) - risk)
            brier, mape = fma(error, error, fma(risk, 1 - risk, brier)), mape + abs(error)
            # In single precision, and with bits that order as the numbers do.
            rank = like(bits(like(eta - own[0], np.float32(0))), 0)
            rank = where(rank > 0x7FFFFFFF, rank ^ 0xFFFFFFFF, rank | 0x80000000)
            store(items, i, rank << 32 | counting(i, LANES))
        out[3 * fit] = _concordance(_sorted(items, at(items, n + LANES), n), risks, n)
        out[3 * fit + 1], out[3 * fit + 2] = total(brier) / n, total(mape) / n


@inlined
def _digit(item: int, place: int) -> int:
    """The index of its counter."""
    return place * _VALUES + (item >> (32 + place * _DIGIT) & (_VALUES - 1) >> (place == 2))


@subroutine
def _sorted(items: Pointer, spare: Pointer, n: int) -> Pointer:
    counters = stack(_COUNTERS, np.int32(0))
    for k in range(_COUNTERS):
        counters[k] = 0
    for i in range(n):
        item = items[i]
        counters[_digit(item, 0)] += 1
        counters[_digit(item, 1)] += 1
        counters[_digit(item, 2)] += 1
    for place in range(3):
        before = 0
        for k in range(place * _VALUES, (place + 1) * _VALUES):
            counters[k], before = before, before + counters[k]
        for i in range(n):
            item = items[i]
            k = _digit(item, place)
            position = counters[k]
            spare[position], counters[k] = item, position + 1
        items, spare = spare, items
    return items


@inlined
def _concordance(items: Pointer, risks: Pointer, n: int) -> float:
    """Each row gains its risk, and loses theirs, against each row of a lower rank."""
    events = lower_rows = lower_events = surplus = 0.0
    for i in range(n):
        if i and items[i] >> 32 != items[i - 1] >> 32:
            lower_rows, lower_events = float(i), events
        risk = risks[items[i] & 0xFFFFFFFF]
        surplus, events = surplus + (risk * lower_rows - lower_events), events + risk
    return 0.5 + surplus / (2 * events * (n - events))
