from fastlogistic._jit import threads

SHORT, LONG, STALL = 50_000, 50_000_000, 4_000_000


def simulate(monkeypatch, stalls):
    """The shares of time lost and of calls pooled, where call k would wait if `stalls(k)`."""
    now, lost, pooled, congestion = 10**12, 0, 0, threads.Congestion()
    monkeypatch.setattr(threads.time, "perf_counter_ns", lambda: now)
    for k in range(100_000):
        started, now = now, now + SHORT
        assert not congestion.advises_against(LONG)
        if not congestion.advises_against(SHORT):
            now, lost, pooled = now + STALL * stalls(k), lost + STALL * stalls(k), pooled + 1
            congestion.observe(SHORT, started)
    return lost / (now - 10**12), pooled / 100_000


def test_a_congested_pool_is_rested(monkeypatch):
    assert simulate(monkeypatch, lambda k: True)[0] < 0.02


def test_a_rare_hiccup_costs_little(monkeypatch):
    assert simulate(monkeypatch, lambda k: k % 10_000 == 0)[1] > 0.98
