import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special as theirs

import fastlogistic as fl
from fastlogistic import special

pytestmark = pytest.mark.parametrize("name", special.__all__)
SAME = {"expit": fl.sigmoid, "log_expit": fl.logcdf, "logit": fl.logit}
X = np.array([np.nan, -np.inf, np.inf, 0, 1, 0.25, -3, 1e-30, 40])


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i1", "?", ">f8"])
def test_values_and_types_are_scipys(name, dtype):
    x = (X if "f" in dtype else X[3:]).astype(dtype)
    with np.errstate(all="raise"):
        found = getattr(special, name)(x)
    # SciPy's releases disagree on the result for types smaller than float32.
    right = getattr(theirs, name)(x.astype(float) if x.itemsize < 4 else x)
    assert_allclose(found, right, rtol=4 * np.finfo(found.dtype).eps, strict=True)


@pytest.mark.parametrize("step", [1, -1, 3])
def test_long_loops_have_the_bits_of_the_functions(name, step):
    x = fl.uniform(300_001, seed=1)[::step]
    assert_array_equal(getattr(special, name)(x), SAME[name](x))


def test_it_is_a_ufunc(name):
    ufunc, x = getattr(special, name), fl.uniform(6, seed=1)
    right, out = ufunc(x), np.zeros(6)
    assert isinstance(ufunc, np.ufunc)
    assert pickle.loads(pickle.dumps(ufunc)) is ufunc
    assert ufunc(x, out, where=x > 0.5) is out
    assert_array_equal(out, np.where(x > 0.5, right, 0))
    assert ufunc(x, dtype=np.float32).dtype == np.float32
    for hold in pd.Series, xr.DataArray, da.from_array:
        found = ufunc(hold(x))
        assert type(found) is type(hold(x))
        assert_array_equal(found, right)
