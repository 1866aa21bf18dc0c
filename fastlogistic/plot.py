"""Pictures (extra `plot`). Functions draw on `ax`, or on new axes, and return them."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._support import arrays, checks, labels
from ._support.extras import needs
from ._support.normal import critical_value
from .distribution import Logistic, parameters_of
from .divergence import kl
from .fitting import fit
from .fused import sample_fit, sample_histogram
from .generators.seeds import Seed, settle
from .regression import linear_probability, regress
from .regression.methods import MethodName
from .regression.terms import design_matrix
from .sampling import sample
from .studies import Grid, Performance, Study
from .studies.measures import MEASURES, Measure

with needs("plot"):
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure

_MOST_POINTS, _MOST_PANELS = 2000, 60
_BEST_AT_ZERO = "bias", "relative_bias", "median_bias", "model_se_error", "relative_precision"
_PAIRS = ((0, 1), (0, 2), (-3, 0.5), (3, 1.5))


def curves(
    parameters: Sequence[Any] = _PAIRS,
    kind: Literal["pdf", "cdf", "sigmoid"] = "pdf",
    *,
    ax: Axes | None = None,
) -> Axes:
    """The "pdf", "cdf" or "sigmoid" curve of each (loc, scale) pair or distribution."""
    checks.one_of("kind", kind, ("pdf", "cdf", "sigmoid"))
    distributions = [_distribution(pair) for pair in parameters]
    ax, x = _axes(ax), _points(*distributions)
    for p in distributions:
        ax.plot(x, getattr(p, kind)(x), label=f"loc {p.loc:.4g}, scale {p.scale:.4g}")
    return _finished(ax, "x", f"{kind}(x)")


def histogram(
    distribution: Any,
    n: float = 10_000,
    bins: int = 60,
    *,
    seed: Seed = None,
    ax: Axes | None = None,
) -> Axes:
    """A histogram of `n` draws, which are never stored, over their density."""
    p, n = _distribution(distribution), checks.whole("n", n, least=1)
    ax, x = _axes(ax), _points(p)
    counts, edges = sample_histogram(n, p.loc, p.scale, bins, (x[0], x[-1]), seed=seed)
    ax.stairs(counts / n / np.diff(edges), edges, fill=True, alpha=0.5, label=f"{n:,} draws")
    ax.plot(x, p.pdf(x), label="density")
    return _finished(ax, "x", "density")


def compare(true: Any, fitted: Any, *, ax: Axes | None = None) -> Axes:
    """The true and the fitted density, with KL(true || fitted) in the title."""
    p, q = _distribution(true), _distribution(fitted)
    ax, x = _axes(ax), _points(p, q)
    for name, d, style in ("true", p, "-"), ("fitted", q, "--"):
        ax.plot(x, d.pdf(x), style, label=f"{name}: {d.loc:.4g}, {d.scale:.4g}")
    ax.set_title(f"KL(true || fitted) = {kl(p, q):.3g}")
    return _finished(ax, "x", "density")


def qq(x: ArrayLike, distribution: Any = None, *, ax: Axes | None = None) -> Axes:
    """The data's quantiles against a distribution's, by default the maximum likelihood fit's."""
    labels.refuse_pooling("x", x)
    values = np.sort(checks.finite("x", arrays.double_array("x", x)), axis=None)
    p = _distribution(fit(values, "mle") if distribution is None else distribution)
    ranks = np.arange(len(values))
    if len(values) > _MOST_POINTS:
        # Evenly along the axis, which keeps every point of the tails.
        reach = np.log(2 * len(values))
        ranks = np.unique(
            (Logistic().cdf(np.linspace(-reach, reach, _MOST_POINTS)) * len(values)).astype(int)
        )
    ax, expected = _axes(ax), p.ppf((ranks + 0.5) / len(values))
    ax.plot(expected, values[ranks], ".", markersize=4, label="data")
    ax.axline((p.loc, p.loc), slope=1, color="C1", label="equal quantiles")
    return _finished(ax, "logistic quantile", "sample quantile")


