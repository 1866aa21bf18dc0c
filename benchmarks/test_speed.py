"""Times every case with pytest-benchmark, after checking that the answers agree."""

import time
import tracemalloc

import numpy as np
import pytest

from . import core, regression, scaling, survey  # noqa: F401
from .case import CASES

SECONDS = {"survey": 0.02, "float32": 0.05, "scaling": 0.05, "cluster": 0}
USUAL_SECONDS = 0.8
# Ratios near 1 need more rounds to stand out from the noise.
ROUNDS = {"cluster": 1, "threads": 8, "start-up": 15, "survey": 10, "float32": 10, "scaling": 10}


def timed(call):
    started = time.perf_counter()
    result = call()
    return result, time.perf_counter() - started


def wait_for_idle_threads():
    """Thread pools spin for a while after their work, and would take a core from the next one."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _is_settled(name, best, case):
    """Whether a peer is so slow, and so far behind, that another turn would change nothing."""
    if case.group == "survey":
        return best[name] > max(0.1, 8 * best["ours"])
    return best[name] > max(3, 2 * min(time for peer, time in best.items() if peer != "ours"))


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: f"{case.group}: {case.name}".replace(",", "_")
)
def test_speed(case, benchmark):
    """A round calls each contestant in turn, so that a noisy machine slows all of them alike."""
    contest = case.build()
    if not contest.peers:
        pytest.skip("no peer is installed")
    calls = {"ours": contest.ours, **contest.peers}
    expected = contest.digest(contest.ours())
    for name, call in contest.peers.items():
        np.testing.assert_allclose(
            contest.digest(call()), expected, contest.rtol, contest.atol, err_msg=name
        )

    best = dict.fromkeys(calls, np.inf)
    turn = SECONDS.get(case.group, USUAL_SECONDS) / 3

    def one_round():
        for name, call in calls.items():
            if best[name] < np.inf and _is_settled(name, best, case):
                continue
            wait_for_idle_threads()
            end = time.perf_counter() + turn
            best[name] = min(best[name], timed(call)[1])
            while time.perf_counter() < end:
                best[name] = min(best[name], timed(call)[1])

    benchmark.pedantic(one_round, rounds=ROUNDS.get(case.group, 3))
    peers = {name: best[name] * contest.more_work.get(name, 1) for name in contest.peers}
    benchmark.extra_info.update(
        group=case.group,
        name=case.name,
        must=case.must,
        aim=case.aim,
        ours=best["ours"],
        peers=peers,
    )
    if case.group in ("survey", "regression"):
        benchmark.extra_info["peak_bytes"] = peak_bytes(contest.ours)
