"""Describes NumPy arrays to kernels without copying any but small ones."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ._kernels.sources import Source, Strided

#: Copying this many values costs less than describing their layout does.
CHEAP_TO_COPY = 8192


def flat(array: np.ndarray, order: Any = "C") -> np.ndarray:
    """The values as a read-only vector. Kernels that get only these compile once, not twice."""
    view = array.ravel(order)
    view.setflags(False)  # type: ignore[call-arg]  # the keyword takes twice as long
    return view


def span(array: np.ndarray) -> tuple[np.ndarray, int, list[int]]:
    """The memory that an array covers, its start in that, and its strides in elements."""
    if array.flags.forc:
        memory = flat(array, "K")
        return memory, 0, [stride // array.itemsize for stride in array.strides]
    if any(stride % array.itemsize for stride in array.strides):
        return span(array.copy())
    strides = [stride // array.itemsize for stride in array.strides]
    reaches = [(length - 1) * stride for length, stride in zip(array.shape, strides, strict=True)]
    lowest = array[tuple(slice(-1, None) if reach < 0 else slice(1) for reach in reaches)]
    size = 1 + sum(map(abs, reaches))
    memory = as_strided(lowest, (size,), (array.itemsize,), writeable=False)
    return memory, -sum(reach for reach in reaches if reach < 0), strides


def as_source(array: np.ndarray, shape: tuple[int, ...] | None = None) -> Source:
    """The array's values in C order, after broadcasting to `shape`."""
    if shape is None or shape == array.shape:
        if array.flags.c_contiguous or array.size <= CHEAP_TO_COPY:
            return flat(array)
        shape = array.shape
    memory, origin, strides = span(array)
    own = [0 if length == 1 else s for length, s in zip(array.shape, strides, strict=True)]
    axes: list[list[int]] = []
    for length, stride in zip(shape[::-1], own[::-1] + [0] * len(shape), strict=False):
        if axes and stride == axes[-1][0] * axes[-1][1]:
            axes[-1][0] *= length
        elif length != 1:
            axes.append([length, stride])
    return Strided(memory, origin, np.array([*axes, [1, 0], [1, 0]], dtype=np.intp), 0)


def in_memory_order(array: np.ndarray) -> np.ndarray:
    """The axes reordered for the fastest reading, for results that ignore the order."""
    if array.flags.c_contiguous or array.ndim == 1:
        return array
    if array.flags.f_contiguous:
        return array.T
    return array.transpose(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))
