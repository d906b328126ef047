"""Raw counts and free text."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import beltrami as bt

rng = np.random.default_rng(0)
KIND = rng.integers(0, 3, 300)
RATES = rng.lognormal(-1, 1, 200) * rng.lognormal(0, 0.5, (3, 200))
COUNTS = rng.poisson(RATES[KIND] * rng.lognormal(0.5, 0.6, (300, 1)))
FORMS = {
    "dense": np.asarray,
    "sparse": sp.csr_array,
    "table": lambda X: pd.DataFrame(X).add_prefix("g"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_counts_are_scaled_to_one_depth_logged_and_projected(form):
    totals = COUNTS.sum(axis=1, keepdims=True)
    logs = np.log1p(COUNTS / totals * np.median(totals))
    expected = PCA(3).fit_transform(np.minimum((logs - logs.mean(0)) / logs.std(0), 10))
    prepared = bt.read_features(form(COUNTS))
    np.testing.assert_allclose(pdist(prepared.X[:, :2]), pdist(expected[:, :2]), atol=0.05)
    assert np.sum(prepared.original() != COUNTS) == 0
    assert bt.read_features(form(COUNTS), scale="none").X.shape == COUNTS.shape


def test_a_saved_model_of_counts_does_not_mind_a_rows_depth(tmp_path):
    fitted = bt.embed(COUNTS, method="pca", save_model=tmp_path / "m.bt")
    model = bt.load(tmp_path / "m.bt")
    np.testing.assert_allclose(model.transform(3 * COUNTS), fitted[["dim_1", "dim_2"]], atol=1e-4)
    with pytest.raises(ValueError, match="Give the raw counts"):
        model.transform(COUNTS - 0.5)


NOT_COUNTS = {
    "pixels": load_digits().data,
    "ratings": rng.binomial(4, rng.random((300, 1)), (300, 80)),
    "flags": (COUNTS > 0).astype(int),
    "even totals": rng.multinomial(200, RATES[0] / RATES[0].sum(), 300),
    "logarithms": np.log1p(COUNTS),
}


@pytest.mark.parametrize("X", NOT_COUNTS.values(), ids=NOT_COUNTS)
def test_other_whole_numbers_are_left_alone(X):
    assert bt.read_features(X).X is X


TOPICS = np.array(
    [[f"{topic}{letter}" for letter in "abcdefghijklmnop"] for topic in ("oak", "elm", "fir")]
)
TEXTS = [
    f"The {' '.join(rng.choice(TOPICS[k], 5))} and {rng.choice(TOPICS.ravel())}." for k in KIND
]


def test_text_is_the_feature_only_where_there_is_nothing_else():
    frame = pd.DataFrame({"review": TEXTS, "shop": rng.choice([*"pq"], 300), "stars": KIND + 1})
    prepared = bt.read_features(frame)
    assert prepared.carried == ["shop", "stars"]
    assert cross_val_score(KNeighborsClassifier(), prepared.X, KIND).mean() > 0.95
    measured = frame.assign(price=rng.random(300))
    assert bt.read_features(measured).feature_names == ["stars", "price"]
    np.testing.assert_array_equal(bt.read_features(measured, columns="review").X, prepared.X)


def test_a_saved_model_of_text_places_new_texts(tmp_path):
    fitted = bt.embed(pd.DataFrame({"review": TEXTS}), method="pca", save_model=tmp_path / "m.bt")
    placed = bt.load(tmp_path / "m.bt").transform(
        pd.DataFrame({"review": [TEXTS[0].upper(), "Hm."]})
    )
    np.testing.assert_allclose(
        placed, [fitted.loc[0, ["dim_1", "dim_2"]].tolist(), [np.nan] * 2], atol=1e-6
    )
