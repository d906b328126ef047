import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import beltrami as bt
from tests.diagnostics.shapes import blob, penguins


@pytest.mark.parametrize("seed", range(4))
def test_auc_and_medians_equal_their_definitions_with_ties_gaps_and_unlabelled_rows(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(-1, 4, 90 + seed)
    X = (rng.normal(size=(len(groups), 5)) + groups[:, None] / 3) * [1, 1, 3, 100, 0]
    X = np.where(rng.random(X.shape) < 0.1, np.nan, X.round())
    table = bt.explain(X, groups)
    assert list(table.columns) == ["group", "column", "auc", "median_in", "median_out"]
    assert len(table) == 4 * 5
    for group, column, *measured in table.itertuples(index=False):
        known = ~np.isnan(X[:, column])
        values, inside = X[known, column], groups[known] == group
        medians = np.median(values[inside]), np.median(values[~inside])
        assert measured == pytest.approx([roc_auc_score(inside, values), *medians])
    for _, part in table.groupby("group"):
        assert (part["auc"] - 0.5).abs().is_monotonic_decreasing


def test_a_sample_keeps_small_groups_and_the_weight_of_large_ones():
    groups = np.repeat([0, 1, 2], [30_000, 3000, 12])
    X = blob(len(groups), 2) + groups[:, None] * [2, 0]
    whole, sampled = (bt.explain(X, groups, n_columns=1, n_samples=n) for n in (None, 2000))
    np.testing.assert_allclose(sampled["auc"], whole["auc"], atol=0.02)
    np.testing.assert_allclose(sampled["median_out"], whole["median_out"], atol=0.15)
    assert sampled["median_in"][2] == np.median(X[-12:, 0])


def test_every_kind_of_input_gives_the_same_table():
    X, groups = np.maximum(blob(60, 3).round(), 0), np.arange(60) % 3
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    for rows in sp.csr_array(X), X.astype(np.uint8), X.tolist(), bt.find_neighbors(X):
        pd.testing.assert_frame_equal(bt.explain(rows, groups), bt.explain(X, groups))
    for rows in pl.from_pandas(frame), bt.find_neighbors(frame):
        pd.testing.assert_frame_equal(bt.explain(rows, groups), bt.explain(frame, groups))


def test_carried_columns_are_named_only_where_they_coincide_with_a_group():
    groups = np.repeat(["a", "b", "c"], [40, 30, 30])
    carried = {
        "batch": ["x"] * 38 + ["y", "z"] * 31,
        "year": np.repeat([2007, 2008, 2009], [40, 30, 30]),
        "hour": np.where(groups == "c", 20, 5) + blob(100, 1)[:, 0],
        "site": ["here"] * 100,
        "note": [""] * 40 + [None] * 30 + [f"n{i}" for i in range(30)],
    }
    table = bt.explain(blob(100, 2), groups, carried=carried)
    found = table[table["carried"]]
    assert set(zip(found["group"], found["column"], found["value"], strict=True)) == {
        ("a", "batch", "x"),
        ("a", "year", 2007),
        ("b", "year", 2008),
        ("c", "year", 2009),
        ("c", "hour", None),
    }
    batch = found[found["column"] == "batch"].iloc[0]
    assert (batch["auc"], batch["median_in"], batch["median_out"]) == (0.975, 0.95, 0)


def test_gentoo_penguins_have_long_flippers():
    birds = penguins()
    table = bt.explain(birds.drop(columns="species"), birds["species"])
    first = table[table["group"] == "Gentoo"].iloc[0]
    assert (first["column"], first["median_in"]) == ("flipper_length_mm", 216)


def test_bad_groups_and_changed_rows_are_refused():
    X = blob(20, 2)
    with pytest.raises(ValueError, match="at least two groups"):
        bt.explain(X, ["a"] * 20)
    with pytest.raises(ValueError, match="20 rows but 2 labels"):
        bt.explain(X, [0, 1])
    with pytest.raises(ValueError, match="carried has 2"):
        bt.explain(X, X[:, 0] > 0, carried={"batch": ["x", "y"]})
    with pytest.raises(ValueError, match="Pass the rows themselves"):
        bt.explain(bt.find_neighbors(X, metric="cosine"), X[:, 0] > 0)
