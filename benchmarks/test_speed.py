"""Times every case with pytest-benchmark, after checking that the answers agree."""

import time
import timeit

import numpy as np
import pytest
import threadpoolctl

from . import distribution, overheads, regression, studies, survey  # noqa: F401
from .case import CASES, CORES

#: Seconds in a turn, and rounds. Ratios near 1 need more rounds to stand out from the noise.
EFFORT, USUAL_EFFORT = {"survey": (0.01, 8), "overheads": (0.05, 5)}, (0.15, 4)


@pytest.fixture(autouse=True)
def one_pool_for_blas():
    """SciPy and NumPy each have their own BLAS, whose threads would spin against each other."""
    pools = threadpoolctl.ThreadpoolController()
    scipys = [pool["filepath"] for pool in pools.info() if "scipy.libs" in pool["filepath"]]
    with pools.select(filepath=scipys).limit(limits=1):
        yield


def best_of_a_turn(call, seconds):
    """Quick calls are timed in batches, so that the clock does not count."""
    timer, end = timeit.Timer(call), time.perf_counter() + seconds
    best = timer.timeit(1)
    while time.perf_counter() < end:
        count = 1 + int(1e-4 / best)
        best = min(best, timer.timeit(count) / count)
    return best


def wait_for_idle_threads():
    """Thread pools spin for a while after their work, and would take a core from the next one."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: f"{case.group}: {case.name}".replace(",", "_")
)
def test_speed(case, benchmark):
    """A round calls each contestant in turn, so that a noisy machine slows all of them alike."""
    contest = case.build()
    calls = {"ours": contest.ours, **contest.peers}
    expected = contest.digest(contest.ours())
    for name, call in contest.peers.items():
        np.testing.assert_allclose(
            contest.digest(call()), expected, contest.rtol, contest.atol, err_msg=name
        )

    best, (seconds, rounds) = dict.fromkeys(calls, np.inf), EFFORT.get(case.group, USUAL_EFFORT)

    def one_round():
        for name, call in calls.items():
            # Another turn would change nothing for a peer that is slow and far behind.
            if not max(1, 5 * best["ours"]) < best[name] < np.inf:
                wait_for_idle_threads()
                best[name] = min(best[name], best_of_a_turn(call, seconds))

    benchmark.pedantic(one_round, rounds=rounds)
    peers = {name: best[name] * contest.more_work.get(name, 1) for name in contest.peers}
    peers |= {f"{name} on all cores": peers[name] / CORES for name in contest.loops}
    benchmark.extra_info.update(
        group=case.group, name=case.name, ours=best["ours"], peers=list(peers.items())
    )
