"""Making a ufunc from compiled loops, by NumPy's C API. Numba's own ufuncs refuse `where=`."""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

import numpy as np

_FROM_FUNC_AND_DATA, _NO_IDENTITY = 1, -1
# NumPy keeps pointers to a ufunc's parts, and no references.
_kept: list[Any] = []


def ufunc_from(
    name: str, doc: str, inputs: int, loops: Sequence[tuple[int, Sequence[np.dtype], int]], own: Any
) -> np.ufunc:
    """Each loop has an address, its operands' dtypes and its data, which `own` holds."""
    addresses, dtypes, data = zip(*loops, strict=True)
    tables = [(c_void_p * len(loops))(*column) for column in (addresses, data)]
    codes = bytes(dtype.num for row in dtypes for dtype in row)
    texts = (name.encode(), doc.encode())
    _kept.append((tables, codes, texts, own))

    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(c_void_p), py_object, c_char_p)
    capsule = np._core._multiarray_umath._UFUNC_API  # type: ignore[attr-defined]
    api = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    kinds = c_void_p, c_void_p, c_char_p, c_int, c_int, c_int, c_int, c_char_p, c_char_p, c_int
    make = ctypes.PYFUNCTYPE(py_object, *kinds)(api[_FROM_FUNC_AND_DATA])
    return make(
        *tables, codes, len(loops), inputs, len(dtypes[0]) - inputs, _NO_IDENTITY, *texts, 0
    )
