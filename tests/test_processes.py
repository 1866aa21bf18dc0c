"""What can go wrong around Numba, each in a real process."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fastlogistic as fl

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")
PACKAGE = Path(fl.__file__).parent
DRAW = "import fastlogistic as fl; print(fl.sample(3, seed=1).tolist())"
LAYERS = ["omp", "workqueue"]


def drawn():
    return str(fl.sample(3, seed=1).tolist())


@pytest.mark.parametrize("layer", LAYERS)
def test_threads_forks_and_spawns_give_the_same_bits(python, layer):
    source = """
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor
        import numba
        import fastlogistic as fl
        from fastlogistic.special import expit

        def work(_=None):
            return fl.sample_moments(3e6, seed=1), fl.moments(expit(fl.sample(2e6, seed=1)))

        if __name__ == "__main__":
            results = [work()]
            with ThreadPoolExecutor(8) as pool:
                results += pool.map(work, range(64))
            for method in "fork", "spawn":
                with multiprocessing.get_context(method).Pool(2) as pool:
                    results += pool.map_async(work, range(4)).get(100)
            print(numba.threading_layer(), *set(results))
    """
    assert (
        python(source, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="3")
        == f"{layer} {fl.sample_moments(3e6, seed=1), fl.moments(fl.cdf(fl.sample(2e6, seed=1)))}"
    )


@pytest.mark.parametrize("layer", LAYERS)
def test_beside_a_users_own_parallel_kernel(python, layer):
    source = """
        import os, threading
        import numba

        @numba.njit(parallel=True, nogil=True)
        def theirs(n):
            total = 0.0
            for i in numba.prange(n):
                total += i**0.5
            return total

        theirs(10)
        child = os.fork()
        import fastlogistic as fl
        if child:
            assert os.waitpid(child, 0)[1] == 0
            threading.Thread(target=lambda: [theirs(10**7) for _ in range(100)]).start()
        print(*{fl.sample_moments(3e6, seed=1) for _ in range(50)})
    """
    assert (
        python(source, NUMBA_THREADING_LAYER=layer).splitlines()
        == [repr(fl.sample_moments(3e6, seed=1))] * 2
    )


@pytest.mark.lazy
def test_import_is_inert_and_calls_change_no_setting(python):
    source = """
        import multiprocessing, os, sys
        import numba, numpy as np
        from numba.core import event

        def state():
            return dict(os.environ), np.geterr(), multiprocessing.get_start_method(allow_none=True)

        before, modules, threads = state(), set(sys.modules), os.listdir("/proc/self/task")
        with event.install_recorder("numba:compile") as compiled:
            import fastlogistic as fl
            from fastlogistic import *
        assert not compiled.buffer and os.listdir("/proc/self/task") == threads
        loaded = {name.split(".")[0] for name in set(sys.modules) - modules}
        print(sorted(loaded - sys.stdlib_module_names - {"numba", "numpy", "llvmlite"}))
        fl.sample(1e6)
        assert state() == before and numba.get_num_threads() == numba.config.NUMBA_NUM_THREADS
    """
    assert python(source) == "['fastlogistic']"


@pytest.mark.parametrize(
    ("limit", "setting", "busy"),
    [("1", "pass", 1), ("3", "numba.set_num_threads(2)", 2), ("3", "pass", 3)],
)
def test_thread_limits_are_honoured(python, limit, setting, busy):
    source = f"""
        from pathlib import Path
        import numba
        import fastlogistic as fl

        def ticks():
            tasks = Path("/proc/self/task").iterdir()
            return {{t.name: int((t / "stat").read_text().split()[13]) for t in tasks}}

        {setting}
        fl.sample_moments(1e8)
        before = ticks()
        fl.sample_moments(1e9)
        print(sum(now - before.get(thread, 0) > 8 for thread, now in ticks().items()))
    """
    assert python(source, NUMBA_NUM_THREADS=limit) == str(busy)


@pytest.mark.parametrize(
    "lower", ["numba.config.NUMBA_NUM_THREADS = 2", "numba.config.NUMBA_NUM_THREADS = 1"]
)
def test_a_limit_below_the_pools_size(python, lower):
    source = f"""
        import numba
        numba.get_num_threads()
        {lower}
        import fastlogistic as fl
        x = fl.sample((2000, 200), seed=1)
        print(fl.sample_histogram(10**7)[0].sum(), fl.fit(x, "mle", axis=1).scale.sum())
    """
    right = fl.fit(fl.sample((2000, 200), seed=1), "mle", axis=1).scale.sum()
    assert python(source, NUMBA_NUM_THREADS="8") == f"10000000 {right}"


def test_kernels_release_the_gil(python):
    source = """
        import sys, threading, time
        import fastlogistic as fl

        fl.sample_moments(1e6)
        sys.setswitchinterval(1000)  # now a thread gets a turn only if another lets go
        worker, turns = threading.Thread(target=fl.sample_moments, args=(3e8,)), 0
        worker.start()
        while worker.is_alive():
            turns += 1
            time.sleep(0.001)
        print(turns)
    """
    assert int(python(source, NUMBA_NUM_THREADS="1")) > 30


def test_memory_is_flat_and_counts_are_64_bit(python):
    source = """
        import resource
        import fastlogistic as fl

        def peak(n):
            found = fl.sample_moments(n, seed=1)
            fl.kl_monte_carlo(fl.Logistic(), fl.Logistic(1, 2), n / 20, seed=1)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, found

        (small, _), (large, found) = peak(1e7), peak(5e9)
        print([large - small, found.count, found.mean])
    """
    kilobytes, count, mean = json.loads(python(source))
    assert kilobytes < 8000
    assert count == 5 * 10**9
    assert abs(mean) < 4 * 1.82 / count**0.5


@pytest.mark.parametrize(
    "call",
    [
        "sample_moments(n)",
        "kl_monte_carlo(fl.Logistic(), fl.Logistic(1), n)",
        "sample_histogram(n, range=(0, 1))",
        "expect(abs_of, n)",
    ],
)
def test_ctrl_c_stops_a_run_of_hours(python, call):
    source = f"""
        import signal
        import fastlogistic as fl

        abs_of = lambda x: abs(x)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            for n in 1e6, 1e14:
                print(fl.{call} and "running", flush=True)
        except KeyboardInterrupt:
            print("stopped")
    """
    with python(source, wait=False) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped\n"
        finally:
            child.kill()


def test_eight_cold_starts_then_a_damaged_cache(python, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    source = (
        "import sys, fastlogistic as fl; print(fl.sample(3, seed=1, dtype=sys.argv[1]).tolist())"
    )
    dtypes = ["f4", "f8"] * 4
    right = [str(fl.sample(3, seed=1, dtype=dtype).tolist()) for dtype in dtypes]
    children = [python(source, dtype, wait=False, **cache) for dtype in dtypes]
    assert [child.communicate()[0].strip() for child in children] == right
    entries = list(tmp_path.rglob("*.nbc"))
    assert len(entries) == 3  # the generator, and a kernel for each dtype
    assert max(len(entry.name) for entry in entries) < 64
    stamps = [entry.stat().st_mtime_ns for entry in entries]
    assert [python(source, dtype, **cache) for dtype in dtypes[:2]] == right[:2]
    assert [entry.stat().st_mtime_ns for entry in entries] == stamps
    for damage in lambda content: b"", lambda content: content[:2000] + bytes(500) + content[2500:]:
        for entry in entries:
            entry.write_bytes(damage(entry.read_bytes()))
        assert python(DRAW, **cache) == drawn()


@pytest.fixture
def installed(tmp_path):
    """A copy of the package that scripts in tmp_path import."""
    return shutil.copytree(
        PACKAGE, tmp_path / "fastlogistic", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_an_upgraded_helper_is_compiled_anew(python, installed):
    assert python(DRAW) == drawn()
    formulas = installed / "_formulas/logistic.py"
    formulas.write_text(formulas.read_text().replace("* logit_inside(u)", "* -logit_inside(u)"))
    assert python(DRAW) == str((-fl.sample(3, seed=1)).tolist())


def test_no_writable_folder(python, installed, tmp_path):
    # Files where folders should be stop root too.
    for folder in [installed, *(path for path in installed.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    blocked = str(installed / "__pycache__")
    assert python(DRAW, HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=blocked) == drawn()
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    ("module", "library"), [("plot", "matplotlib"), ("dask", "dask"), ("sklearn", "sklearn")]
)
def test_a_missing_extra_is_named(python, module, library):
    source = f"""
        import sys
        sys.modules["{library}"] = None
        try:
            import fastlogistic.{module}
        except ImportError as error:
            print(error)
    """
    assert f"fastlogistic[{module}]" in python(source)


def test_a_terminal_sees_compiling_and_progress(tmp_path):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "fastlogistic", "experiment", "--n", "1e13"]
    with subprocess.Popen(
        command, stderr=theirs, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    ) as child:
        os.close(theirs)
        try:
            seen = b""
            while b"%" not in seen:
                seen += os.read(ours, 1000)
        finally:
            child.kill()
            os.close(ours)
    assert b"Compiling" in seen
    assert b"fitting:" in seen


def test_a_cache_that_cannot_be_written_is_read(python, tmp_path):
    source = """
        import os, sys
        from numba.core import event
        import fastlogistic as fl

        def refuse(name, arguments):
            if name == "os.mkdir" or (name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
                raise PermissionError("read-only")

        if sys.argv[1:]:
            sys.addaudithook(refuse)  # permissions would not stop root
        with event.install_recorder("numba:compile") as compiled:
            fl.sample(3)
        print(bool(compiled.buffer), fl.cdf(0))
    """
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert python(source, **cache) == "True 0.5"
    assert python(source, "read-only", **cache) == "False 0.5"


def test_compile_fills_the_cache_for_the_usual_calls(python):
    done = subprocess.run([sys.executable, "-m", "fastlogistic", "compile"], capture_output=True)
    assert (done.returncode, b"[1/" in done.stderr) == (0, True)
    source = """
        import numpy as np
        from numba.core import event
        import fastlogistic as fl

        with event.install_recorder("numba:compile") as compiled:
            x = fl.sample(1e6, -5, 2)
            fl.kl(fl.Logistic(), fl.fit(x, "mle")), fl.sigmoid(x)
            fl.logpdf(x[:9], 3), fl.logit(0.1)
            study = fl.simulate_regression(fl.NormalDesign(70, 3), [0, 1, 1, 0], 99, seed=1)
            fl.regress(*study.data(0), "firth").summary(method="profile")
            fl.regress(x.reshape(-1, 5), x[:200_000] > -5)
        print(len(compiled.buffer))
    """
    assert python(source) == "0"


@pytest.mark.lazy
def test_a_disabled_jit_is_named(python):
    source = """
        import fastlogistic as fl
        import fastlogistic.special

        calls = "cdf(1)", "sample(5)", "fit([1, 2])", "expect(lambda x: x, 9)", "special.expit"
        for call in *calls, "regress([1, 2, 3], [0, 1, 0])", "simulate_fits(5, 5)":
            try:
                eval("fl." + call)
            except RuntimeError as error:
                print("NUMBA_DISABLE_JIT" in str(error), end=" ")
    """
    assert python(source, NUMBA_DISABLE_JIT="1").split() == ["True"] * 7
