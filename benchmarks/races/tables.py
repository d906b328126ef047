"""Reading and encoding a table of mixed columns, against pandas."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import beltrami as bt
from benchmarks.race import Contestant, Goal, Race, speedup

# The number of values in each column of categories.
_LEVELS = (2, 2, 2, 3, 3, 4, 5, 6, 8, 12)


def _customers(scale):
    """A CSV of an id, a date, ten categories and eight numbers, of which three have gaps."""
    n, rng = max(1000, round(1_000_000 * scale)), np.random.default_rng(0)
    columns = {
        "customer": np.char.add("C", np.arange(10**6, 10**6 + n).astype(str)),
        "joined": np.datetime64("2020-01-01") + rng.integers(0, 1500, n),
        "age": rng.integers(18, 90, n),
        "visits": rng.poisson(4, n),
    }
    for j in range(6):
        values = (rng.lognormal(4, 1, n) if j < 2 else rng.normal(50 * j, j, n)).round(2)
        columns[f"measure_{j}"] = pa.array(values, mask=rng.random(n) < 0.02 * (j % 2))
    for j, count in enumerate(_LEVELS):
        words = ["no", "yes"] if count == 2 else [f"option {c}" for c in "abcdefghijkl"[:count]]
        columns[f"answer_{j}"] = pa.array(words).take(rng.integers(0, count, n))
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name) / "customers.csv"
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return folder, path


def _pandas(saved):
    """It is told which columns are no features, and neither scales nor fills."""
    return pd.get_dummies(pd.read_csv(saved[1]).drop(columns=["customer", "joined"]))


RACES = [
    Race(
        "mixed-csv",
        "Reading and encoding a CSV of a million rows and 20 mixed columns",
        _customers,
        [
            Contestant("beltrami", lambda saved: bt.read_features(saved[1]).X),
            Contestant("pandas", _pandas, peer=True),
        ],
        lambda _, features: {"features": features.shape[1]},
        lambda results: [
            Goal("time over pandas'", 1 / speedup(results, "beltrami", "pandas"), at_most=1.5)
        ],
    )
]
