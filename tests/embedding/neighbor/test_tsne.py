import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import entr, rel_entr
from sklearn import manifold
from sklearn.datasets import load_digits
from sklearn.manifold._t_sne import _joint_probabilities

import beltrami as bt
from beltrami.embedding.neighbor.perplexity import neighbor_probabilities
from beltrami.layout.terms import fields
from beltrami.neighbors.neighbors import as_cloud

DIGITS = load_digits().data
FEW = DIGITS[:300]


def test_the_divergence_is_the_maps_and_as_low_as_scikit_learns():
    model = bt.TSNE(method="exact", perplexity=20).fit(FEW)
    P = squareform(_joint_probabilities(cdist(FEW, FEW, "sqeuclidean"), 20, 0))
    near = squareform(1 / (1 + pdist(model.embedding_, "sqeuclidean")))
    assert model.kl_divergence_ == pytest.approx(rel_entr(P, near / near.sum()).sum(), rel=1e-3)
    peer = manifold.TSNE(method="exact", perplexity=20, random_state=0, max_iter=500).fit(FEW)
    assert model.kl_divergence_ < 1.03 * peer.kl_divergence_


@pytest.mark.parametrize("d", [1, 2, 3])
def test_approximate_forces_reach_the_exact_ones_divergence(d, monkeypatch):
    neighbors = bt.find_neighbors(DIGITS[:1000], 90)
    exact = bt.TSNE(d, max_iter=300).fit(neighbors)
    monkeypatch.setattr(fields, "_EXACT_POINTS", 0)
    approximate = bt.TSNE(d, max_iter=300).fit(neighbors)
    assert not np.array_equal(approximate.embedding_, exact.embedding_)
    assert approximate.kl_divergence_ == pytest.approx(exact.kl_divergence_, rel=0.04)


def test_a_longer_run_goes_on_from_a_shorter_one():
    seen = {}
    longer = bt.TSNE(max_iter=400, callback=seen.__setitem__).fit(FEW)
    shorter = bt.TSNE(max_iter=250).fit(FEW)
    np.testing.assert_array_equal(seen[250], shorter.embedding_)
    assert longer.kl_divergence_ < shorter.kl_divergence_
    assert (shorter.n_iter_, longer.n_iter_) == (249, 399)


def test_a_run_stops_when_the_gradient_is_small_or_nothing_improves():
    assert bt.TSNE(min_grad_norm=1).fit(FEW).n_iter_ == 149
    stuck = bt.TSNE(learning_rate=1e9, max_iter=10_000, n_iter_without_progress=50).fit(FEW)
    assert stuck.n_iter_ < 3000


def test_the_automatic_settings_follow_the_number_of_rows():
    model = bt.TSNE().fit(FEW[:31])
    assert (model.perplexity_, model.learning_rate_) == (10, pytest.approx(31 / 48))
    with pytest.raises(ValueError, match="must be less than n_samples"):
        bt.TSNE(perplexity=31).fit(FEW[:31])


def test_exaggeration_draws_neighbours_closer_against_the_whole_map():
    nearest = bt.find_neighbors(FEW, 1).indices[:, 0]
    maps = (bt.TSNE(exaggeration=factor).fit_transform(FEW) for factor in (None, 3))
    plain, tight = (np.median(np.linalg.norm(Y - Y[nearest], axis=1)) / Y.std() for Y in maps)
    assert tight < 0.7 * plain


def test_an_opentsne_script_runs():
    fitted = bt.TSNE(initialization="random", early_exaggeration_iter=100, n_iter=150).fit(FEW)
    assert fitted.n_iter_ == 249
    np.testing.assert_array_equal(
        fitted, bt.TSNE(init="random", early_exaggeration_iter=100, max_iter=250).fit_transform(FEW)
    )
    np.testing.assert_array_equal(fitted[:, 1], fitted.transform(FEW)[:, 1])


def test_all_pairs_of_too_many_rows_are_refused_before_the_work():
    with pytest.raises(MemoryError, match="method='auto'"):
        bt.TSNE(method="exact", perplexity=2).fit(np.arange(200_000.0)[:, None])


def test_several_perplexities_average_their_probabilities():
    model = bt.TSNE(method="exact", perplexity=[50, 5], early_exaggeration="auto").fit(FEW)
    squares = cdist(FEW, FEW, "sqeuclidean")
    P = squareform(sum(_joint_probabilities(squares, p, 0) for p in (5, 50)) / 2)
    near = squareform(1 / (1 + pdist(model.embedding_, "sqeuclidean")))
    assert model.kl_divergence_ == pytest.approx(rel_entr(P, near / near.sum()).sum(), rel=1e-3)
    assert (model.shape, model.learning_rate_) == ((300, 2), 300 / 48)


def test_a_large_map_meets_its_perplexity_among_fewer_neighbours():
    cloud = as_cloud(np.random.default_rng(0).normal(size=(20_000, 3)), 45)
    _, conditional, _ = neighbor_probabilities(cloud, 30, all_pairs=False)
    assert conditional.shape == (20_000, 45)
    np.testing.assert_allclose(np.exp(entr(conditional).sum(axis=1)), 30, rtol=1e-3)
