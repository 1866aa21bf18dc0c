import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlogistic as fl
from fastlogistic._jit import cpu

from . import reference

needs_aes = pytest.mark.skipif(not cpu.HAS_AES, reason="this CPU has no AES instructions")
places = st.sampled_from([0, 1, 2**32 - 3, 2**33 - 9, 2**63 - 5, 2**64 - 2000])


def test_the_reference_meets_the_published_answers():
    """Ten rounds, from Random123's known answers."""
    digits_of_pi = (
        [[0x85A308D3243F6A88, 0x0370734413198A2E]],
        [0x299F31D0A4093822, 0xEC4E6C89082EFA98],
    )
    assert reference.ars([[0, 0]], [0, 0], 10).tolist() == [
        [0x506401EF8D73EE19, 0x0CBE9C0D13C2DBE4]
    ]
    assert reference.ars(*digits_of_pi, 10).tolist() == [[0x8357AD74A516E7D6, 0x8763FFF35B59B3EC]]


@needs_aes
@given(st.integers(0, 1999), st.integers(0, 2**70), places, places)
@pytest.mark.accuracy
def test_ars_is_the_reference(n, seed, stream, offset):
    found = fl.uniform(n, seed=fl.ARS(seed), stream=stream, offset=offset)
    assert_array_equal(found, reference.ars_uniform(n, seed, stream, offset))


@needs_aes
@pytest.mark.parametrize("features", ["+aes", "+aes,+avx2,+vaes"])
def test_narrower_aes_instructions_agree(features, python):
    if cpu.IS_ARM or cpu.AES_WIDTH == 2:
        pytest.skip("this CPU has only one kind")
    script = "import fastlogistic as fl; print(fl.uniform(99, seed=fl.ARS(3)).tolist())"
    printed = python(script, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features)
    assert printed == str(reference.ars_uniform(99, 3).tolist())


def test_a_cpu_without_aes(monkeypatch):
    monkeypatch.setattr(cpu, "HAS_AES", False)
    with pytest.raises(RuntimeError, match="ARS needs AES instructions"):
        fl.sample(3, seed=fl.ARS(1))


@pytest.mark.parametrize(
    "seed",
    [
        (2027, 14),
        pytest.param(fl.ARS(1), marks=needs_aes),
        pytest.param(fl.ARS([1, 2]), marks=needs_aes),
    ],
)
def test_every_function_that_draws_takes_it(seed, tmp_path):
    x = fl.sample(50_000, 1, 2, seed=pickle.loads(pickle.dumps(seed)))
    assert fl.sample_moments(50_000, 1, 2, seed=seed) == fl.moments(x)
    assert fl.expect(lambda x: x, 50_000, 1, 2, seed=seed).value == pytest.approx(x.mean(), 1e-14)
    assert_array_equal(fl.sample_histogram(50_000, 1, 2, seed=seed)[0], np.histogram(x)[0])
    study = fl.simulate_fits(20, 30, 1, 2, seed=seed, checkpoint=tmp_path / "checkpoint")
    study.save(tmp_path / "study")
    resumed = fl.simulate_fits(20, 30, 1, 2, checkpoint=tmp_path / "checkpoint")
    for other in study, fl.load_study(tmp_path / "study"), resumed:
        assert other.seed == seed
        assert_array_equal(other.data(0), x[:20])
    with pytest.raises(ValueError, match="differs in seed"):
        fl.simulate_fits(20, 30, 1, 2, seed=1, checkpoint=tmp_path / "checkpoint")


def test_sequences_are_numpys():
    for seed in (2027, 14), [2027, 14], np.array([2027, 14]):
        assert_array_equal(fl.uniform(9, seed=seed), reference.uniform(9, [2027, 14]))
    for bad in (), (1.5, 2), (1, -2):
        with pytest.raises((TypeError, ValueError), match="seed must"):
            fl.uniform(3, seed=bad)
    with pytest.raises(TypeError, match="default generator"):
        fl.key(fl.ARS(1))
