"""Checks, conversions and other helpers that compile nothing."""
