"""Estimates for gaps: near the truth, spread like the data, and the same in any batch."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import beltrami as bt
from beltrami.tables.read import read_table


def with_gaps(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def test_an_estimate_follows_a_curved_relation():
    rng = np.random.default_rng(0)
    u = rng.uniform(-3, 3, 2000)
    v = 100 * u**2 + rng.normal(0, 5, 2000)
    absent = rng.random(2000) < 0.2
    prepared = bt.read_features(pd.DataFrame({"u": u, "v": np.where(absent, np.nan, v)}))
    np.testing.assert_array_equal(prepared.gaps, np.c_[np.zeros(2000, bool), absent])
    error = prepared.original()[absent, 1] - v[absent]
    assert np.median(np.abs(error)) < 0.05 * v.std()


@pytest.mark.parametrize("seed", range(3))
def test_estimates_are_spread_like_the_values_and_so_make_no_line(seed):
    values = np.random.default_rng(seed).normal([0, 500], [1, 40], (2000, 2))
    prepared = bt.read_features(with_gaps(pd.DataFrame(values, columns=["u", "v"]), 0.2, seed + 9))
    for column, gaps in zip(prepared.X.T, prepared.gaps.T, strict=True):
        assert ks_2samp(column[gaps], column[~gaps]).pvalue > 0.001
        assert len(np.unique(column[gaps])) == gaps.sum()


def test_rows_that_only_a_gap_makes_equal_are_not_piled_up():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"stars": rng.integers(1, 6, 1000), "spend": rng.normal(90, 20, 1000)})
    frame.loc[:299, "spend"] = np.nan
    spend = bt.read_features(frame).X[:, 1]
    assert ks_2samp(spend[:300], spend[300:]).pvalue > 0.001
    assert np.unique(spend, return_counts=True)[1].max() <= 3


def test_ratings_and_categories_get_values_that_they_can_have():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 3, 600)
    frame = pd.DataFrame(
        {
            "weight": 20 * group + rng.normal(size=600),
            "stars": np.clip(2 * group + rng.integers(0, 3, 600), 1, 5),
            "breed": np.array(["pug", "collie", "mastiff"])[group],
        }
    )
    gappy = with_gaps(frame, 0.15).assign(weight=frame["weight"])
    prepared = bt.read_features(gappy, categories="use")
    filled = pd.DataFrame(prepared.original(), columns=prepared.original_names)
    assert set(filled["stars"]) == {1, 2, 3, 4, 5}
    assert set(filled["breed: pug"]) == {0, 1}
    absent = gappy["breed"].isna()
    assert np.mean((filled["breed: pug"] == (group == 0))[absent]) > 0.95
    np.testing.assert_array_equal(prepared.gaps[:, 2], absent)


FRAME = with_gaps(
    pd.DataFrame(np.random.default_rng(1).normal([0, 9, 900], [1, 5, 90], (400, 3))), 0.1
)


def test_a_row_gets_the_same_estimate_in_any_batch_and_unit():
    prepared = bt.read_features(FRAME)
    again = prepared.schema.apply(read_table(FRAME.iloc[prepared.rows[::-7]]))
    np.testing.assert_array_equal(again.X, prepared.X[::-7])
    np.testing.assert_allclose(bt.read_features(FRAME * [1, 1000, 0.01]).X, prepared.X, atol=1e-6)


def test_a_linear_model_repeats_its_estimates_without_holding_rows(tmp_path):
    fitted = bt.embed(FRAME, method="pca", save_model=tmp_path / "m.bt")
    again = bt.load(tmp_path / "m.bt").transform(FRAME)
    np.testing.assert_allclose(again, fitted[["dim_1", "dim_2"]], atol=1e-9)
    with zipfile.ZipFile(tmp_path / "m.bt") as archive:
        arrays = [np.load(archive.open(name)) for name in archive.namelist()[1:]]
    stored = np.concatenate([array.ravel() for array in arrays])
    assert not np.isin(bt.read_features(FRAME).X, stored).any()


def test_a_mostly_empty_column_is_carried_unless_most_are():
    rare = np.where(np.arange(400) % 4, np.nan, np.arange(400) ** 0.5)
    assert bt.read_features(FRAME.assign(rare=rare)).carried == ["rare"]
    assert bt.read_features(with_gaps(FRAME, 0.6, 5)).carried == []


def test_equal_rows_with_a_gap_get_equal_results_in_any_batch(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"stars": rng.integers(1, 6, 400), "spend": rng.normal(90, 20, 400)})
    frame.loc[:119, "spend"] = np.nan
    placed = bt.embed(frame, method="pca", save_model=tmp_path / "map.bt")[["dim_1", "dim_2"]]
    assert len(placed[:120].drop_duplicates()) == 5
    model = bt.load(tmp_path / "map.bt")
    for rows in slice(None), slice(None, None, -1), slice(100, 101):
        np.testing.assert_allclose(model.transform(frame[rows]), placed[rows], atol=1e-6)
    found = bt.cluster(frame, clusters=3, save_model=tmp_path / "clusters.bt")["cluster"]
    assert bt.load(tmp_path / "clusters.bt").predict(frame[::-1]).tolist() == found[::-1].tolist()
