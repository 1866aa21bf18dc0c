"""The moments of a function of draws, plain or stratified.

The function is a part `terms(draws, count, parcel, out)`. It reads `count` rows of draws, and
writes its results to columns TILE_ROOM apart. Once it is done, it sets `out[-1]` to zero.
"""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from .._formulas import logistic, welford
from .._jit.compile import inlined, subroutine
from .._jit.entry import routine
from .._jit.kernel import Kernel, rooms_for
from .._jit.lanes import LANES, like, maximum, minimum, where
from .._jit.memory import LINE, Pointer, aligned, at, load, stack, store
from .._jit.parts import call
from .._jit.shuffles import counting
from .._jit.threads import thread_count
from .._support.progress import report
from .moments import add_tile
from .reduction import BLOCK, ROUND
from .sources import TILE, TILE_ROOM, Uniforms, fetch

#: A record is a Welford summary.
COUNT, MEAN, _, SQUARES, _FIELDS = range(5)
_QUANTILES = np.log(np.arange(0.5, 64) / np.arange(63.5, 0, -1))
_LEAST = 2.0**-53
# A function's cost is not known beforehand, so rounds are timed, to keep Ctrl-C heard.
_ROUND_SECONDS = 0.02
_draws_per_round: dict[int, float] = {}


class NotFiniteError(ValueError):
    def __init__(self, draws: np.ndarray) -> None:
        self.draws = draws


class Terms(NamedTuple):
    #: The part's address, and what it gets besides the draws.
    address: int
    parcel: Pointer
    #: How many draws it takes, and how many results it gives.
    inputs: int
    outputs: int


class Setting(NamedTuple):
    uniforms: Uniforms
    n: int
    #: For each place in a tile of draws.
    locs: Pointer
    scales: Pointer
    #: Into how many stratified sets the draws are split, or 0.
    sets: int
    #: For each result, what is taken from it in a set, and the unit of its moments.
    centres: Pointer
    units: Pointer


