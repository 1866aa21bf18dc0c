"""Welford's running moments in their pairwise form (Chan, Golub and LeVeque 1983).

A summary is (count, mean, residue, squares): the residue is what rounding took from the mean,
which matters for data far from zero, and `squares` sums the squared deviations.
"""

from .._jit.compile import subroutine
from .elementary import add_exactly

type Summary = tuple[float, float, float, float]
EMPTY: Summary = (0.0, 0.0, 0.0, 0.0)


@subroutine
def merge(a: Summary, b: Summary) -> Summary:
    if a[0] < b[0]:
        a, b = b, a
    if b[0] == 0:
        return a
    count = a[0] + b[0]
    gap = (b[1] - a[1]) + (b[2] - a[2])
    shift = gap * (b[0] / count)
    mean, residue = add_exactly(a[1], a[2] + shift)
    return count, mean, residue, a[3] + b[3] + gap * shift * a[0]