def regression(
    x: ArrayLike, y: ArrayLike, method: MethodName = "mle", *, ax: Axes | None = None
) -> Axes:
    """Outcomes against one predictor, with the logistic curve and the least-squares line."""
    X, terms = design_matrix(x, True)
    if X.shape[1] != 1 or terms.factors:
        raise ValueError(f"x must be one column of numbers, but gives {terms.slopes}")
    curve, line = regress(x, y, method), linear_probability(x, y)
    low, high = float(X.min()), float(X.max())
    ax, grid = _axes(ax), np.linspace(low - (high - low) / 20, high + (high - low) / 20, 400)
    ax.axhspan(0, 1, color="0.93", label="possible probabilities")
    ax.plot(X[:, 0], np.asarray(y), "ko", markersize=4, label="data")
    ax.plot(grid, curve.predict_proba(grid), label="logistic")
    ax.plot(grid, line.predict_proba(grid), "--", label="least squares")
    ax.axhline(0.5, color="0.6", linewidth=0.8)
    return _finished(ax, terms.slopes[0] if terms.by_name else "x", "P(y = 1)")


def estimates(
    study: Study, parameter: int | str = -1, bins: int = 60, *, ax: Axes | None = None
) -> Axes:
    """Each method's estimates of one parameter, over the central 99% of them, and the truth."""
    j = _position(parameter, study.names)
    columns = {m: own.reshape(study.reps, -1)[:, j] for m, own in study.estimates.items()}
    found = {m: own[np.isfinite(own) & (study.status[m] == 0)] for m, own in columns.items()}
    found = {m: own for m, own in found.items() if len(own) or study.status[m].all()}
    truth = study.truth[j : j + 1 or None]
    limits = [np.quantile(values, [0.005, 0.995]) for values in found.values() if len(values)]
    ax = _axes(ax)
    edges = np.histogram_bin_edges([*truth[np.isfinite(truth)], *np.ravel(limits)], bins)
    for method, values in found.items():
        density = np.histogram(values, edges)[0] / max(1, len(values)) / np.diff(edges)
        ax.stairs(
            density,
            edges,
            linewidth=1.5,
            label=f"{_as_text(method)} ({study.reps - len(values):,} failed)",
        )
    ax.axvline(study.truth[j], color="k", linestyle="--", label="truth")
    return _finished(ax, f"estimate of {study.names[j]}", "density")


def measure(
    study: Study | Performance,
    name: Measure = "bias",
    parameter: int | str = -1,
    level: float = 0.95,
    *,
    ax: Axes | None = None,
) -> Axes:
    """One performance measure of a study or summary by method, with its Monte Carlo interval."""
    checks.one_of("name", name, MEASURES)
    table = study.summary() if isinstance(study, Study) else study
    names = tuple(dict.fromkeys(table["parameter"]))
    chosen = names[_position(parameter, names)]
    rows = np.array(table["parameter"]) == chosen
    methods, value, mcse = (np.array(table[c])[rows] for c in ("method", name, f"{name}_mcse"))
    ax = _axes(ax)
    label = f"{100 * level:g}% Monte Carlo interval"
    ax.errorbar(
        value,
        range(len(methods)),
        xerr=critical_value(level) * mcse,
        fmt="o",
        capsize=4,
        label=label,
    )
    ax.set_yticks(range(len(methods)), methods, parse_math=False)
    ax.set_ylim(len(methods) - 0.5, -0.75)
    if name in _BEST_AT_ZERO:
        ax.axvline(0, color="0.6", linestyle="--")
    return _finished(ax, f"{name.replace('_', ' ')} for {chosen}", "method")


