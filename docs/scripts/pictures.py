"""Remake the manual's pictures, but for the chart that `python -m benchmarks --write` makes."""

import os
import re
from pathlib import Path

import fastlogistic as fl
from fastlogistic import plot

os.chdir(Path(__file__).parents[1])

plot.experiment(fl.Logistic(-5, 2), seed=1).savefig("experiment.png", dpi=100)

example = {}
exec("\n".join(re.findall(r">>> ([xy] \+?= .*)", Path("regression.md").read_text())), example)
plot.regression(example["x"], example["y"]).figure.savefig("regression.png", dpi=100)

exec(re.search(r"```python\n(.*?)```", Path("studies.md").read_text(), re.DOTALL)[1])
