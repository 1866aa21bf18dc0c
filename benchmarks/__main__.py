"""Run the benchmarks and print each ratio. With --write, also remake the docs' table and chart."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numba
import numpy as np

ROOT = Path(__file__).parents[1]
PAGE, CHART = ROOT / "docs/benchmark-results.md", ROOT / "docs/speed.png"
LIBRARIES = (
    "numba numpy scipy scikit-learn scikit-learn-intelex statsmodels glum firthmodels jax torch "
    "mkl_random randompack dask"
)
TITLES = {
    "distribution": "Draws and pointwise functions",
    "fits": "Fits of loc and scale",
    "regression": "Regression",
    "studies": "Studies",
    "survey": "Survey of sizes, dtypes and layouts",
}
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2,+aes"}


def measure(selection, **variables):
    # These settings hold the peers' BLAS back.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "timings.json")
        options = [
            "-q",
            "--disable-warnings",
            "--benchmark-quiet",
            f"--benchmark-json={output}",
            "-k",
            selection,
        ]
        command = [sys.executable, "-m", "pytest", "benchmarks", *options]
        failed = subprocess.run(
            command, cwd=ROOT, env=environment | variables, stdout=sys.stderr
        ).returncode
        report = json.loads(output.read_text())
    rows = [benchmark["extra_info"] for benchmark in report["benchmarks"]]
    for row in rows:
        row["usual"], row["fastest"] = row["peers"][0], min(row["peers"], key=lambda peer: peer[1])
    return rows, report["machine_info"], failed


def duration(seconds):
    unit, factor = next((u for u in (("s", 1), ("ms", 1e3)) if seconds * u[1] >= 1), ("µs", 1e6))
    return f"{seconds * factor:.3g} {unit}"


def ratio(row, peer):
    return row[peer][1] / row["ours"]


def times(value):
    return f"{float(f'{value:.3g}'):,g}x"


def line(row, in_avx2):
    if row["group"] == "overheads":
        shares = [times(1 / ratio(own, "usual")) if own else "" for own in (row, in_avx2)]
        return table_row(row["name"], duration(row["ours"]), row["usual"][0], *shares)

    def shown(own, peer):
        value = own and ratio(own, peer)
        return "" if not own else f"**{times(value)}**" if value < 1 else times(value)

    peers = [cell for peer in ("usual", "fastest") for cell in (row[peer][0], shown(row, peer))]
    return table_row(row["name"], duration(row["ours"]), *peers, shown(in_avx2, "fastest"))


def table_row(*cells):
    return f"| {' | '.join(cells)} |"


def page(rows, avx2_rows, machine):
    installed = {d.name.lower().replace("-", "_"): d.version for d in metadata.distributions()}
    versions = [
        f"{name} {installed[key]}"
        for name in LIBRARIES.split()
        if (key := name.replace("-", "_")) in installed
    ]
    cpu = machine["cpu"]
    lines = [
        "# Benchmark results",
        "",
        "Made by `python -m benchmarks --write`; [benchmarks.md](benchmarks.md) gives the method.",
        "A ratio is the peer's time over ours, and a loss is in bold. The last column has our AVX2",
        "code against the fastest peer, which keeps its AVX-512 code.",
        "",
        f"{cpu.get('brand_raw')} (family {cpu.get('family')}, model {cpu.get('model')}, "
        f"{'AVX-512' if 'avx512f' in cpu.get('flags', ()) else 'no AVX-512'}), "
        f"{numba.config.NUMBA_NUM_THREADS} threads, "
        f"Python {machine['python_version']}, {', '.join(versions)}.",
    ]
    in_avx2 = {row["name"]: row for row in avx2_rows}
    races = "Case", "Ours", "Usually written", "Ratio", "Fastest peer", "Ratio", "AVX2"
    prices = "Case", "Its time", "As a multiple of", "Is", "AVX2"
    for group, title in (TITLES | {"overheads": "What our options cost"}).items():
        if chosen := [row for row in rows if row["group"] == group]:
            header = races if group in TITLES else prices
            lines += ["", f"## {title}", "", table_row(*header), "|---" * len(header) + "|"]
            lines += [line(row, in_avx2.get(row["name"])) for row in chosen]
    return "\n".join(lines) + "\n"


def chart(rows):
    from matplotlib.figure import Figure

    shown = [row for row in reversed(rows) if row["group"] not in ("survey", "overheads")]
    figure = Figure(figsize=(10, 1 + 0.36 * len(shown)), layout="constrained")
    ax = figure.subplots()
    for peer, shift, colour, label in (
        ("usual", 0.21, "#a9c5e0", "against what people usually write"),
        ("fastest", -0.21, "#1f5c99", "against the fastest peer"),
    ):
        ratios = np.array([ratio(row, peer) for row in shown])
        colours = [colour if value >= 1 else "#c0392b" for value in ratios]
        places = np.arange(len(shown)) + shift
        bars = ax.barh(places, ratios - 1, 0.4, left=1, color=colours, label=label)
        texts = [f" {times(ratio(row, peer))} {row[peer][0]} " for row in shown]
        ax.bar_label(bars, texts, fontsize=7)
    ax.set_yticks(range(len(shown)), [row["name"] for row in shown], fontsize=9)
    ax.set(xscale="log", xlim=(1e-3, 1e5), xlabel="times as fast; red is a loss")
    ax.axvline(1, color="black", linewidth=0.8)
    ax.margins(y=0.01)
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(CHART, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="choose cases, as pytest's -k does")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    rows, machine, failed = measure(arguments.k)
    avx2_rows = []
    if "avx512f" in machine["cpu"].get("flags", ()):
        avx2_rows, _, failed_too = measure(arguments.k, **AVX2)
        failed |= failed_too
    print(text := page(rows, avx2_rows, machine))
    if arguments.write:
        PAGE.write_text(text)
        chart(rows)
    sys.exit(failed)
