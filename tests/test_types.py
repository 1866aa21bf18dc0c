import os
import re
from pathlib import Path

import pytest

SCRIPT = """
import numpy as np
import fastlogistic as fl
from fastlogistic.special import expit

x = fl.sample(5, seed=1)
number: float = fl.cdf(1.0) + fl.Logistic().ppf(0.3) + fl.fit(x).loc + fl.sample(seed=1)
number += fl.kl(fl.Logistic(), fl.fit(x, "mle")) + fl.expect(lambda x: x * x, 10).value
print(fl.pdf([1, 2]).shape, fl.fit(x, axis=0).loc.shape, fl.regress(x, x > 0).coef[0], expit(x))
fl.regres(x, x)  # wrong
fl.fit(x, "mel")  # wrong
fl.sample(5).nosuch  # wrong
len(fl.cdf(1.0))  # wrong
fl.regress(x, x, cov="HC2")  # wrong
fl.goodness_of_fit(x, "anderson")  # wrong
fl.simulate_fits(10, 10).summary(failures="keep")  # wrong
"""


def test_mypy_flags_a_users_mistakes_and_nothing_else(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(__file__).parents[1]))
    report, trouble, _ = api.run(
        ["--follow-imports=silent", f"--cache-dir={os.devnull}", "-c", SCRIPT]
    )
    flagged = {int(line) for line in re.findall(r"<string>:(\d+): error", report)}
    wrong = {k for k, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert flagged == wrong, report + trouble
