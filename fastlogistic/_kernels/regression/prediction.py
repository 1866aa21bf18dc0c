"""X times coefficients. BLAS would copy a float32 X, and leave its threads spinning."""

from ..._jit.arrays import Array, stride_of
from ..._jit.kernel import Kernel
from ..._jit.lanes import LANES, fma, splat
from ..._jit.memory import aligned, load, row_of, store_until
from ..._jit.shuffles import total
from ..columns import Matrix
from .tiles import HEIGHT, STRIDE, fill, tile_in


@Kernel
def multiply(
    worker: int, first: int, last: int, X: Array, coef: Array, room: Array, out: Array, flaw: Array
) -> None:
    """Any extra coefficient is the intercept. `flaw` is set if a result is not finite."""
    tile = tile_in(aligned(row_of(room, worker)))
    matrix = Matrix(X.data, stride_of(X, 0), stride_of(X, 1))
    n, size = X.shape[0], coef.shape[0]
    zeros = splat(0.0, LANES)
    for start in range(first * HEIGHT, last * HEIGHT, HEIGHT):
        count = min(HEIGHT, n - start)
        fill(tile, matrix, start, count, size, size > X.shape[1], True)
        for i in range(0, count, LANES):
            result = splat(0.0, LANES)
            for j in range(size):
                result = fma(load(tile.columns, j * STRIDE + i, LANES), coef[j], result)
            store_until(out, start + i, n, result)
            zeros = fma(result, 0.0, zeros)
    if total(zeros) != 0:
        flaw[0] = 1.0
