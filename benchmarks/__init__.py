"""Timings against peers. `python -m benchmarks` runs them and prints the ratios."""
