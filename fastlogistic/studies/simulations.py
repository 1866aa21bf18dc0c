"""`simulate_fits`, `simulate_regression` and `simulate`."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.concordance import MOST_ROWS
from .._kernels.estimators import ESTIMATORS
from .._support import arrays, checks, labels
from .._support.files import PathLike
from .._support.types import MatrixLike
from ..fitting import FitMethod
from ..fused import draws
from ..generators.seeds import Seed, settle
from ..regression.methods import METHODS, MethodName
from . import running
from .analyses import Analysis
from .designs import RandomDesign, checked_design
from .experiment_plan import ExperimentPlan
from .fit_plan import FitPlan
from .plans import Plan
from .regression_plan import RegressionPlan
from .storage import Identity
from .study import Study

type Method = MethodName | Analysis


def simulate_fits(
    n: float,
    reps: float,
    loc: float = 0,
    scale: float = 1,
    methods: FitMethod | Sequence[FitMethod] = ("moments", "mle"),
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
    seed : int, sequence of int, SeedSequence, Generator, ARS or None
        Replicate r is stream r of this seed. The study records the seed that it used.
    first : int
        The number of the first replicate. Studies of adjacent ranges join with `+`.
    executor : concurrent.futures.Executor, optional
        Runs ranges of replicates, each on one thread.
    checkpoint : path, optional
        A file that keeps finished ranges. The same call resumes from it, or with more `reps` tops
        it up.
    progress : bool, optional
        By default, long runs show a bar in a terminal or notebook if tqdm is installed.

    Examples
    --------
    >>> study = fl.simulate_fits(n=50, reps=1000, seed=1)
    >>> study.estimates["mle"].shape
    (1000, 2)
    """
    rows = draws(checks.whole("n", n, least=2), loc, scale, 0, 0, 0)
    chosen = tuple(checks.one_of("methods", method, ESTIMATORS) for method in _labelled(methods))
    plan = FitPlan(rows.size, rows.values.loc, rows.values.scale, chosen)
    return _study(plan, seed, first, reps, executor, checkpoint, progress)


def simulate_regression(
    design: RandomDesign | MatrixLike,
    coef: ArrayLike,
    reps: float,
    methods: Method | Sequence[Method] | Mapping[str, Method] = ("mle", "firth"),
    *,
    intercept: bool = True,
    level: float = 0.95,
    validate: float | None = None,
    seed: Seed = None,
    first: int = 0,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Study:
    """Draw `reps` samples from a logistic regression, and fit each by every method.

    Parameters
    ----------
    design : Design, NormalDesign, BinaryDesign, array_like or data frame
        How to draw a new X for each replicate, or a fixed one.
    coef : array_like
        The true coefficients, the intercept first.
    reps : int
    methods : sequence, or dict from label to method
        Each is the name of a method of `regress`, or an `Analysis`. All see the same samples.
    intercept : bool
    level : float
        Of the confidence limits.
    validate : int, optional
        Measure each fit's predictions against the true probabilities of this many fresh rows.
    seed, first, executor, checkpoint, progress
        As for `simulate_fits`.

    Examples
    --------
    >>> study = fl.simulate_regression(fl.NormalDesign(15, 2), [0, 1, 1], reps=1000, seed=1)
    >>> [bool(study.status[method].any()) for method in ("mle", "firth")]
    [True, False]
    """
    design, names = checked_design(design, intercept)
    n, d = design.shape if isinstance(design, np.ndarray) else (design.n, design.d)
    labels.in_order("coef", coef, names)
    truth = checks.finite("coef", np.atleast_1d(arrays.double_array("coef", coef)))
    if truth.shape != (len(names),):
        parts = "the intercept and " * (len(names) - d) + "one for each column"
        raise ValueError(
            f"coef must have {len(names)} values, {parts}, but has shape {truth.shape}"
        )
    analyses = {
        label: own
        if isinstance(own, Analysis)
        else Analysis(checks.one_of("methods", own, METHODS))  # type: ignore[arg-type]
        for label, own in _labelled(methods).items()
    }
    for analysis in analyses.values():
        size = analysis._procedure(names, len(names) > d).size
        if n < size and not (analysis.l2 or analysis.method == "ridge"):
            raise ValueError(f"design has {n} rows, too few for {size} coefficients")
    are_plain = all(
        own == Analysis(own.method) and own.method == label for label, own in analyses.items()
    )
    plan = RegressionPlan(
        design,
        tuple(truth.tolist()),
        len(names) > d,
        names,
        tuple(analyses),
        () if are_plain else tuple(analyses.values()),
        checks.level(level),
        0 if validate is None else checks.whole("validate", validate, 2, MOST_ROWS),
    )
    return _study(plan, seed, first, reps, executor, checkpoint, progress)


def simulate(
    experiment: Callable[[np.random.Generator, int], Mapping[str, Any]],
    reps: float,
    *,
    truth: ArrayLike | Mapping[str, float] | None = None,
    block: int = 1000,
    seed: Seed = None,
    first: int = 0,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Study:
    """Run any generator and analysis as a study.

    Parameters
    ----------
    experiment : function
        `experiment(rng, count)` makes `count` replicates from the Generator `rng` alone. It returns
        a dict from method to a batched `Fit`, `Regressions`, or a dict of arrays with `count` rows.
        Of those, "estimates", "se", "lower", "upper", "pvalues" and "status" enter the summary.
    reps : int
    truth : array_like, or dict from name to value, optional
    block : int
        The count of every call. Block b's Generator depends on the seed and b alone.
    seed, first, executor, checkpoint, progress
        As for `simulate_fits`. On resuming, one stored block is run again and must agree.

    Examples
    --------
    >>> def medians(rng, count):
    ...     return {"median": {"estimates": np.median(rng.normal(size=(count, 9)), axis=1)}}
    >>> round(fl.simulate(medians, 10_000, truth=0, seed=1).summary()["empirical_se"][0], 1)
    0.4
    """
    if not callable(experiment):
        raise TypeError(f"experiment must be a function, not {type(experiment).__name__}")
    plan = ExperimentPlan(experiment, _truth(truth), checks.whole("block", block, least=1))
    study = _study(plan, seed, first, reps, executor, checkpoint, progress)
    return Study(study._identity._replace(plan=replace(plan, experiment=None)), study._ranges)


def _truth(given: Any) -> Any:
    if given is None:
        return None
    if hasattr(given, "items") and all(isinstance(name, str) for name, _ in given.items()):
        return {name: checks.finite("truth", arrays.real("truth", v)) for name, v in given.items()}
    values = checks.finite("truth", arrays.double_array("truth", given))
    if values.ndim > 1:
        raise ValueError(
            f"truth must have a value for each parameter, but has shape {values.shape}"
        )
    return values.tolist()


def _labelled(methods: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        pairs = [(str(label), method) for label, method in methods.items()]
    else:
        listed = [methods] if isinstance(methods, str | Analysis) else methods
        pairs = [(str(getattr(method, "method", method)), method) for method in listed]
    if not 0 < len(dict(pairs)) == len(pairs):
        raise ValueError(
            f"methods must name at least one method, each once, but got {[p[0] for p in pairs]}; "
            "a dict can give analyses of one method their own labels"
        )
    return dict(pairs)


def _study(plan: Plan, seed: Seed, first: Any, reps: Any, *options: Any) -> Study:
    first, reps = checks.whole("first", first), checks.whole("reps", reps, least=1)
    wanted = Identity(plan, settle(seed), first, reps)
    identity, outputs = running.run(wanted, seed is None, *options)
    return Study(identity, (outputs,))
