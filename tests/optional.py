import pytest


def polars():
    """It has no wheel for free-threaded Python."""
    return pytest.importorskip("polars")
