"""Frames as analysts hold them."""

import dask.dataframe as dd
import formulaic
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import fastlogistic as fl
from fastlogistic import dask as fld

from .optional import polars

rng = np.random.default_rng(1)
TOWNS = np.array(["Zug", "Bern", "Chur"])[rng.integers(0, 3, 90)]
COLUMNS = {"dose": rng.normal(size=90), "town": TOWNS.tolist(), "male": rng.random(90) < 0.5}
FRAME, y = pd.DataFrame(COLUMNS), rng.random(90) < 0.5
DUMMIES = np.c_[COLUMNS["dose"], TOWNS == "Chur", TOWNS == "Zug", COLUMNS["male"]]


@pytest.mark.parametrize(
    "hold",
    [
        pd.DataFrame,
        lambda columns: polars().DataFrame(columns),
        pa.table,
        lambda columns: pd.DataFrame(columns).astype({"town": "category", "dose": object}),
        lambda columns: pd.DataFrame(columns).astype({"town": object}),
        lambda columns: polars().DataFrame(
            columns, schema_overrides={"town": polars().Categorical}
        ),
    ],
)
def test_text_becomes_dummies(hold):
    found, right = fl.regress(hold(COLUMNS), y), fl.regress(DUMMIES, y)
    assert found.names == ("intercept", "dose", "town[Chur]", "town[Zug]", "male")
    assert_array_equal(found.coef, right.coef)
    assert found.test("town") == right.test(["x2", "x3"])
    assert_array_equal(found.conf_int(terms="town"), right.conf_int()[2:4])
    new = {"male": [True] * 3, "town": ["Zug", None, "Zug"], "dose": [1.0] * 3}
    assert_allclose(
        found.predict_proba(hold(new)), right.predict_proba([[1, 0, 1, 1]]) * [1, np.nan, 1]
    )
    with pytest.raises(ValueError, match="column 'town' of X has the level 'Sion'"):
        found.predict(hold(new | {"town": ["Zug", "Sion", "Bern"]}))


def test_the_first_declared_level_that_occurs_is_the_reference():
    levels = ["Sion", "Zug", "Chur", "Bern"]
    for column in (
        pd.Series(pd.Categorical(TOWNS, levels), name="t"),
        polars().Series("t", TOWNS, polars().Enum(levels)),
    ):
        assert fl.regress(column, y).names == ("intercept", "t[Chur]", "t[Bern]")
        assert fl.regress(column, y, intercept=False).names == ("t[Zug]", "t[Chur]", "t[Bern]")


@pytest.mark.parametrize("level", ["Bern", "Zug"])
def test_separation_names_the_level(level):
    for regress, X in (fl.regress, FRAME), (fld.regress, dd.from_pandas(FRAME, 3)):
        with pytest.raises(
            fl.FitError, match=rf"separated by level '{level}' of 'town' \(all 0\), so"
        ):
            regress(X, y & (level != TOWNS))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2", "NA"] * 30, "looks like numbers held as text"),
        ([f"{k}%" for k in range(90)], "looks like numbers held as text"),
        ([f"patient {k % 85}" for k in range(90)], "85 levels, one for nearly every row"),
        (["a"] * 90, "only one level"),
        (["a", "b", None] * 30, "has a missing value .* row 2"),
        (pd.date_range("2020", periods=90), "must hold real numbers"),
    ],
)
def test_columns_that_make_no_factor(values, message):
    with pytest.raises((ValueError, TypeError), match=f"column 'odd' of X.* {message}"):
        fl.regress(FRAME.assign(odd=values), y)


def test_a_level_for_each_row_of_counts():
    found = fl.regress(pd.Series(list("abcdefgh")), np.arange(1, 9), trials=10)
    assert_allclose(found.deviance, 0, atol=1e-12)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("first", [True, False])
def test_a_named_column_of_ones_is_the_intercept(first, intercept):
    plain = FRAME[["dose", "male"]].astype(float)
    frame, right = sm.add_constant(plain, prepend=first), fl.regress(plain, y, l2=30)
    found = fl.regress(frame, y, intercept=intercept, l2=30)
    order = [found.names.index(name) for name in ("const", "dose", "male")]
    assert_allclose(found.coef[order], right.coef, rtol=1e-9)
    assert_allclose(found.null_deviance, right.null_deviance, rtol=1e-12)
    for new in frame, frame.to_numpy():
        assert_allclose(found.predict_proba(new), right.predict_proba(plain), rtol=1e-9)


def test_a_formula():
    outcomes, X = formulaic.model_matrix("y ~ dose + town + male", FRAME.assign(y=y * 1))
    assert_allclose(fl.regress(X, outcomes).coef, fl.regress(DUMMIES, y).coef, rtol=1e-9)


def test_tables_in_a_notebook_escape_names():
    found = fl.regress(FRAME.rename(columns={"dose": "<script>&"}), y)
    study = fl.simulate_regression(FRAME[["dose"]].rename(columns={"dose": "<script>&"}), [0, 1], 9)
    for shown in found, found.summary(), study.summary():
        assert "<table>" in shown._repr_html_()
        assert "&lt;script&gt;&amp;" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()


def test_a_lazy_frame_is_encoded_as_a_local_one():
    frame = FRAME.assign(grade=pd.Categorical(np.arange(90) % 4 * 10), const=1.0)
    found, right = fld.regress(dd.from_pandas(frame, 4), y), fl.regress(frame, y)
    assert found.names == right.names
    assert_allclose(found.coef, right.coef, rtol=1e-9)


@pytest.mark.parametrize("options", [{"weights": np.ones(90)}, {"trials": 1}])
def test_an_id_column_is_refused_with_counts_of_one(options):
    frame = FRAME.assign(id=[f"patient {k}" for k in range(90)])
    for regress, X in (fl.regress, frame), (fld.regress, dd.from_pandas(frame, 3)):
        with pytest.raises(ValueError, match="'id'"):
            regress(X, y, l2=1, **options)


def test_ambiguous_intercepts_are_refused():
    with pytest.raises(ValueError, match="column of ones to come first"):
        fl.regress(FRAME.assign(const=1), y, "ridge", intercept=False)
    with pytest.raises(ValueError, match="both the intercept and a column"):
        fl.regress(FRAME.rename(columns={"dose": "intercept"}), y).test("intercept")
