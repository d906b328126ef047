import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.stats import fisher_exact

import beltrami as bt
from beltrami.cli import main
from beltrami.diagnostics.rows.drift import _CUTS, _compare
from tests.data import shared_file
from tests.diagnostics.shapes import blob


def mixed(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    return np.column_stack(
        [x, x + rng.normal(size=n), rng.lognormal(size=n), rng.poisson(1, n), rng.random(n) < 0.03]
    )


def test_a_flag_is_judged_by_fishers_exact_test():
    old, new = np.arange(200) < 10, np.arange(50) < 12
    p_values, shifts = _compare(old[:, None] * 1.0, new[:, None] * 1.0)
    exact = fisher_exact([[12, 38], [10, 190]], "greater").pvalue
    assert (p_values[0], shifts[0]) == pytest.approx((2 * len(_CUTS) * exact, 12 / 50 - 10 / 200))


@pytest.mark.parametrize("size", [1, 20, 300])
def test_at_most_one_honest_batch_in_twenty_has_drifted(size):
    found = [bt.drift(mixed(200, seed), mixed(size, 100 + seed)) for seed in range(60)]
    assert np.mean([one.drifted for one in found]) <= 0.05


def test_the_columns_that_moved_are_named_in_order():
    result = bt.drift(mixed(1000, 0), mixed(300, 1) + np.array([0, 0, 3, -1, 0]))
    assert (result.drifted, result.columns) == (True, [2, 3])
    assert result.shifts[0] > 0 > result.shifts[1]


@pytest.mark.parametrize(("before", "after"), [(0, 0.2), (0.05, 0.3), (0.3, 0), (0.2, 0.2)])
def test_a_change_in_the_share_of_gaps_is_drift(before, after, tmp_path):
    def table(n, share, seed):
        frame = pd.DataFrame(blob(n, 3, seed) * [1, 50, 900], columns=[*"abc"])
        return frame.assign(b=frame["b"].where(np.arange(n) % 100 >= 100 * share))

    bt.embed(table(600, before, 0), method="pca", save_model=tmp_path / "m.bt")
    for old in table(600, before, 0), bt.load(tmp_path / "m.bt"):
        result = bt.drift(old, table(200, after, 1))
        assert (result.drifted, result.columns) == (before != after, ["b"] * (before != after))
        assert result.shifts == pytest.approx([after - before] * (before != after), abs=0.01)


def test_a_slight_shift_of_many_columns_is_drift():
    old, new = blob(600, 300), blob(200, 300, 1)
    assert not bt.drift(old, new).drifted
    shifted = bt.drift(old, new + 0.09 * (-1) ** np.arange(300))
    assert shifted.drifted
    assert len(shifted.columns) < 3


def test_a_broken_relation_is_drift_though_no_column_moved():
    old = blob(1000, 1) + 0.2 * blob(1000, 3, 1)
    result = bt.drift(old, np.random.default_rng(0).permuted(old[:200], axis=0))
    assert (result.drifted, result.columns) == (True, [])


def test_every_kind_of_old_rows_finds_the_same_new_ones():
    old, new = blob(400, 4), blob(100, 4, 1)
    new[:20] += 6
    results = [
        bt.drift(old, new),
        bt.drift(sp.csr_array(old), sp.csr_array(new)),
        bt.drift(bt.find_neighbors(old), new),
        bt.drift(bt.SpectralEmbedding().fit(old), new),
        bt.drift(pd.DataFrame(old, columns=[*"abcd"]), pd.DataFrame(new, columns=[*"abcd"])),
        bt.drift(cdist(old, old), cdist(new, old), metric="precomputed"),
    ]
    for result in results:
        assert result.drifted
        assert sorted(result.novel[:20]) == list(range(20))


def test_with_only_some_distances_the_count_of_novel_rows_decides():
    old, honest = blob(400, 2), blob(100, 2, 1)
    listed = bt.find_neighbors(old)
    listed = bt.Neighbors.from_arrays(listed.indices, listed.distances)
    assert not bt.drift(listed, cdist(honest, old)).drifted
    assert bt.drift(listed, cdist(honest + 4, old)).drifted


def test_the_old_rows_themselves_have_not_drifted():
    assert not bt.drift(mixed(500, 0), mixed(500, 0)).drifted


def test_wide_sparse_rows():
    old, new = (sp.random_array((200, 20_000), density=0.002, rng=seed).tolil() for seed in (0, 1))
    assert not bt.drift(old.tocsr(), new.tocsr(), metric="cosine").drifted
    new[:80, 12_345] = 1
    assert bt.drift(old.tocsr(), new.tocsr(), metric="cosine").columns == [12_345]


def orders(n, seed, by_card=0.5):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"weight": rng.normal(70, 9, n), "price": rng.lognormal(5, 1, n)})
    frame["paid"] = np.where(rng.random(n) < by_card, "card", "cash")
    frame.loc[rng.random(n) < 0.1, "weight"] = np.nan
    return frame


