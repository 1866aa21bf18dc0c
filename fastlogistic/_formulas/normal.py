"""Standard normal draws, for the designs of regression studies."""

from .._jit.compile import inlined
from .._jit.lanes import Lanes, copysign, like, sqrt
from .elementary import log_ratio, sin_pi


@inlined
def normal_pair(u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    """Box and Muller: sqrt(-2 log u) times the cosine and the sine of pi (2 v - 1)."""
    radius = sqrt(2 * log_ratio(like(1.0, u), u))
    angle = 2 * v - 1
    from_vertical = 0.5 - abs(angle)
    return radius * sin_pi(from_vertical), radius * sin_pi(
        copysign(0.5 - abs(from_vertical), angle)
    )
