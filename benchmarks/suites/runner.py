"""What the suites share: where their data lies, and the table of scores."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

#: A data set's name, its rows, and the truth about them.
Sets = Iterator[tuple[str, Any, Any]]


@dataclass(frozen=True)
class Suite:
    """``score(X, truth, method)`` gives a set's measures by name, for one of ``methods``.

    The first method is ours. ``goals`` holds the lowest and highest mean of each of its measures.
    """

    sets: Callable[[], Sets]
    score: Callable[[Any, Any, Any], dict[str, float]]
    methods: dict[str, Any]
    goals: dict[str, tuple[float, float]] = field(default_factory=dict)


def folder(name: str) -> Sets:
    """``X`` and ``y`` of each .npz file in this folder of the one that BELTRAMI_SUITES names."""
    paths = sorted((Path(os.environ.get("BELTRAMI_SUITES", "")) / name).glob("*.npz"))
    if not paths:
        raise SystemExit(f"Set BELTRAMI_SUITES to a folder that has {name}/*.npz.")
    for path in paths:
        with np.load(path) as arrays:
            yield path.stem, np.ascontiguousarray(arrays["X"], float), arrays["y"]


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def scores(suite: Suite, methods: list[str]) -> pd.DataFrame:
    """A row for each set, and a column for each method and measure."""
    rows = {}
    for name, X, truth in suite.sets():
        with warnings.catch_warnings(action="ignore"):
            rows[name] = {
                (method, measure): value
                for method in methods
                for measure, value in suite.score(X, truth, suite.methods[method]).items()
            }
    return pd.DataFrame(rows).T
