"""The `fastlogistic` command: parse, call, print."""

import argparse
import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from numba.core import event

from . import __version__
from ._jit.internals import cache
from ._support import checks, progress
from ._support.files import regular_file
from .distribution import Logistic
from .divergence import kl, kl_monte_carlo
from .fused import sample_fit
from .generators.seeds import settle
from .table import aligned_columns
lazy from . import plot
lazy from .precompiling import usual_calls

# More would only make the command wait for digits that it does not print.
_MOST_STRATIFIED = 10**7


class _Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # argparse takes -1e3 for an option.
        self._negative_number_matcher = re.compile(r"-\.?\d|-inf")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastlogistic: error: {message}\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="fastlogistic", description="The logistic distribution, fast.")
    parser.add_argument("--version", action="version", version=__version__)
    job = "draw a sample, fit it by moments, and estimate KL(true || fitted) from fresh draws"
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("experiment", help=job, description=job).add_argument
    add("--loc", type=float, default=-5.0, help="the true location (default: -5)")
    add("--scale", type=float, default=2.0, help="the true scale (default: 2)")
    add("--n", "-n", type=float, default=1e4, help="draws to fit (default: 1e4)")
    add("--kl-n", type=float, default=1e6, metavar="N", help="draws for the KL (default: 1e6)")
    add("--seed", type=int, help="default: a fresh one, which is printed")
    add("--json", action="store_true", help="print one JSON object")
    add("--plot", type=Path, metavar="FILE", help="also draw pictures into a .png, .svg or .pdf")
    job = "fill the cache with the code of the usual float64 calls, for this CPU"
    commands.add_parser("compile", help=job, description=job)
    return parser


def main(argv: list[str] | None = None) -> int:
    try:
        try:
            return _run(argv)
        finally:
            print(end="", flush=True)
    except OSError as error:
        # Python flushes again as it exits, and would print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print(f"fastlogistic: error: cannot print the output: {error.strerror}", file=sys.stderr)
        return 1


def _run(argv: list[str] | None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        output = _compile() if options.command == "compile" else _report(options)
    except (ValueError, OSError, ImportError, RuntimeError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        print("fastlogistic: interrupted", file=sys.stderr)
        return 130
    print(output)
    return 0


def _compile() -> str:
    folder, calls = cache.writable_folder(), usual_calls()
    for number, (name, call) in enumerate(calls.items(), 1):
        print(f"[{number}/{len(calls)}] {name}", file=sys.stderr, flush=True)
        call()
    return f"The compiled code is in {folder}"


def _report(options: argparse.Namespace) -> str:
    true = Logistic(*checks.loc_and_scale(options.loc, options.scale, "--"))
    n, kl_n = checks.whole("--n", options.n, 2), checks.whole("--kl-n", options.kl_n, 2)
    seed = settle(options.seed)
    if options.plot:
        _check_picture(options.plot)
    with event.install_listener("numba:compile", _CompileNotice()):
        report = _experiment(true, n, kl_n, seed)
        if options.plot:
            plot.experiment(true, n, seed=seed).savefig(options.plot, dpi=120)
    return json.dumps(report) if options.json else _as_text(report)


def _check_picture(path: Path) -> None:
    if path.suffix[1:].lower() not in plot.file_types():
        raise ValueError(f"--plot must name a picture such as a .png, .svg or .pdf, but got {path}")
    try:
        is_new = not regular_file(path).exists()
        path.open("ab").close()
    except OSError as error:
        raise ValueError(f"--plot: {error}") from None
    if is_new:
        path.resolve().unlink()


def _experiment(true: Logistic, n: int, kl_n: int, seed: int) -> dict[str, Any]:
    # Short runs first, so that compiling and loading do not count as drawing.
    kl_monte_carlo(true, sample_fit(min(n, 1 << 17), true.loc, true.scale, seed=seed), 1 << 17)
    started = time.perf_counter()
    with _progress_line("fitting"):
        fitted = sample_fit(n, true.loc, true.scale, seed=seed)
    with _progress_line("estimating the KL"):
        estimate = kl_monte_carlo(true, fitted, kl_n, seed=seed, stream=1)
    seconds = time.perf_counter() - started
    few = min(kl_n, _MOST_STRATIFIED)
    stratified = kl_monte_carlo(true, fitted, few, method="stratified", seed=seed, stream=2)
    return {
        "seed": seed,
        "true": {"loc": true.loc, "scale": true.scale},
        "fit": {
            name: getattr(fitted, name) for name in ("loc", "loc_se", "scale", "scale_se", "n")
        },
        "kl_monte_carlo": asdict(estimate),
        "kl_stratified": asdict(stratified),
        "kl": float(kl(true, fitted)),
        "seconds": seconds,
        "draws_per_second": (n + kl_n) / seconds,
    }


def _as_text(report: dict[str, Any]) -> str:
    true, fitted = report["true"], report["fit"]
    estimate = "{value:.4e}  (standard error {se:.2e}, {n:,} draws)".format_map
    columns = {
        "": list(true),
        "true": [f"{value:.12g}" for value in true.values()],
        "fitted": [f"{fitted[name]:.12g}" for name in true],
        "standard error": [f"{fitted[name + '_se']:.3g}" for name in true],
    }
    return (
        f"Method of moments on {fitted['n']:,} draws, seed {report['seed']}\n\n"
        f"{aligned_columns(columns)}\n\n"
        f"KL(true || fitted)\n"
        f"  Monte Carlo  {estimate(report['kl_monte_carlo'])}\n"
        f"  stratified   {estimate(report['kl_stratified'])}\n"
        f"  quadrature   {report['kl']:.4e}\n\n"
        f"Throughput: {report['draws_per_second'] / 1e6:,.0f} million draws a second "
        f"({report['seconds']:.3g} s)"
    )


class _CompileNotice(event.Listener):
    _said = False

    def on_start(self, _: Any) -> None:
        if not self._said:
            print("Compiling kernels; later runs load them from a cache.", file=sys.stderr)
        self._said = True

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def _progress_line(label: str) -> Iterator[None]:
    """Show the share done on a terminal, once a step has run for half a second."""
    next_update, line = time.monotonic() + 0.5, ""

    def show(share: float) -> None:
        nonlocal next_update, line
        if time.monotonic() > next_update:
            next_update, line = time.monotonic() + 0.1, f"{label}: {share:4.0%}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    token = progress.listener.set(show if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.listener.reset(token)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
