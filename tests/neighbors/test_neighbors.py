import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits

from beltrami import find_neighbors, load, save
from tests.neighbors import brute

METHODS = ["exact", "tree", "approximate"]
X = brute.clustered(1500).astype(np.float64)
DIGITS = load_digits().data[:600]


def assert_same(a, b):
    np.testing.assert_array_equal(a.indices, b.indices)
    np.testing.assert_array_equal(a.distances, b.distances)


@pytest.mark.parametrize("method", ["exact", "tree"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k", [1, 15, 200])
def test_of_equally_near_rows_the_earliest_come_first(method, metric, k):
    nb = find_neighbors(DIGITS, k, method=method, metric=metric)
    true = np.argsort(brute.to_others(DIGITS, metric), axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(nb.indices, true)


@pytest.mark.parametrize("scale", [1, 0.1])
def test_ties_on_a_grid_go_to_the_earliest_row_in_any_units(scale):
    grid = np.random.default_rng(0).permutation(np.indices((30, 30)).reshape(2, -1).T)
    true = np.argsort(brute.to_others(grid), axis=1, kind="stable")[:, :6]
    np.testing.assert_array_equal(find_neighbors(grid * scale, 6).indices, true)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("shift", "scale"), [(1e8, 1), (0, 1e20), (0, 1e-20), (0, 1e100)])
def test_units_and_origin_do_not_matter(method, shift, scale):
    plain, moved = (find_neighbors(rows, method=method) for rows in (X, X * scale + shift))
    assert (plain.indices == moved.indices).mean() > 0.9999
    np.testing.assert_allclose(moved.distances / scale, plain.distances, rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e20, 1e-25])
def test_float32_rows_whose_squares_leave_float32_are_measured(method, scale):
    rows = (X * scale).astype(np.float32)
    nb = find_neighbors(rows, method=method)
    assert brute.recall(X, nb.indices) > 0.98
    true = np.linalg.norm(rows.astype(np.float64) - rows[nb.indices[:, 3]], axis=1)
    np.testing.assert_allclose(nb.distances[:, 3], true, rtol=1e-12)


def read_only(rows):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


FORMS = {
    "csr": sp.csr_matrix,
    "coo": sp.coo_array,
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "read-only bytes": lambda rows: read_only(rows.astype(np.uint8)),
    "frame": pd.DataFrame,
    "lists": np.ndarray.tolist,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    **{t: lambda rows, t=t: rows.astype(t) for t in ("f2", "f4", ">f4", "i1", "u2", "i8", "O")},
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_form_of_the_input_does_not_matter(form, method):
    nb, plain = (find_neighbors(rows, method=method) for rows in (form(DIGITS), DIGITS))
    assert_same(nb, plain)
    np.testing.assert_array_equal(nb.query(form(DIGITS[:20])), plain.query(DIGITS[:20]))


@pytest.mark.parametrize("method", METHODS)
def test_far_blobs_and_wild_rows_do_not_blur_the_rest(method):
    rows = X + 1e5 * (np.arange(len(X)) % 3)[:, None]
    rows[5] = 1e30
    nb = find_neighbors(rows, method=method)
    true = np.argsort(brute.to_others(rows), axis=1, kind="stable")[:, :15]
    assert (nb.indices[:, :, None] == true[:, None]).any(axis=1).mean() > 0.98


@pytest.mark.parametrize("method", ["exact", "tree"])
def test_copies_are_neighbours_but_the_row_itself_is_not(method):
    rows = np.random.default_rng(0).permutation(X[[*range(100), *[3] * 40, 7, 7, 9]])
    nb = find_neighbors(rows, 10, method=method)
    true = np.argsort(brute.to_others(rows), axis=1, kind="stable")[:, :10]
    np.testing.assert_array_equal(nb.indices, true)
    brute.assert_nearest(nb.query(X[:20], 45), brute.distances(X[:20], rows))
    assert nb.within(0).nnz == 41 * 40 + 3 * 2 + 2
    assert nb.cloud.n_points == 100


def test_minus_zero_is_a_copy_of_zero():
    assert find_neighbors([[0.0, 0.1], [-0.0, 0.1], [1, 1]], 1).cloud.n_points == 2


@pytest.mark.parametrize("width", [3, 30])
def test_identical_rows_list_each_other(width):
    nb = find_neighbors(np.ones((100, width)), 4)
    brute.assert_nearest(nb, brute.to_others(np.ones((100, width))))
    assert nb.query(np.zeros((1, width)), 2)[0].tolist() == [[0, 1]]


@pytest.mark.parametrize("method", METHODS)
def test_eight_rows_have_seven_neighbours(method):
    nb = find_neighbors(X[:8], method=method)
    assert nb.indices.shape == (8, 7)
    brute.assert_nearest(nb.query(X[8:10], 20), brute.distances(X[8:10], X[:8]))


@pytest.mark.parametrize("form", [np.asarray, np.float32, np.float16, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_the_first_bad_cell_is_named(form, value, word):
    rows = X[:50].copy()
    rows[[12, 30], [7, 2]] = value
    with pytest.raises(ValueError, match=f"Row 12, column 7 is {word}"):
        find_neighbors(form(rows))
    with pytest.raises(ValueError, match=f"Row 12, column 7 is {word}"):
        find_neighbors(X[:50]).query(form(rows))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X[:1], {}, "at least two rows"),
        (X[:0], {}, "0 sample"),
        (X[0], {}, "2D array"),
        (X[:9] * 1e200, {}, "too large"),
        (X[:9] * 1e-200, {}, "too small"),
        (X[:9] + 1j, {}, "Complex"),
        (X[:9], {"n_neighbors": 0}, "n_neighbors must be a whole number"),
        (X[:9], {"method": "fast"}, "method must be one of"),
        (X[:9], {"method": "tree", "metric": "jaccard"}, "needs dense rows"),
    ],
)
def test_bad_input_is_explained(rows, options, message):
    with pytest.raises(ValueError, match=message):
        find_neighbors(rows, **options)


def test_new_rows_need_the_same_columns():
    frame = pd.DataFrame(X[:30, :3], columns=list("abc"))
    nb = find_neighbors(frame)
    with pytest.raises(ValueError, match="need 3 columns, not 4"):
        nb.query(X[:2, :4])
    with pytest.raises(ValueError, match="need the columns"):
        nb.query(frame[list("cba")])


def test_lists_too_long_for_memory_are_refused():
    with pytest.raises(MemoryError, match="Use fewer neighbours"):
        find_neighbors(np.arange(400_000.0)[:, None], 399_999)


@pytest.mark.parametrize("method", METHODS)
def test_a_query_does_not_depend_on_its_batch(method):
    nb, new = find_neighbors(X, method=method), brute.clustered(500, seed=1)
    indices, distances = nb.query(new)
    for row in range(0, 500, 25):
        alone = nb.query(new[row : row + 1])
        np.testing.assert_array_equal(alone[0][0], indices[row])
        np.testing.assert_allclose(alone[1][0], distances[row], rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_a_searched_row_finds_itself_and_a_far_row_finds_something(method):
    nb = find_neighbors(X, method=method)
    indices, distances = nb.query(X, 1)
    np.testing.assert_array_equal(indices[:, 0], np.arange(len(X)))
    assert not distances.any()
    assert np.isfinite(nb.query(X[:20] * 1e60)[1]).all()


@pytest.mark.parametrize("method", METHODS)
def test_any_number_of_threads_gives_the_same_bits(method):
    rows = brute.clustered(5000, 12)
    assert_same(*(find_neighbors(rows, method=method, n_jobs=n) for n in (1, 3)))


@pytest.mark.parametrize("method", METHODS)
def test_the_input_is_neither_changed_nor_relied_on(method):
    rows = X.copy()
    nb = find_neighbors(rows, method=method)
    np.testing.assert_array_equal(rows, X)
    before = nb.query(X[:20] + 0.1)
    rows[:] = 0
    np.testing.assert_array_equal(nb.query(X[:20] + 0.1), before)


@pytest.mark.parametrize("method", METHODS)
def test_a_search_survives_pickling_and_saving(method, tmp_path):
    nb = find_neighbors(X, method=method)
    save(nb, tmp_path / "nb.bt")
    for again in pickle.loads(pickle.dumps(nb)), load(tmp_path / "nb.bt"):
        assert_same(again, nb)
        np.testing.assert_array_equal(again.query(X[:20] + 0.1), nb.query(X[:20] + 0.1))


def search(_=None):
    return find_neighbors(X, method="approximate", n_jobs=2).indices


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_children_agree():
    first = search()
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(search, range(2)))
    pipe, end = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=lambda: end.send(search()))
    child.start()
    assert pipe.poll(60)
    for result in [*results, pipe.recv()]:
        np.testing.assert_array_equal(result, first)
    child.join()
