import numpy as np
import pytest
from sklearn.datasets import load_digits

import beltrami as bt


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
