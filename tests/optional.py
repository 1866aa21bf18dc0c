import pytest


def polars():
    """Some platforms lack it."""
    return pytest.importorskip("polars")
