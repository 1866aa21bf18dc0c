"""Saved studies, checkpoints and pickles."""

import copy
import os
import pickle
import re
import shutil
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastlogistic as fl

from .test_studies import COEF, DESIGNS, STUDIES, assert_same

# The calls whose results version 0.1.0 wrote to these files.
STORED = Path(__file__).with_name("stored")
AS_STORED = {
    "fits": lambda: fl.simulate_fits(20, 6, -5, 2, ("moments", "mle", "lmoments"), seed=3),
    "regression": lambda **options: fl.simulate_regression(
        fl.NormalDesign(41, 2, 0.3), [0, 1, -1], 6, seed=3, **options
    ),
}


@pytest.mark.parametrize(
    "seed", [None, 2**100, np.random.SeedSequence(5).spawn(2)[1], np.random.default_rng(1)]
)
@pytest.mark.parametrize("simulate", STUDIES)
def test_save_and_load(simulate, seed, tmp_path):
    study = simulate(50, seed=seed, first=7)
    study.save(tmp_path / "study")
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
    with np.load(tmp_path / "study", allow_pickle=False) as archive:
        assert dict(archive)["format_version"] == 2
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
    np.savez(path, format_version=3)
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


@pytest.mark.parametrize("kind", ["study", "checkpoint"])
def test_flipped_bits_and_cuts_never_load_as_other_content(kind, tmp_path):
    path, rng = tmp_path / kind, np.random.default_rng(1)
    right = STUDIES[3](300, seed=1, checkpoint=tmp_path / "checkpoint")
    right.save(tmp_path / "study")
    good, refused = path.read_bytes(), 0
    # Most of a file is numbers, so aim at the structure around them too.
    marks = [found.start() for found in re.finditer(rb"PK|NUMPY|SQLite|CREATE|shape", good)]
    places = [
        *rng.integers(len(good), size=300),
        *rng.choice(marks, 900) + rng.integers(0, 70, 900),
    ]
    for k, place in enumerate(np.minimum(places, len(good) - 1)):
        content = bytearray(good)
        content[place] ^= 1 << rng.integers(8)
        path.write_bytes(content if k % 10 else good[: place + 1])
        try:
            found = fl.load_study(path) if kind == "study" else STUDIES[3](300, checkpoint=path)
        except ValueError:
            refused += 1
        else:
            assert_same(found, right)
    assert refused > 600


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and pipes")
def test_saving_keeps_permissions_and_refuses_pipes(tmp_path):
    study, path = STUDIES[0](5), tmp_path / "study"
    for mode in 0o600, 0o664:
        path.touch()
        path.chmod(mode)
        study.save(path)
        assert path.stat().st_mode & 0o777 == mode
    os.mkfifo(pipe := tmp_path / "pipe")
    for write in study.save, lambda path: STUDIES[0](5, checkpoint=path):
        with pytest.raises(OSError, match="not a regular file"):
            write(pipe)
    assert pipe.is_fifo()


def test_a_study_goes_on_while_another_connection_reads_its_checkpoint(tmp_path):
    path = tmp_path / "checkpoint"

    class Watched(ThreadPoolExecutor):
        reader, reps = None, 0

        def submit(self, task, *arguments):
            if not self.reader:
                self.reader = sqlite3.connect(path, check_same_thread=False)
                self.reader.execute("BEGIN").execute("SELECT * FROM study").fetchall()
                threading.Timer(1, self.reader.close).start()
            self.reps += arguments[-1]
            return super().submit(task, *arguments)

    with Watched(2) as executor:
        runs = [STUDIES[0](10**6, seed=1, checkpoint=path, executor=executor) for _ in "ab"]
    assert executor.reps == 10**6
    assert_same(*runs)


def test_several_callers_create_one_checkpoint(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for k in range(15):
            calls = [pool.submit(STUDIES[0], 50, checkpoint=tmp_path / str(k)) for _ in range(4)]
            for call in calls:
                assert_same(call.result(), calls[0].result())


@pytest.mark.parametrize("method", ["mle", "flac"])
def test_a_pickled_fit_holds_no_rows(method):
    X = fl.sample((5000, 3), seed=1)
    found = fl.regress(X, fl.uniform(5000, seed=2) < 0.4, method, groups=None, offset=X[:, 0] / 9)
    assert found.leverages.size == 5000
    content = pickle.dumps(found)
    assert len(content) < 3000
    loaded = pickle.loads(content)
    assert str(loaded) == str(found)
    assert loaded.test("x1", "wald") == found.test("x1", "wald")
    for use in loaded.residuals, lambda: loaded.test("x1"), lambda: loaded.summary(0.9, "profile"):
        with pytest.raises(ValueError, match=r"a pickle does not hold.* call regress"):
            use()
    assert copy.deepcopy(found).test("x1") == found.test("x1")


def test_pickles_of_0_1_0_load():
    old = pickle.loads((STORED / "results-1.pickle").read_bytes())
    x, y = np.arange(8.0), np.array([0, 0, 1, 0, 1, 0, 1, 1])
    frame = pd.DataFrame({"dose": x, "age": x**2 % 5})
    fresh = {
        "mle": fl.regress(x, y),
        "firth": fl.regress(frame, y, "firth"),
        "options": fl.regress(x, 2 * y, trials=3, weights=1 + x % 2, offset=x / 10, l2=0.5),
    }
    for name, right in fresh.items():
        assert old[name].method == right.method
        assert_allclose(old[name].summary()["se"], right.se, rtol=1e-7)
        assert_allclose(*(f.conf_int(method="profile") for f in (old[name], right)), rtol=1e-7)
        again = pickle.loads(pickle.dumps(old[name]))
        new = frame[["age", "dose"]] if name == "firth" else x
        assert_allclose(*(f.predict_proba(new, offset=0) for f in (again, right)), rtol=1e-8)
    assert_allclose(
        old["line"].predict_proba(frame), fl.linear_probability(frame, y).predict_proba(frame)
    )
    assert_allclose(old["many"].lower, fl.regress_many(x, [y, x > 3]).lower, rtol=1e-6)
    assert old["logistic"] == fl.Logistic(1, 2)
    assert old["moments"] + fl.Moments() == fl.moments(x)
    assert_allclose(old["fit"].cov, fl.fit(x, "mle").cov, atol=1e-9)
    assert old["error"].status == fl.Status.SINGULAR
    assert old["design"] == fl.NormalDesign(41, 2, 0.3)
    for name, file in ("fit_study", "fits-1.npz"), ("regression_study", "regression-1.npz"):
        for method, right in fl.load_study(STORED / file).estimates.items():  # from another CPU
            assert_allclose(old[name].estimates[method], right, rtol=1e-12)
    for name in "regression_study", "binary_study", "fixed_study":
        study = old[name]
        assert_allclose(
            fl.regress(*study.data(2), "firth").coef, study.estimates["firth"][2], rtol=1e-8
        )
        assert study.summary()["used"]
    assert all(map(repr, old.values()))
