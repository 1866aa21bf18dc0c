import shutil
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastlogistic as fl

FACTORS = {"n": [30, 60], "slope": [0.5, 1]}


def contaminated(rng, count):
    x = rng.logistic(size=(count, 20)) * rng.choice([1, 5], (count, 20), p=[0.9, 0.1])
    medians = np.column_stack([np.median(x, axis=1), np.full(count, np.nan)])
    return {"mle": fl.fit(x, "mle", axis=1), "median": {"estimates": medians, "top": x.max(axis=1)}}


def scenario(n, slope, **run):
    return fl.simulate_regression(fl.NormalDesign(n, 1), [0, slope], **run)


def assert_same(a, b):
    assert a.outputs.keys() == b.outputs.keys()
    for method, own in a.outputs.items():
        assert own.keys() == b.outputs[method].keys()
        for name, values in own.items():
            assert_array_equal(values, b.outputs[method][name])


def frame(grid):
    return pd.DataFrame(grid.summary())


@pytest.mark.parametrize("seed", [7, (1, 2)])
def test_an_experiment_is_the_same_by_ranges_executors_and_files(seed, tmp_path):
    options, counts = {"truth": [0, 1], "block": 64, "seed": seed}, []
    whole = fl.simulate(lambda rng, n: counts.append(n) or contaminated(rng, n), 300, **options)
    assert counts == [64] * 5
    assert (whole.names, whole.reps) == (("loc", "scale"), 300)
    first = fl.simulate(contaminated, 70, **options)
    second = fl.simulate(contaminated, 230, first=70, **options)
    assert_same(whole, first + second)
    with ThreadPoolExecutor(2) as pool:
        assert_same(whole, fl.simulate(contaminated, 300, executor=pool, **options))
    whole.save(tmp_path / "s.npz")
    assert_same(whole, loaded := fl.load_study(tmp_path / "s.npz"))
    table = loaded.summary()
    assert (table["method"], table["parameter"]) == (
        ["mle", "median", "mle"],
        ["loc", "loc", "scale"],
    )
    assert_allclose(table["bias"][1], whole.estimates["median"][:, 0].mean())
    assert len(np.unique(whole.outputs["median"]["top"])) == 300


def test_an_experiment_may_return_regressions_of_different_terms():
    def confounded(rng, count):
        X = rng.normal(size=(count, 80, 2))
        Y = rng.logistic(size=(count, 80)) < X @ [1, 0.5]
        return {
            "full": fl.regress_many(X, Y, intervals="profile"),
            "crude": fl.regress_many(X[..., :1], Y),
        }

    study = fl.simulate(confounded, 2000, truth={"x1": 1, "x2": 0.5}, seed=1)
    table = pd.DataFrame(study.summary()).set_index(["method", "parameter"])
    assert ("crude", "x2") not in table.index
    assert 0.92 < table.coverage["full", "x1"] < 0.96
    assert np.isnan(table.bias["full", "intercept"])


def test_a_changed_experiment_is_refused_and_the_checkpoint_tops_up(tmp_path):
    options, calls = {"block": 50, "seed": 1, "checkpoint": tmp_path / "c"}, []
    fl.simulate(contaminated, 120, **options)
    with pytest.raises(ValueError, match="experiment does not repeat"):
        fl.simulate(lambda rng, n: rng.random() and contaminated(rng, n), 200, **options)
    more = fl.simulate(lambda rng, n: calls.append(n) or contaminated(rng, n), 200, **options)
    assert len(calls) == 3
    assert_same(more, fl.simulate(contaminated, 200, block=50, seed=1))


@pytest.mark.parametrize("reps", [40, 250])
def test_a_study_tops_up_or_cuts_its_checkpoint(reps, tmp_path):
    scenario(30, 1, reps=100, seed=4, validate=50, checkpoint=tmp_path / "c")
    again = scenario(30, 1, reps=reps, validate=50, checkpoint=tmp_path / "c")
    assert_same(again, scenario(30, 1, reps=reps, seed=4, validate=50))
    with pytest.raises(ValueError, match="differs in validate"):
        scenario(30, 1, reps=reps, checkpoint=tmp_path / "c")


@pytest.mark.parametrize(
    ("returns", "error", "message"),
    [
        (lambda rng, n: np.zeros(n), TypeError, "must return a dict"),
        (lambda rng, n: {"a": {"estimates": np.zeros(n - 1)}}, ValueError, "must give 10 rows"),
        (lambda rng, n: {"a": {"estimates": ["x"] * n}}, TypeError, "estimates of 'a'"),
        (lambda rng, n: {str(rng.random()): {"x": np.zeros(n)}}, ValueError, "the same methods"),
        (lambda rng, n: {"a": {"estimates": np.zeros((n, 3))}}, ValueError, "truth must have"),
    ],
)
def test_bad_experiments(returns, error, message):
    with pytest.raises(error, match=message):
        fl.simulate(returns, 30, truth=[0], block=10)


