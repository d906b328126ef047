import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import beltrami as bt
from beltrami.report.page import render


def week(seed, n=300, warmer=0.0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "heat": random.normal(20 + warmer, 1, n).round(2),
            "load": random.normal(500, 90, n).round(1),
            "line": random.choice(["north", "south"], n),
        }
    )


def change(result):
    [finding] = [one for one in result.report.findings if one.topic == "Change"]
    return f"{finding.headline} {finding.detail}"


def test_new_and_old_rows_share_a_map_and_the_column_that_moved_is_named(tmp_path):
    old, new = week(0), week(1, 200, warmer=5)
    old[["line", "load", "heat"]].to_csv(tmp_path / "old.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    result = bt.explore(tmp_path / "new.csv", against=tmp_path / "old.csv", methods="pca")
    table = result.table
    assert table["batch"].tolist() == ["new"] * 200 + ["old"] * 300
    np.testing.assert_allclose(table["heat"], np.r_[new["heat"], old["heat"]])
    assert table["novelty"].notna().tolist() == [True] * 200 + [False] * 300
    assert "differs from old.csv" in change(result)
    medians = f"from {old['heat'].median():.3g} to {new['heat'].median():.3g}"
    assert f"is “heat” ({medians})." in change(result)
    assert (result.report.colour, result.report.is_old.sum()) == ("batch", 300)
    assert 'id="change"' in render(result.report)


def test_a_batch_from_the_same_source_is_said_to_be_alike():
    assert "is like the old rows" in change(bt.explore(week(1), against=week(0), methods="pca"))
    assert 'id="change"' not in render(bt.explore(week(1), methods="pca").report)


def test_a_change_in_a_category_is_given_as_shares():
    result = bt.explore(week(1).assign(line="north"), against=week(0), methods="pca")
    assert "“line” (from " in change(result)


def test_a_change_that_the_medians_do_not_show_is_given_as_shares():
    old, new = week(0), week(1)
    old["light"], new["light"] = (
        np.arange(lit, lit - 300, -1).clip(0) * 400 / lit for lit in (30, 120)
    )
    new["heat"] = 20 + 6 * (new["heat"] - 20)
    result = bt.explore(new, against=old, methods="pca", columns=["heat", "load", "light"])
    heat, light = result.report.sections["change"].values["moved"]
    assert (light.old, light.new) == ("10% above 0", "40% above 0")
    assert heat.shift == pytest.approx(ks_2samp(old["heat"], new["heat"]).statistic)
    assert "% above" in heat.old


@pytest.mark.parametrize("blank", [150, 300])
def test_a_column_that_went_blank_is_given_by_its_share_of_gaps(blank):
    new = week(1)
    new.loc[: blank - 1, "load"] = np.nan
    result = bt.explore(new, against=week(0), methods="pca")
    assert f"“load” (from 0% empty to {blank / 300:.0%} empty)" in change(result)


@pytest.mark.parametrize("kind", ["text", "vector"])
def test_a_column_without_figures_is_named_without_any(kind):
    random = np.random.default_rng(0)

    def batch(topic):
        words = random.choice([f"w{chr(97 + topic + j)}rd" for j in range(12)], (150, 9))
        cells = map(" ".join, words) if kind == "text" else random.normal(topic, 1, (150, 20))
        return pd.DataFrame({kind: list(cells)})

    result = bt.explore(batch(4), against=batch(0), methods="pca")
    [moved] = result.report.sections["change"].values["moved"]
    assert (moved.name, moved.old, moved.new) == (kind, "", "")


def test_arrays_are_compared_too_and_a_total_stays_out_of_the_map():
    old, new = np.random.default_rng(0).normal(size=(2, 200, 4))
    medians = f"from {np.median(old[:, 2]) + 5:.3g} to {np.median(new[:, 2]) + 7:.3g}"
    result = bt.explore(np.add(new, [5, 5, 7, 5]), against=old + 5, methods="pca")
    assert f"“column 2” ({medians})" in change(result)
    new = week(1)
    new.loc[300] = new["heat"].sum(), new["load"].sum(), "Total"
    table = bt.explore(new, against=week(0), methods="pca").table
    assert np.flatnonzero(table["dim_1"].isna()).tolist() == [300]


def test_rows_of_another_kind_are_refused():
    with pytest.raises(ValueError, match=r"lacks 1 column.*'load'"):
        bt.explore(week(1).drop(columns="load"), against=week(0))
    line = np.arange(20.0)
    distances = np.abs(line[:, None] - line)
    with pytest.raises(ValueError, match="needs measurements"):
        bt.explore(distances, against=distances, metric="precomputed")
