"""The public names inside users' compiled code."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastlogistic as fl


@pytest.mark.parametrize(
    ("options", "dtype"), [({}, np.float32), ({"fastmath": True, "parallel": True}, np.float64)]
)
def test_same_numbers_as_the_array_calls(options, dtype):
    def everything(x, loc, scale):
        return (
            fl.pdf(x, loc, scale),
            fl.logpdf(x, scale=scale),
            fl.cdf(x),
            fl.logcdf(x, loc),
            fl.sf(x=x, scale=3, loc=1),
            fl.logsf(x, loc, scale),
            fl.ppf(q=x, loc=loc),
            fl.isf(x, loc, scale),
            fl.sigmoid(x, loc, scale),
            fl.logit(x),
            fl.sigmoid_grad(x, loc, scale)[2],
        )

    inner = numba.njit(fastmath=bool(options))(everything)

    @numba.njit(**options)
    def loop(x, loc, scale):
        out = np.empty((11, len(x)), x.dtype)
        for i in numba.prange(len(x)):
            for k, value in enumerate(inner(x[i], loc, scale)):
                out[k, i] = value
        return out

    x = np.concatenate(
        [
            fl.sample(500, 0, 9, seed=1),
            fl.uniform(500, seed=1),
            [0, 1, -740, 1e-310, np.nan, np.inf],
        ]
    ).astype(dtype)
    assert_array_equal(loop(x, 0.3, 1.7), everything(x, 0.3, 1.7))
    for bad in 0.0, -1.0, np.inf, np.nan:
        assert np.isnan(loop(x, 0.0, bad)[[0, 1, 5, 7, 8, 10]]).all()


def test_integers():
    assert numba.njit(lambda k: fl.cdf(k, 1, 2) + fl.logit(k - 3))(4) == np.inf
    assert numba.njit(lambda k: fl.cdf(k, 1, 2))(4) == fl.cdf(4, 1, 2)


def test_a_fused_loop_sees_the_stream_and_vectorises():
    @numba.njit(fastmath=True)
    def entropy(key, stream, n):
        total = 0.0
        for i in range(n):
            total -= fl.logpdf(fl.draw(key, stream, i))
        return total / n

    assert_allclose(
        entropy(fl.key(1), 2, 9999),
        -fl.logpdf(fl.sample(9999, seed=1, stream=2)).mean(),
        rtol=1e-13,
    )
    assert " x double>" in entropy.inspect_llvm(entropy.signatures[0])
    one = numba.njit(fastmath=True)(lambda key, i: fl.draw(key, np.uint64(2**63), i))
    assert_array_equal([one(fl.key(1), i) for i in range(99)], fl.sample(99, seed=1, stream=2**63))
