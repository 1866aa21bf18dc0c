"""Simulation studies: generate, fit and summarise many replicates."""

from .analyses import Analysis
from .calibration import calibrate
from .designs import BinaryDesign, Design, NormalDesign
from .grids import Grid, simulate_grid
from .sample_sizes import SampleSize, sample_size
from .simulations import simulate, simulate_fits, simulate_regression
from .study import Study, load_study
from .summaries import Performance, performance

__all__ = [
    "Analysis",
    "BinaryDesign",
    "Design",
    "Grid",
    "NormalDesign",
    "Performance",
    "SampleSize",
    "Study",
    "calibrate",
    "load_study",
    "performance",
    "sample_size",
    "simulate",
    "simulate_fits",
    "simulate_grid",
    "simulate_regression",
]
