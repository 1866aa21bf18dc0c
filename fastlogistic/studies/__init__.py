"""Simulation studies: generate, fit and summarise many replicates."""

from .designs import BinaryDesign, NormalDesign
from .measures import Performance, performance
from .simulate import simulate_fits, simulate_regression
from .study import Study, load_study

__all__ = [
    "BinaryDesign",
    "NormalDesign",
    "Performance",
    "Study",
    "load_study",
    "performance",
    "simulate_fits",
    "simulate_regression",
]
