import multiprocessing
import pickle
import shutil
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastlogistic as fl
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
# The calls whose results version 0.1.0 wrote to these files.
STORED = Path(__file__).with_name("stored")
AS_STORED = {
    "fits": lambda: fl.simulate_fits(20, 6, -5, 2, ("moments", "mle", "lmoments"), seed=3),
    "regression": lambda **options: fl.simulate_regression(
        fl.NormalDesign(41, 2, 0.3), [0, 1, -1], 6, seed=3, **options
    ),
}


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


@pytest.mark.parametrize(
    "seed", [None, 2**100, np.random.SeedSequence(5).spawn(2)[1], np.random.default_rng(1)]
)
@pytest.mark.parametrize("simulate", STUDIES)
def test_save_and_load(simulate, seed, tmp_path):
    study = simulate(50, seed=seed, first=7)
    study.save(tmp_path / "study")
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
    with np.load(tmp_path / "study", allow_pickle=False) as archive:
        assert dict(archive)["format_version"] == 1
    loaded = fl.load_study(tmp_path / "study")
    assert_same(loaded, study)
    assert_same(pickle.loads(pickle.dumps(study)), simulate(50, seed=loaded.seed, first=7))


def damaged_versions(content):
    middle = len(content) * 2 // 3
    return (
        content[:middle],
        content[:middle] + bytes(64) + content[middle + 64 :],
        b"x",
        b"my notes\n" * 99,
    )


def test_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "study.npz"
    STUDIES[0](500).save(path)
    for content in damaged_versions(path.read_bytes()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            fl.load_study(path)
    np.savez(path, format_version=2)
    with pytest.raises(ValueError, match="upgrade"):
        fl.load_study(path)


def test_wrong_checkpoints_are_refused_and_untouched(tmp_path):
    path = tmp_path / "checkpoint"
    STUDIES[3](2000, seed=1, checkpoint=path)
    good = path.read_bytes()
    for design, seed, name in (DESIGNS[2], 2, "seed"), (DESIGNS[2] + 1, 1, "design"):
        with pytest.raises(ValueError, match=f"different study, which differs in {name}"):
            fl.simulate_regression(design, COEF, 2000, seed=seed, checkpoint=path)
        assert path.read_bytes() == good
    for content in damaged_versions(good):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            STUDIES[3](2000, seed=1, checkpoint=path)
        assert path.read_bytes() == content


def test_checkpoint_resumes_after_a_kill(python, tmp_path):
    path = tmp_path / "checkpoint"
    child = python(
        f"import fastlogistic as fl; fl.simulate_fits(4000, 150_000, checkpoint={str(path)!r})",
        wait=False,
    )
    while child.poll() is None and (not path.exists() or path.stat().st_size < 2e6):
        time.sleep(0.01)
    child.kill()
    assert child.wait() != 0

    class Counting(ThreadPoolExecutor):
        reps = 0

        def submit(self, task, *arguments):
            self.reps += arguments[-1]
            return super().submit(task, *arguments)

    with Counting(2) as executor:
        resumed = fl.simulate_fits(4000, 150_000, checkpoint=path, executor=executor)
    assert 0 < executor.reps < 140_000
    assert_same(resumed, fl.simulate_fits(4000, 150_000, seed=resumed.seed))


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
        lambda reps: fl.simulate_fits(10, reps, seed=1),
        lambda reps: fl.simulate_regression(fl.NormalDesign(120, 2), [0, 1, 0.5], reps, seed=1),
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


@pytest.mark.parametrize("kind", ["fits", "regression"])
def test_studies_of_format_1_open(kind):
    stored, fresh = fl.load_study(STORED / f"{kind}-1.npz"), AS_STORED[kind]()
    assert list(stored.estimates) == list(fresh.estimates)
    for method in fresh.estimates:
        assert_allclose(stored.estimates[method], fresh.estimates[method], rtol=1e-9)
        assert_allclose(stored.se[method], fresh.se[method], rtol=1e-7)
        assert_array_equal(stored.status[method], fresh.status[method])
    assert_array_equal(stored.data(5)[0], fresh.data(5)[0])


def test_checkpoints_of_format_1_resume(tmp_path):
    path = shutil.copy(STORED / "regression-1.sqlite", tmp_path)
    resumed = AS_STORED["regression"](checkpoint=path)
    stored = fl.load_study(STORED / "regression-1.npz")
    assert_array_equal(resumed.estimates["firth"], stored.estimates["firth"])
