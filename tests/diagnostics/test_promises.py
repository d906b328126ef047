"""What every diagnostic does with awkward input."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import beltrami as bt
from tests.data import swiss_roll
from tests.diagnostics.shapes import blob

X, FLAT = swiss_roll(700)
# For each diagnostic: its call on rows and a map, a result for each row, and a unitless summary.
CALLS = {
    "quality": (bt.quality, lambda r: r.per_point, lambda r: r.trustworthiness),
    "distortion": (bt.distortion, lambda r: r.stretch, lambda r: np.median(r.angle)),
    "intrinsic_dimension": (
        lambda X, _, **options: bt.intrinsic_dimension(X, **options),
        lambda r: r.per_point,
        lambda r: r.dimension,
    ),
    "topology": (
        lambda X, _, **options: bt.topology(X, **options),
        lambda r: r.piece,
        lambda r: r.betti,
    ),
    "laplace_beltrami": (
        lambda X, _, **options: bt.laplace_beltrami(X, 3, **options),
        lambda r: r.vectors,
        lambda r: r.values[2] / r.values[1],
    ),
    "outliers": (
        lambda X, _, **options: bt.outliers(X, **options),
        lambda r: r.score,
        lambda r: np.mean(r.score < 2),
    ),
}
pytestmark = pytest.mark.parametrize(("call", "per_row", "summary"), CALLS.values(), ids=CALLS)


def works(call, per_row, rows, n, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Give more rows")
        result = call(rows, blob(n, 2), **options)
    return (
        len(per_row(result)) == n
        and np.isfinite(per_row(result)).all()
        and "nan" not in repr(result)
    )


def test_the_same_bits_from_any_threads_and_from_neighbours(call, per_row, summary):
    given = [(X, 1), (X, 3), (sp.csr_array(X), 2), (bt.find_neighbors(X, 5), 2)]
    results = [call(rows, FLAT, n_jobs=n_jobs) for rows, n_jobs in given]
    for result in map(pickle.loads, map(pickle.dumps, results)):
        np.testing.assert_array_equal(per_row(result), per_row(results[0]))
        assert (summary(result), repr(result)) == (summary(results[0]), repr(results[0]))


def test_units_origin_and_one_far_row_do_not_matter(call, per_row, summary):
    expected = summary(call(X, FLAT))
    for rows, places in (X * 1e20, FLAT * 1e-20), (X * 1e-20, FLAT), (X + 1e8, FLAT + 1e8):
        assert summary(call(rows, places)) == pytest.approx(expected, 1e-3)
    far = call(np.vstack([X, [1000, 1000, 1000]]), np.vstack([FLAT, [1e6, 1e6]]))
    assert summary(far) == pytest.approx(expected, 0.05)


def test_copies_count_once_and_get_equal_results(call, per_row, summary):
    rows = np.append(np.arange(len(X)), [7] * 40)
    # To outliers a copy is mass, as a weight is.
    weights = {"sample_weight": np.bincount(rows)} if call is CALLS["outliers"][0] else {}
    expected = per_row(call(X, FLAT, **weights))[rows]
    np.testing.assert_array_equal(per_row(call(X[rows], FLAT[rows])), expected)
    with pytest.raises(ValueError, match="All rows are equal"):
        call(np.ones((100, 3)), FLAT[:100])


@pytest.mark.parametrize("n", [4, 8, 25])
def test_tiny_input(call, per_row, summary, n):
    assert works(call, per_row, blob(n, 3), n)


def test_far_pieces_and_ties(call, per_row, summary):
    assert works(call, per_row, blob(150, 3) + 1000 * np.repeat(np.eye(3), 50, axis=0), 150)
    assert works(call, per_row, np.eye(60), 60)
    assert works(call, per_row, np.arange(60)[:, None], 60)


def test_every_kind_of_metric(call, per_row, summary):
    rows = np.random.default_rng(0).random((60, 8))
    lone = cdist(rows, rows) * (cdist(rows, rows) < 0.7)
    given = {
        **dict.fromkeys(["correlation", "manhattan", "fisher_rao", "wasserstein"], rows),
        "jaccard": rows > 0.5,
        "haversine": rows[:, :2],
        "precomputed": cdist(rows, rows),
        lambda a, b: np.abs(a - b).max(): rows,
        "cosine": sp.random_array((60, 20_000), density=0.01, rng=0),
    }
    for metric, data in given.items():
        assert works(call, per_row, data, 60, metric=metric), metric
    found = bt.find_neighbors(rows + 100 * (np.arange(60) < 30)[:, None], 5)
    assert works(call, per_row, bt.Neighbors.from_arrays(found.indices, found.distances), 60)
    assert works(call, per_row, sp.csr_array(lone), 60, metric="precomputed")
