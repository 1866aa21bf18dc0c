"""`simulate_fits` and `simulate_regression`."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.estimators import ESTIMATORS
from .._support import arrays, checks, labels
from .._support.files import PathLike
from ..fused import draws
from ..generators.seeds import Seed, settle
from ..regression.diagnosis import first_unusable
from ..regression.estimation import procedure_for
from ..regression.methods import METHODS
from ..regression.terms import design_matrix
from . import running
from .designs import BinaryDesign, NormalDesign
from .plans import FitPlan, Plan, RegressionPlan
from .storage import Identity
from .study import Study


def simulate_fits(
    n: int,
    reps: int,
    loc: float = 0,
    scale: float = 1,
    methods: Sequence[str] = ("moments", "mle"),
    *,
    seed: Seed = None,
    first: int = 0,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Study:
    """Draw `reps` samples of `n` values, and fit loc and scale to each by every method.

    Parameters
    ----------
    n, reps : int
    loc, scale : float
        The truth.
    methods : sequence of {"moments", "mle", "lmoments"}
    seed : int, SeedSequence, Generator or None
        Replicate r is stream r of this seed. The study records the seed that it used.
    first : int
        The number of the first replicate. Studies of adjacent ranges join with `+`.
    executor : concurrent.futures.Executor, optional
        Runs ranges of replicates, each on one thread.
    checkpoint : path, optional
        A file that keeps finished ranges. The same call resumes from it.
    progress : bool, optional
        By default, long runs show a bar in a terminal or notebook if tqdm is installed.

    Examples
    --------
    >>> study = fl.simulate_fits(n=50, reps=1000, seed=1)
    >>> study.estimates["mle"].shape
    (1000, 2)
    """
    rows = draws(checks.whole("n", n, least=2), loc, scale, 0, 0, 0)
    plan = FitPlan(rows.size, rows.values.loc, rows.values.scale, _methods(methods, ESTIMATORS))
    return _study(plan, seed, first, reps, executor, checkpoint, progress)


def simulate_regression(
    design: ArrayLike | NormalDesign | BinaryDesign,
    coef: ArrayLike,
    reps: int,
    methods: Sequence[str] = ("mle", "firth"),
    *,
    intercept: bool = True,
    seed: Seed = None,
    first: int = 0,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Study:
    """Draw `reps` samples from a logistic regression, and fit each by every method.

    Parameters
    ----------
    design : array_like, data frame, NormalDesign or BinaryDesign
        A fixed X, or how to draw a new one for each replicate.
    coef : array_like
        The true coefficients, the intercept first.
    reps : int
    methods : sequence of {"mle", "firth"}
    intercept : bool
    seed, first, executor, checkpoint, progress
        As for `simulate_fits`.

    Examples
    --------
    >>> study = fl.simulate_regression(fl.NormalDesign(15, 2), [0, 1, 1], reps=1000, seed=1)
    >>> [bool(study.status[method].any()) for method in ("mle", "firth")]
    [True, False]
    """
    methods = _methods(methods, METHODS)
    if isinstance(design, NormalDesign | BinaryDesign):
        n, d = design.n, design.d
        terms = design_matrix(np.empty((0, d)), intercept)[1]
    else:
        matrix, terms = design_matrix(design, intercept)
        design = matrix = np.array(matrix, dtype=float, order="C")
        n, d = matrix.shape
    model = procedure_for(methods[0], d, terms.intercept, 0.0, None).model
    names = terms.names
    if isinstance(design, np.ndarray) and not np.isfinite(design).all():
        raise ValueError(f"design: {first_unusable(design, names[model.intercept :])}")
    if n < model.size:
        raise ValueError(f"design has {n} rows, too few for {model.size} coefficients")
    labels.in_order("coef", coef, names)
    truth = checks.finite("coef", np.atleast_1d(arrays.double_array("coef", coef)))
    if truth.shape != (model.size,):
        parts = "the intercept and " * model.intercept + "one for each column"
        raise ValueError(
            f"coef must have {model.size} values, {parts}, but has shape {truth.shape}"
        )
    plan = RegressionPlan(design, tuple(truth.tolist()), model.intercept, names, methods)
    return _study(plan, seed, first, reps, executor, checkpoint, progress)


def _methods(methods: Sequence[str], choices: Collection[str]) -> tuple[str, ...]:
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    if not methods or len(set(methods)) < len(methods):
        raise ValueError(f"methods must name at least one method, each once, but got {methods}")
    return tuple(checks.one_of("methods", method, choices) for method in methods)


def _study(plan: Plan, seed: Seed, first: Any, reps: Any, *options: Any) -> Study:
    first, reps = checks.whole("first", first), checks.whole("reps", reps, least=1)
    wanted = Identity(plan, settle(seed), first, reps)
    identity, results = running.run(wanted, seed is None, *options)
    return Study(identity, (results,))
