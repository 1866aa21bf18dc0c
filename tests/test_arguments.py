"""Compiled code reads Python objects itself, so it must never take one for another.

The cache watches only the package, so delete `__pycache__` here after editing a routine below.
"""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

from fastlogistic._jit.entry import routine
from fastlogistic._jit.memory import stack
from fastlogistic._kernels.sources import TILE_ROOM, fetch, opened
from fastlogistic._kernels.walks import AXES_ROOM


class Pair(NamedTuple):
    a: float
    b: float


class Swapped(NamedTuple):
    b: float
    a: float


@routine
def first(values):
    return values[0]


@routine
def field_a(pair):
    return pair.a


@routine
def read(array, frame, leading, start, out):
    source, count = opened(array, frame, leading, stack(AXES_ROOM, 0)), out.shape[0]
    values = fetch(source, start, count, stack(TILE_ROOM))
    for i in range(count):
        out[i] = values[i]


def test_each_variant_declines_the_arguments_of_others():
    dtypes = np.float64, np.float32, np.int64, np.longlong, np.uint8
    for _ in range(2):
        assert [first(np.array([7, 8], dtype)) for dtype in dtypes] == [7] * 5
        assert [first(t) for t in [(1, 2), (2.5, 2), (3, 2, 1), (None,)]] == [1, 2.5, 3, None]
        assert (field_a(Pair(1, 2)), field_a(Swapped(1, 2))) == (1, 2)


def test_arrays_that_would_be_misread_are_refused():
    swapped = np.ones(2, np.dtype(float).newbyteorder())
    packed = np.ones(2, [("a", float), ("b", np.int8)])["a"]
    for array in swapped, packed:
        with pytest.raises(TypeError, match="cannot read"):
            first(array)


@given(st.data(), hnp.array_shapes(min_dims=1, max_dims=4, max_side=19), st.sampled_from("dfh"))
def test_a_walk_visits_values_in_numpy_order(data, shape, dtype):
    order = data.draw(st.permutations(range(len(shape))))
    whole = (np.arange(np.prod(shape)) % 30_000).astype(dtype).reshape(shape).transpose(order)
    array = whole[
        tuple(slice(None, None, data.draw(st.sampled_from([1, 1, 2, -1]))) for _ in shape)
    ]
    frame = np.empty((2, *array.shape))
    start = data.draw(st.integers(0, frame.size - 1))
    out = np.empty(min(1024, frame.size - start))
    read(array, frame, 0, start, out)
    assert_array_equal(out, np.broadcast_to(array, frame.shape).ravel()[start:][: out.size])
