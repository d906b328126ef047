import numpy as np
import pytest
from scipy.stats import chi2_contingency

from beltrami.base.null import Provenance
from beltrami.base.related_columns import _p_values, related_columns
from beltrami.neighbors.points import Points
from tests.diagnostics.shapes import blob, sphere


def test_the_p_value_is_scipys():
    counts = np.array([[12.0, 30, 5], [20, 22, 14]])
    expected = chi2_contingency(counts, lambda_="log-likelihood").pvalue
    assert _p_values(counts) == pytest.approx(expected)


def test_columns_are_grouped_by_any_dependence_but_not_by_what_was_filled_in():
    X, gaps = blob(1000, 8), np.zeros((1000, 8), bool)
    X[:, [0, 3]] = sphere(1000, 1, 1)
    X[:, 5] += X[:, 4]
    X[:300, 7], gaps[:300, 7] = X[:300, 6], True
    groups = related_columns(Points.of(X, 5, "euclidean", 0), Provenance(gaps=gaps), 0)
    assert [group.tolist() for group in groups] == [[0, 3], [4, 5]]
