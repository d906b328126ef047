import numpy as np
import pytest
from scipy.spatial.distance import cdist

from beltrami.base.null import FALSE_ALARMS, Null, Provenance, draw_rows
from beltrami.neighbors.points import Points


def cloud_of(X, metric="euclidean"):
    return Points.of(X, 5, metric, 0)


def rows_of(cloud):
    return cloud.coordinates()[cloud.inverse]


def test_shuffling_keeps_each_column_whole_and_breaks_their_relations():
    x = np.random.default_rng(0).normal(size=500)
    X = np.column_stack([x, x, x > 0, x <= 0])
    null = Null.of(cloud_of(X), Provenance(column=np.array([0, 1, 2, 2])), 0)
    rows = rows_of(null.draw(0, 5))
    np.testing.assert_array_equal(np.sort(rows, axis=0), np.sort(X, axis=0))
    assert (rows[:, 2] + rows[:, 3] == 1).all()
    assert np.abs(np.corrcoef(rows[:, :3].T) - np.eye(3)).max() < 0.15


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_geometry_gets_a_box_with_its_principal_variances(metric):
    X = np.random.default_rng(0).normal(size=(250, 2)) @ [[3, 3, 0], [1, -1, 0]]
    cloud = cloud_of(cdist(X, X) if metric == "precomputed" else X, metric)
    rows = rows_of(Null.of(cloud, Provenance(is_geometry=True), 0).draw(0, 5))
    np.testing.assert_allclose(rows.var(axis=0), np.linalg.eigvalsh(np.cov(X.T))[1:], rtol=0.2)


def test_rows_are_drawn_by_their_mass():
    weights = np.arange(30) % 3
    cloud = cloud_of(np.arange(30.0)[:, None]).weighted(weights)
    drawn = cloud.first[draw_rows(cloud, 100, 0)]
    np.testing.assert_array_equal(drawn, np.arange(30).repeat(weights))


class Numbers(Null):
    """Its samples are log-normal numbers, which costs no search."""

    def draw(self, number, k):
        return np.random.default_rng([self.seed, number]).lognormal(sigma=0.1)


def test_chance_beats_the_bar_at_the_stated_rate():
    found = np.random.default_rng(0).lognormal(sigma=0.1, size=4000)
    bars = [Numbers(None, None, None, seed).bar(one, float, 5) for seed, one in enumerate(found, 1)]
    assert 0 < np.mean(found > bars) <= 1.5 * FALSE_ALARMS


def test_no_finding_draws_no_sample_and_a_strong_one_draws_four():
    drawn = []

    def strongest(sample):
        drawn.append(sample)
        return sample

    null = Numbers(None, None, None, 0)
    assert (null.bar(np.empty(0), strongest, 5), drawn) == (np.inf, [])
    assert null.bar(np.array([10.0]), strongest, 5) < 10
    assert len(drawn) == 4