def test_tables_are_matched_by_name_and_a_category_is_one_column():
    assert not bt.drift(orders(500, 0), orders(200, 1).iloc[:, ::-1]).drifted
    assert bt.drift(orders(500, 0), orders(200, 1, by_card=0.9)).columns == ["paid"]
    assert not bt.drift(orders(500, 0), orders(200, 1, by_card=0.9), ignore="paid").drifted


def test_a_saved_table_model_and_the_line_of_transform(tmp_path, capsys):
    model, batch = tmp_path / "m.bt", tmp_path / "new.csv"
    bt.embed(orders(300, 0), method="eigenmaps", save_model=model)
    orders(100, 1).eval("weight = weight + 15").to_csv(batch, index=False)
    result = bt.drift(bt.load(model), batch)
    assert result.columns == ["weight"]
    np.testing.assert_allclose(result.score, bt.load(model).novelty(batch))
    main(["transform", str(model), str(batch), "-o", str(tmp_path / "placed.csv")])
    assert "(p < 0.001), most in 'weight'." in " ".join("".join(capsys.readouterr()).split())


def test_a_model_without_rows_goes_by_the_count_of_novel_ones():
    model = bt.LinearMap(keep_rows=False).fit(blob(500, 3))
    assert not bt.drift(model, blob(200, 3, 1)).drifted
    assert bt.drift(model, 2 * blob(200, 3, 1)).drifted


@pytest.mark.parametrize("method", ["pca", "lda"])
def test_a_model_of_few_rows_does_not_fail_large_honest_batches(method):
    models = [bt.LinearMap(method=method).fit(blob(40, 8, s), np.arange(40) % 3) for s in range(60)]
    assert np.mean([bt.drift(model, blob(2000, 8, 99)).drifted for model in models]) <= 0.05
    assert all(bt.drift(model, 3 * blob(100, 8, 99)).drifted for model in models)


def cells(n, seed, second_type=0.2):
    """Raw counts of 300 genes in two types of cell, at uneven depths."""
    types, rng = np.random.default_rng(0), np.random.default_rng(seed)
    rates = types.lognormal(-1, 1.5, 300) * types.lognormal(0, 0.5, (2, 300))
    rates = rates[(rng.random(n) < second_type).astype(int)] * rng.lognormal(0, 0.4, (n, 1))
    return pd.DataFrame(rng.poisson(rates)).add_prefix("gene")


def test_more_of_one_type_of_cell_is_drift(tmp_path):
    bt.embed(cells(500, 1), method="eigenmaps", save_model=tmp_path / "m.bt")
    for old in cells(500, 1), bt.load(tmp_path / "m.bt"):
        assert not any(bt.drift(old, cells(size, size)).drifted for size in (3, 100, 1000))
        assert bt.drift(old, cells(200, 2, second_type=0.5)).drifted


def test_an_offices_later_readings_have_drifted():
    result = bt.drift(shared_file("occupancy.txt"), shared_file("occupancy-later.txt"))
    assert result.drifted
    assert "Humidity" in result.columns


def test_a_week_of_news_with_a_quarter_of_a_new_topic():
    news = pd.read_parquet(shared_file("news.parquet")).sample(frac=1, random_state=0)
    X, sports = np.stack(news["vector"]), (news["label"] == "Sports").to_numpy()
    old, week = bt.find_neighbors(X[~sports][200:]), X[~sports][:200]
    assert not bt.drift(old, week).drifted
    assert bt.drift(old, np.vstack([week[:150], X[sports][:50]])).drifted


def remarks(n, seed, first_word=0):
    """Texts of twelve words each, drawn by Zipf's law from 300."""
    chances = 1 / np.arange(1, 301)
    words = np.random.default_rng(seed).choice(300, (n, 12), p=chances / chances.sum())
    return pd.DataFrame({"remark": [" ".join(f"w{first_word + j}" for j in row) for row in words]})


def test_a_new_topic_in_free_text_shows_in_its_words():
    old = remarks(400, 0)
    assert not any(bt.drift(old, remarks(size, size)).drifted for size in (5, 100, 1000))
    result = bt.drift(old, pd.concat([remarks(75, 1), remarks(25, 2, first_word=280)]))
    assert (result.drifted, result.columns) == (True, ["remark"])


def test_a_change_of_precision_is_not_drift():
    old, new = np.random.default_rng(0).integers(1, [4, 4, 2], (2, 1000, 3)) / 10
    assert not bt.drift(old.astype(np.float32), new).drifted
    assert not bt.drift(old, new.astype(np.float32)).drifted
