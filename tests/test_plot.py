import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import stats

import fastlogistic as fl
from fastlogistic import plot


@pytest.fixture
def ax():
    figure, ax = pyplot.subplots()
    yield ax
    figure.canvas.draw()
    pyplot.close("all")


@pytest.mark.parametrize(
    ("kind", "right"), [("pdf", stats.logistic.pdf), ("sigmoid", stats.logistic.cdf)]
)
def test_curves(ax, kind, right):
    assert plot.curves([(1, 2), fl.Logistic(0, 0.1)], kind, ax=ax) is ax
    x, y = ax.lines[0].get_data()
    assert_allclose(y, right(x, 1, 2))


def test_histogram_is_a_density(ax):
    heights, edges, _ = plot.histogram((1, 2), 1e5, seed=1, ax=ax).patches[0].get_data()
    assert_allclose(heights, stats.logistic.pdf((edges[1:] + edges[:-1]) / 2, 1, 2), atol=0.008)


def test_compare_states_the_kl(ax):
    assert "0.317" in plot.compare((0, 1), (1, 2), ax=ax).get_title()


def test_qq_keeps_both_tails(ax):
    x = fl.sample(100_000, seed=1)
    shown = plot.qq(x, ax=ax).lines[0].get_ydata()
    assert (shown[0], shown[-1]) == (x.min(), x.max())
    assert len(shown) <= 2000


def test_regression_shows_the_line_leaving_the_unit_interval(ax):
    plot.regression(pd.Series(range(8), name=r"$\nonsense$"), [0, 0, 0, 1, 0, 1, 1, 1], ax=ax)
    assert ax.lines[1].get_ydata().max() < 1 < ax.lines[2].get_ydata().max()


def test_study_plots(ax):
    study = fl.simulate_regression(fl.NormalDesign(20, 1), [0, 1], 2000, seed=1)
    assert len(plot.estimates(study, "x1", ax=ax).patches) == 2
    points = plot.measure(study, "bias").lines[0].get_xdata().astype(float)
    assert_allclose(points, [np.nanmean(study.estimates[m][:, 1]) - 1 for m in study.methods])


def test_grid_has_a_panel_for_each_other_level_and_a_line_for_each_method():
    def scenario(n, slope, **run):
        return fl.simulate_regression(fl.NormalDesign(n, 1), [0, slope], validate=100, **run)

    grid = fl.simulate_grid(scenario, {"n": [60, 30], "slope": [0.5, 1]}, 50, seed=1)
    figure, table = plot.grid(grid, "bias"), pd.DataFrame(grid.summary())
    right = table.query("slope == 1 and method == 'firth' and parameter == 'x1'").sort_values("n")
    assert [own.get_title() for own in figure.axes] == ["slope = 0.5", "slope = 1"]
    assert_allclose(figure.axes[1].containers[1][0].get_xydata(), right[["n", "bias"]])
    assert plot.grid(grid, "auc", "slope").axes[0].get_ylabel() == "auc"
    pyplot.close("all")
