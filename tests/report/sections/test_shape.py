import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from benchmarks.suites.chance import findings, independent_table
from tests.diagnostics.shapes import blob, sphere


def headline(table):
    found = bt.explore(table, methods="pca").report.findings
    return next(finding.headline for finding in found if finding.topic == "Shape")


@pytest.mark.parametrize("seed", range(12))
def test_a_table_of_independent_columns_has_no_finding(seed):
    assert not findings(independent_table(seed, most_rows=1500))["any"]


@pytest.mark.parametrize("seed", range(3))
def test_filled_gaps_make_no_loop(seed):
    X = blob(1000, 2, seed) * [1, 50]
    X[np.random.default_rng(seed + 10).random(X.shape) < 0.2] = np.nan
    assert not findings(pd.DataFrame(X, columns=["a", "b"]))["loops"]


def test_a_ring_in_two_columns_with_gaps_is_found_and_named():
    table = pd.DataFrame(blob(800, 5) * [1, 10, 100, 1, 1], columns=[*"abcuv"])
    table[["u", "v"]] = sphere(800, 1, 1) + 0.05 * table[["u", "v"]]
    table.loc[:99, "u"] = np.nan
    assert headline(table).endswith("with 1 loop in “u” and “v”.")


def test_pieces_that_one_column_makes_are_said_to_be_that_column():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform([20, 5000], [25, 6000], (400, 2)), columns=["dose", "level"])
    table["dose"] += 50 * (np.arange(400) % 2)
    assert headline(table) == "The data is split only by the values of “dose”."
    table["level"] += 9000 * (np.arange(400) % 2)
    assert headline(table) == "The data is in 2 pieces."
