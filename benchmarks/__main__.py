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

ROOT = Path(__file__).parents[1]
PAGE, CHART = ROOT / "docs/benchmark-results.md", ROOT / "docs/speed.png"
LIBRARIES = "numba numpy scipy scikit-learn statsmodels glum firthmodels jax torch mkl_random dask"
TITLES = {
    "core": "Sampling and pointwise functions",
    "threads": "All threads against one",
    "start-up": "Start-up with a warm cache",
    "fits": "Fits of loc and scale",
    "regression": "Regression",
    "studies": "Studies",
    "cluster": "Cluster",
    "float32": "float32 against float64",
    "scaling": "Ten times the input",
    "survey": "Survey of sizes, dtypes and layouts",
}


def measure(selection):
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
        failed = subprocess.run(command, cwd=ROOT, env=environment, stdout=sys.stderr).returncode
        report = json.loads(output.read_text())
    rows = [benchmark["extra_info"] for benchmark in report["benchmarks"]]
    for row in rows:
        row["peer"] = min(row["peers"], key=row["peers"].get)
        row["ratio"] = row["peers"][row["peer"]] / row["ours"]
    return rows, report["machine_info"], failed


def duration(seconds):
    unit, factor = next((u for u in (("s", 1), ("ms", 1e3)) if seconds * u[1] >= 1), ("µs", 1e6))
    return f"{seconds * factor:.3g} {unit}"


def line(row):
    ratio = f"{row['ratio']:.3g}x" if row["ratio"] < 999 else f"{row['ratio']:.0f}x"
    if row["ratio"] < (row["must"] or 1):
        ratio = f"**{ratio}**"
    targets = [f"{row[name]:.3g}x" if row[name] else "" for name in ("must", "aim")]
    peak = f"{row['peak_bytes'] / 1e6:.2f}" if "peak_bytes" in row else ""
    cells = [
        row["name"],
        duration(row["ours"]),
        row["peer"],
        duration(row["peers"][row["peer"]]),
        ratio,
    ]
    return f"| {' | '.join([*cells, *targets, peak])} |"


def page(rows, machine):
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
        "A ratio in bold is under its floor, or under 1 where there is none.",
        "",
        f"{cpu.get('brand_raw')} (family {cpu.get('family')}, "
        f"{'AVX-512' if 'avx512f' in cpu.get('flags', ()) else 'no AVX-512'}), "
        f"{numba.config.NUMBA_NUM_THREADS} threads, "
        f"Python {machine['python_version']}, {', '.join(versions)}.",
    ]
    for group, title in TITLES.items():
        if chosen := [row for row in rows if row["group"] == group]:
            header = "| Case | Ours | Fastest peer | Its time | Ratio | Floor | Aim | Our peak MB |"
            lines += ["", f"## {title}", "", header, "|---" * 8 + "|", *map(line, chosen)]
    return "\n".join(lines) + "\n"


def chart(rows):
    from matplotlib.figure import Figure

    shown = sorted((row for row in rows if row["aim"]), key=lambda row: row["ratio"])
    figure = Figure(figsize=(9, 1 + 0.27 * len(shown)), layout="constrained")
    ax = figure.subplots()
    labels = [
        f"{'regress ' * (r['group'] == 'regression')}{r['name']}  vs {r['peer']}" for r in shown
    ]
    bars = ax.barh(labels, [row["ratio"] - 1 for row in shown], left=1)
    ax.bar_label(bars, [f" {r['ratio']:.{int(r['ratio'] < 10)}f}x" for r in shown])
    ax.set(
        xscale="log",
        xlim=(min(1, shown[0]["ratio"] / 2), 2.5 * shown[-1]["ratio"]),
        xlabel="times as fast as the fastest peer",
    )
    ax.margins(y=0.01)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(CHART, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="choose cases, as pytest's -k does")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    rows, machine, failed = measure(arguments.k)
    print(text := page(rows, machine))
    if arguments.write:
        PAGE.write_text(text)
        chart(rows)
    sys.exit(failed)
