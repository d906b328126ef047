"""The sample that stands for rows that memory cannot hold."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import ks_2samp

from beltrami.neighbors.rare_groups import sample_with_rare_groups

N = 100_000


@pytest.mark.parametrize(
    ("width", "metric", "form"),
    [
        (2, "euclidean", np.asarray),
        (30, "euclidean", np.float16),
        (30, "cosine", np.asarray),
        (30, "euclidean", sp.csr_array),
    ],
)
def test_rare_groups_keep_enough_rows_for_a_neighbourhood(width, metric, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, width)) + 3 * rng.normal(size=(5, width))[np.arange(N) % 5]
    groups = rng.choice(N, (3, 60), replace=False)
    for group in groups:
        direction = rng.normal(size=width)
        X[group] = 25 * direction / np.linalg.norm(direction) + rng.normal(0, 0.5, (60, width))
    rows = sample_with_rare_groups(form(X), 5000, metric, 0)
    assert len(np.unique(rows)) == len(rows) == 5000
    assert np.isin(groups, rows).sum(axis=1).min() > 20  # A uniform sample has 3 of each.


@pytest.mark.parametrize("width", [2, 30])
def test_ordinary_rows_are_sampled_alike(width):
    X = np.random.default_rng(0).standard_t(4, size=(N, width))
    radii, rows = np.linalg.norm(X, axis=1), sample_with_rare_groups(X, 10_000, "euclidean", 0)
    assert ks_2samp(radii[rows], radii).statistic < 0.03
    assert ks_2samp(rows, np.arange(N)).pvalue > 0.01


def test_copies_of_a_few_rows_can_be_sampled():
    X = np.zeros((N, 3))
    X[:20] = 1
    assert np.sum(sample_with_rare_groups(X, 1000, "euclidean", 0) < 20) > 10
