import itertools
import math
import tracemalloc

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastlogistic as fl

from . import exact, reference
from .optional import polars

NAMES = list(exact.FUNCTIONS)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.accuracy
def test_within_four_ulp(name, dtype):
    x = exact.inputs(name, 500, dtype)
    found = getattr(fl, name)(x)
    assert found.dtype == dtype
    assert exact.ulps(name, x, found).max() <= 4


@pytest.mark.parametrize(
    ("call", "right"),
    [
        (lambda: fl.logpdf(-1234.5), -1234.5),
        (lambda: fl.logsf(900), -900),
        (lambda: fl.logcdf(50), -1.9287498479639178e-22),
        (lambda: fl.isf(1e-20), 46.051701859880914),
        (lambda: fl.logit(0.499999997), -1.2000000104706032e-8),
        (lambda: fl.sigmoid(-720), 2.0322308024242932e-313),
        (lambda: fl.cdf(1e308, loc=-1e308, scale=1e308), 0.88079707797788244),
        (lambda: fl.ppf(0.88079707797788244, loc=-1e308, scale=1e308), 1e308),
        (lambda: fl.pdf(0, scale=1e308), 2.5e-309),
        (lambda: fl.pdf(800e-300, scale=1e-300) > 0, True),
        (lambda: fl.logpdf(0, scale=5e-324), 744.4400719213812 - math.log(4)),
    ],
)
@pytest.mark.accuracy
def test_hard_inputs(call, right):
    assert_allclose(call(), right, rtol=1e-15)


@pytest.mark.parametrize("name", NAMES)
@given(loc=st.floats(-50, 50), scale=st.floats(0.01, 100))
def test_agrees_with_scipy_at_any_parameters(name, loc, scale):
    x = np.array([np.nan, np.inf, -np.inf, 0, 1, -0.5, 0.01, 0.3, 0.5, 0.99, 1.5, -20, 20, 1e200])
    with np.errstate(all="ignore"):
        right = getattr(stats.logistic, name)(x, loc, scale)
    function = getattr(fl, name)
    assert_allclose(
        function(x, loc, scale),
        right,
        rtol=1e-12,
        atol=1e-13 if "p" in name or name == "isf" else 1e-300,
    )
    assert_array_equal([function(float(v), loc, scale) for v in x], function(x, loc, scale))
    assert_array_equal(function(x, np.full(14, loc), [scale]), function(x, loc, scale))


@pytest.mark.accuracy
def test_density_keeps_its_digits_when_a_small_scale_lifts_it():
    assert_allclose(
        fl.pdf(800 * 2.0**-900, scale=2.0**-900), float(mp.exp(-800) * 2**900), rtol=1e-13
    )
    assert_allclose(
        fl.pdf(np.float32(120 * 2.0**-90), scale=2.0**-90), math.exp(-120) * 2**90, rtol=1e-5
    )


@pytest.mark.parametrize("x", [-700, -3.5, 0.25, 40])
@pytest.mark.accuracy
def test_gradient(x):
    def cdf(x, loc, scale):
        return exact.FUNCTIONS["cdf"]((x - loc) / scale)

    right = [float(mp.diff(cdf, (x, 1.5, 2), order)) for order in np.eye(3, dtype=int).tolist()]
    assert_allclose(fl.sigmoid_grad(x, 1.5, 2), right, rtol=1e-14)
    assert fl.sigmoid_grad(np.inf) == (0, 0, 0)
    assert fl.sigmoid_grad(0, 0, 1e-310) == (np.inf, -np.inf, 0)


@given(
    hnp.mutually_broadcastable_shapes(num_shapes=3, max_dims=4, min_side=0, max_side=7),
    st.randoms(use_true_random=False),
)
def test_broadcasting_in_any_layout(shapes, random):
    def scrambled(shape):
        order = random.sample(range(len(shape)), len(shape))
        whole = 1 + np.asarray(fl.uniform([2 * shape[k] for k in order], seed=random.randrange(99)))
        view = whole[tuple(slice(None, None, random.choice([2, -2])) for _ in shape)]
        return np.asarray(view).transpose(np.argsort(order).astype(int))

    x, loc, scale = map(scrambled, shapes.input_shapes)
    found = fl.logpdf(x, loc, scale)
    assert found.shape == shapes.result_shape
    assert_allclose(found, reference.logpdf(x, loc, scale), rtol=1e-14)