def test_a_cell_depends_on_its_levels_alone():
    grid = fl.simulate_grid(scenario, FACTORS, 200, seed=1)
    rows = pd.DataFrame({"slope": [2, 1.0, 1], "n": [30, 60, 30]})
    with ThreadPoolExecutor(2) as pool:
        other = fl.simulate_grid(scenario, rows, 200, seed=1, executor=pool)
    study = grid.study(n=60, slope=1)
    for table in frame(grid), frame(other):
        own = table.query("n == 60 and slope == 1").drop(columns=["n", "slope"])
        pd.testing.assert_frame_equal(own.reset_index(drop=True), pd.DataFrame(study.summary()))
    assert_same(study, other.study(n=60.0, slope=1))
    assert not np.isin(study.data(0)[0], grid.study(n=60, slope=0.5).data(0)[0]).any()
    assert list(grid.describe())[:4] == ["n", "slope", "method", "output"]


def test_a_cell_that_raises_is_named_and_the_rest_resumes(tmp_path):
    def failing(n, slope, **run):
        return scenario(n if n < 60 or slope < 1 else -1, slope, **run)

    def counted(**cell):
        calls.append((cell["n"], cell["slope"]))
        return scenario(**cell)

    options, calls = {"reps": 100, "seed": 1, "checkpoint": tmp_path / "grid"}, []
    with pytest.raises(ValueError, match="in the cell n=60, slope=1: n must") as caught:
        fl.simulate_grid(failing, FACTORS, **options)
    assert len(frame(caught.value.grid)) == 3 * 4
    shutil.copy(tmp_path / "grid", tmp_path / "before")
    with pytest.raises(ValueError, match="scenario does not repeat"):
        fl.simulate_grid(lambda n, **rest: scenario(n + 1, **rest), FACTORS, **options)
    assert (tmp_path / "grid").read_bytes() == (tmp_path / "before").read_bytes()
    resumed = fl.simulate_grid(counted, FACTORS, **options)
    assert calls == [(60, 0.5), (60, 1)]
    whole = fl.simulate_grid(scenario, FACTORS, 100, seed=1)
    pd.testing.assert_frame_equal(frame(resumed), frame(whole))


def test_a_grid_keeps_no_replicates():
    scenario(20, 1, reps=20_000)
    tracemalloc.start()
    grid = fl.simulate_grid(scenario, {"n": [20], "slope": np.linspace(0, 1, 10)}, 20_000)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(frame(grid)) == 40
    assert kept < 1e6


@pytest.mark.parametrize(
    ("function", "factors", "error", "message"),
    [
        (scenario, {"n": 30}, TypeError, "list of levels"),
        (scenario, {"n": [30, 30.0], "slope": [1]}, ValueError, "twice"),
        (scenario, {"n": []}, ValueError, "at least one cell"),
        (scenario, {"n": [object()]}, TypeError, "no lasting seed"),
        (scenario, [1, 2], TypeError, "factors must be"),
        (scenario, {"seed": [1]}, ValueError, "name"),
        (lambda n, **_: fl.simulate_fits(n, 10), {"n": [5]}, ValueError, "pass its reps and seed"),
    ],
)
def test_bad_grids(function, factors, error, message):
    with pytest.raises(error, match=message):
        fl.simulate_grid(function, factors, 10)


def test_the_columns_of_frames_keep_their_meaning():
    def framed(rng, count):
        wide = pd.DataFrame({"a": np.ones(count), "b": 5.0})
        return {"t": {"estimates": wide}, "u": wide[["b", "a"]]}

    assert fl.simulate(framed, 9, truth={"b": 5, "a": 1}).summary()["bias"] == [0] * 4
    table = pd.DataFrame({"estimates": [1, 2, 1e6], "se": 1.0, "status": [0, 0, 1]})
    study = fl.simulate(lambda rng, count: {"t": table}, 3, truth=0, block=3)
    assert study.summary()["bias"] == study.describe()["mean"][:1] == [1.5]


def test_designs_as_levels_differ_by_their_rows():
    def resampling(design, **run):
        return fl.simulate_regression(design, [0, 1], methods="firth", **run)

    designs = [fl.Design(50, k * np.arange(-1, 2)) for k in (1, 0.1)]
    errors = fl.simulate_grid(resampling, {"design": designs}, 100, seed=1).summary()["model_se"]
    assert errors[3] > 5 * errors[1]


def test_cells_that_are_running_outlast_one_that_raises():
    all_began = threading.Barrier(3)

    def slow(n, **run):
        all_began.wait(60)
        time.sleep(0.01 * n)
        return fl.simulate_fits(n, **run)

    with ThreadPoolExecutor(3) as pool, pytest.raises(ValueError, match="n=0") as caught:
        fl.simulate_grid(slow, {"n": [0, 10, 20]}, 10, executor=pool)
    assert set(caught.value.grid.summary()["n"]) == {10, 20}
