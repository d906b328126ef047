"""Standardised tables, whose classes are seldom clusters: scored like ``shapes``."""

from benchmarks.suites.runner import Suite, folder, standardized
from benchmarks.suites.shapes import METHODS, agreement

SUITE = Suite(
    lambda: folder("tables"),
    lambda X, y, method: agreement(standardized(X), [y.astype(int) + 1], method),
    METHODS,
    {"given": (0.29, 1), "automatic": (0.22, 1)},
)
