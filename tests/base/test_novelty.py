import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import beltrami as bt
from tests.data import shared_file


@pytest.mark.parametrize("columns", [1, 2, 30])
@pytest.mark.parametrize("n", [200, 3000])
def test_few_fresh_gaussian_rows_are_novel(columns, n):
    rng = np.random.default_rng(0)
    model = bt.SpectralEmbedding().fit(rng.normal(size=(n, columns)))
    assert np.mean(model.novelty(rng.normal(size=(2000, columns))) > 1) <= 0.05
    assert (model.novelty(np.full((1, columns), 9.0)) > 1).all()


def test_scrambled_digits_are_novel():
    X = load_digits().data
    model = bt.SpectralEmbedding().fit(X[::2])
    assert np.mean(model.novelty(X[1::2]) > 1) <= 0.05
    assert np.mean(model.novelty(np.random.default_rng(0).permuted(X, axis=1)) > 1) > 0.95


def topics(n, topic, rng):
    """Unit vectors around a weak direction for each topic, as sentence vectors are."""
    X = rng.normal(size=(n, 200)) + 7 * np.eye(200)[topic]
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.mark.parametrize("estimator", [bt.LinearMap, bt.SpectralEmbedding])
def test_a_new_kind_of_row_is_noticed_though_a_few_were_fitted(estimator):
    rng = np.random.default_rng(0)
    model = estimator().fit(topics(1204, np.r_[np.arange(1200) % 3, [3] * 4], rng))
    topic = np.arange(800) % 4
    scores = model.novelty(topics(800, topic, rng))
    assert roc_auc_score(topic == 3, scores) >= 0.95
    assert np.mean(scores[topic < 3] > 1) <= 0.05


@pytest.mark.parametrize("keep_rows", [True, False])
def test_news_of_a_topic_that_was_left_out(keep_rows):
    news = pd.read_parquet(shared_file("news.parquet"))
    X, sports = np.stack(news["vector"]), (news["label"] == "Sports").to_numpy()
    fitted = ~sports & (np.arange(len(X)) % 5 > 0)
    scores = bt.LinearMap(keep_rows=keep_rows).fit(X[fitted]).novelty(X[~fitted])
    assert roc_auc_score(sports[~fitted], scores) >= 0.93


def test_a_wide_cluster_and_a_small_one_have_their_own_spacing():
    def rows(seed):
        X = np.random.default_rng(seed).normal(size=(2010, 10))
        return np.vstack([X[:1500], 100 + 10 * X[1500:2000], X[2000:] - 100])

    model = bt.LinearMap(keep_rows=True).fit(rows(0))
    fresh = model.novelty(rows(1))
    assert np.mean(fresh[1500:2000] > 1) <= 0.1
    assert np.median(fresh[2000:]) < 1.2
    assert np.mean(model.novelty(rows(2)[:1500] + 2.5) > 1) > 0.9
