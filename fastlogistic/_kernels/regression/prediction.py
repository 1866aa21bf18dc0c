"""X times coefficients. BLAS would copy a float32 X, and leave its threads spinning."""

import numpy as np

from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, fma, splat
from ..._jit.memory import aligned, load, row_of, store_until
from .state import Model, Rows
from .tiles import fill, tile_in

HEIGHT = 2 * LANES


@Kernel
def multiply(
    worker: int,
    first: int,
    last: int,
    rows: Rows,
    model: Model,
    coef: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    tile = tile_in(aligned(row_of(room, worker)), HEIGHT)
    for start in range(first * HEIGHT, last * HEIGHT, HEIGHT):
        count = min(HEIGHT, rows.size - start)
        fill(tile, rows, start, count, model, True)
        for i in range(0, count, LANES):
            result = splat(0.0, LANES)
            for j in range(model.size):
                result = fma(load(tile.columns, j * tile.stride + i, LANES), coef[j], result)
            store_until(out, start + i, rows.size, result)
