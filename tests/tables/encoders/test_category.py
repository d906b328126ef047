"""Categories as features: when they are used, how much they weigh, and new values."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import beltrami as bt
from beltrami.tables.read import read_table
from tests.data import shared_file

N = 300
rng = np.random.default_rng(0)
MEMBER = rng.random(N) < 0.4
SHOP = pd.DataFrame(
    {
        "spend": rng.normal(50, 10, N),
        "plan": rng.choice(["basic", "plus", "family"], N),
        "town": rng.choice([f"town {c}" for c in "abcdefghijkl"], N),
        "member": np.where(MEMBER, "yes", "no"),
    }
)


def test_each_column_has_a_variance_of_one_however_many_features_it_became():
    prepared = bt.read_features(SHOP.assign(member=["yes", "no"] * (N // 2)))
    assert prepared.source_names == list(SHOP)
    assert np.bincount(prepared.sources).tolist() == [1, 3, 12, 1]
    np.testing.assert_allclose(np.bincount(prepared.sources, prepared.X.var(axis=0)), 1)


@pytest.mark.parametrize(
    ("yes", "no"),
    [(1, 0), (True, False), ("Y", "N"), ("TRUE", "FALSE"), (1.0, 0.0), ("Ja", "Nein")],
)
@pytest.mark.parametrize("others", [["spend", "plan"], ["spend"]])
def test_every_way_to_write_a_flag_gives_the_same_features(yes, no, others):
    words = bt.read_features(SHOP[[*others, "member"]])
    other = bt.read_features(SHOP[others].assign(member=np.where(MEMBER, yes, no)))
    np.testing.assert_array_equal(other.X, words.X)
    assert other.roles == words.roles


def test_categories_are_features_only_where_they_outnumber_the_measurements():
    wider = SHOP.assign(age=rng.normal(40, 9, N), visits=rng.normal(5, 1, N))
    assert bt.read_features(wider).carried == ["plan", "town", "member"]
    assert bt.read_features(wider, categories="use").carried == []
    assert bt.read_features(wider, roles={"plan": "category"}).carried == ["town", "member"]
    assert bt.read_features(SHOP, categories="carry").feature_names == ["spend"]


def test_spellings_of_a_value_are_one_value():
    sloppy = SHOP.assign(
        plan=[[p, f" {p.title()} ", p.upper()][i % 3] for i, p in enumerate(SHOP.plan)]
    )
    np.testing.assert_array_equal(bt.read_features(sloppy).X, bt.read_features(SHOP).X)


def test_none_is_an_answer_and_a_blank_beside_one_word_is_a_no():
    frame = SHOP.assign(
        garage=rng.choice(["None", "single", "double"], N), pet=np.where(MEMBER, "x", "")
    )
    prepared = bt.read_features(frame)
    assert prepared.gaps is None
    assert "garage: None" in prepared.feature_names
    np.testing.assert_array_equal(prepared.X[:, -1] > 0, MEMBER)


def test_a_column_of_very_many_values_stays_narrow_and_tells_them_apart():
    users = np.arange(100_000).repeat(2)
    frame = pd.DataFrame({"who": np.char.add("u", users.astype(str)), "n": rng.random(len(users))})
    assert bt.read_features(frame, categories="use").carried == ["who"]
    X = bt.read_features(frame, columns="who").X
    assert X.shape[1] <= 64
    np.testing.assert_array_equal(X[::2], X[1::2])
    squared = pdist(X[:1000:2], "sqeuclidean")
    assert squared.min() > 0
    assert squared.mean() == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("method", ["pca", "isomap"])
def test_a_saved_model_treats_new_rows_alike_and_a_new_category_is_novel(tmp_path, method):
    fitted = bt.embed(SHOP, method=method, save_model=tmp_path / "m.bt")
    model = bt.load(tmp_path / "m.bt")
    assert repr(model.schema) == repr(bt.read_features(SHOP).schema)
    new = SHOP[:5].assign(member=MEMBER[:5].astype(int)).iloc[:, ::-1]
    np.testing.assert_allclose(model.transform(new), fitted[["dim_1", "dim_2"]][:5], atol=1e-9)
    strange = new.assign(plan=["student", *new["plan"][1:]])
    assert np.isfinite(model.transform(strange)).all()
    assert model.novelty(strange)[0] >= 2
    np.testing.assert_array_equal(model.novelty(strange)[1:], model.novelty(new)[1:])


@pytest.mark.no_pandas
def test_the_mushrooms_map_separates_the_poisonous():
    rows = bt.embed(shared_file("mushrooms.csv"), carry="type").sample(frac=1, random_state=0)
    votes = cross_val_score(KNeighborsClassifier(15), rows[["dim_1", "dim_2"]], rows["type"])
    assert votes.mean() >= 0.99


def test_all_of_the_telephone_customers_columns_are_used():
    assert bt.read_features(shared_file("telco.csv"), carry="Churn").carried == [
        "customerID",
        "Churn",
    ]


@pytest.mark.parametrize(
    "values",
    [("None", "Some", "Lots"), ("NA", "EU", "AS"), ("-", "+", "++"), ("0", "N", "X"), ("N", "Y")],
)
def test_a_row_alone_gets_the_category_that_it_had_among_the_others(values):
    frame = pd.DataFrame({"kind": values * 10, "size": np.sqrt(np.arange(10 * len(values)))})
    fitted = bt.read_features(frame, categories="use")
    for row in range(len(values)):
        alone = fitted.schema.apply(read_table(frame[row : row + 1]))
        assert alone.gaps is None
        np.testing.assert_array_equal(alone.X[0], fitted.X[row])
