import operator
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlogistic as fl
from fastlogistic import dask as fld

from .test_regression import problem
from .test_studies import assert_same


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(3, 9)), min_size=1, max_size=3),
    st.sampled_from([np.float32, np.float64]),
)
def test_sample_equals_the_local_one_for_any_chunks(axes, dtype):
    shape, chunks = zip(*axes, strict=True)
    options = {
        "loc": np.arange(shape[-1]),
        "scale": 0.3,
        "seed": 1,
        "stream": 2**63,
        "offset": 2**63 + 1,
        "dtype": dtype,
    }
    assert_array_equal(
        fld.sample(shape, chunks=chunks, **options).compute(),
        fl.sample(shape, **options),
        strict=True,
    )


def check_merged_results():
    x = fl.sample(30_000, 1e9, seed=1)
    lazy, weights = da.from_array(x, ((10_000, 0, 20_000),)), np.arange(30_000) % 3
    assert_allclose(fld.moments(lazy).var, fl.moments(x).var, rtol=1e-13)
    for method in "moments", "mle":
        assert_allclose(
            fld.fit(lazy, method, weights=weights).scale,
            fl.fit(x, method, weights=weights).scale,
            rtol=1e-13,
        )
    X, y = problem(3000, 4)
    for method in "mle", "firth":
        options = {"weights": weights[:3000], "offset": X[:, 0] ** 2}
        ours = fld.regress(da.from_array(X, (700, 2)), da.from_array(y, 1100), method, **options)
        right = fl.regress(X, y, method, **options)
        for name in "coef", "se", "null_deviance", "n":
            assert_allclose(getattr(ours, name), getattr(right, name), rtol=1e-8)


def test_on_threads():
    check_merged_results()
    x = da.arange(10, chunks=3)
    with pytest.raises(fl.FitError, match="separated by 'x1'"):
        fld.regress(x, x > 4)
    with pytest.raises(fl.FitError, match="NaN"):
        fld.fit(da.where(x == 4, np.nan, x), "mle")


def test_frames_keep_names_and_must_align():
    X, y = problem(50, 2)
    frame, y = pd.DataFrame(X, columns=["a", "b"]), pd.Series(y)
    assert fld.regress(frame, y).names == ("intercept", "a", "b")
    with pytest.raises(ValueError, match="indexes of X and y disagree"):
        fld.regress(frame, y[::-1])


def test_on_a_cluster_that_loses_a_worker():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        check_merged_results()
        victim, killed = next(iter(client.run(os.getpid).values())), threading.Event()

        def kill_midway():
            deadline = time.monotonic() + 100
            while time.monotonic() < deadline and not killed.is_set():
                if any(
                    "timed" in str(key) for keys in client.processing().values() for key in keys
                ):
                    time.sleep(0.2)
                    os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
                    killed.set()
                time.sleep(0.01)

        threading.Thread(target=kill_midway, daemon=True).start()
        study = fl.simulate_fits(5000, 100_000, seed=1, executor=client.get_executor())
        assert killed.is_set()
    assert_same(study, fl.simulate_fits(5000, 100_000, seed=1))


def test_results_and_plans_whose_arrays_arrive_unaligned():
    """Dask unpickles arrays onto the message's own bytes, wherever they start."""

    def sent(thing):
        buffers = []
        content = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
        shifted = [memoryview(b"." + buffer.raw().tobytes())[1:] for buffer in buffers]
        return pickle.loads(content, buffers=shifted)

    class Remote(ThreadPoolExecutor):
        def submit(self, task, *args):
            return super().submit(task, *sent(args))

    X, y = problem(60, 2)
    fit = fl.regress(X, y.astype(float), weights=np.full(60, 2.0))
    assert not sent(fit).coef.flags.aligned
    assert_array_equal(sent(fit).predict_proba(X), fit.predict_proba(X))
    assert_allclose(sent(fit).predict_interval(X), fit.predict_interval(X), rtol=1e-13)
    with Remote() as executor:
        study = fl.simulate_regression(X, [0, 1, 1], 50, seed=1, executor=executor)
    assert_same(study, fl.simulate_regression(X, [0, 1, 1], 50, seed=1))


def test_chunks_that_differ_from_what_they_declare_are_refused():
    frame = dd.from_pandas(pd.DataFrame({"x": [np.nan, 1, 2, 9], "w": [50, 1, 1, 1]}), 1)
    for x, weights in (frame.x.dropna(), frame.w), (frame.w, frame.x.dropna()):
        for hold in lambda column: column, lambda column: column.to_dask_array():
            with pytest.raises(ValueError, match="weights has shape"):
                fld.fit(hold(x), weights=hold(weights))
    X, y = problem(100, 3)
    lazy = da.from_array(X, (50, 3))
    for change in np.s_[:, :2], np.s_[:, [0, 1, 2, 0]], np.s_[1:]:
        changed = lazy.map_blocks(operator.itemgetter(change), meta=X)
        with pytest.raises(ValueError, match="in one of the chunks"):
            fld.regress(changed, y)
        with pytest.raises(ValueError, match="cannot be read side by side"):
            fld.fit(lazy, weights=abs(changed))
    with pytest.raises(ValueError, match="frame of 2 columns"):
        fld.moments(frame)


def test_the_separating_column_is_named_whatever_its_unit():
    rng = np.random.default_rng(0)
    columns = {"age": rng.normal(50, 9, 999), "income": rng.normal(3e4, 1e4, 999)}
    frame = dd.from_pandas(pd.DataFrame(columns | {"sex": rng.integers(0, 2, 999)}), 3)
    with pytest.raises(fl.FitError, match="separated by 'income', so"):
        fld.regress(frame, frame.income > 30_000)


def test_inference_on_chunks():
    X, y = problem(300, 2)
    lazy, weights = da.from_array(X, (110, 2)), 1 + fl.uniform(300, seed=1)
    assert_allclose(
        fld.regress(lazy, y, cov="HC3", sampling_weights=weights).se,
        fl.regress(X, y, cov="HC3", sampling_weights=weights).se,
        rtol=1e-7,
    )
    ours, right = fld.regress(lazy, y), fl.regress(X, y)
    assert_allclose(ours.test("x1").statistic, right.test("x1").statistic, rtol=1e-9)
    assert_allclose(*(fit.conf_int(0.9, "profile", "x2") for fit in (ours, right)), rtol=1e-8)
