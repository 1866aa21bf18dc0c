import multiprocessing
import sys
import tracemalloc
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastlogistic as fl
from fastlogistic._support import memory
from fastlogistic.studies.measures import MEASURES

from . import reference

COEF = [-0.5, 1, 0.5]
DESIGNS = [
    fl.NormalDesign(21, 2, 0.4),
    fl.BinaryDesign(30, 2, 0.3),
    np.random.default_rng(1).normal(size=(25, 2)),
]
FRAME = pd.DataFrame(DESIGNS[2], columns=["a", "b"])
STUDIES = [lambda reps, **options: fl.simulate_fits(30, reps, 1, 2, **options)]
STUDIES += [
    lambda reps, d=design, **options: fl.simulate_regression(d, COEF, reps, **options)
    for design in DESIGNS
]


def assert_same(a, b):
    assert (a.first, a.reps, a.names, a.methods) == (b.first, b.reps, b.names, b.methods)
    for method in a.methods:
        for field in "estimates", "se", "status":
            assert_array_equal(getattr(a, field)[method], getattr(b, field)[method])
    np.testing.assert_equal(a.data(a.first), b.data(b.first))


@pytest.mark.parametrize("n", [2, 100, 70_000])
def test_fit_study_fits_each_stream(n):
    study = fl.simulate_fits(n, 4, -5, 2, ("moments", "mle", "lmoments"), seed=3, first=10)
    for row, rep in enumerate(range(10, 14)):
        assert_allclose(study.data(rep), reference.sample(n, -5, 2, seed=3, stream=rep), atol=2e-14)
        for method in study.methods:
            fit = fl.fit(study.data(rep), method)
            assert study.estimates[method][row].tolist() == [fit.loc, fit.scale]
            assert study.se[method][row].tolist() == [fit.loc_se, fit.scale_se]
            assert study.kl[method][row] == fl.kl(fl.Logistic(-5, 2), fit)


@pytest.mark.parametrize(
    ("design", "reps"), [*((design, 200) for design in DESIGNS), (fl.NormalDesign(100_001, 2), 2)]
)
def test_regression_study_fits_each_sample(design, reps):
    study = fl.simulate_regression(design, COEF, reps, seed=3)
    X, Y = map(np.array, zip(*map(study.data, range(reps)), strict=True))
    for method in study.methods:
        fits = fl.regress_many(X, Y, method)
        assert_array_equal(study.estimates[method], fits.coef)
        assert_array_equal(study.status[method], fits.status)


@pytest.mark.parametrize("corr", [0, 0.6, -0.3])
def test_normal_design(corr):
    study = fl.simulate_regression(fl.NormalDesign(200_001, 3, corr), [*COEF, 0], 1, "mle", seed=1)
    X, _ = study.data(0)
    assert_allclose(np.cov(X.T), corr + (1 - corr) * np.eye(3), atol=0.012)
    assert min(stats.kstest(column, "norm").pvalue for column in X.T) > 1e-3
    assert (np.abs(study.estimates["mle"] - study.truth) < 4 * study.se["mle"]).all()


def test_designs_use_the_documented_uniforms():
    u = reference.uniform(3 * 32, seed=5, stream=2).reshape(3, 32)
    X, y = fl.simulate_regression(fl.BinaryDesign(31, 2, 0.3), COEF, 3, seed=5).data(2)
    assert_array_equal(X.T, u[1:, :31] < 0.3)
    assert_array_equal(y, u[0, :31] < reference.sigmoid(COEF[0] + X @ COEF[1:]))
    X, _ = fl.simulate_regression(fl.NormalDesign(32, 2), COEF, 3, seed=5).data(2)
    pairs = np.sqrt(-2 * np.log(u[1:, ::2])) * np.exp(1j * np.pi * (2 * u[1:, 1::2] - 1))
    assert_allclose(X.T, pairs.view(float), atol=4e-15)


@pytest.mark.parametrize("simulate", STUDIES)
def test_ranges_join_and_threads_change_no_bit(simulate, on_one_thread):
    whole = simulate(3000)
    assert_same(
        whole,
        simulate(1999, seed=whole.seed, first=1001)
        + on_one_thread(lambda: simulate(1001, seed=whole.seed)),
    )
    with pytest.raises(ValueError, match="adjacent"):
        whole + whole
    with pytest.raises(ValueError, match="differ"):
        whole + simulate(5, first=3000)


def test_executors_change_no_bit():
    spawn = multiprocessing.get_context("spawn")
    for executor in ThreadPoolExecutor(3), ProcessPoolExecutor(2, spawn):
        with executor:
            for simulate in STUDIES[:2]:
                assert_same(simulate(70_000, seed=1), simulate(70_000, seed=1, executor=executor))


