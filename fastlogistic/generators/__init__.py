"""Counter-based generators, and the way from a user's seed to one of their streams."""

from .ars import ARS
from .counter import CounterSeed

__all__ = ["ARS", "CounterSeed"]
