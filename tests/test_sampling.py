import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastlogistic as fl

from . import reference

EDGES = [edge + k for edge in (1, 16, 32, 64, 1024, 16_384, 65_536) for k in (-1, 0, 1)]


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # Random123's known answers for Philox4x32-10
        ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([2**32 - 1] * 4, [2**32 - 1] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            [0xA4093822, 0x299F31D0],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_reference_meets_the_known_answers(counter, key, expected):
    assert np.concatenate(reference.philox(counter, key)).tolist() == expected


@given(
    n=st.sampled_from(EDGES),
    seed=st.integers(0, 2**130),
    stream=st.integers(0, 2**64 - 1),
    offset=st.integers(0, 2**64 - 10**5)
    | st.integers(2**33 - 99, 2**33)
    | st.integers(2**63 - 99, 2**63),
)
@pytest.mark.accuracy
def test_stream_is_the_reference(n, seed, stream, offset):
    place = {"seed": seed, "stream": stream, "offset": offset}
    assert_array_equal(fl.uniform(n, **place), reference.uniform(n, **place))
    assert_allclose(
        fl.sample(n, -5, 2, **place), reference.sample(n, -5, 2, **place), rtol=0, atol=2e-14
    )


@pytest.mark.accuracy
def test_all_ways_to_a_draw_give_the_same_bits(on_one_thread):
    x = fl.sample(100_003, seed=5, stream=2)
    assert_array_equal(on_one_thread(lambda: fl.sample(100_003, seed=5, stream=2)), x)
    assert_array_equal(fl.logit(fl.uniform(100_003, seed=5, stream=2)), x)
    assert_array_equal(fl.draw(fl.key(5), 2, np.arange(100_003)), x)
    assert_array_equal(fl.sample(100_003, 1.1, 0.3, seed=5, stream=2), 1.1 + 0.3 * x)
    assert_array_equal(fl.sample(100_003, seed=5, stream=2, dtype=np.float32), x.astype(np.float32))


def test_shapes_parameters_and_out():
    z, loc, scale = fl.sample(12, seed=1).reshape(3, 4), np.arange(4), [[1], [2], [3]]
    assert_array_equal(fl.sample((3, 4), loc, scale, seed=1), loc + scale * z)
    assert_array_equal(fl.sample(None, loc, scale, seed=1), loc + scale * z)
    out = np.empty((3, 4), order="F")
    assert fl.sample(out=out, seed=1) is out
    assert_array_equal(out, z)
    assert fl.sample(seed=1) == z[0, 0]
    assert fl.sample((0, 3)).shape == (0, 3)


def test_an_out_that_overlaps_itself_is_filled_as_numpy_would():
    n = 300_000
    ours, right = (np.lib.stride_tricks.as_strided(np.zeros(n + 2), (n, 3), (8, 8)) for _ in "ab")
    right[...] = fl.sample((n, 3), seed=1)
    assert_array_equal(fl.sample(out=ours, seed=1), right)


def test_single_precision_uniforms_stay_below_one():
    start = next(
        k for k in range(0, 10**9, 10**7) if fl.uniform(10**7, seed=1, offset=k).max() > 1 - 2**-25
    )
    assert fl.uniform(10**7, seed=1, offset=start, dtype=np.float32).max() < 1


def test_seeds():
    assert fl.key(np.random.SeedSequence(7)) == fl.key(np.int8(7)) == fl.key(7)
    generator = np.random.default_rng(1)
    assert fl.key(generator) == fl.key(np.random.default_rng(1)) != fl.key(generator)
    assert fl.key() != fl.key()


@given(st.integers(0, 2**33) | st.integers(0, 2**65) | st.integers(2**63 - 2, 2**63 + 1))
def test_a_key_is_numpys_hash_of_the_seed(seed):
    assert fl.key(seed) == tuple(np.random.SeedSequence(seed).generate_state(2, np.uint32))
    assert_array_equal(fl.uniform(3, seed=seed), reference.uniform(3, seed=seed))


@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"])
def test_a_generator_gives_one_integer_a_call(bits):
    ours, twin = (np.random.Generator(getattr(np.random, bits)(1)) for _ in range(2))
    for n in 5, 20_000, (2, 3):
        assert ours.integers(99, dtype=np.uint32) == twin.integers(99, dtype=np.uint32)
        with pytest.raises(ValueError, match="stream must be"):
            fl.sample(n, seed=ours, stream=-1)
        assert_array_equal(fl.sample(n, seed=ours), fl.sample(n, seed=int(twin.integers(2**63))))


def test_draws_are_logistic():
    x = fl.sample(10**6, -5, 2, seed=3)
    assert stats.kstest(x, stats.logistic(-5, 2).cdf).pvalue > 1e-3
    edges = np.array([-np.inf, *range(-15, 16, 3), np.inf])
    counts, _ = fl.sample_histogram(2e8, bins=edges, seed=3)
    assert stats.chisquare(counts, 2e8 * np.diff(stats.logistic.cdf(edges))).pvalue > 1e-3


@pytest.mark.parametrize("name", ["seed", "stream", "offset"])
def test_neighbours_are_independent(name):
    u = np.array([fl.uniform(40_000, **{"seed": 0, name: k}) for k in range(40)])
    correlations = np.corrcoef(u)[np.triu_indices(40, 1)]
    assert np.abs(correlations).max() * 200 < 4.5
    assert stats.chisquare(np.histogram2d(u[0], u[1], 20)[0].ravel()).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": -1}, "size must be at least 0"),
        ({"size": 1.5}, "size must be a whole"),
        ({"seed": -1}, "seed must not be negative"),
        ({"seed": 1.5}, "seed must be an int"),
        ({"stream": 2**64}, "stream must be at most"),
        ({"offset": 2**64 - 2}, "offset must be at most"),
        ({"dtype": int}, "dtype must be"),
        ({"loc": [1, 2]}, "does not fit size"),
        ({"loc": np.nan}, "loc must be finite"),
        ({"out": np.empty(4)}, "out has shape"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fl.sample(**{"size": 3} | options)


def test_float32_parameters_give_the_rounded_draw():
    loc, scale = 1 + fl.uniform((2, 100), seed=1, dtype=np.float32)
    right = fl.sample(100, loc.astype(float), scale.astype(float), seed=2)
    found = fl.sample(100, loc, scale, seed=2, dtype=np.float32)
    assert_array_equal(found, right.astype(np.float32), strict=True)


def test_single_draws_broadcast_over_all_streams_and_indices():
    places = np.array([0, 1, 2**32 - 1, 2**33 - 1, 2**33, 2**63 - 1, 2**63, 2**64 - 1], np.uint64)
    right = [[fl.sample(seed=5, stream=int(s), offset=int(i)) for i in places] for s in places]
    assert_array_equal(fl.draw(fl.key(5), places[:, None], places), right)
    backwards = np.arange(5000, dtype=np.int32)[::-1]
    assert_array_equal(fl.draw(fl.key(5), 0, backwards), fl.sample(5000, seed=5)[::-1])
    for index in -1, [1, -1], 0.5:
        with pytest.raises(ValueError, match="index must hold integers"):
            fl.draw(fl.key(5), 0, index)


def test_a_huge_scale_overflows_only_where_the_draw_does():
    right = fl.ppf(fl.uniform(999, seed=1), -1e308, 1e308)
    assert_array_equal(fl.sample(999, -1e308, 1e308, seed=1), right)
