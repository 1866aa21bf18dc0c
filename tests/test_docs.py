"""The examples in docstrings and in the manual run, and print what they show."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import fastlogistic as fl

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if re.search("```py", page.read_text("utf-8"))
]
MODULES = [
    m.name for m in pkgutil.walk_packages(fl.__path__, "fastlogistic.") if "._" not in m.name
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def test_docstrings():
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs={"fl": fl, "np": np})
        for name in MODULES
    ]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 50


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    names, runner = {"__name__": "page"}, doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for language, code in re.findall(
        r"```(python|pycon)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    ):
        if language == "python":
            exec(code, names)
        else:
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert runner.run(example, clear_globs=False).failed == 0
            names = example.globs


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in fl.__all__ if not re.search(rf"`{name}\b", reference)] == []