def test_measures_follow_their_definitions():
    rng, n = np.random.default_rng(1), 500
    a, se = rng.normal(1.2, 0.5, n), rng.uniform(0.4, 0.6, n)
    b = 0.7 * a + rng.normal(0, 0.1, n)
    table = fl.performance(
        {"a": [*a, np.nan], "b": [*b, np.nan]}, dict.fromkeys("ab", np.append(se, 1)), 1
    )
    row = pd.DataFrame(table).set_index("method").loc["b"]
    sd, model, z = b.std(ddof=1), np.sqrt(np.mean(se**2)), stats.norm.ppf(0.975)
    gain = a.var() / b.var()
    covered, power = np.mean(abs(b - 1) < z * se), np.mean(abs(b) > z * se)
    kurtosis = stats.kurtosis(b, fisher=False)
    right = {
        "bias": (b.mean() - 1, sd / n**0.5),
        "empirical_se": (sd, sd * ((kurtosis - 1) / (4 * n - 4)) ** 0.5),
        "mse": (np.mean((b - 1) ** 2), stats.sem((b - 1) ** 2)),
        "model_se": (model, stats.sem(se**2) / (2 * model)),
        "coverage": (covered, (covered * (1 - covered) / n) ** 0.5),
        "power": (power, (power * (1 - power) / n) ** 0.5),
    }
    assert_allclose(row["model_se_error"], 100 * (model / sd - 1), rtol=1e-12)
    assert_allclose(row["relative_precision"], 100 * (gain - 1), rtol=1e-12)
    for name, pair in right.items():
        assert_allclose([row[name], row[f"{name}_mcse"]], pair, rtol=1e-12)
    assert (row["used"], row["failed"], row["not_finite"]) == (n, 1, 1)


@pytest.mark.parametrize(
    "simulate",
    [
        lambda reps: fl.simulate_fits(10, reps, loc=1, seed=1),
        lambda reps: fl.simulate_regression(fl.NormalDesign(120, 2), [0.2, 1, 0.5], reps, seed=1),
    ],
)
def test_monte_carlo_errors_cover(simulate):
    study = simulate(2000 * 1000)
    whole, arrays = pd.DataFrame(study.summary()), (study.estimates, study.se)
    parts = [
        fl.performance(*({m: a[m][k::1000] for m in a} for a in arrays), study.truth)
        for k in range(1000)
    ]
    for name in MEASURES:
        values, errors = (np.array([part[c] for part in parts]) for c in (name, f"{name}_mcse"))
        coverage = np.mean(abs(values - whole[name].to_numpy()) <= 1.96 * errors, axis=0)
        # The reference's own precision, and a power of 1, hardly vary.
        varies = np.mean(values == values[0], axis=0) < 0.2
        assert coverage.min() > 0.92, name
        assert coverage[varies].max() < 0.97, name


def test_failures_are_counted_at_their_true_rate():
    # Two groups of five fair outcomes: the MLE exists if neither group is of one class.
    study = fl.simulate_regression([0] * 5 + [1] * 5, [0, 0], 100_000, seed=1)
    table = pd.DataFrame(study.summary()).set_index(["method", "parameter"])
    assert_allclose(
        table.loc[("mle", "x1"), ["used", "degenerate"]].astype(float),
        [1e5 * (30 / 32) ** 2, 1e5 / 512],
        rtol=0.004,
        atol=45,
    )
    assert table.loc[("firth", "x1"), "failed"] == 0
    assert "separated" in str(study.summary())
    assert np.isnan(fl.simulate_regression([0, 1], [0, 0], 5, "mle").summary()["bias"]).all()


def test_progress_bar(capsys):
    fl.simulate_fits(10, 500)
    assert not capsys.readouterr().err
    fl.simulate_fits(10, 500, progress=True)
    assert "500/500" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.simulate_fits(10, 1e13), "reps=.* GB of memory"),
        (lambda: fl.simulate_regression(fl.NormalDesign(1e13, 2), COEF, 1), "one sample"),
        (lambda: fl.simulate_fits(10, 5, methods=["firth"]), "methods must be one of"),
        (lambda: fl.simulate_fits(10, 5, executor=4), "executor must be"),
        (lambda: fl.simulate_fits(10, 5).data(5), "rep must be at most 4"),
        (lambda: fl.simulate_regression(DESIGNS[0], [1, 2], 5), "coef must have 3"),
        (lambda: fl.NormalDesign(10, 3, -0.5), "corr must lie"),
        (lambda: fl.BinaryDesign(10, 3, 1), "p must lie"),
        (
            lambda: fl.simulate_regression(FRAME, pd.Series(COEF, ["intercept", "b", "a"]), 5),
            "order",
        ),
        (lambda: fl.performance(FRAME, FRAME[["b", "a"]].abs(), 0), "se must be in the order"),
        (
            lambda: fl.performance(FRAME, FRAME.abs(), pd.Series({"b": 0, "a": 1})),
            "truth must be in",
        ),
        (lambda: fl.performance([1, 2], [1], 0), "one shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_long_sum_copies_each_range_once():
    parts = [STUDIES[0](300, seed=1, first=300 * k) for k in range(200)]
    tracemalloc.start()
    whole = sum(parts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole.estimates["mle"].nbytes
    assert_same(whole, STUDIES[0](60_000, seed=1))


def test_few_tasks_wait_with_a_large_design():
    class Idle(Executor):
        waiting = 0

        def submit(self, task, *arguments):
            self.waiting += 1
            future = Future()
            future.set_exception(KeyError())
            return future

    with pytest.raises(KeyError):
        fl.simulate_regression(np.ones((10**5, 10)), [0] * 11, 10**5, executor=(idle := Idle()))
    assert idle.waiting < 10


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no control groups")
@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/gone", "memory/memory.limit_in_bytes")],
)
def test_a_control_groups_memory_limit_counts(line, file, tmp_path, monkeypatch):
    (tmp_path / "membership").write_text(f"3:cpu:/other\n{line}\n")
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("200000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    with pytest.raises(ValueError, match=r"may use 0\.2 GB"):
        fl.simulate_fits(10, 10**7)