@pytest.mark.parametrize("length", [2, 9, 60, 1023, 1024, 1025])
@pytest.mark.parametrize("rows", [2, 3, 301])
def test_rows_against_columns(rows, length):
    x, (loc, scale) = fl.sample((rows, 1), seed=1), 1 + fl.uniform((2, 2 * length), seed=2)
    operands = x, loc[:length], scale[::-2]
    whole = [array.copy() for array in np.broadcast_arrays(*operands)]
    assert_array_equal(fl.cdf(*operands), fl.cdf(*whole))
    assert_array_equal(fl.cdf(loc[:length], x), fl.cdf(whole[1], whole[0]))


def test_large_strided_input():
    x = fl.sample((37, 41, 103), seed=1)
    for view in (
        x[::-1, 1:, ::3],
        x.transpose(1, 0, 2),
        x.T,
        x[:, :, :2],
        np.broadcast_to(x[:, :1], x.shape),
    ):
        assert_array_equal(fl.cdf(view, 1, 2), fl.cdf(view.copy(), 1, 2))
        assert_array_equal(fl.cdf(0, view), fl.cdf(0, view.copy()))


@pytest.mark.parametrize("n", [7, 100_001])
def test_out_may_overlap(n):
    x = fl.sample(n, seed=1)
    for source, target in (
        (np.s_[:], np.s_[:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[::-1], np.s_[:]),
        (np.s_[-2::-1], np.s_[:0:-1]),
        (np.s_[:-1:2], np.s_[: n // 2]),
    ):
        work = x.copy()
        out = work[target]
        assert fl.cdf(work[source], out=out) is out
        assert_array_equal(out, fl.cdf(x[source]))
        work = x.copy()
        assert_array_equal(fl.cdf(1, work[source], out=work[target]), fl.cdf(1, x[source]))
    work = x.copy()
    assert_array_equal(fl.cdf(work, work[:1], out=work), fl.cdf(x, x[0]))
    work = x.copy()
    outs = (work, np.empty(n), np.empty(2 * n)[::2])
    assert_array_equal(fl.sigmoid_grad(work, out=outs), fl.sigmoid_grad(x))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_small_calls_keep_the_rules_of_large_ones(dtype):
    x = fl.sample((6, 5), seed=1, dtype=dtype)
    right = fl.cdf(np.tile(x, (10_000, 1)), 1, 2)[:6]
    unaligned = np.frombuffer(b"." + x.tobytes(), dtype, offset=1).reshape(x.shape)
    outs = None, np.empty_like(x), np.empty_like(x, order="F"), np.empty((2, *x.shape), dtype)
    for values in x, np.asfortranarray(x), unaligned, x.astype(x.dtype.newbyteorder()):
        for out in outs:
            found = fl.cdf(values, 1, 2, out=out)
            assert_array_equal(found, np.broadcast_to(right, found.shape))
            assert out is None or found is out
    for options, message in (
        ({"scale": 0}, "scale must be positive"),
        ({"scale": math.nan}, "scale must be positive"),
        ({"out": np.broadcast_to(x, x.shape)}, "out is read-only"),
        ({"out": x[1:]}, "out has shape"),
    ):
        with pytest.raises(ValueError, match=message):
            fl.cdf(x, **options)


def test_a_number_too_large_for_a_float():
    fl.cdf(1.0)
    for loc in 0, np.ones(2):
        with pytest.raises(OverflowError):
            fl.cdf(10**400, loc)


@pytest.mark.parametrize(("loc", "scale"), [(0.1, 0.3), (1e-320, 1e-320), (1e308, 1.5e308)])
def test_float32_with_any_float64_parameters(loc, scale):
    x = np.array([0, 0.1, -3, 3e38], np.float32)
    right = fl.cdf(x.astype(float), loc, scale)
    assert_allclose(fl.cdf(x, loc, scale), right, rtol=1e-6)


@pytest.mark.parametrize("name", ["pdf", "logpdf", "cdf", "logsf", "ppf"])
def test_float32_parameters_cost_no_digits(name):
    loc, wide = fl.sample((2, 3001), seed=1, dtype=np.float32)
    scale, function = np.exp(8 * wide).clip(1e-37, 1e37), getattr(fl, name)
    x = fl.uniform(3001, seed=2, dtype=np.float32)
    if name != "ppf":
        x = fl.sample(3001, loc, scale, seed=2, dtype=np.float32)
    for operands in (x, loc, scale), (x, 0.1, scale), (0.1, loc, scale), (x, loc, 0.1):
        found = function(*operands)
        if type(operands[0]) is float:
            right = function(0.1, loc.astype(float), scale.astype(float))
            tolerance = 2e-5
        else:
            # With numbers as parameters, z is worked out in float64.
            triples = np.broadcast(*operands)
            right = [function(np.float32([v]), float(a), float(b))[0] for v, a, b in triples]
            tolerance = 3e-7
        assert found.dtype == np.float32
        with np.errstate(over="ignore"):
            floor = 4e-6 if name == "logpdf" else 1e-37
            assert_allclose(found, np.float32(right), rtol=tolerance, atol=floor)


def test_float32_parameters_at_the_ends_of_their_range():
    ends = np.float32([0, 1e-45, 1e-39, 1e-30, 1, 3e38])
    x, loc, scale = np.ix_(np.r_[ends, -ends, np.inf, np.nan].astype("f"), -ends, ends[1:])
    for function in fl.cdf, fl.logpdf:
        with np.errstate(over="ignore"):
            right = function(x.astype(float), loc, scale).astype(np.float32)
        assert_allclose(function(x, loc, scale), right, rtol=1e-6)
    assert fl.ppf(np.float32([0.85]), np.float32([-3e38]), np.float32([3e38])) < 3e38


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [1, 45, 140_001])
def test_one_bad_scale_is_found_anywhere_and_nothing_is_written(n, dtype):
    out = np.full(n, 7, dtype)
    for place in {0, n // 2, n - 1}:
        for bad in 0, -1, np.inf:
            for scale in np.ones(n, dtype), np.ones(2 * n, dtype)[::-2]:
                scale[place] = bad
                with pytest.raises(ValueError, match="scale must be positive"):
                    fl.cdf(out, 0, scale, out=out)
                with pytest.raises(ValueError, match="scale must be positive"):
                    fl.cdf(out, 0, scale)
    assert_array_equal(out, 7)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(600, 5), (7, 1500), (3, 40_001), (1_500_000, 3)])
def test_a_table_of_quantiles(shape, dtype):
    q = fl.uniform((shape[0], 1), seed=1, dtype=dtype)
    loc = fl.sample(shape[1], seed=2, dtype=dtype)
    whole = (np.broadcast_to(operand, shape).copy() for operand in (q, loc))
    assert_array_equal(fl.isf(q, loc, 2), fl.isf(*whole, 2), strict=True)


def test_float32_scales_keep_the_digits_of_two_numbers():
    loc = 1e15 + 31234567
    assert_allclose(fl.cdf(loc + 0.375, loc, np.ones(3, np.float32)), fl.cdf(0.375), rtol=2e-7)
    by_scale = fl.sigmoid_grad(np.float32([0]), 1e-50, np.float32([1e-29]))[2]
    assert_allclose(by_scale, 2.5e7, rtol=2e-7)


@pytest.mark.parametrize("rows", [2, 20_000])
def test_gradient_into_outs_of_any_layouts(rows):
    x = fl.sample((rows, 3), seed=1)
    for orders in itertools.product("CF", repeat=3):
        outs = tuple(np.empty_like(x, order=order) for order in orders)
        fl.sigmoid_grad(x, out=outs)
        assert_array_equal(outs, fl.sigmoid_grad(x))
    room = np.full(8, 7.0)
    for outs in itertools.permutations([None, room[:3], np.empty_like(x)]):
        with pytest.raises(ValueError, match="out has shape"):
            fl.sigmoid_grad(x[0], out=outs)
    assert_array_equal(room, 7)


def test_out_is_not_overrun():
    for n in range(70):
        room = np.full(n + 80, 7.0)
        fl.cdf(np.zeros(n), out=room[:n])
        assert_array_equal(room, [0.5] * n + [7] * 80)


def test_dtypes():
    single = np.float32([1, 2])
    assert fl.cdf(single, 1.0, 2).dtype == np.float32
    assert fl.cdf(single, np.zeros(2)).dtype == np.float64
    assert fl.cdf(single, single[0], single[1]).dtype == np.float32
    assert fl.cdf(np.ones(2), single[0]).dtype == np.float64
    assert fl.cdf(1, single).dtype == np.float32
    assert type(fl.cdf(np.float32(1))) is np.float32
    assert isinstance(fl.cdf(1), float)
    assert_allclose(fl.ppf(1e-50, single), single - 50 * math.log(10), rtol=1e-7)
    assert fl.Logistic(1, 2).cdf(single).dtype == np.float32


@pytest.mark.parametrize(
    "form",
    [
        list,
        lambda x: x.astype(">f8"),
        lambda x: x.astype(object),
        lambda x: x.astype(np.int16),
        lambda x: np.frombuffer(b"." + x.tobytes(), offset=1),
        lambda x: np.rec.fromarrays([x.astype("i1"), x])["f1"],
        np.ma.array,
        pd.Series,
        lambda x: pd.Series(x, dtype="Int64"),
        lambda x: polars().Series(x),
        xr.DataArray,
        lambda x: pytest.importorskip("torch").tensor(x),
    ],
)
@pytest.mark.parametrize("n", [100, 5000, 70_000])
def test_data_as_users_hold_it(form, n):
    x = np.arange(float(n)) % 23 - 11
    assert_array_equal(fl.cdf(form(x)), fl.cdf(x))
    assert_array_equal(fl.cdf(1, form(x), form(x + 12)), fl.cdf(1, x, x + 12))
    with pytest.raises(ValueError, match="scale must be positive"):
        fl.cdf(1, scale=form(x + 11))
    assert fl.moments(form(x)) == fl.moments(x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *[
            (lambda s=s: fl.cdf(1, scale=s), "scale must be positive")
            for s in (-2, 0, np.inf, np.nan, [1, 0])
        ],
        (lambda: fl.cdf(["1"]), "x must hold real numbers, but holds text"),
        (lambda: fl.cdf(1j), "complex"),
        (lambda: fl.cdf(None), "x must .* not None"),
        (lambda: fl.cdf(np.ma.array([1, 2], mask=[0, 1])), "x has masked"),
        (lambda: fl.cdf([1, 2], [1, 2, 3]), r"x \(2,\), loc \(3,\)"),
        (lambda: fl.cdf([1, 2], out=np.empty(3)), "out has shape"),
        (lambda: fl.cdf([1, 2], out=np.empty(2, int)), "out must hold floating"),
        (lambda: fl.cdf([1, 2], out=np.broadcast_to(0.0, 2)), "out is read-only"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@given(
    st.data(),
    st.sampled_from([(5,), (3000,), (40_001,), (9, 7), (2, 1500), (700, 3), (11, 13, 17)]),
    st.sampled_from([np.float64, np.float32]),
)
def test_outs_of_any_layout_and_precision(data, shape, dtype):
    order = data.draw(st.permutations(range(len(shape))))
    steps = tuple(slice(None, None, data.draw(st.sampled_from([1, 2, -1, -3]))) for _ in shape)
    room = np.full([3 * shape[axis] for axis in order], 7, dtype).transpose(np.argsort(order))
    out = room[steps][tuple(map(slice, shape))]
    x, scale = fl.sample(shape, seed=1), 1 + fl.uniform(shape[-1], seed=2)
    assert fl.cdf(x, 0.5, scale, out=out) is out
    assert_array_equal(out, fl.cdf(x, 0.5, scale).astype(dtype))
    assert fl.sample(out=out, seed=1) is out
    assert_array_equal(out, x.astype(dtype))
    assert np.count_nonzero(room != 7) == out.size


@pytest.mark.parametrize("n", [10**6, 5 * 10**6])
def test_an_awkward_out_needs_no_copy(n):
    x = np.zeros(n)
    for out in np.empty(2 * n)[::2], np.empty(n, np.float32):
        fl.cdf(x, out=out)
        tracemalloc.start()
        fl.cdf(x, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10**5
        assert_array_equal(out, 0.5)


@pytest.mark.parametrize("rows", [50, 3000])
def test_any_out_may_be_the_scale(rows):
    x, scale = fl.sample((rows, 50), seed=1), 1 + fl.uniform((rows, 50), seed=2)
    work = scale.copy()
    outs = np.empty_like(x, order="F"), work, np.empty_like(x)
    assert_array_equal(fl.sigmoid_grad(x, 0, work, out=outs), fl.sigmoid_grad(x, 0, scale))


@pytest.mark.parametrize("function", [fl.cdf, fl.ppf, fl.sigmoid_grad])
@pytest.mark.parametrize("rows", [0, 1, 3, 1100])
@pytest.mark.parametrize("n", [1, 45, 1024, 4000])
def test_a_broadcast_bad_scale_is_found(function, rows, n):
    x = np.full((rows, 1), 0.5)
    for place, bad in (0, -1), (n // 2, np.inf), (n - 1, 0):
        scale = np.ones(n)
        scale[place] = bad
        for operands in (x, 0, scale), (x.T, 0, scale[:, None]), (x, scale, bad):
            with pytest.raises(ValueError, match="scale must be positive"):
                function(*operands)


def test_long_lists_that_are_no_array_of_numbers():
    row = [0.5] * 300
    for items in (
        [row, row[1:]],
        [row, 1.0],
        [*row, row],
        [row, "a" * 300],
        [row * 10**4] + [0] * 10**6,
    ):
        with pytest.raises(ValueError, match="x cannot be read as an array"):
            fl.cdf(items)
    with pytest.raises(TypeError, match="x must hold real numbers, but holds text"):
        fl.cdf([*row, "1"])
    with pytest.raises(ValueError, match="x has masked"):
        fl.cdf([row, np.ma.masked_all(300)])
    with pytest.raises(OverflowError):
        fl.cdf([*row, 10**400])


@pytest.mark.parametrize("n", [3000, 1_500_000])
@pytest.mark.parametrize("strides", [(0, 8), (8, 8), (16, 8), (8, 16)])
def test_an_out_that_overlaps_itself(n, strides):
    out = np.lib.stride_tricks.as_strided(np.zeros(2 * n + 9), (n, 3), strides)
    assert_array_equal(fl.cdf(out, out=out), 0.5)


def test_a_bad_scale_is_refused_before_a_huge_result_is_made():
    with pytest.raises(ValueError, match="scale must be positive"):
        fl.cdf(np.zeros((10**7, 1)), 0, -np.ones(10**7))


@pytest.mark.parametrize("loc", [0, -3, 0.1, 1e39, np.nan])
@pytest.mark.parametrize("scale", [1, 1.75, 0.3, 1e-46, 1e39])
def test_float32_quantiles_round_once_after_the_logit(loc, scale):
    q = fl.uniform(999, seed=1, dtype=np.float32)
    with np.errstate(over="ignore"):
        right = (loc + scale * fl.logit(q).astype(float)).astype(np.float32)
    assert_allclose(fl.ppf(q, loc, scale), right, rtol=1.2e-7, atol=0, strict=True)


def test_labelled_operands_are_never_paired_against_their_labels():
    series, square = pd.Series([1.0, 2, 3]), xr.DataArray(np.eye(3) + 1, dims=("i", "j"))
    frame = pd.DataFrame(np.eye(3) + 1, columns=list("abc"))
    for a, b in (
        (series, series[::-1]),
        (square, square.T),
        (square, square.mean("j")),
        (frame, frame[["c", "b", "a"]]),
        (frame, series),
    ):
        for call in fl.cdf, lambda a, b: fl.sample(None, a, b):
            with pytest.raises(ValueError, match="disagree"):
                call(a, b)
    for a, b in (series, series), (square, square.mean("i")), (frame, frame.mean()):
        assert_array_equal(fl.cdf(a, b), fl.cdf(np.asarray(a), np.asarray(b)))


@pytest.mark.parametrize("rows", [3, 140_001])
def test_the_failed_fits_of_a_batch_give_nan(rows):
    x = fl.sample((rows, 3), seed=1)
    x[1] = 7
    fits = fl.fit(x, axis=1)
    for found in fl.cdf(0, fits.loc, fits.scale), fl.sample(None, fits.loc, fits.scale):
        assert_array_equal(np.isnan(found), fits.status != 0)


@given(st.data(), st.sampled_from([(300, 500), (130, 1100), (44_000, 3), (53, 51, 50)]))
def test_large_arrays_of_several_axes_match_their_copies(data, shape):
    def scrambled(seed, dtype):
        order = data.draw(st.permutations(range(len(shape))))
        whole = 1 + 9 * fl.uniform([2 * shape[k] for k in order], seed=seed)
        steps = st.sampled_from([np.s_[::2], np.s_[::-2], np.s_[:], np.s_[:1]][: 3 + (seed > 0)])
        view = whole.astype(dtype).transpose(np.argsort(order))
        return view[tuple(data.draw(steps) for _ in shape)][tuple(map(slice, shape))]

    x, loc, out = scrambled(0, np.int16), scrambled(1, float), scrambled(0, float)
    right = fl.cdf(x.astype(float), np.broadcast_to(loc, shape).copy(), 2)
    assert_array_equal(fl.cdf(x, loc, 2), right)
    assert fl.cdf(x, loc, 2, out=out) is out
    assert_array_equal(out, right)
    assert_array_equal(fl.cdf(out[::-1], out=out), fl.cdf(right[::-1].copy()))