def records_of(terms: Terms, setting: Setting) -> np.ndarray:
    """Shaped (sets, results, fields), with one set for plain draws."""
    sets = max(1, setting.sets)
    totals, per_set = np.zeros((sets, terms.outputs, _FIELDS)), -(-setting.n // (sets * BLOCK))
    length = min(BLOCK, -(-setting.n // sets))
    tasks, first = sets * per_set, 0
    while first < tasks:
        step = max(thread_count(), int(_draws_per_round.get(terms.address, 4 * BLOCK) / length))
        count, began = min(step, ROUND, tasks - first), time.perf_counter()
        partials = np.empty(count * totals[0].size)
        args = terms, setting, first, per_set, partials
        rooms = rooms_for(count, terms.outputs * TILE_ROOM + LINE)
        if _blocks.run(count, length * (terms.inputs + terms.outputs) / 2, args, rooms):
            _blocks.run(count, 0.0, args, rooms)  # on one thread, which stops at the first
            raise NotFiniteError(rooms[0, : terms.inputs].copy())
        _fold(totals.reshape(-1), partials, first, count, per_set, terms.outputs)
        _draws_per_round[terms.address] = (
            count * length * _ROUND_SECONDS / (time.perf_counter() - began)
        )
        first += count
        report(first, tasks)
    return totals


def rough_means(terms: Terms, loc: Any, scale: Any) -> np.ndarray:
    """Of a function of one draw, from a few quantiles."""
    out = np.empty(1 + terms.outputs * TILE_ROOM)
    _evaluate(terms, loc + scale * _QUANTILES, len(_QUANTILES), out[1:])
    means = (out[1:].reshape(terms.outputs, -1)[:, : len(_QUANTILES)] / len(_QUANTILES)).sum(axis=1)
    return np.where(np.isfinite(means), means, 0.0)


@Kernel
def _blocks(
    room: Pointer,
    first: int,
    last: int,
    terms: Terms,
    setting: Setting,
    before: int,
    per_set: int,
    partials: Pointer,
) -> bool:
    """A term that is not finite is a flaw, whose draws are left at the start of the room."""
    uniforms, n, sets, outputs = setting.uniforms, setting.n, max(1, setting.sets), terms.outputs
    buffer, weights, out = stack(TILE_ROOM), stack(TILE), aligned(at(room, 1))
    for task in range(first, last):
        group, block = divmod(before + task, per_set)
        size, origin = n // sets + (group < n % sets), n // sets * group + min(group, n % sets)
        turn = fetch(uniforms, n + group, 1, buffer)[0] if setting.sets else 0.0
        records, end = at(partials, task * outputs * _FIELDS), min(size, (block + 1) * BLOCK)
        for k in range(outputs):
            _write(at(records, k * _FIELDS), welford.EMPTY)
        for start in range(block * BLOCK, end, TILE // terms.inputs):
            count = min(TILE // terms.inputs, end - start)
            tile = fetch(uniforms, (origin + start) * terms.inputs, count * terms.inputs, buffer)
            if setting.sets:
                _stratify(tile, count, start + turn, size, weights)
            for i in range(0, count * terms.inputs, LANES):
                loc, scale = load(setting.locs, i, LANES), load(setting.scales, i, LANES)
                store(tile, i, logistic.draw(load(tile, i, LANES), loc, scale))
            _evaluate(terms, tile, count, out)
            for k in range(outputs):
                column, record = at(out, k * TILE_ROOM), at(records, k * _FIELDS)
                for i in range(0, count if setting.sets else 0, LANES):
                    store(
                        column,
                        i,
                        (load(column, i, LANES) - setting.centres[k]) * load(weights, i, LANES),
                    )
                summary = add_tile(
                    _summary(record), record[MEAN], column, None, count, setting.units[k]
                )[0]
                _write(record, summary)
                if not math.isfinite(summary[MEAN]) and not _are_finite(column, count):
                    _find_flaw(terms, tile, count, out, room)
                    return True
    return False


@inlined
def _stratify(tile: Pointer, count: int, first: float, size: int, weights: Pointer) -> None:
    """Put each uniform into its own stratum, and weigh it as a draw at twice the scale.

    The strata of a set are turned by a random fraction, so that a step falls differently in each.
    """
    for i in range(0, count, LANES):
        v = load(tile, i, LANES)
        u = (like(counting(i, LANES), v) + first + v) * (1 / size)
        u = minimum(maximum(where(u < 1, u, u - 1), _LEAST), 1 - _LEAST)
        twice = 2 * u * (1 - u)
        store(tile, i, u)
        store(weights, i, twice / ((1 - twice) * (1 - twice)))


@routine
def _evaluate(terms: Terms, draws: Pointer, count: int, out: Pointer) -> None:
    """If the function raises, all its results are NaN."""
    out[-1] = 1.0
    call(terms.address, (draws, count, terms.parcel, out))
    for i in range(terms.outputs * TILE_ROOM if out[-1] else 0):
        out[i] = math.nan


@subroutine
def _are_finite(column: Pointer, count: int) -> bool:
    probe = 0.0
    for i in range(count):
        probe += 0 * column[i]
    return probe == 0


@subroutine
def _find_flaw(terms: Terms, draws: Pointer, count: int, out: Pointer, found: Pointer) -> None:
    for i in range(count):
        row, is_finite = at(draws, i * terms.inputs), True
        _evaluate(terms, row, 1, out)
        for k in range(terms.outputs):
            is_finite &= math.isfinite(out[k * TILE_ROOM])
        if not is_finite:
            break
    for j in range(terms.inputs):
        found[j] = row[j]


@routine
def _fold(
    totals: Pointer, partials: Pointer, first: int, count: int, per_set: int, outputs: int
) -> None:
    for task in range(count):
        for k in range(outputs):
            total = at(totals, ((first + task) // per_set * outputs + k) * _FIELDS)
            part = at(partials, (task * outputs + k) * _FIELDS)
            _write(total, welford.merge(_summary(total), _summary(part)))


@inlined
def _summary(record: Pointer) -> welford.Summary:
    return record[0], record[1], record[2], record[3]


@inlined
def _write(record: Pointer, summary: welford.Summary) -> None:
    record[0], record[1], record[2], record[3] = summary
