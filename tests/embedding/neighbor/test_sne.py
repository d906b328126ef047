import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import rel_entr, softmax
from sklearn.datasets import load_digits
from sklearn.manifold._utils import _binary_search_perplexity

import beltrami as bt
from beltrami.layout.terms import fields

DIGITS = load_digits().data


def test_the_divergence_is_the_sum_over_rows():
    X = DIGITS[:200]
    model = bt.SNE(method="exact", perplexity=15).fit(X)
    P = _binary_search_perplexity(np.float32(cdist(X, X, "sqeuclidean")), 15, 0)
    squares = cdist(model.embedding_, model.embedding_, "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    expected = rel_entr(P, softmax(-squares, axis=1)).sum()
    assert model.kl_divergence_ == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("method", ["auto", "barnes_hut"])
def test_approximate_forces_reach_the_exact_ones_divergence(method, monkeypatch):
    neighbors = bt.find_neighbors(DIGITS[:1000], 90)
    exact = bt.SNE(max_iter=250).fit(neighbors)
    monkeypatch.setattr(fields, "_EXACT_POINTS", 0)
    approximate = bt.SNE(method=method, max_iter=250).fit(neighbors)
    assert not np.array_equal(approximate.embedding_, exact.embedding_)
    assert approximate.kl_divergence_ == pytest.approx(exact.kl_divergence_, rel=0.04)