def grid(
    grid: Grid,
    name: str = "bias",
    x: str | None = None,
    parameter: int | str = -1,
    *,
    ax: Axes | None = None,
) -> Figure:
    """A measure, or the mean of an output such as "auc", along the factor `x`.

    That is by default the first. Each method has a line with 95% Monte Carlo intervals, and each
    combination of the other factors a panel. With `ax` there must be only one.
    """
    x = grid.factors[0] if x is None else checks.one_of("x", x, grid.factors)
    rows, column = list(grid._rows("summary")), name
    if name not in MEASURES:
        rows, column = list(grid._rows("describe")), "mean"
        checks.one_of("name", name, [*MEASURES, *dict.fromkeys(row["output"] for _, row in rows)])
        rows = [(cell, row) for cell, row in rows if row["output"] == name]
    names = tuple(dict.fromkeys(row["parameter"] for _, row in rows))
    chosen = names[_position(parameter, names)] if any(names) else ""
    panels: dict[str, dict[str, list[Any]]] = {}
    is_numeric = all(isinstance(cell[x], numbers.Real) for cell, _ in rows)
    for cell, row in rows:
        if row["parameter"] == chosen:
            title = ", ".join(f"{key} = {level}" for key, level in cell.items() if key != x)
            level = cell[x] if is_numeric else _as_text(cell[x])
            point = level, row[column], critical_value(0.95) * row[f"{column}_mcse"]
            panels.setdefault(title, {}).setdefault(row["method"], []).append(point)
    if not 0 < len(panels) <= (_MOST_PANELS if ax is None else 1):
        raise ValueError(f"the other factors give {len(panels)} panels, which cannot be drawn")
    axes = [ax] if ax else _panels(len(panels))
    for own, (title, lines) in zip(axes, panels.items(), strict=True):
        for method, points in lines.items():
            points = sorted(points) if is_numeric else points
            levels, values, errors = zip(*points, strict=True)
            own.errorbar(levels, values, errors, marker="o", capsize=3, label=_as_text(method))
        if name in _BEST_AT_ZERO or name == "calibration_slope":
            own.axhline(name == "calibration_slope", color="0.6", linestyle="--")
        own.set_title(title, parse_math=False)
        _finished(own, x, _as_text(name.replace("_", " ") + f" for {chosen}" * bool(chosen)))
    return axes[0].figure.figure


def experiment(true: Any, n: float = 10_000, *, seed: Seed = None) -> Figure:
    """The figure of `fastlogistic experiment --plot`. Its Q-Q plot has the first million draws."""
    p, seed = _distribution(true), settle(seed)
    fitted = sample_fit(n, p.loc, p.scale, seed=seed)
    figure = Figure(figsize=(13, 7), layout="constrained")
    top, bottom = figure.subplots(2, 3)
    family = [p, (p.loc, p.scale / 2), (p.loc + 3 * p.scale, 1.5 * p.scale)]
    curves(kind="sigmoid", ax=top[0]).set_title("The sigmoid")
    curves(family, "cdf", ax=top[1]).set_title("The true CDF and two others")
    curves(family, "pdf", ax=top[2]).set_title("Their densities")
    histogram(p, n, seed=seed, ax=bottom[0]).set_title("The sample")
    compare(p, fitted, ax=bottom[1])
    qq(sample(min(n, 1e6), p.loc, p.scale, seed=seed), fitted, ax=bottom[2]).set_title(
        "Q-Q plot against the fit"
    )
    return figure


def file_types() -> list[str]:
    """The file endings under which a figure can be saved."""
    return list(FigureCanvasBase.get_supported_filetypes())


def _distribution(given: Any) -> Logistic:
    is_pair = np.iterable(given) and not hasattr(given, "scale")
    return Logistic(*given if is_pair else parameters_of("distribution", given))


def _points(*distributions: Logistic) -> np.ndarray:
    """Points that cover all the distributions, and resolve each."""
    if not distributions:
        raise ValueError("parameters must hold at least one (loc, scale) pair")
    return np.unique([p.loc + p.scale * np.linspace(-7, 7, 281) for p in distributions])


def _position(parameter: int | str, names: tuple[str, ...]) -> int:
    if isinstance(parameter, str):
        return names.index(checks.one_of("parameter", parameter, names))
    return checks.whole("parameter", parameter, -len(names), len(names) - 1)


def _panels(count: int) -> list[Axes]:
    width = min(count, 4)
    height = -(-count // width)
    figure = pyplot.figure(figsize=(1 + 4 * width, 3.5 * height), layout="constrained")
    first = figure.add_subplot(height, width, 1)
    return [
        first,
        *(figure.add_subplot(height, width, k + 1, sharey=first) for k in range(1, count)),
    ]


def _as_text(label: Any) -> str:
    return str(label).replace("$", r"\$")  # or Matplotlib would read a formula


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _finished(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set_xlabel(xlabel, parse_math=False)  # a column named "$ in, $ out" is text
    ax.set_ylabel(ylabel)
    ax.legend(fontsize="small")
    return ax
