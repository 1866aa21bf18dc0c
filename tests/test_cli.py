import json
import os
import subprocess
import sys
from subprocess import PIPE

import pytest
from numpy.testing import assert_allclose

from fastlogistic.cli import main

from . import reference


def test_main_job_matches_the_reference(capsys):
    assert main(["experiment", "--seed", "3", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    loc, scale = reference.moment_fit(reference.sample(10_000, -5, 2, seed=3))
    x = reference.sample(1_000_000, -5, 2, seed=3, stream=1)
    kl = (reference.logpdf(x, -5, 2) - reference.logpdf(x, loc, scale)).mean()
    assert_allclose(
        [report["fit"]["loc"], report["fit"]["scale"], report["kl_monte_carlo"]["value"]],
        [loc, scale, kl],
        rtol=1e-9,
    )
    assert abs(report["kl"] - kl) < 4 * report["kl_monte_carlo"]["se"]


def test_as_a_module_with_a_picture(tmp_path):
    picture = tmp_path / "job.png"
    command = [
        sys.executable,
        "-m",
        "fastlogistic",
        "experiment",
        "--loc",
        "-1e3",
        "--n",
        "2e5",
        "--plot",
        picture,
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(
        word in printed for word in ("200,000 draws", "seed", "-1000", "Monte Carlo", "Throughput")
    )
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "option",
    [
        "--scale=0",
        "--loc=nan",
        "--n=1",
        "--n=2.5",
        "--kl-n=1e30",
        "--seed=-1",
        "--n=ten",
        "--plot=a.doc",
        "--plot=no/such/a.png",
    ],
)
def test_bad_option_gets_one_line(option, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["experiment", option])
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 2
    assert option.split("=")[0].lstrip("-") in line


def test_an_unwritable_picture_is_noticed_before_the_run(tmp_path, capsys):
    (tmp_path / "folder.png").mkdir()
    for path in tmp_path / "folder.png", tmp_path / f"{'long' * 100}.png":
        with pytest.raises(SystemExit):
            main(["experiment", "--n=1e15", f"--plot={path}"])
        assert "--plot" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX pipe")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_gets_one_line(unbuffered):
    command = [sys.executable, "-m", "fastlogistic", "experiment"]
    options = {"env": os.environ | {"PYTHONUNBUFFERED": unbuffered}, "text": True}
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, **options) as child:
        child.stdout.close()
        lines = [line for line in child.stderr if not line.startswith("Compiling")]
    assert lines == ["fastlogistic: error: cannot print the output: Broken pipe\n"]
