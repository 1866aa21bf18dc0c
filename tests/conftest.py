import os
import subprocess
import sys
import textwrap

import numba
import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def python(tmp_path):
    """Runs a script in a real subprocess, and returns what it printed."""

    def run(source, *arguments, wait=True, **environment):
        script = tmp_path / f"script{len(list(tmp_path.glob('script*')))}.py"
        script.write_text(textwrap.dedent(source))
        command, variables = [sys.executable, script, *arguments], os.environ | environment
        if not wait:
            return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True)
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def on_one_thread():
    def run(call):
        numba.set_num_threads(1)
        try:
            return call()
        finally:
            numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)

    return run
